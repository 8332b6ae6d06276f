"""Which run a reader needs, and what that makes of its sensor."""

import pytest
from msgspec.structs import replace

from dbt_lineage_guard.graphs.schedule import schedule_of
from dbt_lineage_guard.model.access import Access, Days
from dbt_lineage_guard.model.airflow import RunQuery, TaskTraits
from dbt_lineage_guard.model.schedule import Dag, Wait
from tests.support import DAY, HOUR, every, job, pipeline, relation

SAME_DAY = Days(0, 0)


def with_intervals(step, offset=0):
    """A clock whose runs start when their data interval ends, as on Airflow 2."""
    clock = every(step, offset)
    return replace(clock, logical_dates=tuple((first - step, step, count) for first, _, count in clock.starts))


def faults(reader, writer, *deltas, read=SAME_DAY, written=SAME_DAY, traits=None, **wait):
    sensors = [job(f"r:wait{delta}", waits=(Wait("w", ("load",), delta_seconds=delta, **wait),)) for delta in deltas]
    jobs = (
        job("w:load", accesses=[Access(relation("t"), "write", days=written)]),
        job(
            "r:read",
            " ".join(sensor.task for sensor in sensors),
            accesses=[Access(relation("t"), days=read)],
            traits=traits or TaskTraits(),
        ),
    )
    found = schedule_of(pipeline(*jobs, *sensors, dags=[Dag("r", clock=reader), Dag("w", clock=writer)]))
    return [verdict.fault.reason for verdict in found.verdicts if verdict.fault]


def test_a_dated_reader_needs_the_run_of_its_day_even_if_that_starts_later():
    midnight, two = every(DAY), every(DAY, 2 * HOUR)
    assert faults(midnight, two, -2 * HOUR) == []
    [reason] = faults(midnight, two, 22 * HOUR)
    assert "the run of 1 January reads that day's rows, and waits for the run that wrote those of 31 December" in reason
    assert reason.endswith("Set execution_delta=timedelta(hours=-2).")
    assert faults(midnight, two, 22 * HOUR, read=None) == faults(midnight, two, 22 * HOUR, written=None) == []


def test_a_reader_of_yesterday_may_wait_for_yesterdays_run_or_a_later_one():
    clocks = every(DAY, 5 * HOUR), every(DAY, 2 * HOUR)
    assert faults(*clocks, 27 * HOUR, read=Days(-1, -1)) == faults(*clocks, 3 * HOUR, read=Days(-1, -1)) == []
    assert faults(*clocks, 27 * HOUR, read=Days(-1, -1), written=Days(-1, -1))


def test_a_day_of_an_hourly_writer_needs_its_last_hour():
    clocks = with_intervals(DAY), with_intervals(HOUR)
    assert "only a part of them" in faults(*clocks, 0)[0]
    assert faults(*clocks, -23 * HOUR) == []
    assert faults(every(HOUR), every(HOUR), 0) == []


def test_a_reader_of_its_whole_interval_needs_the_intervals_last_day():
    clocks, whole = (
        (with_intervals(7 * DAY, 9 * HOUR), with_intervals(DAY, 2 * HOUR)),
        TaskTraits(uses_interval_end=True),
    )
    assert faults(*clocks, 7 * HOUR) == []
    assert faults(*clocks, 7 * HOUR, traits=whole)
    assert faults(*clocks, 7 * HOUR - 6 * DAY, traits=whole) == []


def test_sensors_on_earlier_days_are_fine_beside_one_on_the_needed_day():
    assert faults(every(DAY), every(DAY), 0, DAY, 2 * DAY, read=Days(-2, 0)) == []
    assert len(faults(every(DAY), every(DAY), DAY, 2 * DAY, read=Days(-2, 0))) == 2


def test_a_run_that_starts_tomorrow_is_waited_for_only_if_it_is_needed():
    clocks = every(DAY), with_intervals(DAY)
    assert faults(*clocks, 0) == []
    assert "does not start before its own next run is due" in faults(*clocks, 0, read=None)[0]


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        (RunQuery(), None),
        (RunQuery(only_finished=True), "never waits for one that is still going"),
        (RunQuery("logical-date"), "older run"),
        (RunQuery("start"), None),
    ],
)
def test_a_look_up_of_the_latest_run_is_judged_by_the_timetables(query, reason):
    clocks = with_intervals(DAY, 5 * HOUR), with_intervals(HOUR)
    found = faults(*clocks, 0, read=None, dates="query", run_query=query)
    assert reason in found[0] if reason else found == []
