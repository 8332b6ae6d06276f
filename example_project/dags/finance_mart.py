"""The finance team's Airflow DAG. It waits properly for the orders, but not for the vendor's rates."""

from datetime import timedelta

from shop import DAG, DEFAULTS, ExternalTaskSensor, dbt

with DAG("finance_mart", schedule="0 4 * * *", default_args={"owner": "finance"}, **DEFAULTS):
    wait_for_orders = ExternalTaskSensor(
        task_id="wait_for_orders",
        external_dag_id="daily_report",
        external_task_id="job_a",
        execution_delta=timedelta(hours=2),
        mode="reschedule",
    )
    wait_for_orders >> dbt("build_mart", "build --select path:models/mart")
