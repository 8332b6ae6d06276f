"""How each unmet need fared in the recorded runs."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heappush, heappushpop
from itertools import accumulate, pairwise
from math import inf
from statistics import median
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.graphs.due_times import latest_tick
from dbt_lineage_guard.model.evidence import Record, StaleRead
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.runs import Try, day_of, is_scheduled, time_text
from dbt_lineage_guard.project.observations.recorded_runs import (
    ReaderRun,
    WriterRun,
    reader_runs,
    runs_from,
    writer_runs,
)
from dbt_lineage_guard.readers.runs.timeline import Timeline, Touch
from dbt_lineage_guard.reconciler.needs import Graphs, Need

# Of more stale reads than this, the latest are named and the rest counted.
_MOST_NAMED = 5_000
# A run that starts this soon after it was asked for is about the present, not about a date in the past.
_PROMPT_SECONDS = 3600


class _Verdict(NamedTuple):
    """`cause` is None for a read of fresh data."""

    cause: Literal["late", "failed", "old"] | None
    writer: str | None = None
    landed: float | None = None
    due: float = 0


def awaited_writers(need: Need, graphs: Graphs) -> list[Job]:
    """Those that come after the reader are left out, and so are manual ones if any other is left."""
    schedule = graphs.schedule
    writers = [graphs.pipeline.jobs[key] for key in need.writers if not schedule.paths.leads(need.job.id, key)]
    return [writer for writer in writers if schedule.starts.cadence[writer.dag]] or writers


def auditable_needs(graphs: Graphs) -> Iterator[Need]:
    for need in graphs.needs:
        if not need.is_met and (awaited_writers(need, graphs) if need.writers else need.table.expects_freshness):
            yield need


def record_of(need: Need, graphs: Graphs, timeline: Timeline) -> Record | None:
    """None if the reader has no recorded run."""
    names = [name for way in need.reads for name in (*way.via, way.relation)]
    touches = timeline.touches(need.job.id, names, "read")
    if need.job.id not in timeline.jobs and not touches:
        return None
    reads = reader_runs(_runs(need.job, touches, graphs, timeline), touches, graphs.pipeline.dags[need.job.dag].clock)
    if not need.writers:
        return _record(reads, _judge_by_age(need, timeline))
    writers = [_Writer(job, need, graphs, timeline) for job in awaited_writers(need, graphs)]

    def judge(read: ReaderRun, time: float) -> _Verdict | None:
        # The writer whose run was due last decides; of several, the slowest.
        verdicts = filter(None, (writer.verdict(read, time) for writer in writers))
        return max(verdicts, key=lambda writing: (writing.due, writing.landed or inf), default=None)

    return _record(reads, judge)


def _runs(job: Job, touches: Sequence[Touch], graphs: Graphs, timeline: Timeline) -> Iterable[Sequence[Try]]:
    if job.id in timeline.jobs:
        return timeline.runs_of(job.id)
    return runs_from(touches, graphs.schedule.starts.cadence[job.dag])


def _record(reads: Iterable[ReaderRun], judge: Callable[[ReaderRun, float], _Verdict | None]) -> Record | None:
    times, margins, stale_count, unjudged = array("d"), array("d"), 0, 0
    latest: list[tuple[float, int, str | None, _Verdict]] = []
    for read in reads:
        verdict = judge(read, read.time) if read.time else None
        if verdict is None or read.time is None:
            unjudged += 1
            continue
        times.append(read.time)
        if verdict.writer and verdict.landed:
            margins.append(read.time - verdict.landed)
        if verdict.cause:
            stale_count += 1
            keep = heappush if len(latest) < _MOST_NAMED else heappushpop
            keep(latest, (read.time, stale_count, read.run_id, verdict))
    if not times:
        return Record(0, 0, unjudged=unjudged) if unjudged else None
    stale = tuple(
        StaleRead(time_text(time), run_id, read.cause, read.writer, time_text(read.landed) if read.landed else None)
        for time, _, run_id, read in sorted(latest)
        if read.cause
    )
    usual, smallest = (round(median(margins), 1), round(min(margins), 1)) if margins else (None, None)
    return Record(len(times), stale_count, stale, usual, smallest, unjudged, day_of(min(times)), day_of(max(times)))


class _Writer:
    """One writer's runs, by when each was due."""

    def __init__(self, job: Job, need: Need, graphs: Graphs, timeline: Timeline) -> None:
        self._id, self._cadence = job.id, graphs.schedule.starts.cadence[job.dag]
        self._reader_clock = graphs.pipeline.dags[need.job.dag].clock
        self._shares_runs = job.dag == need.job.dag
        clock, touches = graphs.pipeline.dags[job.dag].clock, timeline.touches(job.id, [need.relation], "write")
        runs = _runs(job, touches, graphs, timeline)
        self._undated: dict[str, WriterRun] = {}
        self._runs: list[WriterRun] = []
        for run in writer_runs(runs, touches, clock, is_dbt_node=bool(need.table.node)):
            if run.due is None and run.run_id:
                self._undated[run.run_id] = run
            known = run.due or run.started or run.landed or run.failed
            # A DAG that another starts is due when that one is.
            follows_ticks = run.due is None or (clock is None and not self._shares_runs)
            if known:
                due = (follows_ticks and latest_tick(self._cadence, known)) or known
                self._runs.append(replace(run, due=due, run_id=None))
        self._runs.sort(key=lambda run: run.due or 0)
        self._dues = [run.due or 0 for run in self._runs]
        # For each run, the first landing of it or of any later one.
        self._next_landing = list(accumulate((run.landed or inf for run in reversed(self._runs)), min))[::-1]

    def verdict(self, read: ReaderRun, time: float) -> _Verdict | None:
        if read.run_id in self._undated:
            return self._verdict_on([self._undated[read.run_id]], time, inf)
        due = self._due_for(read, time)
        if due is None:
            return None
        first, last = bisect_left(self._dues, due), bisect_right(self._dues, due)
        return self._verdict_on(self._runs[first:last], time, self._next_landing[first])

    def _due_for(self, read: ReaderRun, time: float) -> float | None:
        """The writer's latest run that was due when the reader's was. None if the records lack it."""
        due = read.due or latest_tick(filter(None, [self._reader_clock]), time) or time
        index = bisect_right(self._dues, due)
        if index and self._dues[index - 1] == due:
            return due
        if self._shares_runs and read.due:
            return None
        if not is_scheduled(read.run_id) and 0 < time - due < _PROMPT_SECONDS:
            due, index = time, bisect_right(self._dues, time)
        expected = latest_tick(self._cadence, due)
        before_that = expected and latest_tick(self._cadence, expected - 1)
        return self._dues[index - 1] if index and self._dues[index - 1] > (before_that or 0) else None

    def _verdict_on(self, runs: Sequence[WriterRun], time: float, next_landing: float) -> _Verdict | None:
        due, states = runs[0].due or 0, {run.state for run in runs}
        landed = min((run.landed for run in runs if run.landed), default=None)
        if landed is None:
            may_have_landed = any(run.state == "unknown" and (run.started or 0) <= time for run in runs)
            if may_have_landed or states == {"skipped"}:
                return None
            # A later run makes good one that failed.
            if "failed" in states and next_landing <= time:
                landed = next_landing
        if landed and landed <= time:
            return _Verdict(None, self._id, landed, due)
        has_failed = any(run.failed is not None and run.failed <= time for run in runs) or states == {"failed"}
        return _Verdict("failed" if has_failed else "late", self._id, landed, due)


def _judge_by_age(need: Need, timeline: Timeline) -> Callable[[ReaderRun, float], _Verdict | None]:
    """For a table that no job writes. A read counts as old only if a later record proves that nothing had come."""
    checks = sorted(timeline.checks.get(need.relation, ()), key=lambda check: check.checked)
    logged = [touch.end for touch in timeline.touches(None, [need.relation], "write")]
    loads = sorted({*logged, *(check.loaded for check in checks)})
    # Each pair is a time, and the newest load before it.
    proofs = sorted([*((check.checked, check.loaded) for check in checks), *((b, a) for a, b in pairwise(logged))])
    allowed = need.table.fresh_seconds or next(
        (check.allowed_age for check in reversed(checks) if check.allowed_age), None
    )

    def judge(_: ReaderRun, time: float) -> _Verdict | None:
        if allowed is None:
            return None
        index = bisect_right(loads, time)
        if index and time - loads[index - 1] <= allowed:
            return _Verdict(None)
        index = bisect_left(proofs, (time,))
        is_proven = index < len(proofs) and time - proofs[index][1] > allowed
        return _Verdict("old", landed=proofs[index][1]) if is_proven else None

    return judge
