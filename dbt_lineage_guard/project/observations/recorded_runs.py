"""When, in each recorded DAG run, a reader read a table and a writer had written it."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile
from math import ceil
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from dbt_lineage_guard.graphs.due_times import due_time, latest_tick
from dbt_lineage_guard.model.airflow import Clock
from dbt_lineage_guard.model.runs import State, Try, run_dates
from dbt_lineage_guard.readers.runs.timeline import Touch

# The warehouse's clock and Airflow's differ a little.
_CLOCK_SKEW = 2
_LONGEST_PAUSE = 600
_RUNS_IN_A_USUAL_DURATION = 30


class RunLengths(NamedTuple):
    last_end: float
    usual: float
    # Nine runs in ten take no longer.
    slow: float


class ReaderRun(Struct, frozen=True, gc=False):
    # None when the run's start is not on record.
    time: float | None
    due: float | None
    run_id: str | None


class WriterRun(Struct, frozen=True, gc=False):
    due: float | None
    run_id: str | None
    state: State
    started: float | None
    # When the data was all there, and when a try first failed.
    landed: float | None
    failed: float | None


def reader_runs(runs: Iterable[Sequence[Try]], touches: Sequence[Touch], clock: Clock | None) -> Iterator[ReaderRun]:
    """What a run leaves behind comes from its last try. A run that failed or was skipped leaves nothing."""
    for tries in runs:
        last = [attempt for attempt in _last_tries(tries) if attempt.state not in ("failed", "skipped")]
        if (
            not last
            or tries[-1].state == "skipped"
            or all(attempt.start is None and attempt.end is None for attempt in last)
        ):
            continue
        start = min((attempt.start for attempt in last if attempt.start), default=None)
        within = _within(touches, start, max(attempt.end or 0 for attempt in last))
        yield ReaderRun(within[0].start if within else start, _due(tries, clock), tries[0].run_id)


def writer_runs(
    runs: Iterable[Sequence[Try]], touches: Sequence[Touch], clock: Clock | None, *, is_dbt_node: bool
) -> Iterator[WriterRun]:
    """How each run of a writer ended, and when its data was all there."""
    for tries in runs:
        started = min((attempt.start for attempt in tries if attempt.start), default=None)
        successes = {attempt.map_index: attempt for attempt in reversed(tries) if attempt.state == "success"}
        state = _final_state(tries, successes)
        landed = max(success.end or 0 for success in successes.values()) if state == "success" else None
        if is_dbt_node:
            # dbt commits each node by itself, so a node that was built counts although its job then failed.
            landed = _last_touch(touches, started, landed or max(attempt.end or 0 for attempt in tries)) or landed
        elif landed:
            landed = _last_touch(touches, min(success.start or 0 for success in successes.values()), landed) or landed
        failures = [attempt.end or attempt.start or 0 for attempt in tries if attempt.state == "failed"]
        failed = min(failures, default=None)
        yield WriterRun(_due(tries, clock), tries[0].run_id, "success" if landed else state, started, landed, failed)


def _final_state(tries: Sequence[Try], succeeded_instances: Collection[int]) -> State:
    if tries[-1].state == "skipped" and len({attempt.map_index for attempt in tries}) == 1:
        return "skipped"  # A task that skips itself is also reported as complete.
    others = {attempt.state for attempt in _last_tries(tries) if attempt.map_index not in succeeded_instances}
    worst_first: tuple[State, ...] = ("failed", "running", "unknown")
    for state in worst_first:
        if state in others:
            return state
    return "success" if succeeded_instances else "skipped"


def _last_touch(touches: Sequence[Touch], start: float | None, end: float) -> float | None:
    return max((touch.end for touch in _within(touches, start, end)), default=None)


def runs_from(touches: Sequence[Touch], clocks: Iterable[Clock]) -> Iterator[list[Try]]:
    """For a job of which only the queries are on record."""
    for own in _grouped(touches, clocks):
        # Whatever came before a failure belongs to a try that failed.
        good = list(takewhile(lambda touch: touch.succeeded, reversed(own)))[::-1]
        parts: dict[State, list[Touch]] = {"failed": own[: len(own) - len(good)], "success": good}
        run_id, dates = own[0].run_id, run_dates(own[0].run_id, None, None, None)
        yield [
            Try(part[0].start, max(touch.end for touch in part), state, run_id, -1, dates)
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


def usual_seconds(runs: Iterable[Sequence[Try]]) -> RunLengths | None:
    """How long the job's latest good runs took."""
    spans = []
    for tries in runs:
        last = [attempt for attempt in _last_tries(tries) if attempt.state != "skipped"]
        if last and all(attempt.state == "success" and attempt.start for attempt in last):
            end = max(attempt.end or 0 for attempt in last)
            spans.append((end, end - min(attempt.start or 0 for attempt in last)))
    return usual_length(spans)


def usual_length(spans: Iterable[tuple[float, float]]) -> RunLengths | None:
    """Each span is an end and a length."""
    latest = sorted(spans)[-_RUNS_IN_A_USUAL_DURATION:]
    if not latest:
        return None
    lengths = sorted(length for _, length in latest)
    return RunLengths(latest[-1][0], round(median(lengths), 2), round(lengths[ceil(0.9 * len(lengths)) - 1], 2))


def _last_tries(tries: Sequence[Try]) -> list[Try]:
    """One for each instance of a mapped task. Of two records of one try, the fuller is taken."""
    last: dict[int, Try] = {}
    for attempt in tries:
        earlier = last.get(attempt.map_index)
        repeats = earlier and earlier.start and attempt.start is None and attempt.state == earlier.state
        last[attempt.map_index] = earlier if earlier and repeats else attempt
    return list(last.values())


def _due(tries: Sequence[Try], clock: Clock | None) -> float | None:
    stated = (attempt.dates.due for attempt in tries)
    return next(filter(None, stated), None) or next(
        filter(None, (due_time(clock, attempt.dates) for attempt in tries)), None
    )


def _within(touches: Sequence[Touch], start: float | None, end: float) -> Sequence[Touch]:
    if not (touches and start):
        return ()
    bounds = (
        bisect_left(touches, start - _CLOCK_SKEW, key=_start),
        bisect_right(touches, end + _CLOCK_SKEW, key=_start),
    )
    near = [touch for touch in touches[bounds[0] : bounds[1]] if touch.succeeded]
    return [touch for touch in near if start <= touch.start <= end] or near


def _start(touch: Touch) -> float:
    return touch.start
