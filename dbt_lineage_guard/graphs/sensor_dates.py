"""Whether the logical dates that a sensor waits for are dates on which the other DAG runs."""

from bisect import bisect_right
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from dbt_lineage_guard.model.airflow import WINDOW_END, WINDOW_START, Clock, times_of

AwaitedDates = tuple[tuple[int, tuple[int, ...]], ...]


class DateMatch(NamedTuple):
    # How many of the sensor's runs could be judged, how many find no run, and the start of the first of those.
    judged: int = 0
    unmatched: int = 0
    first_unmatched: int = 0
    # How many wait for a run although a later one has started.
    outdated: int = 0
    # The most seconds by which the awaited run starts before the sensor's, and after it.
    longest_lag: int = 0
    longest_lead: int = 0
    # The most seconds by which the awaited logical date lies before the sensor's own.
    largest_delta: int = 0
    # The execution_delta that would always find the latest run, if there is one.
    right_delta: int | None = None


@lru_cache(maxsize=1024)
def match_dates(own: Clock, target: Clock, delta: int, awaited: AwaitedDates) -> DateMatch:
    """`awaited` comes from a date function; without it, the sensor subtracts `delta` from its logical date."""
    logical_at = dict(zip(times_of(own.starts), times_of(own.logical_dates), strict=True))
    in_window = (start for start in logical_at if WINDOW_START <= start < WINDOW_END)
    asked = awaited or tuple((start, (logical_at[start] - delta,)) for start in in_window)
    starts, dates = times_of(target.starts), times_of(target.logical_dates)
    start_of = dict(zip(dates, starts, strict=True))
    judged = [(start, wanted) for start, wanted in asked if all(dates[0] <= date <= dates[-1] for date in wanted)]
    unmatched = [start for start, wanted in judged if not wanted or not all(date in start_of for date in wanted)]
    latest = {start: bisect_right(starts, start) - 1 for start, _ in judged}
    found = [(start, max(wanted)) for start, wanted in judged if wanted and max(wanted) in start_of]
    deltas = {logical_at[start] - dates[index] for start, index in latest.items() if index >= 0}
    return DateMatch(
        judged=len(judged),
        unmatched=len(unmatched),
        first_unmatched=unmatched[0] if unmatched else 0,
        outdated=sum(latest[start] >= 0 and start_of[date] < starts[latest[start]] for start, date in found),
        longest_lag=max((start - start_of[date] for start, date in found), default=0),
        longest_lead=max((start_of[date] - start for start, date in found), default=0),
        largest_delta=max((logical_at[start] - date for start, date in found), default=delta),
        right_delta=deltas.pop() if len(deltas) == 1 else None,
    )


def duration(seconds: float) -> str:
    """As it would be written in a DAG file."""
    unit = next(
        (name for name in ("days", "hours", "minutes") if seconds % timedelta(**{name: 1}).total_seconds() == 0),
        "seconds",
    )
    return f"timedelta({unit}={seconds / timedelta(**{unit: 1}).total_seconds():g})"
