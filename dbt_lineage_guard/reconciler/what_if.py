"""What it would mean for a job to read a table that it does not read today."""

from collections.abc import Iterator

from dbt_lineage_guard.graphs.data import StoredRead
from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.tables import Table
from dbt_lineage_guard.reconciler.needs import Graphs, need_of
from dbt_lineage_guard.reconciler.reconcile import Levels, apply_severities, judge_need


def verdict_class(relation: Relation, graphs: Graphs) -> tuple[object, ...]:
    """What decides the verdict on a read of the table. Tables that agree in it get the same verdict from any reader."""
    table = graphs.pipeline.tables.get(relation, Table())
    record = (table.team, table.kind, table.static, table.expects_freshness)
    return graphs.data.writers(relation), tuple(graphs.guards.get(relation, ())), record


def findings_if_read(
    job: Job,
    team: str | None,
    relations: list[Relation],
    graphs: Graphs,
    levels: Levels,
) -> Iterator[Finding]:
    """The findings that the job would get for reading each relation, through a dbt node of `team`."""
    needs = (need_of(job, [StoredRead(relation, (), Access(relation, team=team))], graphs) for relation in relations)
    yield from apply_severities(filter(None, (judge_need(need, graphs) for need in needs if need)), levels)
