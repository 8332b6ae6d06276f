from msgspec.structs import replace

from dbt_lineage_guard.features.fixes.changes import Dates
from dbt_lineage_guard.model.access import Days
from dbt_lineage_guard.model.airflow import TaskTraits
from dbt_lineage_guard.model.schedule import Dag
from tests.features.fixes.planner.test_planning import cron, plan
from tests.support import DAY, HOUR, every, job

JOBS = job("w:load", writes="t"), job("read", reads="t")
DRIFTING = replace(every(DAY), has_phase=False)


def test_a_reader_with_no_fixed_times_looks_up_the_latest_run():
    daily = cron(DAY, 2 * HOUR)
    [(kind, sensor)] = plan(*JOBS, dags=[Dag("w", clock=daily), Dag("d", clock=DRIFTING)])
    assert (kind, sensor.target.dates.latest_of) == ("task-sensor", daily)


def test_no_sensor_can_match_a_writer_with_no_fixed_times():
    assert plan(*JOBS, dags=[Dag("w", clock=DRIFTING)]) == []


def test_no_dag_waits_for_one_that_runs_much_less_often():
    assert plan(*JOBS, dags=[Dag("w", clock=cron(7 * DAY, HOUR))]) == []


def test_no_sensor_waits_for_a_task_that_has_ended():
    assert plan(job("w:load", writes="t", traits=TaskTraits(ended="2025-03-01")), JOBS[1]) == []


def test_a_dated_reader_waits_for_the_run_that_writes_its_day():
    def dates(last_day):
        jobs = job("w:load", writes="t", days=Days(0, 0)), job("read", reads="t", days=Days(last_day, last_day))
        [(_, sensor)] = plan(*jobs, dags=[Dag("d", clock=every(DAY))])
        return sensor.target.dates

    assert dates(0) == Dates(-2 * HOUR, lead_seconds=2 * HOUR, is_latest=False)
    assert dates(-1) == Dates(22 * HOUR)
