"""Generated sensors, run by real Airflow against real databases."""

import subprocess
import sys

import duckdb
import pytest

from dbt_lineage_guard import api
from tests.features.fixes.test_apply import accept_all
from tests.real_airflow import Airflow, until
from tests.support import ROOT, copy_project, with_compat

pytestmark = pytest.mark.slow

DAGS = """
    from airflow_compat import BASE, DAG, sql

    with DAG("daily", schedule="0 2 * * *", **BASE):
        sql("load", "create or replace table main.daily as select 1")

    with DAG("some_days", schedule="0 2 * * 1,2,4,5", **BASE):
        sql("load", "create or replace table main.some_days as select 1")

    with DAG("reader", schedule="0 5 * * *", **BASE):
        sql("of_duckdb", "select * from vendor.rates")
        sql("of_postgres", "select * from feed.prices", conn_id="pg")
        sql("of_daily", "select * from main.daily")
        sql("of_some_days", "select * from main.some_days")
    """
CONFIG = """
    connections:
      wh: {dialect: duckdb, database: shop}
      pg: {dialect: postgres, database: postgres}
    external:
      - {relation: vendor.rates, loaded_at: loaded_at, fresh_within: 6h}
      - {relation: feed.prices, loaded_at: loaded_at, fresh_within: 6h}
    sensors: {timeout: 2s, poke_interval: 1s}
    """


@pytest.mark.extra("airflow3")
def test_sensors_block_while_the_data_is_late_and_pass_once_it_lands(tmp_path, airflow_python, airflow2, postgres):
    folder = with_compat(tmp_path / "project", {"dags/dags.py": DAGS, "lineage_guard.yml": CONFIG})
    module = api.sensors(folder, airflow_python=airflow_python).code
    kinds = sorted(suggestion.kind for suggestion in accept_all(folder, airflow_python=airflow_python))
    assert kinds == ["table-sensor"] * 2 + ["task-sensor"] * 2
    assert api.apply(folder, airflow_python=airflow_python).manual == ()
    (folder / "dags/table_sensors.py").write_text(module)
    with (folder / "dags/dags.py").open("a") as file:
        file.write("    from table_sensors import wait_for_vendor_rates as alone\n    alone(task_id='wait_alone')\n")
    (port, psql), file = postgres, tmp_path / "shop.duckdb"
    pg = {"conn_type": "postgres", "host": "127.0.0.1", "port": port, "login": "test", "schema": "postgres"}
    airflow = Airflow(
        airflow_python, tmp_path / "home", folder / "dags", wh={"conn_type": "duckdb", "host": str(file)}, pg=pg
    )

    def land(moment):
        for run, schema, table in (
            (psql, "feed", "prices"),
            (lambda sql: duckdb.connect(file).execute(sql).close(), "vendor", "rates"),
        ):
            run(f"create schema if not exists {schema}; drop table if exists {schema}.{table};")
            run(f"create table {schema}.{table} as select timestamptz '{moment}' as loaded_at")

    land("2025-03-04 22:59+00")
    airflow("dags", "test", "reader", "2025-03-05T05:00:00+00:00")
    late = airflow.states("reader")
    assert sorted(late.values()) == ["failed"] * 5 + ["upstream_failed"] * 4
    assert all(state == "failed" for task, state in late.items() if task.startswith("wait"))

    land("2025-03-04 23:01+00")
    airflow("dags", "test", "daily", "2025-03-05T02:00:00+00:00")
    # On Airflow 2 a run's logical date is the tick before, and that of a test run is the end of its interval.
    airflow("dags", "test", "some_days", f"2025-{'03-03' if airflow_python == airflow2 else '03-04'}T02:00:00+00:00")
    airflow("dags", "test", "reader", "2025-03-05T05:00:00+00:00")
    assert airflow.states("reader") == dict.fromkeys(late, "success")


@pytest.mark.extra
def test_under_a_live_scheduler_the_fix_brings_the_late_customer_into_the_report(tmp_path, airflow2):
    example = copy_project(ROOT / "example_project", tmp_path / "example")
    database = example / "warehouse/shop.duckdb"
    subprocess.run([sys.executable, example / "build.py"], check=True)
    with (
        (example / "landing/customers.csv").open("a") as customers,
        (example / "landing/orders.csv").open("a") as orders,
    ):
        customers.write("4,Late Arrival\n")
        orders.write("5,4,2025-03-03,99.00,EUR\n")

    def scheduler(name):
        return Airflow(
            airflow2, tmp_path / name, example / "dags", warehouse={"conn_type": "duckdb", "host": str(database)}
        )

    def is_reported():
        with duckdb.connect(database) as warehouse:
            return bool(warehouse.sql("from report_daily where customer = 'Late Arrival'").fetchall())

    def report_is_green(airflow):
        assert "failed" not in airflow.states("daily_report").values()
        return airflow.query("select dag_id, state from dag_run").get("daily_report") == "success"

    # The CRM's DAG is late for as long as it stays paused.
    before = scheduler("before")
    with before.scheduling():
        before.unpause("daily_report")
        until(lambda: report_is_green(before))
    assert not is_reported()

    with (example / "lineage_guard.yml").open("a") as config:
        config.write("sensors: {poke_interval: 5s}\n")
    session = api.review(example, airflow_python=airflow2)
    session.accept(next(suggestion.id for suggestion in session.result.suggestions if suggestion.kind == "task-sensor"))
    assert api.apply(example, airflow_python=airflow2).files == ("dags/daily_report.py",)
    after = scheduler("after")
    with after.scheduling():
        after.unpause("daily_report")
        until(lambda: {"up_for_reschedule", "success"} <= set(after.states("daily_report").values()))
        assert after.states("daily_report")["job_report"] is None
        after.unpause("crm_sync")
        until(lambda: report_is_green(after))
    assert is_reported()
