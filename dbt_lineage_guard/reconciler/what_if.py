"""What it would mean for a job to read a table that it does not read today."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from dbt_lineage_guard.graphs.data import StoredRead
from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.tables import Table
from dbt_lineage_guard.reconciler.causes import blame_for
from dbt_lineage_guard.reconciler.needs import Graphs, Need, need_of
from dbt_lineage_guard.reconciler.reconcile import Levels, apply_severities, judge_need
from dbt_lineage_guard.reconciler.rule import Blame


class Outcome(NamedTuple):
    need: Need
    finding: Finding | None = None
    blame: Blame | None = None


def verdict_class(relation: Relation, checked_first: Collection[Relation], graphs: Graphs) -> tuple[object, ...]:
    """What decides the verdict on a read of the table. Tables that agree in it get the same verdict from any reader."""
    table, jobs = graphs.pipeline.tables.get(relation, Table()), graphs.pipeline.jobs
    writes = [
        (job, access.kind, access.slice, table.node in jobs[job].dbt_nodes)
        for job, access in graphs.data.filling_writes(relation)
    ]
    record = (table.team, table.kind, table.static, table.expects_freshness, relation.is_location)
    # Each guarded table has a freshness rule of its own, and a table with no writer is blamed on its origin.
    is_guarded = bool(graphs.guards_of(relation)) or relation in checked_first
    is_guarded |= bool(table.locations)
    origin = None if writes else (table.source, relation.database, relation.schema, bool(table.loaded_by))
    return writes, record, str(relation) if is_guarded else origin


def outcomes_if_read(
    job: Job, team: str | None, relations: list[Relation], graphs: Graphs, levels: Levels
) -> Iterator[Outcome]:
    """What would be wrong if the job read each relation, through a dbt node of `team`."""
    for relation in relations:
        need = need_of(job, [StoredRead(relation, (), Access(relation, team=team))], graphs)
        if need and need.broken_sensor:
            yield Outcome(need)
        elif need and (found := judge_need(need, graphs)):
            for finding in apply_severities([found], levels):
                yield Outcome(need, finding, blame_for(finding, graphs))
