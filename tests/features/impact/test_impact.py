"""`impact`, `rebuild` and `plan` as commands."""

import pytest

from dbt_lineage_guard import api
from tests.support import ROOT, copy_project, guard, guard_json, write, write_export

SETTINGS = "version: 1\nairflow: {export: dags.json}\nconnections: {wh: {dialect: duckdb, database: db}}"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return copy_project(ROOT / "example_project", tmp_path_factory.mktemp("impact") / "example")


def tasks(folder, **sql):
    write_export(folder, sql)
    return write(folder, {"lineage_guard.yml": SETTINGS})


def states(result):
    return {detail.relation.split(".")[-1]: detail.state for detail in result.data.relation_details if detail.state}


@pytest.mark.slow
def test_late_customers_reach_the_report_and_hold_nothing(example):
    result = guard_json(example, "impact", "customers", "--event", "late")
    assert result["data"]["relations"] == ["shop.main.report_daily", "shop.main.v_customer_orders"]
    assert [exposure["name"] for exposure in result["data"]["exposures"]] == ["morning_dashboard"]
    assert result["data"]["teams"] == ["analytics"]
    assert result["schedule"]["jobs"] == []
    assert result["missed_by_scheduler"] == ["daily_report:job_report"]
    assert result["unknown_jobs"] == ["newsletter:pick_audience"]


@pytest.mark.slow
def test_a_rerun_lists_the_jobs_to_trigger_and_the_tables_rebuilt(example):
    result = api.impact(example, target="job_a")
    assert result.schedule.jobs == ("daily_report:clean_up", "daily_report:job_report")
    assert result.missed_by_scheduler == ("finance_mart:build_mart",)
    assert {name for name, state in states(result).items() if state == "rebuilt"} == {"stg_orders", "report_daily"}
    assert states(result)["finance_summary"] == "stale"


@pytest.mark.slow
def test_a_skipped_report_shows_the_missed_run_and_the_stale_data(example):
    text = guard(example, "impact", "job_report", "--event", "skipped").stdout
    assert "daily_report:job_report  skipped: this run is missed" in text
    assert "shop.main.report_daily  stale (not built)" in text


@pytest.mark.slow
def test_a_failure_tells_the_stopped_from_those_that_go_on(example):
    result = api.impact(example, target="job_a", event="failed")
    assert set(result.schedule.jobs) == {
        "daily_report:job_report",
        "daily_report:clean_up",
        "finance_mart:wait_for_orders",
        "finance_mart:build_mart",
    }
    assert result.runs_regardless == result.mixed_outputs == ()
    result = api.impact(example, target="load_customers", event="failed")
    assert (result.runs_regardless, result.mixed_outputs) == (("daily_report:job_report",), ("shop.main.report_daily",))
    assert "finance_mart:build_mart" in result.unaffected


@pytest.mark.slow
def test_upstream_names_the_writer_that_nothing_waits_for(example):
    result = api.impact(example, target="report_daily.customer", upstream=True)
    assert result.missed_by_scheduler == ("crm_sync:load_customers",)
    assert {detail.column for detail in result.data.column_details if detail.use == "value"} == {
        "shop.main.v_customer_orders.customer",
        "shop.crm.customers.name",
    }


@pytest.mark.slow
def test_an_edge_has_a_price_and_reads_that_depend_on_it(example):
    edges = ("--remove-edge", "job_a", "job_report", "--add-edge", "load_customers", "job_report")
    change = guard_json(example, "plan", *edges)["change"]
    assert (change["depth_before"], change["depth_change"]) == (3, 1)
    assert change["unsafe_reads"] == [{"reader": "daily_report:job_report", "relation": "shop.main.stg_orders"}]
    assert change["secured_reads"] == [{"reader": "daily_report:job_report", "relation": "shop.crm.customers"}]
    assert "would close a cycle" in guard(example, "plan", "--add-edge", "build_mart", "job_a").stderr

    result = api.plan(example, graph="dbt", workers=1, remove_edges=[("exchange_rates", "orders_in_euros")])
    assert (result.unit, result.depth, result.width, result.workers.finish) == ("steps", 5, 4, 13)
    assert [(read.reader, read.relation) for read in result.change.unsafe_reads] == [
        ("model.shop.orders_in_euros", "shop.main.exchange_rates")
    ]


