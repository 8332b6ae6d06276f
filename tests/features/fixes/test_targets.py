from msgspec.structs import replace

from dbt_lineage_guard.model.schedule import Dag
from tests.features.fixes.test_planning import cron, plan
from tests.support import DAY, HOUR, every, job

JOBS = job("w:load", writes="t"), job("read", reads="t")
DRIFTING = replace(every(DAY), has_phase=False)


def test_a_reader_with_no_fixed_times_looks_up_the_latest_run():
    daily = cron(DAY, 2 * HOUR)
    [(kind, sensor)] = plan(*JOBS, dags=[Dag("w", clock=daily), Dag("d", clock=DRIFTING)])
    assert (kind, sensor.target.latest_of) == ("task-sensor", daily)


def test_no_sensor_can_match_a_writer_with_no_fixed_times():
    assert plan(*JOBS, dags=[Dag("w", clock=DRIFTING)]) == []
