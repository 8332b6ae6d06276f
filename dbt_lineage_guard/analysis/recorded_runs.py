"""When, in each recorded DAG run, a reader read a table and a writer had written it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from statistics import median

from msgspec import Struct

from dbt_lineage_guard.analysis.ticks import due_time, latest_tick
from dbt_lineage_guard.model.airflow import Clock
from dbt_lineage_guard.model.runs import State, Try, run_dates
from dbt_lineage_guard.readers.runs.timeline import Touch

# The warehouse's clock and Airflow's differ a little.
_CLOCK_SKEW = 2
_LONGEST_PAUSE = 600
_RUNS_IN_A_USUAL_DURATION = 30


class Reading(Struct, frozen=True, gc=False):
    # None when the run's start is not on record.
    time: float | None
    due: float | None
    run_id: str | None


class Writing(Struct, frozen=True, gc=False):
    due: float | None
    run_id: str | None
    state: State
    started: float | None
    # When the data was all there, and when a try first failed.
    landed: float | None
    failed: float | None


def readings(runs: Iterable[Sequence[Try]], touches: Sequence[Touch], clock: Clock | None) -> Iterator[Reading]:
    """What a run leaves behind comes from its last try. A run that failed or was skipped leaves nothing."""
    for tries in runs:
        last = [each for each in _last_tries(tries) if each.state not in ("failed", "skipped")]
        if not last or tries[-1].state == "skipped" or all(each.start is None and each.end is None for each in last):
            continue
        start = min((each.start for each in last if each.start), default=None)
        within = _within(touches, start, max(each.end or 0 for each in last))
        yield Reading(within[0].start if within else start, _due(tries, clock), tries[0].run_id)


def writings(
    runs: Iterable[Sequence[Try]], touches: Sequence[Touch], clock: Clock | None, *, is_dbt_node: bool
) -> Iterator[Writing]:
    """dbt commits each node by itself, so a node that was built counts although its job then failed."""
    for tries in runs:
        started = min((each.start for each in tries if each.start), default=None)
        successes = {each.map_index: each for each in reversed(tries) if each.state == "success"}
        pending = [each.state for each in _last_tries(tries) if each.map_index not in successes]
        states: tuple[State, ...] = ("failed", "running", "unknown")
        state = next((each for each in states if each in pending), "success" if successes else "skipped")
        if tries[-1].state == "skipped" and len({each.map_index for each in tries}) == 1:
            state = "skipped"  # A task that skips itself is reported as complete.
        landed = max(each.end or 0 for each in successes.values()) if state == "success" else None
        if is_dbt_node or landed:
            first = started if is_dbt_node else min((each.start or 0) for each in successes.values())
            within = _within(touches, first, landed or max(each.end or 0 for each in tries))
            landed = max(each.end for each in within) if within else landed
        failed = min((each.end or each.start or 0 for each in tries if each.state == "failed"), default=None)
        yield Writing(_due(tries, clock), tries[0].run_id, "success" if landed else state, started, landed, failed)


def runs_from(touches: Sequence[Touch], clocks: Iterable[Clock]) -> Iterator[list[Try]]:
    """For a job of which only the queries are on record."""
    for own in _grouped(touches, clocks):
        # Whatever came before a failure belongs to a try that failed.
        good = list(takewhile(lambda each: each.succeeded, reversed(own)))[::-1]
        parts: dict[State, list[Touch]] = {"failed": own[: len(own) - len(good)], "success": good}
        run_id, dates = own[0].run_id, run_dates(own[0].run_id, None, None, None)
        yield [
            Try(part[0].start, max(each.end for each in part), state, run_id, -1, dates)
            for state, part in parts.items()
            if part
        ]


def _grouped(touches: Sequence[Touch], clocks: Iterable[Clock]) -> list[list[Touch]]:
    """Queries are of one run if they share its id, or else if they follow each other closely within a tick."""
    named: dict[str, list[Touch]] = {}
    unnamed: list[list[Touch]] = []
    for touch in touches:
        last = unnamed[-1][-1] if unnamed else None
        if touch.run_id:
            named.setdefault(touch.run_id, []).append(touch)
        elif last and touch.start - last.end < _LONGEST_PAUSE and (latest_tick(clocks, touch.start) or 0) <= last.start:
            unnamed[-1].append(touch)
        else:
            unnamed.append([touch])
    return [*named.values(), *unnamed]


def usual_seconds(runs: Iterable[Sequence[Try]]) -> tuple[float, float] | None:
    """The end of the job's last good run, and the median of the latest good runs' lengths."""
    spans = []
    for tries in runs:
        last = [each for each in _last_tries(tries) if each.state != "skipped"]
        if last and all(each.state == "success" and each.start for each in last):
            end = max(each.end or 0 for each in last)
            spans.append((end, end - min(each.start or 0 for each in last)))
    return usual_length(spans)


def usual_length(spans: Iterable[tuple[float, float]]) -> tuple[float, float] | None:
    """Each span is an end and a length."""
    latest = sorted(spans)[-_RUNS_IN_A_USUAL_DURATION:]
    return (latest[-1][0], round(median(length for _, length in latest), 2)) if latest else None


def _last_tries(tries: Sequence[Try]) -> list[Try]:
    """One for each instance of a mapped task. Of two records of one try, the fuller is taken."""
    last: dict[int, Try] = {}
    for each in tries:
        earlier = last.get(each.map_index)
        repeats = earlier and earlier.start and each.start is None and each.state == earlier.state
        last[each.map_index] = earlier if earlier and repeats else each
    return list(last.values())


def _due(tries: Sequence[Try], clock: Clock | None) -> float | None:
    stated = (each.dates.due for each in tries)
    return next(filter(None, stated), None) or next(filter(None, (due_time(clock, each.dates) for each in tries)), None)


def _within(touches: Sequence[Touch], start: float | None, end: float) -> Sequence[Touch]:
    if not (touches and start):
        return ()
    bounds = (
        bisect_left(touches, start - _CLOCK_SKEW, key=_start),
        bisect_right(touches, end + _CLOCK_SKEW, key=_start),
    )
    near = [each for each in touches[bounds[0] : bounds[1]] if each.succeeded]
    return [each for each in near if start <= each.start <= end] or near


def _start(touch: Touch) -> float:
    return touch.start
