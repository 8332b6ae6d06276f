"""What the example's DAGs share, on Airflow 2 and 3."""

import shlex
from datetime import datetime
from pathlib import Path

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.python import PythonOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
    from airflow.providers.standard.sensors.filesystem import FileSensor
    from airflow.sdk import DAG
except ImportError:
    from airflow import DAG
    from airflow.operators.bash import BashOperator
    from airflow.operators.python import PythonOperator
    from airflow.sensors.external_task import ExternalTaskSensor
    from airflow.sensors.filesystem import FileSensor

__all__ = ["DAG", "DEFAULTS", "ROOT", "ExternalTaskSensor", "FileSensor", "PythonOperator", "dbt", "sql"]

ROOT = Path(__file__).resolve().parents[1]
DEFAULTS = {"start_date": datetime(2025, 1, 1), "catchup": False, "max_active_tasks": 1}


def sql(task_id, statement):
    landing = str(ROOT / "landing").replace("'", "''")
    return SQLExecuteQueryOperator(task_id=task_id, sql=statement, conn_id="warehouse", params={"landing": landing})


def dbt(task_id, arguments):
    return BashOperator(task_id=task_id, bash_command=f"cd {shlex.quote(str(ROOT / 'warehouse'))} && dbt {arguments}")
