"""What `impact` says of the other DAGs after a failure or a skip, held against a live Airflow."""

import pytest

from dbt_lineage_guard import api
from tests.live_airflow import ONE_DAY, LiveAirflow
from tests.real_airflow import until
from tests.support import with_compat

pytestmark = [pytest.mark.slow, pytest.mark.extra]

EVENTS = ("failed", "skipped")
DAGS = f"""
    from datetime import datetime

    from airflow_compat import DAG, Asset, BashOperator, EmptyOperator, ExternalTaskSensor, TaskGroup
    from airflow_compat import TriggerDagRunOperator as Trigger

    ONCE, ANY_DAY = dict(schedule="0 2 * * *", **{ONE_DAY}), dict(start_date=datetime(2025, 1, 1))
    BAD = ["failed", "upstream_failed"]
    TARGET, CHILD = dict(external_task_id="group.target"), dict(external_task_id="child")
    SENSORS = dict(
        plain=TARGET,
        good=dict(external_task_id="group.good"),
        both=dict(external_task_ids=["group.good", "group.target"]),
        group=dict(external_task_group_id="group"),
        whole=dict(),
        soft=dict(TARGET, soft_fail=True),
        soft_and_quick=dict(TARGET, soft_fail=True, failed_states=BAD),
        never_fails=dict(TARGET, never_fail=True),
        allows_failure=dict(TARGET, allowed_states=["success", "failed"]),
        child_allows_failure=dict(CHILD, allowed_states=["success", "failed"]),
        allows_a_skip=dict(CHILD, allowed_states=["success", "skipped"]),
        skips_along=dict(CHILD, skipped_states=["skipped"], failed_states=BAD),
        fails_first=dict(external_task_ids=["group.target", "child"], skipped_states=BAD[1:], failed_states=BAD[:1]),
        group_skips_along=dict(external_task_group_id="group", skipped_states=["skipped"]),
        whole_allows_failure=dict(allowed_states=["success", "failed"]),
    )
    TRIGGERS = dict(
        plain=dict(),
        allows_failure=dict(allowed_states=["success", "failed"]),
        ignores_failure=dict(allowed_states=["success", "failed"], failed_states=[]),
    )

    def started(name, schedule=None):
        with DAG(name, schedule=schedule, **ANY_DAY, is_paused_upon_creation=False):
            EmptyOperator(task_id="work")

    for event, ending in dict(failed="exit 1", skipped="exit 99").items():
        own, good, anyway = (Asset(event + name) for name in ("_own", "_good", "_anyway"))
        with DAG(event, **ONCE):
            with TaskGroup("group"):
                target = BashOperator(task_id="target", bash_command=ending, outlets=[own])
                BashOperator(task_id="good", bash_command="true", outlets=[good])
            target >> EmptyOperator(task_id="child")
            target >> BashOperator(task_id="anyway", bash_command="true", outlets=[anyway], trigger_rule="all_done")
            for rule in ("all_success", "all_done", "one_failed"):
                target >> Trigger(task_id=rule, trigger_dag_id=event + "_" + rule, trigger_rule=rule)
        for rule in ("all_success", "all_done", "one_failed"):
            started(event + "_" + rule)
        for name, schedule in dict(own=[own], both=own & good, either=own | good, anyway=[anyway]).items():
            started(event + "_asset_" + name, schedule)

        # It starts once the target's run is over, so the first look decides.
        with DAG(event + "_sensing", **ONCE):
            for name, options in SENSORS.items():
                sensor = ExternalTaskSensor(task_id=name, external_dag_id=event, timeout=0, poke_interval=1, **options)
                sensor >> EmptyOperator(task_id="after_" + name)

        with DAG(event + "_inner", schedule=None, **ANY_DAY, is_paused_upon_creation=False):
            BashOperator(task_id="target", bash_command=ending)
        for name, options in TRIGGERS.items():
            with DAG(event + "_outer_" + name, **ONCE):
                waits = dict(trigger_dag_id=event + "_inner", wait_for_completion=True, poke_interval=1)
                Trigger(task_id="go", **waits, **options) >> EmptyOperator(task_id="after")
    """
SEEN_AS = {"failed": "fails", "upstream_failed": "skipped", "skipped": "skipped", None: "not-started"}


@pytest.fixture(scope="module")
def ran(airflow_python, postgres, tmp_path_factory):
    """The project, and how each task ended."""
    folder = with_compat(tmp_path_factory.mktemp("live"), {"dags/dags.py": DAGS})
    with LiveAirflow(airflow_python, folder / "home", folder / "dags", postgres).at_work() as airflow:
        airflow.finish(*EVENTS)
        airflow.finish(*(f"{event}_sensing" for event in EVENTS))
        for (outer,) in airflow.rows("select dag_id from dag where dag_id like '%outer%'"):
            airflow.finish(outer)
        until(lambda: set(airflow.runs().values()) <= {"success", "failed"})
        return folder, airflow.query("select dag_id || ':' || task_id, state from task_instance")


def compared(ran, python, event, target, among):
    """What was predicted for the jobs whose ids `among` admits, and what became of them."""
    folder, states = ran
    result = api.impact(folder, target=target, event=event, airflow_python=python)
    predicted = dict.fromkeys((*result.unaffected, *result.runs_regardless), "success")
    predicted |= {detail.job: detail.effect for detail in result.schedule.details}
    jobs = [key for key in predicted if key.startswith(event) and among(key)]
    return {key: predicted[key] for key in jobs}, {key: SEEN_AS.get(states.get(key), "success") for key in jobs}


@pytest.mark.parametrize("event", EVENTS)
def test_sensors_triggers_and_assets_pass_it_on_as_predicted(ran, airflow_python, event):
    def is_concerned(key):
        # A handler of failures does not run on a good day either, so a skip changes nothing for it.
        return "_outer" not in key and "_inner" not in key and (event == "failed" or "one_failed" not in key)

    predicted, real = compared(ran, airflow_python, event, f"{event}:group.target", is_concerned)
    assert predicted == real
    assert set(real.values()) == {"success", "fails", "skipped", "not-started"}


@pytest.mark.parametrize("event", EVENTS)
def test_so_do_triggers_that_wait(ran, airflow_python, event):
    predicted, real = compared(ran, airflow_python, event, f"{event}_inner:target", lambda key: "_outer" in key)
    assert predicted == real
    assert len(real) == 6
