"""The marketing team's Airflow DAG. Its SQL is put together at run time, so only run records show what it reads."""

import csv

from shop import DAG, DEFAULTS, ROOT, PythonOperator, sql


def write_query():
    """Marketing's campaign tool delivers the statements as data."""
    with open(ROOT / "landing/audience.csv") as file:
        return ";\n".join(row["statement"] for row in csv.DictReader(file))


with DAG("newsletter", schedule="30 2 * * *", default_args={"owner": "marketing"}, **DEFAULTS):
    query = PythonOperator(task_id="write_query", python_callable=write_query)
    query >> sql("pick_audience", "{{ ti.xcom_pull(task_ids='write_query') }}")
