from msgspec.structs import replace

from dbt_lineage_guard import api
from tests.recordings import project
from tests.support import DAILY, DAY, edit, every


def test_no_task_sensor_is_advised_for_a_writer_without_fixed_times(tmp_path):
    jobs = {"w:load": "insert into t values (1)", "d:read": "select * from t"}
    [advice] = api.suggest(project(tmp_path, jobs, clocks={"w": replace(DAILY, has_phase=False)})).suggestions
    assert advice.kind == "advice"
    assert advice.summary.startswith("w has no fixed times")


def test_a_writer_that_runs_much_less_often_gets_a_cure_and_no_sensor(tmp_path):
    jobs = {"w:load": "insert into t values (1)", "d:read": "select * from t"}
    [advice] = api.suggest(project(tmp_path, jobs, clocks={"w": every(7 * DAY)})).suggestions
    assert (advice.kind, "in one transaction" in advice.summary) == ("advice", True)


def sql(text, **fields):
    return {
        "classes": ["airflow.operators.SQLExecuteQueryOperator"],
        "instances": [{"sql": text, "conn_id": "wh", "autocommit": True}],
        **fields,
    }


def test_every_error_and_warning_has_a_fix_or_advice(tmp_path):
    jobs = {
        "race:a": "create or replace table r as select 1",
        "race:b": "insert into r values (1)",
        "partial:a": "insert into p values (1)",
        "partial:b": "insert into p values (2)",
        "partial:read": sql("select * from p", parents=["a"]),
        "failure:load": "insert into f values (1)",
        "failure:read": sql("select * from f", parents=["load"], trigger_rule="all_done"),
        "retry:load": sql("insert into u values (1); commit; insert into v values (1)", traits={"retries": 2}),
        "emit:load": sql("insert into e values (1)", outlets=[{"name": "orders"}]),
        "asset:start": "select 1",
    }
    folder = project(tmp_path, jobs, clocks={"asset": None})
    edit(
        folder / "dags.json",
        '"id": "asset",',
        '"id": "asset", "condition": {"kind": "asset", "asset": {"name": "Orders"}},',
    )
    by_rule = {found.rule: one for one in api.suggest(folder).suggestions for found in one.evidence}
    assert {rule: suggestion.kind for rule, suggestion in by_rule.items()} == {
        "partial-wait": "edge",
        **dict.fromkeys(("write-race", "reads-after-failure", "unsafe-retry", "broken-asset"), "advice"),
    }
    assert by_rule["broken-asset"].code.startswith('Asset("orders")')
