"""A small pipeline as a DAG export, so that a report of it needs neither Airflow nor dbt."""

import json

from dbt_lineage_guard import api
from tests.support import DAILY, write

CONFIG = """
airflow: {export: dags.json}
connections:
  wh: {dialect: duckdb, database: db, schema: s}
"""


def task(key, operator, *, owner="", after=(), trigger_rule="all_success", **attributes):
    details = {"owner": owner, "parents": after, "trigger_rule": trigger_rule, "instances": [attributes]}
    return {"id": key, "classes": [f"airflow.operators.{operator}"], **details}


def sql(key, text, **details):
    return task(key, "SQLExecuteQueryOperator", sql=text, conn_id="wh", **details)


def sensor(key, dag, awaited, **details):
    return task(key, "ExternalTaskSensor", external_dag_id=dag, external_task_id=awaited, **details)


# Whatever a reader of `sales` alone may not learn has `hush` in its name.
DAGS = {
    "hush_crm": [
        sql("hush_load", "insert into customers select * from hush_raw", owner="hush_team"),
        sql("hush_regions", "insert into regions select 1", owner="hush_team"),
    ],
    "sales": [
        sensor("wait", "hush_crm", "hush_regions", owner="sellers"),
        sql("orders", "insert into orders select * from regions", owner="sellers", after=["wait"]),
        sql(
            "report",
            "insert into report select 1 from orders o join customers c on o.customer_id = c.id",
            owner="sellers",
            after=["orders"],
        ),
        sensor("mistyped", "hush_crm", "hush_lod", owner="sellers"),
        task("homemade", "HouseOperator", owner="sellers"),
    ],
    "hush_finance": [
        sql(
            "hush_books",
            "insert into hush_ledger select 1 from report r join orders o on r.hush_key = o.hush_key",
            owner="hush_counters",
        )
    ],
}

# Each of the rules about writes and failures, with one end in `sales` and the other hidden.
RACES = {
    "hush_loads": [
        sql("hush_replace", "create or replace table totals as select 1"),
        sql("hush_append", "insert into counts select 1"),
        sql("hush_first", "insert into events select 1"),
        sql("hush_second", "insert into events select 2"),
        sql("hush_flaky", "insert into rates select 1"),
        sql("hush_unload", "copy (select 1) to 's3://lake/shared/rates.csv'"),
        sql("hush_dump", "copy (select 1) to 's3://hush-bucket/a.csv'"),
        sql("hush_use", "insert into hush_sums select * from own"),
    ],
    "sales": [
        sql("append", "insert into totals select 1"),
        sql("replace", "create or replace table counts as select 1"),
        sensor("wait_first", "hush_loads", "hush_first"),
        sql("partial", "insert into own select * from events", after=["wait_first"]),
        sensor("wait_flaky", "hush_loads", "hush_flaky", allowed_states=["success", "failed"]),
        sql("regardless", "insert into priced select * from rates", after=["wait_flaky"]),
        sql("from_file", "insert into imported select * from read_csv('s3://lake/shared/rates.csv')"),
    ],
}


def write_pipeline(folder, dags=DAGS, failures=()):
    def located(dag, entry):
        return entry | {"location": {"path": f"dags/{dag}.py", "line": 1}}

    export = {
        "format": "lineage-guard-dags",
        "format_version": 1,
        "airflow_version": "3.1.0",
        "dags": [
            located(dag, {"id": dag, "clock": "daily", "tasks": [located(dag, task) for task in tasks]})
            for dag, tasks in dags.items()
        ],
        "clocks": {"daily": {"description": "daily", "starts": DAILY.starts, "logical_dates": DAILY.starts}},
        "failures": failures,
    }
    return write(folder, {"dags.json": json.dumps(export), "lineage_guard.yml": CONFIG})


def report_of(folder, **options):
    api.report(folder, out="out", **options)
    return json.loads((folder / "out/report.json").read_text())
