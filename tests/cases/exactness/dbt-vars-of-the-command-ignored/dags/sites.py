# One model is run once for each site with --vars, and its alias comes from the variable.
# The jobs write visits_north and visits_south, so the report races the first.
# job: site_build:north reads= writes=main.visits_north known
# job: site_build:south reads= writes=main.visits_south known
# expect: missing-dependency site_build:report main.visits_north
import pendulum
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

START = pendulum.datetime(2025, 1, 1, tz="UTC")

with DAG("site_build", schedule="@daily", start_date=START):
    for site in ("north", "south"):
        BashOperator(task_id=site, bash_command=f"cd warehouse && dbt run -s visits --vars '{{site: {site}}}'")
    SQLExecuteQueryOperator(task_id="report", conn_id="wh", sql="insert into mart.north select * from main.visits_north")
