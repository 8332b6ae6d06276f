"""Whether each end of a relationship is unique, and on what evidence."""

from collections.abc import Iterable, Iterator

from dbt_lineage_guard.code.sql.joins.keys import Key, Select, Side
from dbt_lineage_guard.features.relationships.entities.declarations import Declarations, UniqueKey
from dbt_lineage_guard.features.relationships.entities.naming import names_its_table, subject_of
from dbt_lineage_guard.features.relationships.entities.tracing import Tracer
from dbt_lineage_guard.features.relationships.entities.uniqueness import Uniqueness, covering
from dbt_lineage_guard.features.relationships.results import Cardinality, RelationshipEnd
from dbt_lineage_guard.model.names import Relation


class Judge:
    """Not being known as unique is no evidence that a column repeats, so that has reasons of its own."""

    def __init__(self, uniqueness: Uniqueness, declared: Declarations) -> None:
        self._uniqueness, self._declared = uniqueness, declared
        self._carried: dict[Relation, list[UniqueKey]] = {}
        self._repeats: dict[tuple[Relation, frozenset[str]], str] = {}

    def keys(self, relation: Relation) -> list[UniqueKey]:
        return [*self._uniqueness.keys(relation), *self._carried.get(relation, ())]

    def why_unique(self, key: Key) -> str | None:
        found = covering(self.keys(key.relation), frozenset(key.columns))
        return found.reason if found else None

    def note_unique(self, key: Key, reason: str) -> None:
        if not self.why_unique(key):
            self._carried.setdefault(key.relation, []).append(UniqueKey(frozenset(key.columns), reason))

    def note_repeats(self, key: Key, reason: str) -> None:
        if not names_its_table(key):
            self._repeats.setdefault((key.relation, frozenset(key.columns)), reason)

    def why_repeating(self, key: Key, opposite: Key) -> str | None:
        if self.why_unique(key):
            return None
        columns = frozenset(key.columns)
        if wider := next(
            (unique for unique in self._declared.unique.get(key.relation, ()) if columns < unique.columns), None
        ):
            return f"it is only a part of the key ({', '.join(sorted(wider.columns))})"
        if reason := self._repeats.get((key.relation, columns)):
            return reason
        # Both hold a third thing's key, and each has a key of its own.
        is_borrowed = key.columns == opposite.columns and len(columns) == 1 and subject_of(key.columns[0])
        own = next((unique for unique in self.keys(key.relation) if len(unique.columns) == 1), None)
        if is_borrowed and own and not any(names_its_table(side) or self.why_unique(side) for side in (key, opposite)):
            return f"the table's key is {min(own.columns)}"
        return None

    def end(self, side: Side, opposite: Side) -> RelationshipEnd:
        is_rounded = any("as DATE" in conversion for conversion in side.conversions)
        unique = None if is_rounded else self.why_unique(side.key)
        reason = unique or self.why_repeating(side.key, opposite.key)
        return RelationshipEnd(str(side.key.relation), side.key.columns, bool(unique) if reason else None, reason)


def cardinality_of(left: RelationshipEnd, right: RelationshipEnd) -> tuple[Cardinality, str]:
    """With the reason. If only one end is unique, it is the right one."""
    reasons = "; ".join(
        f"{short(end)} {'is unique' if end.unique else 'repeats'} ({end.reason})" for end in (right, left) if end.reason
    )
    if right.unique:
        return "one-to-one" if left.unique else "many-to-one", reasons
    if left.unique is False and right.unique is False:
        return "many-to-many", reasons
    return "unknown", "no test, constraint or GROUP BY makes either side unique"


def short(end: RelationshipEnd) -> str:
    return str(RelationshipEnd(end.relation.rpartition(".")[2], end.columns))


def grouped_keys(selects: Iterable[Select], tracer: Tracer) -> Iterator[Key]:
    """Columns that someone groups a table's own rows by, and so expects to repeat."""
    for select in selects:
        for grain in select.grains if select.is_grouped and len(select.sources) == 1 else ():
            found = [
                tracer.origins(select, part)
                if isinstance(part, str)
                else tracer.source_origins(select.sources[0], part.name)
                for part in grain.parts
            ]
            origins = [
                unique[0] for unique in found if len(unique) == 1 and unique[0].is_exact and not any(unique[0].way)
            ]
            if origins and len(origins) == len(found) and grain.reason == "GROUP BY" and _is_plain(select):
                yield Key(origins[0].relation, tuple(origin.column for origin in origins))


def _is_plain(select: Select) -> bool:
    """No join below it could have made the repeats."""
    while len(select.sources) == 1 and not select.multiplies_rows:
        rows = select.sources[0].rows
        if not isinstance(rows, Select):
            return isinstance(rows, Relation)
        select = rows
    return False
