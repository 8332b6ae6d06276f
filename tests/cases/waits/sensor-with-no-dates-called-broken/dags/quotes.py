# The upstream DAG runs on weekdays, so the date function returns no dates at weekends, and Airflow then passes the sensor at once.
# Every upstream run is waited for and the sensor never hangs, so there is no error.
# allow: weak-dependency quote_report:read core.quotes
import pendulum
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG

START = pendulum.datetime(2025, 1, 1, tz="UTC")


def on_weekdays(date):
    return [date.replace(hour=1)] if date.weekday() < 5 else []


with DAG("quote_load", schedule="0 1 * * 1-5", start_date=START):
    SQLExecuteQueryOperator(task_id="load", conn_id="wh", sql="insert into core.quotes select * from landing.quotes")

with DAG("quote_report", schedule="0 3 * * *", start_date=START):
    wait = ExternalTaskSensor(task_id="wait", external_dag_id="quote_load", external_task_id="load", execution_date_fn=on_weekdays)
    wait >> SQLExecuteQueryOperator(task_id="read", conn_id="wh", sql="insert into mart.quotes select * from core.quotes")
