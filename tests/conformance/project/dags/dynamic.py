# A procedure hides its tables. That is said, and what is visible is still checked.
# expect: unknown-lineage dynamic:rebuild -
# expect: missing-dependency dynamic:rebuild dynamic.queue error
from airflow_compat import BASE, DAG, sql

with DAG("dynamic", schedule="0 2 * * *", **BASE):
    sql("enqueue", "insert into dynamic.queue values (1)", conn_id="billing_db")
    sql(
        "rebuild",
        "insert into dynamic.log select * from dynamic.queue; call dynamic.rebuild_all()",
        conn_id="billing_db",
    )
