"""The CRM team's Airflow DAG. It usually finishes before the report needs it."""

from shop import DAG, DEFAULTS, sql

with DAG("crm_sync", schedule="0 2 * * *", default_args={"owner": "crm"}, **DEFAULTS):
    sql("load_customers", "sql/load_customers.sql")
