# One pod operator runs every query. The files are Jinja, views lie among them, the project has a second name,
# and one task fills every table of `*_stable`. `daily_v1` waits for that task; `weekly_v1` waits for nothing.
# job: sales:daily_v1 reads=till_stable.orders writes=shop_main.sales.daily_v1 known
# job: report:weekly_v1 reads=shop_main.sales.daily_v1,web_stable.visits writes=report.weekly_v1 known
# expect: missing-dependency report:weekly_v1 sales.daily_v1 error
# expect: missing-dependency report:weekly_v1 web_stable.visits error
from airflow.sdk import DAG
from pods import QueryPod, query

with DAG("sales", schedule="@daily"):
    QueryPod(task_id="deduplicate", arguments=["deduplicate"]) >> query("sales", "daily_v1")

with DAG("report", schedule="@daily"):
    query("report", "weekly_v1")
