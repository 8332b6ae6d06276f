from datetime import datetime

from airflow import DAG
from airflow.providers.standard.operators.bash import BashOperator

with DAG("nightly", schedule="0 2 * * *", start_date=datetime(2024, 1, 1)):
    BashOperator(task_id="build", bash_command="dbt run --project-dir warehouse")
# job: nightly:build reads=main.trees writes=main.trees,main.tree_history known
