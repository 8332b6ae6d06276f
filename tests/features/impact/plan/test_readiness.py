"""`plan` on the clock, from an export and recorded task runs."""

import json
from datetime import date

import pytest

from dbt_lineage_guard import api
from tests.support import DAY, HOUR, every, guard, write

SETTINGS = "version: 1\nairflow: {export: dags.json}\nruns: {task_runs: runs.csv}\n"


def task(key, parents=(), **attributes):
    kind = "SQLExecuteQueryOperator" if "sql" in attributes else "ExternalTaskSensor"
    classes = [f"airflow.operators.{kind}", *([] if "sql" in attributes else ["airflow.BaseSensorOperator"])]
    return {"id": key, "classes": classes, "location": {"path": "d.py"}, "parents": parents, "instances": [attributes]}


def waiting_for(dag, hours):
    return task(f"wait_{dag}", external_dag_id=dag, execution_delta={"$": "seconds", "value": hours * HOUR})


@pytest.fixture
def folder(tmp_path):
    """The report starts at 06:00. One load runs from 23:00 to 03:00, and one from 06:00 to 06:50, or once to 07:40."""
    tasks = {
        ("night", 23): [task("load", sql="create table s.a as select 1")],
        ("morning", 6): [task("load", sql="create table s.b as select 1")],
        ("report", 6): [
            waiting_for("night", 7),
            waiting_for("morning", 0),
            task("build", ["wait_night", "wait_morning"], sql="create table s.worth as select * from s.a, s.b"),
        ],
    }
    dags = [{"id": dag, "location": {"path": "d.py"}, "clock": dag, "tasks": own} for (dag, _), own in tasks.items()]
    series = {dag: every(DAY, hour * HOUR).starts for dag, hour in tasks}
    clocks = {dag: {"description": dag, "starts": starts, "logical_dates": starts} for dag, starts in series.items()}
    export = {"format": "lineage-guard-dags", "format_version": 1, "dags": dags, "clocks": clocks}
    rows = ["dag_id,task_id,state,start_date,end_date"]
    for day in range(11, 16):
        loaded, built = ("07:40", "08:00") if day == 13 else ("06:50", "07:10")
        rows.append(f"night,load,success,2025-03-{day - 1}T23:00:00Z,2025-03-{day}T03:00:00Z")
        spans = [("morning,load", "06:00", loaded), ("report,wait_night", "06:00", "06:01")]
        spans += [("report,wait_morning", "06:00", loaded), ("report,build", loaded, built)]
        rows += [f"{job},success,2025-03-{day}T{a}:00Z,2025-03-{day}T{b}:00Z" for job, a, b in spans]
    return write(
        tmp_path, {"dags.json": json.dumps(export), "runs.csv": "\n".join(rows), "lineage_guard.yml": SETTINGS}
    )


def test_a_load_of_the_night_before_has_slack_however_long_it_takes(folder):
    result = api.plan(folder)
    assert result.critical_path == ("morning:load", "report:wait_morning", "report:build")
    assert {node.node: node.slack for node in result.nodes}["night:load"] == 3 * HOUR + 50 * 60


def test_when_a_table_is_ready_and_what_would_gain(folder):
    readiness = api.plan(folder, target="worth", by="07:30").readiness
    assert (readiness.usual.ready, readiness.usual.margin_seconds) == ("07:10", 20 * 60)
    assert (readiness.bad.ready, readiness.bad.margin_seconds) == ("08:00", -30 * 60)
    assert [(job.job, job.gain_seconds) for job in readiness.usual.path if job.gain_seconds] == [
        ("morning:load", 50 * 60),
        ("report:build", 20 * 60),
    ]
    assert (readiness.first_dag, readiness.first_dag_gain_seconds) == ("morning", 50 * 60)


def test_a_deadline_has_a_zone_and_a_run_may_start_the_day_before(folder):
    assert api.plan(folder, target="report:build", by="09:00 Europe/Paris").readiness.usual.ready == "08:10"
    [load] = api.plan(folder, target="s.a", by="04:00").readiness.usual.path
    assert (load.start, load.end) == ("23:00 (-1 d)", "03:00")


def test_why_one_day_was_late(folder):
    recorded = api.plan(folder, target="worth", by="07:30", day=date(2025, 3, 13)).readiness.recorded
    assert (recorded.ready, recorded.margin_seconds) == ("08:00", -30 * 60)
    assert [(job.job, job.overrun_seconds) for job in recorded.path] == [
        ("morning:load", 50 * 60),
        ("report:wait_morning", None),
        ("report:build", 0),
    ]
    assert (
        "morning:load         50 min longer than usual" in guard(folder, "plan", "worth", "--day", "2025-03-13").stdout
    )


@pytest.mark.parametrize(("by", "is_missed"), [("07:00", True), ("05:30", True), ("07:10", False)])
def test_check_warns_of_a_deadline_that_a_usual_day_misses(folder, by, is_missed):
    write(folder, {"lineage_guard.yml": f"{SETTINGS}deadlines:\n  worth: {by}\n"})
    assert any("is ready at 07:10" in warning for warning in api.check(folder).warnings) == is_missed
    assert api.plan(folder, target="s.worth").readiness.by == by


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "worth", "by": "7am"}, "is no time of day"),
        ({"target": "worth", "by": "07:00 Mars/Base"}, "is no time of day"),
        ({"target": "worth", "day": date(2024, 1, 1)}, "no task run of s.worth that ended on 2024-01-01"),
        ({"by": "07:00"}, "need a TARGET"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(folder, options, message):
    with pytest.raises(api.InputError, match=message):
        api.plan(folder, **options)
