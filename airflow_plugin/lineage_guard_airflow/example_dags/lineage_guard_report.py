"""Keeps the Lineage Guard page current. Copy this file into your Airflow DAG folder, and set `project`."""

from datetime import datetime, timedelta, timezone
from pathlib import Path

from airflow.configuration import conf

try:
    from airflow.sdk import DAG
except ImportError:
    from airflow import DAG

from lineage_guard_airflow.publishing import PublishReportOperator

with DAG(
    "lineage_guard_report",
    schedule="0 6 * * *",
    start_date=datetime(2025, 1, 1, tzinfo=timezone.utc),
    catchup=False,
    max_active_runs=1,
    is_paused_upon_creation=False,
):
    PublishReportOperator(
        task_id="publish",
        # The folder with lineage_guard.yml, as the workers see it.
        project=Path(conf.get("core", "dags_folder")).parent,
        # A new error fails the task once, after the report is published.
        fail_on="error",
        execution_timeout=timedelta(minutes=30),
    )
