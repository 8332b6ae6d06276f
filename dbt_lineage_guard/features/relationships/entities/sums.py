"""The sources whose values end in a SUM or an AVG, in the same query or in a later model."""

from collections.abc import Iterable

from dbt_lineage_guard.code.sql.joins.keys import Ref, Select, Union
from dbt_lineage_guard.features.relationships.entities.tracing import (
    Rows,
    Slot,
    Tracer,
    branch_columns,
    inner_name,
    output_named,
)
from dbt_lineage_guard.model.names import Relation


def summed_sources(selects: Iterable[Select], tracer: Tracer) -> dict[Slot, str]:
    """Each with the name of one such column."""
    summed: dict[Slot, str] = {}
    pending: list[tuple[Rows, str]] = []
    visited = set()

    def add(slot: Slot | None, name: str) -> None:
        if slot and (inner := inner_name(slot.source, name)):
            summed.setdefault(slot, name)
            pending.append((slot.source.rows, inner))

    def add_all(select: Select, refs: Iterable[Ref]) -> None:
        for ref in refs:
            add(tracer.slot_of(select, ref), ref.name)

    for select in selects:
        add_all(select, select.summed)
    while pending:
        rows, name = item = pending.pop()
        if rows is None or item in visited:
            continue
        visited.add(item)
        if isinstance(rows, Relation):
            pending += [(query, name) for query in tracer.definitions.get(rows, ())]
        elif isinstance(rows, Union):
            pending += [] if rows.is_distinct else branch_columns(rows, name)
        elif rows.is_grouped or rows.grains:
            continue  # It may have taken the repeats out again.
        elif fed := tracer.feeding(rows, name):
            add(fed[0], fed[1].name)
        elif output := output_named(rows, name):
            add_all(rows, output.inputs)
    return summed
