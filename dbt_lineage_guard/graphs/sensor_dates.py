"""Whether the logical dates that a sensor waits for are those of the runs that it should wait for."""

from bisect import bisect_left, bisect_right
from datetime import timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dbt_lineage_guard.graphs.needed_runs import LATEST, NeededRun, Run, RunNeeds, needed_runs, runs_of
from dbt_lineage_guard.model.airflow import Clock, RunQuery

AwaitedDates = tuple[tuple[int, tuple[int, ...]], ...]


class DateMatch(NamedTuple):
    # How many of the sensor's runs could be judged, how many find no run, and the start of the first of those.
    judged: int = 0
    unmatched: int = 0
    first_unmatched: int = 0
    # How many wait for a run before the one that they need, and the first such need with the run that is awaited.
    outdated: int = 0
    first_outdated: tuple[NeededRun, Run] | None = None
    # How many wait for a run that they do not need, and that starts only when their own next run is due, or later.
    overtaken: int = 0
    # How many ask for no date, and so pass at once, although the run that they need is new.
    unawaited: int = 0
    # The most seconds by which the awaited run starts before the sensor's, and after it.
    longest_lag: int = 0
    longest_lead: int = 0
    # The most seconds by which the awaited logical date lies before the sensor's own.
    largest_delta: int = 0
    # The execution_delta that would always find the needed run, if there is one.
    right_delta: int | None = None


@lru_cache(maxsize=1024)
def match_dates(own: Clock, target: Clock, delta: int, awaited: AwaitedDates, needs: RunNeeds = LATEST) -> DateMatch:
    """`awaited` comes from a date function; without it, the sensor subtracts `delta` from its logical date."""
    logical_at = dict(runs_of(own))
    asked = awaited or [(start, (date - delta,)) for start, date in logical_at.items() if own.is_compared(start)]
    runs = runs_of(target)
    run_of = {run.logical_date: run for run in runs}
    first, last = runs[0].logical_date, runs[-1].logical_date
    judged = [
        (start, wanted) for start, wanted in asked if target.is_finite or all(first <= date <= last for date in wanted)
    ]
    unmatched = [start for start, wanted in judged if not all(date in run_of for date in wanted)]
    found = {start: run_of[max(wanted)] for start, wanted in judged if wanted and max(wanted) in run_of}

    needed = {need.reader.start: need for need in needed_runs(own, target, needs)}
    compared = [(needed[start], run) for start, run in found.items() if start in needed]
    outdated = [(need, run) for need, run in compared if run.start < need.writer.start]
    next_start = dict(pairwise(logical_at))
    too_new = [(need.reader.start, run.start) for need, run in compared if run.start > need.writer.start]
    new_needs = {later for earlier, later in pairwise(needed) if needed[earlier].writer != needed[later].writer}
    deltas = {logical_at[start] - needed[start].writer.logical_date for start, _ in judged if start in needed}
    return DateMatch(
        judged=len(judged),
        unmatched=len(unmatched),
        first_unmatched=unmatched[0] if unmatched else 0,
        outdated=len(outdated),
        first_outdated=outdated[0] if outdated else None,
        overtaken=sum(start in next_start and theirs >= next_start[start] for start, theirs in too_new),
        unawaited=sum(not wanted and start in new_needs for start, wanted in judged),
        longest_lag=max((start - run.start for start, run in found.items()), default=0),
        longest_lead=max((run.start - start for start, run in found.items()), default=0),
        largest_delta=max((logical_at[start] - run.logical_date for start, run in found.items()), default=delta),
        right_delta=deltas.pop() if len(deltas) == 1 else None,
    )


@lru_cache(maxsize=64)
def queried_dates(own: Clock, target: Clock, query: RunQuery) -> AwaitedDates:
    """What a function that looks up the latest run answers as each run starts, while the newest run is still going.

    Nothing if it may find no run, since what it then does is not known.
    """
    runs = runs_of(target)
    starts, dates = [run.start for run in runs], [run.logical_date for run in runs]
    awaited = []
    for start, logical_date in (run for run in runs_of(own) if own.is_compared(run.start)):
        count = bisect_right(starts, start) - query.only_finished
        if query.up_to:
            bound = start if query.up_to == "start" else logical_date
            count = min(count, (bisect_right if query.is_inclusive else bisect_left)(dates, bound))
            if count > 0 and query.look_back and dates[count - 1] < bound - query.look_back:
                return ()
        if count > 0:
            awaited.append((start, (dates[count - 1],)))
    return tuple(awaited)


def duration(seconds: float) -> str:
    """The seconds as a timedelta would be written in a DAG file."""
    unit = next(
        (name for name in ("days", "hours", "minutes") if seconds % timedelta(**{name: 1}).total_seconds() == 0),
        "seconds",
    )
    return f"timedelta({unit}={seconds / timedelta(**{unit: 1}).total_seconds():g})"
