# A cluster policy loosens the trigger rule of one reader, so that it no longer waits for the load.
# expect: weak-dependency sales:quick_sum core.sales
from datetime import datetime, timedelta

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator as Sql
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG

with DAG("sales", schedule="@daily", start_date=datetime(2025, 1, 1), default_args={"conn_id": "wh"}):
    loads = [Sql(task_id=name, sql=f"create table core.{name} as select 1") for name in ("sales", "shops")]
    for name in ("quick_sum", "full_sum"):
        loads >> Sql(task_id=name, sql=f"create table mart.{name} as select * from core.sales")

# This one would race the load, but it ended long ago.
with DAG("retired", schedule="@daily", start_date=datetime(2023, 1, 1), end_date=datetime(2024, 1, 1)):
    Sql(task_id="copy", conn_id="wh", sql="create table mart.copy as select * from core.sales")

# The midnight run reads the rows of its own day, and waits for the load of the day before.
# expect: broken-sensor visit_report:wait - warning
with DAG("visit_load", schedule="0 2 * * *", start_date=datetime(2025, 1, 1)):
    Sql(task_id="load", conn_id="wh", sql="insert into core.visits select date '{{ ds }}' as day")

with DAG("visit_report", schedule="0 0 * * *", start_date=datetime(2025, 1, 1)):
    wait = ExternalTaskSensor(task_id="wait", external_dag_id="visit_load", execution_delta=timedelta(hours=22))
    wait >> Sql(task_id="sum", conn_id="wh", sql="insert into mart.visits select * from core.visits where day = '{{ ds }}'")