@pytest.mark.slow
def test_durations_come_from_run_results(example, tmp_path):
    folder = copy_project(example, tmp_path / "timed")
    results = [
        f'{{"unique_id": "model.shop.{name}", "status": "success", "execution_time": {seconds}, "thread_id": "1"}}'
        for name, seconds in {"report_daily": 900, "v_customer_orders": 1, "orders": 2}.items()
    ]
    write(folder, {"warehouse/target/run_results.json": f'{{"metadata": {{}}, "results": [{", ".join(results)}]}}'})
    result = api.plan(folder, graph="dbt")
    assert (result.unit, result.finish) == ("seconds", 901)
    assert result.critical_path == ("model.shop.v_customer_orders", "model.shop.report_daily")


def test_a_cycle_is_shown(tmp_path):
    folder = tasks(tmp_path, one="insert into a select * from b", two="insert into b select * from a")
    assert "Built from each other\n  db.main." in guard(folder, "impact", "a").stdout
    result = api.rebuild(folder, target="a.x")
    assert [set(cycle) for cycle in result.cycles] == [{"db.main.a", "db.main.b"}]
    assert [step.level for step in result.steps] == [1, 2]


def test_an_unknown_or_ambiguous_target_gets_the_nearest_names(tmp_path):
    folder = tasks(tmp_path, load="insert into s.orders select * from t.orders")
    done = guard(folder, "impact", "orders")
    assert (done.returncode, "db.s.orders and db.t.orders" in done.stderr) == (2, True)
    assert "Nearest: db.s.orders" in guard(folder, "rebuild", "s.ordres").stderr
    assert "Name one of its jobs: d:load" in guard(folder, "impact", "d").stderr
    assert "go together" in guard(folder, "rebuild", "load", "--from", "2025-01-01").stderr


def test_names_stay_text_in_diagrams_and_commands(tmp_path):
    folder = tasks(tmp_path, **{"a b;$(c)": 'create table "x""]-->y<b>" as select * from a'})
    diagram = guard(folder, "impact", "a", "--format", "mermaid").stdout
    assert '["db.main.x#34;#93;--#62;y#60;b#62; (stale)"]' in diagram
    assert "data0 --> data1" in diagram
    assert '["d#58;a b#59;#36;(c)"]' in guard(folder, "plan", "--format", "mermaid").stdout
    assert api.rebuild(folder, target="a").steps[0].command == "airflow tasks test d 'a b;$(c)'"


@pytest.mark.parametrize(
    ("sql", "is_safe"),
    [
        ("insert into t select replace(x, 'a', 'b') from a", False),
        ("create table if not exists t (x int); insert into t select * from a", False),
        ("delete from other; insert into t select * from a", False),
        ("delete from t where day = 1; insert into t select * from a", True),
        ("truncate t; insert into t select * from a", True),
        ("insert into t select * from a on conflict do nothing", True),
        ("insert or replace into t select * from a", True),
        ("insert into t select * from a where id not in (select id from t)", True),
        ("create temp table t as select 1; insert into t select * from a; create table u as select * from t", True),
    ],
)
def test_a_bare_insert_is_not_safe_to_repeat(sql, is_safe, tmp_path):
    [step] = api.rebuild(tasks(tmp_path, load=sql), target="a").steps
    assert [warning.kind for warning in step.warnings] == ([] if is_safe else ["unsafe-to-repeat"])


def test_an_unknown_job_is_named_in_its_step_and_in_the_cautions(tmp_path):
    result = api.rebuild(tasks(tmp_path, load="create table t as select * from a; call more()"), target="a")
    assert [warning.kind for warning in result.steps[0].warnings] == ["unknown-job"]
    assert "d:load" in result.cautions[0]
