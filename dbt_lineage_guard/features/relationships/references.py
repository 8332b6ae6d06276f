"""`--references`: who holds an entity's key, which personal columns lie beside it, and how to find its rows."""

from collections.abc import Collection, Iterator, Mapping

from dbt_lineage_guard.code.sql.joins.keys import Key, column_name
from dbt_lineage_guard.code.sql.literals import literal_sql
from dbt_lineage_guard.code.sql.spelling import quoted, relation_sql
from dbt_lineage_guard.features.relationships.entities.graph import EntityGraph
from dbt_lineage_guard.features.relationships.entities.holders import Holder, holders_of
from dbt_lineage_guard.features.relationships.entities.naming import names_its_table
from dbt_lineage_guard.features.relationships.results import KeyHolder, References
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.project.columns.graph import ColumnGraph, column_graph
from dbt_lineage_guard.project.flows import flows_of
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.readers.dbt.column_uses import personal_columns, read_details

Column = tuple[Relation, str]


def references_to(relation: Relation, graph: EntityGraph, loaded: Loaded, value: str | None) -> References:
    """With a `value` of the table's first key, each holder gets the query for that entity's rows."""
    pipeline, dialect = loaded.assembled.pipeline, loaded.assembled.namespaces.of(Place()).dialect
    flows = FlowGraph(flows_of(pipeline, loaded.assembled.lineages), pipeline.tables)
    columns = column_graph(loaded, flows, flows.flows)

    def derived_from(key: Key) -> Iterator[Key]:
        for table, name in _made_from((key.relation, key.columns[0].lower()), columns) if len(key.columns) == 1 else ():
            yield Key(table, (column_name(name, dialect),))

    keys, holders = holders_of(relation, graph, derived_from)
    personal = _personal_columns(loaded, columns)
    ephemeral = {name for name, view in pipeline.views.items() if view.kind == "ephemeral"}
    finder = _Finder(keys, holders, dialect, value, ephemeral)
    return References(
        str(relation),
        tuple(key.columns for key in keys),
        tuple(
            KeyHolder(
                str(key.relation),
                key.columns,
                holder.how,
                str(holder.through.relation),
                tuple(sorted(personal.get(key.relation, ()))),
                finder.query(key),
            )
            for key, holder in holders.items()
        ),
        tuple(sorted(personal.get(relation, ()))),
        finder.query(finder.first),
        tuple(_limits({relation, *(key.relation for key in holders)}, columns, loaded)),
    )


def _made_from(column: Column, graph: ColumnGraph) -> Iterator[Column]:
    """The columns whose values are this one's, as they are or changed. Counts and comparisons hold no value."""
    relation, name = column
    for flow in graph.flows.readers(relation):
        for written, shape in graph.shapes.get(flow.id, ()):
            for own in dict.fromkeys([*shape.names, name]) if written else ():
                origins = (origin for origin in shape.column(own) if origin.relation == relation)
                kept = (origin for origin in origins if origin.use == "value" and not origin.is_summary)
                if written and own and any(origin.column == name and origin.fit != "table" for origin in kept):
                    yield written, own


def _personal_columns(loaded: Loaded, graph: ColumnGraph) -> dict[Relation, set[str]]:
    pending: list[Column] = []
    for lineage, opened in zip(loaded.assembled.lineages, loaded.opened, strict=True):
        details = read_details(opened.data)
        for key, node in (details.nodes | details.sources).items():
            if key in lineage.relations:
                pending += [(lineage.relations[key], name) for name in personal_columns(node)]
    personal: dict[Relation, set[str]] = {}
    for relation, name in pending:
        if name not in personal.setdefault(relation, set()):
            personal[relation].add(name)
            pending += _made_from((relation, name), graph)
    return personal


class _Finder:
    """Writes the query that finds one entity's rows in a table, by retracing the way to its key."""

    def __init__(
        self,
        keys: list[Key],
        holders: Mapping[Key, Holder],
        dialect: str,
        value: str | None,
        unstored: Collection[Relation],
    ) -> None:
        self.first = min(keys, key=lambda key: (not names_its_table(key), len(key.columns)))
        self._holders = {**holders, **{key: Holder("derived", self.first, "row") for key in keys if key != self.first}}
        self._dialect, self._value, self._unstored = dialect, value, unstored

    def query(self, key: Key) -> str | None:
        condition = self._condition(key) if key.relation not in self._unstored else None
        return condition and f"select * from {relation_sql(key.relation, self._dialect)} where {condition}"

    def _condition(self, key: Key) -> str | None:
        values = self._values(key) if len(key.columns) == 1 else None
        return values and f"{quoted(key.columns[0], self._dialect)} in ({values})"

    def _values(self, key: Key) -> str | None:
        if key == self.first:
            return None if self._value is None else literal_sql(self._value, self._dialect)
        holder = self._holders[key]
        if holder.values == "same":
            return self._values(holder.through)
        # A changed key can be looked up in a table that has it beside one that can be found.
        beside = holder.through if holder.values == "row" else self._plain_key_beside(key)
        condition = self._condition(beside) if beside and key.relation not in self._unstored else None
        table = relation_sql(key.relation, self._dialect)
        return condition and f"select {quoted(key.columns[0], self._dialect)} from {table} where {condition}"

    def _plain_key_beside(self, key: Key) -> Key | None:
        return next(
            (other for other in self._holders if other.relation == key.relation and self._is_plain(other)), None
        )

    def _is_plain(self, key: Key) -> bool:
        return key == self.first or (
            self._holders[key].values != "changed" and self._is_plain(self._holders[key].through)
        )


def _limits(tables: set[Relation], graph: ColumnGraph, loaded: Loaded) -> Iterator[str]:
    readers = {flow.id: flow for table in sorted(tables) for flow in graph.flows.readers(table)}
    if leaving := [
        key for key, flow in readers.items() if not flow.writes or any(file.is_location for file in flow.writes)
    ]:
        yield f"These send rows out of the warehouse: {listed(leaving, 5)}."
    unresolved = [
        key
        for key in readers
        for written, shape in graph.shapes.get(key, ())
        if written and any(origin.relation in tables and origin.fit == "table" for origin in shape.values())
    ]
    if unresolved:
        yield f"The columns of these were not resolved, and may hold it too: {listed(sorted(set(unresolved)), 5)}."
    jobs = loaded.assembled.pipeline.jobs
    if unknown := [key for key, job in jobs.items() if any(unknown.is_about_tables for unknown in job.unknowns)]:
        yield f"Not all the tables of these jobs are known: {listed(unknown, 5)}."
