# A dbt function (dbt 1.11) looks up a table. One task creates the function, and another builds a model that calls it.
# Building a function is no empty selection. The model parses, and reads the function's table, which another DAG builds.
# expect: missing-dependency report:totals main.rates error
# A SQL task that calls the function reads that table too.
# expect: missing-dependency report:direct main.rates error
# job: report:totals reads=main.rates writes=main.totals known
from datetime import datetime

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

START = datetime(2025, 1, 1)

with DAG("prices", schedule="@daily", start_date=START):
    BashOperator(task_id="rates", bash_command="dbt run -s rates")

with DAG("report", schedule="@daily", start_date=START):
    functions = BashOperator(task_id="functions", bash_command="dbt build -s converted")
    functions >> BashOperator(task_id="totals", bash_command="dbt run -s totals")
    SQLExecuteQueryOperator(task_id="direct", conn_id="wh", sql="insert into main.direct select main.converted(1)")
