"""When a table or a job is ready on a usual day, and whether that meets its deadline."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timezone, tzinfo
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.graphs.critical_path import timetable_of
from dbt_lineage_guard.graphs.ordering import order_jobs
from dbt_lineage_guard.graphs.paths import end_of
from dbt_lineage_guard.graphs.usual_day import USUAL_DAY, UsualDay, on_the_clock
from dbt_lineage_guard.model.deadlines import Deadline, parse_deadline
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.settings import CONFIG_NAME
from dbt_lineage_guard.project.durations import job_durations
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.lookup import Names, endings, job_spellings, node_spellings
from dbt_lineage_guard.reconciler.needs import Graphs


class Goal(NamedTuple):
    """A table or a job, and the jobs that must be over for it to be ready."""

    name: str
    jobs: tuple[JobId, ...]


class MissedDeadline(NamedTuple):
    goal: str
    deadline: Deadline
    ready: str


def find_goal(typed: str, loaded: Loaded, graphs: Graphs) -> Goal:
    """A view is ready when the tables behind it are. Jobs that only run on demand are left out, if there are others."""
    pipeline, data = graphs.pipeline, graphs.data
    relation = None if typed in pipeline.jobs else Names(_relation_spellings(loaded, graphs)).get(typed)
    if relation is None:
        job = Names(job_spellings(pipeline)).find(typed, "table or job")
        return Goal(job, (job,))
    writers = sorted({writer for table in data.reached(relation) for writer in data.writers(table)})
    if not writers:
        raise InputError(f"no job writes {relation}, so the schedule does not say when it is ready")
    scheduled = [key for key in writers if graphs.schedule.starts.cadence[pipeline.jobs[key].dag]]
    return Goal(str(relation), tuple(scheduled or writers))


def _relation_spellings(loaded: Loaded, graphs: Graphs) -> Iterator[tuple[str, Relation]]:
    written = (relation for job in graphs.pipeline.jobs.values() for relation in job.writes)
    for relation in sorted({*graphs.pipeline.tables, *graphs.pipeline.views, *written}):
        yield from ((ending, relation) for ending in endings(relation))
    relations = {key: relation for lineage in loaded.assembled.lineages for key, relation in lineage.relations.items()}
    yield from ((name, relations[node.id]) for name, node in node_spellings(loaded.projects) if node.id in relations)


def day_until(jobs: Collection[JobId], graphs: Graphs, seconds: Mapping[str, float], by: Deadline | None) -> UsualDay:
    """The timetable of those jobs and all that they wait for. Its finish is when the last of them is over."""
    whole = order_jobs(graphs.pipeline, graphs.schedule, seconds).timetable
    ends = {end_of(graphs.pipeline.jobs[key]) for key in jobs}
    before = ends.union(*(nx.ancestors(whole.graph, end) for end in ends))
    durations = {node: length for node, length in whole.durations.items() if node in before}
    part = timetable_of(whole.graph.subgraph(before).copy(), durations)
    return on_the_clock(part, graphs.pipeline, graphs.schedule, by.on_day_of(USUAL_DAY) if by else None)


def time_of_day(moment: float, zone: tzinfo = timezone.utc) -> str:
    """With the number of days from the usual day, if it is on another."""
    local = datetime.fromtimestamp(moment, zone)
    days = (local.date() - datetime.fromtimestamp(USUAL_DAY, timezone.utc).date()).days
    return f"{local:%H:%M}{f' ({days:+} d)' if days else ''}"


def deadlines_of(loaded: Loaded, graphs: Graphs) -> Iterator[tuple[Goal, Deadline]]:
    for typed, text in loaded.workspace.settings.deadlines.items():
        try:
            yield find_goal(typed, loaded, graphs), parse_deadline(text)
        except InputError as error:
            if not loaded.export.failures:  # It may be in a file that failed to load.
                raise InputError(f"{CONFIG_NAME}: under `deadlines`, {error}") from None


def missed_deadlines(loaded: Loaded, graphs: Graphs) -> Iterator[MissedDeadline]:
    """Those that a usual day misses. Without durations, only a DAG that starts too late misses one.

    `graphs` may be of a pipeline with changes, to learn what they would cost.
    """
    if not loaded.workspace.settings.deadlines:
        return
    recorded = job_durations(loaded).seconds
    seconds: dict[str, float] = recorded or dict.fromkeys(graphs.pipeline.jobs, 0)
    for goal, deadline in deadlines_of(loaded, graphs):
        day = day_until(goal.jobs, graphs, seconds, deadline)
        ready = day.origin + day.timetable.finish
        if day.timetable.delays and ready > deadline.on_day_of(USUAL_DAY):
            yield MissedDeadline(goal.name, deadline, time_of_day(ready, deadline.zone))


def deadline_warnings(loaded: Loaded, graphs: Graphs) -> Iterator[str]:
    for goal, deadline, ready in missed_deadlines(loaded, graphs):
        advice = f"`lineage-guard plan {goal}` says why."
        yield f"{goal} is due by {deadline}, but on a usual day is ready at {ready}. {advice}"
