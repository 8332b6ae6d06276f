"""Sensors are written as the team's own are."""

import textwrap

import pytest
from msgspec.structs import replace

from dbt_lineage_guard.features.fixes.changes import AddTaskSensor, Dates, RepairSensor, SensorTarget
from dbt_lineage_guard.features.fixes.edits.editing import edits_for
from dbt_lineage_guard.model.schedule import Wait
from dbt_lineage_guard.model.settings import SensorSettings
from tests.features.fixes.edits.test_editing import PATH, repository_with
from tests.support import DAY, HOUR, every

HELPER = """
def await_task(dag_id, task="end", hours=0, **options):
    name = f"await_{dag_id}_{task}"
    return ExternalTaskSensor(
        task_id=name,
        external_dag_id=dag_id,
        external_task_id=task,
        execution_delta=timedelta(hours=hours),
        on_failure_callback=page_the_team,
        **options,
    )
"""
OLD, NEW = SensorTarget("w", ("end",)), SensorTarget("crm", ("load",), dates=Dates(3 * HOUR))
CLOCK = replace(every(DAY), cron=("CronTriggerTimetable", "0 0 * * *", "UTC"))


def repository(text, sensor="await_w_end", line=3, **details):
    source, waits = textwrap.dedent(text).encode(), {sensor: {"waits": (Wait("w", ("end",)),)}}
    lines = {sensor: line, "read": source.count(b"\n")}
    return repository_with(source, lines, others={"dags/house.py": HELPER.encode()}, traits=waits, **details)


def with_change(change, repository):
    return edits_for([change], repository).files[PATH].decode()


def using_the_helper(call, start="from house import await_task"):
    return repository(f"{start}\nwith DAG('d'):\n    ready = {call}\n    read = op('read')\n")


@pytest.mark.parametrize(
    ("call", "repaired"),
    [
        ("await_task('w')", "await_task('w', hours=2)"),
        ("await_task('w', 'end', 1)", "await_task('w', 'end', 2)"),
        ("await_task(dag_id='w', hours=1)", "await_task(dag_id='w', hours=2)"),
    ],
)
def test_a_repair_edits_the_helpers_argument(call, repaired):
    repair = RepairSensor("d", "await_w_end", OLD, replace(OLD, dates=Dates(2 * HOUR)))
    assert f"ready = {repaired}\n" in with_change(repair, using_the_helper(call))


def test_a_repair_that_the_call_cannot_take_is_one_assignment():
    repair = RepairSensor("d", "await_w_end", OLD, replace(OLD, dates=Dates(2 * HOUR)))
    new = with_change(repair, using_the_helper("await_task(**SETTINGS)"))
    assert new.endswith("    ready.execution_delta = timedelta(hours=2)\n")


def test_a_helper_in_the_dags_own_file_is_edited_where_it_is_called():
    own = repository(f"{HELPER}\nwith DAG('d'):\n    await_task('w') >> op('read')\n", line=4)
    repair = RepairSensor("d", "await_w_end", OLD, replace(OLD, dates=Dates(HOUR)))
    assert with_change(repair, own) == f"{HELPER}\nwith DAG('d'):\n    await_task('w', hours=1) >> op('read')\n"


@pytest.mark.parametrize("way", [("await_task('w')",), ("house.await_task('w')", "import house")])
def test_a_new_sensor_is_made_by_the_helper(way):
    team = using_the_helper(*way)
    assert team.style.habits.helper.task_id(NEW, "unused") == "await_crm_load"
    new = with_change(AddTaskSensor("d", "await_crm_load", ("read",), replace(NEW, may_skip=True), True), team)
    call = 'await_task(dag_id="crm",task="load",hours=3,allowed_states=["success","skipped"],)'
    assert call in "".join(new.split())
    assert "from house import await_task\n" in new


@pytest.mark.parametrize(
    "target", [SensorTarget("crm"), SensorTarget("crm", ("a", "b")), replace(NEW, dates=Dates(latest_of=CLOCK))]
)
def test_the_helper_is_not_used_for_what_it_cannot_say(target):
    assert not using_the_helper("await_task('w')").style.habits.helper.can_wait_for(target)


def test_the_settings_can_name_a_factory():
    team = repository(
        "with DAG('d'):\n    read = op('read')\n", line=2, sensors=SensorSettings(factory="house.await_task")
    )
    assert "await_task(" in with_change(AddTaskSensor("d", "await_crm_load", ("read",), NEW, True), team)


def test_the_teams_class_alerting_and_names_are_copied():
    text = """\
        from alerts import page, Sensor
        with DAG('d'):
            Sensor(task_id='w__end__done', external_dag_id='w', on_failure_callback=page, timeout=60, soft_fail=True)
            read = op('read')
        """
    team = repository(text, sensor="w__end__done", clock=CLOCK)
    assert team.style.habits.name_for(NEW) == "crm__load__done"
    added = with_change(AddTaskSensor("d", "wait", ("read",), NEW), team).partition("wait = ")[2]
    assert added.startswith("Sensor(")
    assert ["on_failure_callback=page," in added, "timeout=60," in added, "soft_fail" in added] == [True, True, False]
    assert "execution_date_fn=earlier_by(timedelta(hours=3))," in added
