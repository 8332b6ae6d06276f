"""The marketing team's Airflow DAG. Its SQL is put together at run time, so only run records show what it reads."""

from shop import DAG, DEFAULTS, PythonOperator, sql


def write_query(var):
    """Marketing edits the statements in an Airflow Variable, so they are in no repository."""
    return ";\n".join(var["json"].get("audience_steps"))


with DAG("newsletter", schedule="30 2 * * *", default_args={"owner": "marketing"}, **DEFAULTS):
    query = PythonOperator(task_id="write_query", python_callable=write_query)
    query >> sql("pick_audience", "{{ ti.xcom_pull(task_ids='write_query') }}")
