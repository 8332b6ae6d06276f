"""What it would mean for a job to read a table that it does not read today."""

from collections.abc import Iterator, Mapping
from typing import Literal

from dbt_lineage_guard.graphs.data import StoredRead
from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.findings import Finding, Severity
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.tables import Table
from dbt_lineage_guard.reconciler.needs import Graphs, need_of
from dbt_lineage_guard.reconciler.reconcile import apply_severities
from dbt_lineage_guard.reconciler.rules.unmet_needs import unmet_needs


def verdict_class(relation: Relation, graphs: Graphs) -> tuple[object, ...]:
    """Tables with the same verdict_class get the same verdict, whoever reads them."""
    table = graphs.pipeline.tables.get(relation, Table())
    record = (table.team, table.kind, table.static, table.expects_freshness)
    return graphs.data.writers(relation), tuple(graphs.guards.get(relation, ())), record


def findings_if_read(
    job: Job,
    team: str | None,
    relations: list[Relation],
    graphs: Graphs,
    levels: Mapping[str, Severity | Literal["off"]],
) -> Iterator[Finding]:
    """`team` is that of the dbt node that would read."""
    needs = (need_of(job, [StoredRead(relation, (), Access(relation, team=team))], graphs) for relation in relations)
    yield from apply_severities(unmet_needs(graphs._replace(needs=tuple(filter(None, needs)))), levels)
