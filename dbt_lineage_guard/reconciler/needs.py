"""Each job's needs, and whether they are met."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dbt_lineage_guard.graphs.data import DataGraph, StoredRead, overlaps
from dbt_lineage_guard.graphs.schedule import Schedule, schedule_of
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.tables import Table


class Need(NamedTuple):
    job: Job
    relation: Relation
    table: Table
    # Each way in which the job comes to read the table, shortest first.
    reads: tuple[StoredRead, ...]
    writers: tuple[JobId, ...]
    is_met: bool


class Graphs(NamedTuple):
    """What the rules judge."""

    pipeline: Pipeline
    data: DataGraph
    schedule: Schedule
    # Relation -> the jobs that guard it.
    guards: dict[Relation, list[JobId]]
    needs: tuple[Need, ...]


def graphs_of(pipeline: Pipeline) -> Graphs:
    data = DataGraph(pipeline)
    guards: dict[Relation, list[JobId]] = {}
    for key, job in pipeline.jobs.items():
        for relation in data.with_all_behind(job.guards):
            guards.setdefault(relation, []).append(key)
    graphs = Graphs(pipeline, data, schedule_of(pipeline), guards, ())
    return graphs._replace(needs=tuple(need for job in pipeline.jobs.values() for need in _needs(job, graphs)))


def _needs(job: Job, graphs: Graphs) -> Iterator[Need]:
    reads: dict[Relation, list[StoredRead]] = {}
    for read in graphs.data.stored_reads(job):
        if read.relation not in job.writes:
            reads.setdefault(read.relation, []).append(read)
    yield from filter(None, (need_of(job, reads[relation], graphs) for relation in sorted(reads)))


def need_of(job: Job, reads: Sequence[StoredRead], graphs: Graphs) -> Need | None:
    """`reads` all lead to one table. None if the job needs no wait for it."""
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
