from dbt_lineage_guard.features.fixes.changes import SensorTarget
from tests.features.fixes.planner.test_planning import plan
from tests.support import job

LOADS = [job(f"w:load{number}", writes=f"t{number}") for number in range(9)]
READS = [job(f"read{number}", reads=f"t{number}") for number in range(9)]


def test_nine_readers_of_nine_loads_get_one_wait():
    [(_, sensor)] = plan(*LOADS, *READS)
    assert (sensor.target, len(sensor.before), sensor.task) == (SensorTarget("w"), 9, "wait_for_w")


def test_the_wait_is_for_the_task_that_follows_them_all():
    end = job("w:end", " ".join(load.task for load in LOADS))
    [(_, sensor)] = plan(*LOADS, end, job("w:tidy", "end"), *READS)
    assert sensor.target == SensorTarget("w", ("end",))


def test_a_few_tasks_are_named():
    [(_, sensor)] = plan(*LOADS, *READS[:2])
    assert sensor.target == SensorTarget("w", ("load0", "load1"))


def test_a_slow_load_does_not_hold_up_the_readers_of_the_quick_ones():
    seconds = {load.id: 60 for load in LOADS} | {"w:load8": 7200}
    quick, slow = sorted((sensor for _, sensor in plan(*LOADS, *READS, seconds=seconds)), key=lambda one: one.before)
    assert (len(quick.target.tasks), slow.target.tasks, slow.before) == (8, ("load8",), ("read8",))


def test_waits_stay_apart_where_one_would_close_a_cycle():
    there = job("w:first", writes="a"), job("w:last", reads="b", writes="c")
    here = job("early", reads="a", writes="b"), job("late", reads="c")
    assert sorted(sensor.before for _, sensor in plan(*there, *here)) == [("early",), ("last",), ("late",)]
