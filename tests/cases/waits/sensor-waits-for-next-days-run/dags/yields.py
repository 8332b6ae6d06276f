# After a move to Airflow 3 one DAG kept data intervals and the other took the new default. Both start at 02:00, but their logical dates are a day apart.
# The sensor looks for the run that starts TOMORROW, so every report hangs for 24 hours: a broken-sensor.
# expect: broken-sensor yield_report:wait -
import pendulum
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG
from airflow.timetables.interval import CronDataIntervalTimetable

START = pendulum.datetime(2025, 1, 1, tz="UTC")

with DAG("yield_load", schedule=CronDataIntervalTimetable("0 2 * * *", timezone="UTC"), start_date=START):
    SQLExecuteQueryOperator(task_id="load", conn_id="wh", sql="insert into core.yields select * from landing.yields")

with DAG("yield_report", schedule="0 2 * * *", start_date=START):
    wait = ExternalTaskSensor(task_id="wait", external_dag_id="yield_load", external_task_id="load")
    wait >> SQLExecuteQueryOperator(task_id="read", conn_id="wh", sql="insert into mart.yields select * from core.yields")
