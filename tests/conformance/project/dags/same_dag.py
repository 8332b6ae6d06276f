# Two tasks side by side; one reads what the other writes. Through an empty task, order holds.
# expect: missing-dependency same_dag:total same_dag.lines error
from airflow_compat import BASE, DAG, EmptyOperator, sql

with DAG("same_dag", schedule="0 2 * * *", **BASE):
    load = sql("load", "insert into same_dag.lines select * from ref.prices")
    sql("total", "insert into same_dag.totals select sum(v) from same_dag.lines")
    (
        load
        >> EmptyOperator(task_id="loaded")
        >> sql("count", "insert into same_dag.n select count(*) from same_dag.lines")
    )
