"""One set of names for Airflow 2 and 3, and two task factories."""

from datetime import datetime

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.common.sql.sensors.sql import SqlSensor  # noqa: F401

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.python import PythonOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
    from airflow.sdk import DAG, Asset, BaseOperator, TaskGroup, Variable, dag, task
except ImportError:
    from airflow import DAG  # noqa: F401
    from airflow.datasets import Dataset as Asset  # noqa: F401
    from airflow.decorators import dag, task  # noqa: F401
    from airflow.models import BaseOperator, Variable  # noqa: F401
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator  # noqa: F401
    from airflow.operators.python import PythonOperator  # noqa: F401
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator  # noqa: F401
    from airflow.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor  # noqa: F401
    from airflow.utils.task_group import TaskGroup  # noqa: F401

BASE = {"start_date": datetime(2025, 1, 1), "catchup": False}


def sql(task_id, text, conn_id="wh", **options):
    return SQLExecuteQueryOperator(task_id=task_id, sql=text, conn_id=conn_id, **options)


def dbt(task_id, arguments, **options):
    return BashOperator(task_id=task_id, bash_command=f"cd /opt/warehouse && dbt {arguments}", **options)
