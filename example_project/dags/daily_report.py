"""The analytics team's Airflow DAG. Its graph looks complete, but the view also reads crm.customers."""

from shop import DAG, DEFAULTS, dbt, sql

with DAG("daily_report", schedule="0 2 * * *", default_args={"owner": "analytics"}, **DEFAULTS):
    job_a = sql("job_a", "sql/load_orders.sql")
    job_report = dbt("job_report", "build --select v_customer_orders report_daily")
    clean_up = sql("clean_up", "delete from main.scratch")

    job_a >> job_report >> clean_up
