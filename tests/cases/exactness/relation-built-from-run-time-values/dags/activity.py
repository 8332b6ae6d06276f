# A model unions every model with a tag, found through graph.nodes, so dbt has no edge to them.
# The job reads main.logins (a hidden-ref), or is unsure.
# job: activity:build reads=main.logins writes=main.logins,main.all_activity known-or-unsure
# allow: hidden-ref activity:build main.logins
import pendulum
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

START = pendulum.datetime(2025, 1, 1, tz="UTC")

with DAG("activity", schedule="@daily", start_date=START):
    BashOperator(task_id="build", bash_command="cd warehouse && dbt run")
