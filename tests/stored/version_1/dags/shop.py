from datetime import datetime

from airflow import DAG
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import PythonOperator

DAILY = {"schedule": "0 2 * * *", "start_date": datetime(2025, 1, 1)}


def pick():
    import house_library

    house_library.pick_audience()


with DAG("load", **DAILY):
    SQLExecuteQueryOperator(task_id="orders", conn_id="wh", sql="orders.sql")
    SQLExecuteQueryOperator(task_id="people", conn_id="wh", sql="insert into raw.people values (1)")

with DAG("models", **DAILY):
    BashOperator(task_id="build", bash_command="dbt build --project-dir warehouse")

with DAG("news", **DAILY):
    PythonOperator(task_id="pick", python_callable=pick)
    SQLExecuteQueryOperator(task_id="send", conn_id="wh", sql="select * from main.sales, ref.countries")
