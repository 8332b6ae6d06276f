# Temporary tables of one name in two jobs are no dependency.
from airflow_compat import BASE, DAG, sql

with DAG("temporary", schedule="0 2 * * *", **BASE):
    for name in ("a", "b"):
        sql(
            name,
            [
                "create temp table work as select * from ref.prices",
                f"insert into temporary_out.{name} select * from work",
            ],
        )
