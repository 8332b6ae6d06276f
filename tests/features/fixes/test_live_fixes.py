"""Applied fixes under a live Airflow. A writer is late for as long as its DAG stays paused."""

import duckdb
import pytest

from dbt_lineage_guard import api
from tests.features.fixes.test_apply import accept_all
from tests.live_airflow import ONE_DAY, LiveAirflow
from tests.real_airflow import until
from tests.support import edit, with_compat

pytestmark = [pytest.mark.slow, pytest.mark.extra]

# No wait is suggested for a DAG that has ended, so they get their end_date only after the fixes.
NO_END = "dict(start_date=datetime(2025, 3, 5), catchup=True)"
# A reader fails if it starts too early, since its table is not there yet.
DAGS = f"""
    from datetime import datetime
    from pathlib import Path

    from airflow_compat import DAG, Asset, BashOperator, EmptyOperator, TriggerDagRunOperator, sql

    ONCE, FIRST = {NO_END}, Asset("first")
    ANY_DAY = dict(start_date=datetime(2025, 1, 1))

    with DAG("daily", schedule="0 2 * * *", **ONCE):
        sql("load", "create table daily as select 1")

    with DAG("some_days", schedule="0 2 * * 1,3,4,6", max_active_runs=1,
             **ONCE | dict(start_date=datetime(2025, 3, 3))):
        sql("load", "drop table if exists some_days; create table some_days as select 1")

    with DAG("deferring", schedule="0 5 * * *", **ONCE):
        sql("of_daily", "select * from daily")
        sql("of_some_days", "select * from some_days")
        sql("of_feed", "select * from feed")

    with DAG("abandoned", schedule="0 2 * * *", **ONCE):
        sql("load", "create table abandoned as select 1")

    with DAG("impatient", schedule="0 5 * * *", **ONCE):
        sql("read", "select * from abandoned")

    with DAG("child", schedule=None, **ANY_DAY):
        sql("load", "create table child as select 1")

    with DAG("parent", schedule="0 2 * * *", **ONCE):
        go = TriggerDagRunOperator(task_id="go", trigger_dag_id="child", poke_interval=1)
        go >> sql("read", "select * from child")

    with DAG("first", schedule="0 2 * * *", **ONCE):
        sql("load", "create table first as select 1", outlets=[FIRST])

    with DAG("second", schedule="0 2 * * *", **ONCE):
        sql("load", "create table second as select 1")

    with DAG("by_asset", schedule=[FIRST], **ANY_DAY):
        sql("read", "select * from first, second")

    with DAG("witness", schedule=[FIRST], **ANY_DAY):
        EmptyOperator(task_id="start")

    with DAG("mart", schedule="0 2 * * *", **ONCE):
        BashOperator(task_id="build", bash_command="dbt run -t prod", cwd=str(Path(__file__).parents[1] / "shop"))
    """
FILES = {
    "dags/dags.py": DAGS,
    "dags/house.py": """
        from datetime import timedelta

        from airflow.providers.common.compat.standard.triggers import TimeDeltaTrigger
        from airflow_compat import SqlSensor

        class TableSensor(SqlSensor):
            def __init__(self, deferrable=False, **options):
                super().__init__(**options)

            def execute(self, context, event=None):
                if not self.poke(context):
                    self.defer(trigger=TimeDeltaTrigger(timedelta(seconds=self.poke_interval)), method_name="execute")
        """,
    "shop/dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}",
    "shop/profiles.yml": """
        shop:
          target: dev
          outputs: {dev: {type: duckdb, path: dev.duckdb}, prod: {type: duckdb, path: prod.duckdb}}
        """,
    "shop/models/rates.sql": "select * from {{ source('vendor', 'rates') }}",
    "shop/models/sources.yml": """
        sources:
          - name: vendor
            config: {loaded_at_field: loaded_at, freshness: {error_after: {count: 1, period: day}}}
            tables: [{name: rates}]
        """,
    "lineage_guard.yml": """
        dbt: [{project: shop, target: prod}]
        connections: {wh: {dialect: postgres, database: live}}
        external: [{relation: public.feed, connection: wh, loaded_at: loaded_at, fresh_within: 6h}]
        sensors: {deferrable: true, table_class: house.TableSensor, poke_interval: 5s, timeout: 2s}
        """,
}


