"""Whether the logical dates that a sensor waits for are those of the runs that it should wait for."""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from math import inf
from typing import NamedTuple

from dbt_lineage_guard.graphs.needed_runs import LATEST, Run, RunNeeds, compared_runs, runs_needed_by, runs_of
from dbt_lineage_guard.model.airflow import Clock, RunQuery

AwaitedDates = tuple[tuple[int, tuple[int, ...]], ...]

_SECONDS_IN = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


class DateMatch(NamedTuple):
    # How many of the sensor's runs could be judged, how many find no run, and the start of the first of those.
    judged: int = 0
    unmatched: int = 0
    first_unmatched: int = 0
    # How many wait for a run before the one that they need, and for the first: it, the needed and the awaited run.
    outdated: int = 0
    first_outdated: tuple[Run, Run, Run] | None = None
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
    own_runs, runs, needed = compared_runs(own), runs_of(target), runs_needed_by(own, target, needs)
    run_of, asked = {run.logical_date: run for run in runs}, dict(awaited)
    first, last = (-inf, inf) if target.is_finite else (runs[0].logical_date, runs[-1].logical_date)
    judged = overtaken = unawaited = 0
    unmatched: list[int] = []
    outdated: list[tuple[Run, Run, Run]] = []
    lags: set[int] = set()
    deltas: set[int] = set()
    right_deltas: set[int] = set()
    for index, (start, logical_date) in enumerate(own_runs):
        wanted = asked.get(start) if asked else (logical_date - delta,)
        if wanted is None or (wanted and not first <= min(wanted) <= max(wanted) <= last):
            continue
        judged += 1
        if need := needed[index]:
            right_deltas.add(logical_date - need.logical_date)
        if not wanted:
            unawaited += index > 0 and need != needed[index - 1]
        elif not all(map(run_of.__contains__, wanted)):
            unmatched.append(start)
        else:
            run = run_of[max(wanted)]
            lags.add(start - run.start)
            deltas.add(logical_date - run.logical_date)
            if need and run.start < need.start:
                outdated.append((own_runs[index], need, run))
            elif need and run.start > need.start and index + 1 < len(own_runs):
                overtaken += run.start >= own_runs[index + 1].start
    return DateMatch(
        judged=judged,
        unmatched=len(unmatched),
        first_unmatched=unmatched[0] if unmatched else 0,
        outdated=len(outdated),
        first_outdated=outdated[0] if outdated else None,
        overtaken=overtaken,
        unawaited=unawaited,
        longest_lag=max(lags, default=0),
        longest_lead=-min(lags, default=0),
        largest_delta=max(deltas, default=delta),
        right_delta=right_deltas.pop() if len(right_deltas) == 1 else None,
    )


@lru_cache(maxsize=64)
def queried_dates(own: Clock, target: Clock, query: RunQuery) -> AwaitedDates:
    """What a function that looks up the latest run answers as each run starts, while the newest run is still going.

    Nothing if it may find no run, since what it then does is not known.
    """
    runs = runs_of(target)
    starts, dates = [run.start for run in runs], [run.logical_date for run in runs]
    awaited = []
    for start, logical_date in compared_runs(own):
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
    sign, rest = "-" if seconds < 0 else "", round(abs(seconds))
    parts = []
    for unit, length in _SECONDS_IN.items():
        count, rest = divmod(rest, length)
        if count:
            parts.append(f"{unit}={sign}{count}")
    return f"timedelta({', '.join(parts) or 0})"
