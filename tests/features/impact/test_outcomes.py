"""What `impact` says of a failure or a skip, held against what Airflow and dbt really do."""

import json
import subprocess

import pytest

from dbt_lineage_guard import api
from tests.real_airflow import Airflow
from tests.support import with_compat, write, write_export

pytestmark = pytest.mark.slow

EVERY_RULE = """
    from airflow.exceptions import AirflowSkipException
    from airflow.utils.trigger_rule import TriggerRule
    from airflow_compat import BASE, DAG, EmptyOperator, PythonOperator

    def ending_with(error):
        def work():
            raise error
        return work

    for event, error in {"failed": ValueError(), "skipped": AirflowSkipException()}.items():
        with DAG(event, schedule="@daily", **BASE) as globals()[event]:
            target = PythonOperator(task_id="target", python_callable=ending_with(error))
            good, child = EmptyOperator(task_id="good"), EmptyOperator(task_id="child")
            target >> child
            for rule in {rule.value for rule in TriggerRule} - {"dummy", "none_failed_or_skipped"}:
                for parents in ([target], [child], [target, good], [child, good]):
                    name = "_".join([rule, *(each.task_id for each in parents)])
                    parents >> EmptyOperator(task_id=name, trigger_rule=rule)
"""


@pytest.mark.extra
def test_each_trigger_rule_ends_as_airflow_ends_it(airflow_python, tmp_path):
    with_compat(tmp_path, {"dags/rules.py": EVERY_RULE})
    airflow = Airflow(airflow_python, tmp_path / "home", tmp_path / "dags")
    airflow.run_python(
        f"import sys; sys.path.insert(0, {str(tmp_path / 'dags')!r}); import rules\n"
        "rules.failed.test(); rules.skipped.test()"
    )
    for event in ("failed", "skipped"):
        states = {f"{event}:{task}": state for task, state in airflow.states(event).items() if task != "target"}
        result = api.impact(tmp_path, target=f"{event}:target", event=event, airflow_python=airflow_python)
        assert len(states) > 40
        assert set(result.runs_regardless) == {key for key, state in states.items() if state == "success"} - {
            f"{event}:good"
        }
        stopped = {key for key, state in states.items() if state in ("skipped", "upstream_failed")}
        # These two handle failures, so they do not run on a good day either.
        handlers = {key for key in stopped if key.split(":")[1].startswith(("all_failed", "one_failed", "all_skipped"))}
        assert set(result.schedule.jobs) == stopped - handlers
        assert f"{event}:good" in result.unaffected


GATED = {
    "dbt_project.yml": "name: p\nprofile: p\nmodels: {+materialized: table}",
    "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb}}}",
    "models/a.sql": "select 1 as id union all select 1",
    "models/b.sql": "select 2 as id",
    "models/after_a.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('a') }}",
    "models/later.sql": "select * from {{ ref('after_a') }}",
    "models/c.sql": "select 3 as id",
    "models/after_b.sql": "select * from {{ ref('b') }}",
    "models/after_c.sql": "select * from {{ ref('c') }}",
    "models/after_both.sql": "select * from {{ ref('after_b') }}, {{ ref('c') }} as other",
    "models/broken.sql": "select nothing from {{ ref('c') }}",
    "models/after_broken.sql": "select * from {{ ref('broken') }}",
    "tests/a_is_unique.sql": "select id from {{ ref('a') }} group by id having count(*) > 1",
    "tests/b_is_in_c.sql": "select id from {{ ref('b') }} except select id from {{ ref('c') }}",
    "lineage_guard.yml": "version: 1\ndbt: [{project: .}]\nairflow: {export: dags.json}",
}


def test_the_nodes_skipped_are_those_that_dbt_build_skips(tmp_path):
    write_export(write(tmp_path, GATED), {"build": "dbt build"})
    subprocess.run(["dbt", "build"], cwd=tmp_path, capture_output=True)
    results = json.loads((tmp_path / "target/run_results.json").read_text())["results"]
    failed = sorted(result["unique_id"] for result in results if result["status"] in ("fail", "error"))
    assert failed == ["model.p.broken", "test.p.a_is_unique", "test.p.b_is_in_c"]

    predicted = {key: api.impact(tmp_path, target=key, event="failed").schedule.skipped_nodes for key in failed}
    assert set().union(*predicted.values()) == {
        result["unique_id"] for result in results if result["status"] == "skipped"
    }
    assert predicted["test.p.b_is_in_c"] == ("model.p.after_both",)

    # Run apart from the models, the same test stops nothing.
    write_export(tmp_path, {"build": "dbt run && dbt test"})
    assert api.impact(tmp_path, target="a_is_unique", event="failed").schedule.skipped_nodes == ()