@pytest.fixture(scope="module")
def folder(airflow_python, tmp_path_factory):
    folder, options = with_compat(tmp_path_factory.mktemp("live"), FILES), {"airflow_python": airflow_python}
    session = api.review(folder, **options)
    session.accept(
        *(suggestion.id for suggestion in session.result.suggestions if suggestion.downstream == "impatient:read")
    )
    assert len(api.apply(folder, **options).applied) == 1
    edit(folder / "lineage_guard.yml", "timeout: 2s", "timeout: 1h")
    kinds = sorted(suggestion.kind for suggestion in accept_all(folder, **options))
    assert kinds == ["asset-condition", "freshness-gate", "table-sensor", "task-sensor", "task-sensor", "trigger-wait"]
    assert api.apply(folder, **options).manual == ()
    edit(folder / "dags/dags.py", NO_END, ONE_DAY)
    return folder


@pytest.fixture(scope="module")
def airflow(airflow_python, folder, postgres, tmp_path_factory):
    port, run_sql = postgres
    run_sql("drop database if exists live with (force)")
    run_sql("create database live")
    warehouse = {"conn_type": "postgres", "host": "127.0.0.1", "port": port, "login": "test", "schema": "live"}
    home = tmp_path_factory.mktemp("airflow")
    with LiveAirflow(airflow_python, home, folder / "dags", postgres, wh=warehouse).at_work() as airflow:
        yield airflow


def test_deferred_sensors_wait_in_the_triggerer_until_the_data_lands(airflow, postgres):
    _, run_sql = postgres
    run_sql("create table feed as select timestamptz '2025-03-01 00:00+00' as loaded_at", "live")
    airflow.unpause("deferring")
    watched = (
        "select count(*) from task_instance i join trigger t on t.id = i.trigger_id "
        "where dag_id = 'deferring' and triggerer_id is not null"
    )
    until(lambda: airflow.rows(watched) == [(3,)] or "failed" in airflow.states("deferring").values())
    readers = ("of_daily", "of_some_days", "of_feed")
    assert [airflow.states("deferring")[task] for task in readers] == [None] * 3

    airflow.finish("daily")
    until(lambda: airflow.states("deferring")["of_daily"] in ("success", "failed", "upstream_failed"))
    assert [airflow.states("deferring")[task] for task in readers] == ["success", None, None]

    run_sql("update feed set loaded_at = '2025-03-06 04:00+00'", "live")
    airflow.finish("some_days", "deferring")
    assert set(airflow.states("deferring").values()) == {"success"}


def test_a_deferred_sensor_times_out(airflow):
    airflow.finish("impatient")
    assert airflow.states("impatient") == {"wait_for_abandoned_load": "failed", "read": "upstream_failed"}
    [log] = airflow.home.glob("logs/dag_id=impatient/*/*/attempt=1.log")
    assert "Pausing task as DEFERRED" in log.read_text()


def test_a_trigger_holds_the_reader_until_its_dag_has_run(airflow):
    airflow.unpause("parent")
    until(lambda: "child" in airflow.runs())
    assert airflow.states("parent")["read"] is None
    airflow.finish("child", "parent")
    assert airflow.states("parent") == {"go": "success", "read": "success"}


def test_an_asset_condition_holds_the_dag_until_both_writers_have_run(airflow):
    airflow.unpause("by_asset")
    airflow.unpause("witness")
    airflow.finish("first", "witness")
    assert "by_asset" not in airflow.runs()
    airflow.finish("second", "by_asset")
    assert airflow.states("by_asset") == {"read": "success"}


def test_a_freshness_gate_asks_the_readers_target_and_stops_it_only_when_that_is_stale(airflow, folder):
    def load(target, age):
        with duckdb.connect(folder / f"shop/{target}.duckdb") as warehouse:
            rates = f"create or replace table vendor.rates as select now() - interval '{age}' as loaded_at"
            warehouse.execute(f"create schema if not exists vendor; {rates}")

    load("dev", "1 hour")
    load("prod", "3 days")
    airflow.finish("mart")
    assert airflow.states("mart") == {"check_vendor_rates": "failed", "build": "upstream_failed"}

    load("prod", "1 hour")
    assert airflow("tasks", "clear", "mart", "--yes") == 0
    airflow.finish("mart")
    assert airflow.states("mart") == {"check_vendor_rates": "success", "build": "success"}
