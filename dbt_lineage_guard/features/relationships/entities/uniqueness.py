"""Which columns are unique: by declaration, or by the way that a model's query makes its rows."""

from collections.abc import Container, Iterable, Iterator

import networkx as nx

from dbt_lineage_guard.code.sql.joins.keys import Grain, Query, Ref, Select, Union
from dbt_lineage_guard.features.relationships.entities.declarations import Declarations, UniqueKey
from dbt_lineage_guard.features.relationships.entities.tracing import (
    Rows,
    Slot,
    Tracer,
    output_named,
    output_names,
    starred,
)
from dbt_lineage_guard.model.names import Relation

Column = tuple[Slot, str]


class Uniqueness:
    def __init__(
        self,
        tracer: Tracer,
        declared: Declarations,
        reads: Iterable[tuple[Relation, Relation]],
        accumulating: Container[Relation],
    ) -> None:
        """`reads` pairs each defined relation with what it reads. One that accumulates rows has only declared keys."""
        self._tracer = tracer
        self._keys: dict[Relation | Query, list[UniqueKey]] = {key: list(keys) for key, keys in declared.unique.items()}
        graph: nx.DiGraph[Relation] = nx.DiGraph(list(reads))
        graph.add_nodes_from(tracer.definitions)
        for relation in nx.dfs_postorder_nodes(graph):  # Parents first, so that a long chain needs no deep stack.
            if relation in tracer.definitions and relation not in accumulating:
                first, *others = map(self.keys, tracer.definitions[relation])
                derived = [key for key in first if all(covering(keys, key.columns) for keys in others)]
                self._keys[relation] = _minimal([*self.keys(relation), *(_placed(key, relation) for key in derived)])

    def keys(self, rows: Rows) -> list[UniqueKey]:
        if rows is None or isinstance(rows, Relation):
            return self._keys.get(rows, []) if rows else []
        if rows not in self._keys:
            if isinstance(rows, Union):
                names = output_names(rows) if rows.is_distinct else None
                self._keys[rows] = [UniqueKey(frozenset(names), "UNION", names_its_table=False)] if names else []
            else:
                self._keys[rows] = [] if rows.multiplies_rows else _minimal(self._derive(rows))
        return self._keys[rows]

    def is_unique(self, slot: Slot, names: Iterable[str]) -> bool:
        """Whether these columns pick one row of a source, given the query's filters."""
        return covering(self._source_keys(slot), frozenset(names)) is not None

    def _source_keys(self, slot: Slot) -> list[UniqueKey]:
        source, select = slot.source, slot.select
        renamed = dict(zip(output_names(source.rows) or (), source.renames, strict=False)) if source.renames else {}
        pinned = {ref.name for ref in select.pinned if self._tracer.slot_of(select, ref) == slot}
        return [
            key._replace(columns=frozenset(renamed.get(name, name) for name in key.columns) - pinned)
            for key in self.keys(source.rows)
        ]

    def _derive(self, select: Select) -> Iterator[UniqueKey]:
        passed = {
            (slot, output.ref.name): output.name
            for output in reversed(select.outputs)
            if output.ref and output.ref.is_exact and (slot := self._tracer.slot_of(select, output.ref))
        }

        def exposed(column: Column | None) -> str | None:
            if column is None or column in passed:
                return passed[column] if column else None
            slot, name = column
            return name if slot in starred(select, name) and not output_named(select, name) else None

        def inherited(slot: Slot) -> Iterator[UniqueKey]:
            for key in self._source_keys(slot):
                names = [exposed((slot, name)) for name in key.columns]
                yield from [key._replace(columns=frozenset(filter(None, names)))] if all(names) else []

        pinned = {ref.name for ref in select.pinned if not ref.qualifier}
        for grain in select.grains:
            names = [
                part if isinstance(part, str) else exposed(self._column(select, part)) or _alias(select, part)
                for part in grain.parts
            ]
            if all(names):
                yield UniqueKey(frozenset(filter(None, names)) - pinned, grain.reason, names_its_table=False)
                # Grouping by a table's key and by its other columns is grouping by the key.
                if slot := self._only_source(select, grain):
                    yield from (key for key in inherited(slot) if key.columns <= set(names))
        if select.sources and not select.is_grouped and self._meets_one_row_each(select):
            yield from inherited(Slot(select, 0))

    def _column(self, select: Select, part: str | Ref) -> Column | None:
        if isinstance(part, str):
            fed = self._tracer.feeding(select, part)
            return (fed[0], fed[1].name) if fed else None
        slot = self._tracer.slot_of(select, part)
        return (slot, part.name) if slot and part.is_exact else None

    def _only_source(self, select: Select, grain: Grain) -> Slot | None:
        slots = {column[0] if (column := self._column(select, part)) else None for part in grain.parts}
        return slots.pop() if len(slots) == 1 else None

    def _meets_one_row_each(self, select: Select) -> bool:
        """Whether no join can repeat a row of the first source."""
        matched = [set(source.using) for source in select.sources]
        for equality in select.equalities:
            columns = [self._column(select, ref) for ref in (equality.left, equality.right)]
            slots = [self._tracer.slot_of(select, ref) for ref in (equality.left, equality.right)]
            for column, other in zip(columns, reversed(slots), strict=True):
                if column and other and column[0].select is select and other.position < column[0].position:
                    matched[column[0].position].add(column[1])
        return all(
            source.side in ("SEMI", "ANTI") or self.is_unique(Slot(select, position), matched[position])
            for position, source in enumerate(select.sources)
            if position
        )


def covering(keys: Iterable[UniqueKey], columns: frozenset[str]) -> UniqueKey | None:
    return next((key for key in keys if key.columns <= columns), None)


def _alias(select: Select, ref: Ref) -> str | None:
    return ref.name if not ref.qualifier and ref.is_exact and output_named(select, ref.name) else None


def _placed(key: UniqueKey, relation: Relation) -> UniqueKey:
    """A reason names the model where it arose, however many models pass the key on."""
    return key if key.names_its_table else UniqueKey(key.columns, f"{key.reason} in {relation.name}")


def _minimal(keys: Iterable[UniqueKey]) -> list[UniqueKey]:
    kept: list[UniqueKey] = []
    for key in sorted(keys, key=lambda key: len(key.columns)):
        kept += [] if covering(kept, key.columns) else [key]
    return kept
