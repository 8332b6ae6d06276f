"""The path that decided when a target was ready on one recorded day."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, timezone, tzinfo
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.features.impact.plan.results import Day, TimedJob
from dbt_lineage_guard.model.deadlines import Deadline
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.runs import DAY, Try, start_of
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.project.readiness import Goal
from dbt_lineage_guard.readers.runs.tally import Tally
from dbt_lineage_guard.readers.runs.task_runs import task_runs
from dbt_lineage_guard.reconciler.needs import Graphs

# A job may be recorded as starting a little before the one that released it has ended.
_CLOCK_SKEW = 2


class Span(NamedTuple):
    """One job in one run, from its first try to its last."""

    end: float
    start: float
    job: JobId


def recorded_day(
    goal: Goal, day: date, by: Deadline | None, graphs: Graphs, workspace: Workspace, usual: Mapping[str, float]
) -> Day:
    zone, midnight = by.zone if by else timezone.utc, start_of(str(day))
    spans = _spans_near(midnight, workspace)
    own = [span for job in goal.jobs for span in spans.get(job, ()) if _local(span.end, zone).date() == day]
    if not own:
        raise InputError(f"no task run of {goal.name} that ended on {day} is in `runs.task_runs` or was pulled")
    deadline = by.on_day_of(midnight) if by else None
    # Of a job that runs all day, the last run to start before the deadline is the one that was waited for.
    path = [max([span for span in own if deadline and span.start <= deadline] or own)]
    while (earlier := _released_by(path[0], spans, graphs)) and earlier not in path:
        path.insert(0, earlier)
    timed = tuple(_timed(path, graphs, usual, zone))
    return Day(timed[-1].end, round(deadline - path[-1].end, 3) if deadline else None, timed)


def _local(moment: float, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(moment, zone)


def _spans_near(midnight: float, workspace: Workspace) -> dict[str, list[Span]]:
    tries: dict[tuple[str, object], list[Try]] = {}
    for job, attempt in task_runs(workspace, Tally(workspace.root)):
        if attempt.start and attempt.end and abs(attempt.end - midnight) < 2 * DAY:
            tries.setdefault((job, attempt.run_id or attempt.start), []).append(attempt)
    spans: dict[str, list[Span]] = {}
    for (job, _), own in tries.items():
        start, end = min(attempt.start or 0 for attempt in own), max(attempt.end or 0 for attempt in own)
        spans.setdefault(job, []).append(Span(end, start, JobId(job)))
    return spans


def _waits(job: Job) -> bool:
    return bool(job.waits) or job.role == "sensor" or any(trigger.waits for trigger in job.triggers)


def _released_by(span: Span, spans: Mapping[str, list[Span]], graphs: Graphs) -> Span | None:
    """The job whose end let this one start or, for a sensor that had to wait, pass."""
    job, drawn = graphs.pipeline.jobs[span.job], graphs.schedule.paths.drawn
    before = [other for key in _jobs_before(span.job, drawn, graphs) for other in spans.get(key, ())]
    if _waits(job):
        started = [
            key for trigger in job.triggers if trigger.waits for key in graphs.schedule.tasks.get(trigger.dag, ())
        ]
        awaited = [*before, *(other for task in started for other in spans.get(task.id, ()))]
        if meanwhile := [other for other in awaited if span.start < other.end <= span.end + _CLOCK_SKEW]:
            return max(meanwhile)
    # What a sensor found over already did not hold it.
    awaited_dags = {wait.dag for wait in job.waits} - {job.dag}
    holding = [other for other in before if dag_of(other.job) not in awaited_dags]
    return max((other for other in holding if other.end <= span.start + _CLOCK_SKEW), default=None)


def _jobs_before(node: str, drawn: "nx.DiGraph[str]", graphs: Graphs) -> Iterator[str]:
    for earlier in drawn.pred[node]:
        yield from [earlier] if earlier in graphs.pipeline.jobs else _jobs_before(earlier, drawn, graphs)


def _timed(path: list[Span], graphs: Graphs, usual: Mapping[str, float], zone: tzinfo) -> Iterator[TimedJob]:
    for earlier, span in zip([None, *path], path, strict=False):
        is_work = span.job in usual and not _waits(graphs.pipeline.jobs[span.job])
        yield TimedJob(
            span.job,
            f"{_local(span.start, zone):%H:%M}",
            f"{_local(span.end, zone):%H:%M}",
            overrun_seconds=round(span.end - span.start - usual[span.job], 3) if is_work else None,
            queued_seconds=round(max(span.start - earlier.end, 0), 3) if earlier else None,
        )
