"""Each job's needs, and whether they are met."""

from collections.abc import Iterator
from typing import NamedTuple

from dbt_lineage_guard.graphs.data import DataGraph, StoredRead, overlaps
from dbt_lineage_guard.graphs.schedule import Schedule, schedule_of
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline, Table


class Need(NamedTuple):
    job: Job
    relation: Relation
    table: Table
    # Each way in which the job comes to read the table, shortest first.
    reads: tuple[StoredRead, ...]
    writers: tuple[str, ...]
    is_met: bool


class Graphs(NamedTuple):
    """What the rules judge."""

    pipeline: Pipeline
    data: DataGraph
    schedule: Schedule
    needs: tuple[Need, ...]


def graphs_of(pipeline: Pipeline) -> Graphs:
    data, schedule = DataGraph(pipeline), schedule_of(pipeline)
    return Graphs(pipeline, data, schedule, tuple(_needs(pipeline, data, schedule)))


def _needs(pipeline: Pipeline, data: DataGraph, schedule: Schedule) -> Iterator[Need]:
    guards: dict[Relation, list[str]] = {}
    for key, job in pipeline.jobs.items():
        for relation in data.with_all_behind(job.guards):
            guards.setdefault(relation, []).append(key)
    for key, job in pipeline.jobs.items():
        reads: dict[Relation, list[StoredRead]] = {}
        for read in data.stored_reads(job):
            if read.relation not in job.writes:
                reads.setdefault(read.relation, []).append(read)
        for relation in sorted(reads):
            table, writers = pipeline.tables.get(relation, Table()), data.writers(relation)
            if table.kind == "seed" or key in writers:
                continue
            guarded = [each for each in guards if overlaps(each, relation)] if "*" in relation.name else [relation]
            is_met = (
                any(schedule.precedence.is_over_before(writer, key) for writer in writers)
                or any(
                    schedule.precedence.succeeded_before(guard, key)
                    for each in guarded
                    for guard in guards.get(each, ())
                )
                or relation in data.with_all_behind(job.checks_first)
            )
            ways = sorted(reads[relation], key=lambda way: (len(way.via), way.via, way.read.node or ""))
            yield Need(job, relation, table, tuple(ways), writers, is_met)
