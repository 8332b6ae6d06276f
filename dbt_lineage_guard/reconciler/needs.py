"""Each job's needs, and whether they are met."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from dbt_lineage_guard.graphs.data import DataGraph, StoredRead, overlaps
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.tables import Table

if TYPE_CHECKING:
    from dbt_lineage_guard.graphs.schedule import Schedule


class Need(NamedTuple):
    job: Job
    relation: Relation
    table: Table
    # Each way in which the job comes to read the table, shortest first.
    reads: tuple[StoredRead, ...]
    writers: tuple[JobId, ...]
    is_met: bool


class Graphs(Struct, frozen=True, dict=True):
    """What the rules judge."""

    pipeline: Pipeline
    data: DataGraph
    schedule: "Schedule"
    # Relation -> the jobs that guard it.
    guards: dict[Relation, list[JobId]]

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        return tuple(need for job in self.pipeline.jobs.values() for need in _needs(job, self))

    @cached_property
    def has_unknown_selection(self) -> bool:
        """True if a scheduled job may build dbt nodes that it is not known to."""
        cadence = self.schedule.starts.cadence
        return any(job.has_unknown_selection and cadence[job.dag] for job in self.pipeline.jobs.values())


def graphs_of(pipeline: Pipeline) -> Graphs:
    # It brings in networkx, which a check that is answered from the cache does without.
    from dbt_lineage_guard.graphs.schedule import schedule_of

    data = DataGraph(pipeline)
    guards: dict[Relation, list[JobId]] = {}
    for key, job in pipeline.jobs.items():
        for relation in data.with_all_behind(job.guards):
            guards.setdefault(relation, []).append(key)
    return Graphs(pipeline, data, schedule_of(pipeline), guards)


def _needs(job: Job, graphs: Graphs) -> Iterator[Need]:
    reads: dict[Relation, list[StoredRead]] = {}
    for read in graphs.data.stored_reads(job):
        if read.relation not in job.writes:
            reads.setdefault(read.relation, []).append(read)
    yield from filter(None, (need_of(job, reads[relation], graphs) for relation in sorted(reads)))


def need_of(job: Job, reads: Sequence[StoredRead], graphs: Graphs) -> Need | None:
    """The job's need of the one table that `reads` lead to, or None if it needs no wait for it."""
    relation, precedence = reads[0].relation, graphs.schedule.precedence
    table, writers = graphs.pipeline.tables.get(relation, Table()), graphs.data.writers(relation)
    if table.kind == "seed" or job.id in writers:
        return None
    guarded = [guard for guard in graphs.guards if overlaps(guard, relation)] if "*" in relation.name else [relation]
    is_met = (
        any(precedence.is_over_before(writer, job.id) for writer in writers)
        or any(
            precedence.succeeded_before(guard, job.id)
            for candidate in guarded
            for guard in graphs.guards.get(candidate, ())
        )
        or relation in graphs.data.with_all_behind(job.checks_first)
    )
    ways = sorted(reads, key=lambda way: (len(way.via), way.via, way.read.node or ""))
    return Need(job, relation, table, tuple(ways), writers, is_met)


def awaitable_writers(need: Need, graphs: Graphs) -> list[Job]:
    """The writers that do not come after the reader, so that a wait for them would close no cycle."""
    return [graphs.pipeline.jobs[key] for key in need.writers if not graphs.schedule.paths.leads(need.job.id, key)]


def scheduled_if_any(jobs: list[Job], graphs: Graphs) -> list[Job]:
    """Leaves out the jobs that start only on demand, unless all of them do."""
    return [job for job in jobs if graphs.schedule.starts.cadence[job.dag]] or jobs
