"""Follows one column through the flows, forwards or backwards."""

from collections.abc import Iterator
from typing import NamedTuple

from dbt_lineage_guard.code.sql.columns.origins import EVERY, ROWS, SAME, Origin, Shape, Use
from dbt_lineage_guard.features.impact.results import AffectedColumn, Dependent
from dbt_lineage_guard.features.impact.spread import Narrowing
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.project.columns.graph import ColumnGraph


class Trace(NamedTuple):
    columns: tuple[AffectedColumn, ...]
    narrowing: Narrowing
    would_fail: tuple[Dependent, ...] = ()
    would_change: tuple[Dependent, ...] = ()


class _Way(NamedTuple):
    """How a column is reached. Of several ways, the least is reported."""

    is_unresolved: bool = False
    chooses_rows: bool = False

    def through(self, origin: Origin, *, is_unresolved: bool) -> "_Way":
        return _Way(self.is_unresolved or is_unresolved, self.chooses_rows or origin.use == "rows")


_Reached = dict[Relation, dict[str, set[_Way]]]


def columns_after(relation: Relation, column: str, graph: ColumnGraph) -> Trace:
    """EVERY among a relation's columns means that its rows are affected, and with them all its columns."""
    reached: _Reached = {relation: {column: {_Way()}}}
    flows: set[str] = set()
    pending = {relation: None}
    while pending:
        del pending[changed := next(iter(pending))]
        # A flow may also read what it writes.
        for flow in (*graph.flows.readers(changed), *graph.flows.makers(changed)):
            for written, shape in graph.shapes.get(flow.id, ()):
                for name, way in list(_carried(shape, reached, graph.flows)):
                    flows.add(flow.id)
                    if written and _is_new(reached, written, name, way):
                        pending[written] = None
    return Trace(_listed(reached, graph, (relation, column)), Narrowing(flows, reached.keys()))


def _carried(shape: Shape, reached: _Reached, flows: FlowGraph) -> Iterator[tuple[str, _Way]]:
    def hits(origin: Origin) -> Iterator[tuple[str, _Way]]:
        for relation in flows.same_as(origin.relation):
            columns = reached.get(relation, {})
            for name in columns if origin.column in (EVERY, SAME) else columns.keys() & {origin.column, EVERY}:
                yield from ((name, way.through(origin, is_unresolved=origin.fit == "table")) for way in columns[name])

    for own, origins in (*shape.columns, (EVERY, shape.rows)):
        yield from ((own or EVERY, way) for origin in origins for _, way in hits(origin))
    for origin, excluded in shape.rest:
        for name, way in hits(origin):
            if origin.column != SAME:
                yield EVERY, way._replace(is_unresolved=True)
            elif name not in excluded and name not in shape.names:
                yield name, way


def columns_before(relation: Relation, column: str, graph: ColumnGraph) -> Trace:
    reached: _Reached = {relation: {column: {_Way()}}}
    flows: set[str] = set()
    queue = [(relation, column, _Way())]
    for wanted, name, way in queue:
        for flow in graph.flows.makers(wanted):
            flows.add(flow.id)
            for written, shape in graph.shapes.get(flow.id, ()):
                if written not in graph.flows.same_as(wanted):
                    continue
                own = shape.values() if name == EVERY else frozenset() if name == ROWS else shape.column(name)
                for origin in own | shape.rows:
                    further = way.through(origin, is_unresolved=origin.fit != "exact")
                    if _is_new(reached, origin.relation, origin.column, further):
                        queue.append((origin.relation, origin.column, further))
    return Trace(_listed(reached, graph, (relation, column)), Narrowing(flows, reached.keys()))


def _is_new(reached: _Reached, relation: Relation, column: str, way: _Way) -> bool:
    ways = reached.setdefault(relation, {}).setdefault(column, set())
    is_new = way not in ways
    ways.add(way)
    return is_new


def _listed(reached: _Reached, graph: ColumnGraph, start: tuple[Relation, str]) -> tuple[AffectedColumn, ...]:
    """Where a relation's columns are known, they are named in place of EVERY."""
    found = []
    for relation, columns in reached.items():
        known = graph.columns.get(relation, ()) if EVERY in columns else ()
        for name in sorted({*known, *columns} - {ROWS} - ({EVERY} if known else set())):
            way = min(columns.get(name, set()) | columns.get(EVERY, set()))
            use: Use = "rows" if way.chooses_rows else "value"
            if (relation, name) != start:
                found.append(AffectedColumn(f"{relation}.{name}", str(relation), name, use, not way.is_unresolved))
    return tuple(found)
