"""Follows a column through aliases, common table expressions and subqueries to the table that holds it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dbt_lineage_guard.code.sql.joins.keys import Conversion, Key, Output, Query, Ref, Select, Side, Source, Union
from dbt_lineage_guard.features.relationships.entities.columns import columns_seen, named_source, table_prefixes
from dbt_lineage_guard.features.relationships.entities.naming import prefix_of
from dbt_lineage_guard.model.names import Relation

Rows = Relation | Query | None
# The sources (from 0 up) and branches (from -1 down) that lead to a table, which tell two uses of it apart.
Way = tuple[int, ...]
# Unions of unions multiply.
_MOST_ORIGINS = 64
# How many queries deep `select *` is followed to learn whether a column exists.
_MOST_STARS = 60


class Slot(NamedTuple):
    """One source of one SELECT."""

    select: Select
    position: int

    @property
    def source(self) -> Source:
        return self.select.sources[self.position]


class Origin(NamedTuple):
    relation: Relation
    column: str
    way: Way = ()
    conversion: Conversion = ()
    is_exact: bool = True
    is_grouped: bool = False
    keeps_rows: bool = True

    def through(self, ref: Ref) -> "Origin":
        return self._replace(conversion=self.conversion + ref.conversion, is_exact=self.is_exact and ref.is_exact)


class Tracer:
    def __init__(
        self,
        selects: Sequence[Select],
        definitions: Mapping[Relation, Sequence[Query]],
        listed: Mapping[Relation, Iterable[str]],
        documented: Mapping[Relation, set[str]],
    ) -> None:
        """`listed` has all of a relation's columns, and `documented` some."""
        self.definitions = definitions
        self._listed = {relation: set(names) for relation, names in listed.items()}
        self._seen = {relation: set(names) for relation, names in documented.items()}
        for relation, name in columns_seen(selects):
            self._seen.setdefault(relation, set()).add(name)
        self._prefixes = table_prefixes(selects, self._seen)
        self._has: dict[tuple[Relation | Query, str], bool | None] = {}
        self._origins: dict[tuple[Query, str], list[Origin]] = {}
        self._labels: dict[tuple[Query, str], dict[Way, str]] = {}
        self._depth = 0

    def has(self, rows: Rows, name: str) -> bool | None:
        """None where it cannot be told."""
        if rows is None or self._depth > _MOST_STARS:
            return None
        if (rows, name) not in self._has:
            self._has[rows, name] = None  # Views can be defined in a circle.
            self._depth += 1
            self._has[rows, name] = self._look_for(rows, name)
            self._depth -= 1
        return self._has[rows, name]

    def _look_for(self, rows: Relation | Query, name: str) -> bool | None:
        if isinstance(rows, Union):
            return _any_of(self.has(branch, name) for branch in rows.branches[: None if rows.by_name else 1])
        if isinstance(rows, Select):
            if output_named(rows, name):
                return True
            return _any_of(self.offers(slot.source, name) for slot in starred(rows, name)) if rows.sources else None
        if name in self._seen.get(rows, ()) or name in self._listed.get(rows, ()):
            return True
        defined = [self.has(query, name) for query in self.definitions.get(rows, ())]
        if defined and _any_of(defined) is not None:
            return _any_of(defined)
        if rows in self._listed:
            return False
        return prefix_of(name) == self._prefixes[rows] if rows in self._prefixes else None

    def column_names(self, rows: Rows) -> list[str] | None:
        if not isinstance(rows, Relation):
            return output_names(rows)
        return (
            output_names(next(iter(self.definitions.get(rows, ())), None)) or sorted(self._listed.get(rows, ())) or None
        )

    def offers(self, source: Source, name: str) -> bool | None:
        if source.rows is None and source.renames:
            return name in source.renames
        return name in source.renames or self.has(source.rows, name)

    def candidates(self, select: Select, ref: Ref) -> list[Slot]:
        """The sources that a column may be from. With exactly one, it is found."""
        scope: Select | None = select
        while scope:
            if not ref.qualifier:
                found = self.holding([Slot(scope, index) for index in range(len(scope.sources))], ref.name)
            else:
                index = named_source(scope.sources, ref.qualifier)
                found = [] if index is None else [Slot(scope, index)]
            if found:
                return found
            scope = scope.outer
        return []

    def holding(self, slots: Sequence[Slot], name: str) -> list[Slot]:
        """If two sources surely have the column, valid SQL has merged them with USING."""
        answers = [(slot, self.offers(slot.source, name)) for slot in slots]
        return [slot for slot, answer in answers if answer][:1] or [slot for slot, answer in answers if answer is None]

    def slot_of(self, select: Select, ref: Ref) -> Slot | None:
        found = self.candidates(select, ref)
        return found[0] if len(found) == 1 else None

    def feeding(self, select: Select, name: str) -> tuple[Slot, Ref] | None:
        """The column of a source that an output passes on."""
        if output := output_named(select, name):
            slot = self.slot_of(select, output.ref) if output.ref else None
            return (slot, output.ref) if slot and output.ref else None
        found = self.holding(list(starred(select, name)), name)
        return (found[0], Ref("", name)) if len(found) == 1 else None

    def source_origins(self, source: Source, name: str) -> list[Origin]:
        inner = inner_name(source, name)
        return self.origins(source.rows, inner) if inner else []

    def origins(self, rows: Rows, name: str) -> list[Origin]:
        """Nothing for a computed column, and one for each branch of a union."""
        if rows is None or isinstance(rows, Relation):
            return [Origin(rows, name)] if rows else []
        if (rows, name) not in self._origins:
            self._origins[rows, name] = list(self._trace(rows, name))[:_MOST_ORIGINS]
        return self._origins[rows, name]

    def _trace(self, query: Query, name: str) -> Iterator[Origin]:
        if isinstance(query, Union):
            for index, (branch, inner) in enumerate(branch_columns(query, name)):
                for origin in self.origins(branch, inner):
                    yield origin._replace(way=(-1 - index, *origin.way), keeps_rows=False)
        elif fed := self.feeding(query, name):
            slot, ref = fed
            for origin in self.source_origins(slot.source, ref.name) if slot.select is query else ():
                yield origin.through(ref)._replace(
                    way=(slot.position, *origin.way),
                    is_grouped=origin.is_grouped or query.is_grouped,
                    keeps_rows=origin.keeps_rows and query.keeps_rows and slot.position == 0,
                )

    def labels(self, rows: Rows, name: str | None) -> dict[Way, str]:
        """The constant that each branch of a union puts into a column, as in `select 'store' as channel`."""
        if name is None or not isinstance(rows, (Select, Union)):
            return {}
        if (rows, name) not in self._labels:
            found: list[tuple[Way, str]] = []
            if isinstance(rows, Union):
                for index, (branch, inner) in enumerate(branch_columns(rows, name)):
                    found += [((-1 - index, *way), label) for way, label in self.labels(branch, inner).items()]
            elif (output := output_named(rows, name)) and output.label is not None:
                found = [((), output.label)]
            elif (fed := self.feeding(rows, name)) and fed[1] == Ref(fed[1].qualifier, fed[1].name):
                below = self.labels(fed[0].source.rows, inner_name(fed[0].source, fed[1].name))
                found = [((fed[0].position, *way), label) for way, label in below.items()]
            self._labels[rows, name] = dict(found[:_MOST_ORIGINS])
        return self._labels[rows, name]

    def upstream(self, side: Side) -> tuple[Side, Origin] | None:
        """The columns of one other relation that a model selects these from, with the origin of the first."""
        answers: dict[Side, Origin] = {}
        for query in self.definitions.get(side.key.relation, ()):
            found = [self.origins(query, name) for name in side.key.columns]
            if any(len(origins) != 1 or not origins[0].is_exact or min(origins[0].way) < 0 for origins in found):
                return None
            origins = [origin[0] for origin in found]
            if len({origin.way for origin in origins}) > 1 or origins[0].relation == side.key.relation:
                return None
            key = Key(origins[0].relation, tuple(origin.column for origin in origins))
            conversions = (origin.conversion + later for origin, later in zip(origins, side.conversions, strict=True))
            answers[Side(key, tuple(conversions))] = origins[0]
        return next(iter(answers.items())) if len(answers) == 1 else None


def output_named(select: Select, name: str) -> Output | None:
    return next((output for output in select.outputs if output.name == name), None)


def starred(select: Select, name: str) -> Iterator[Slot]:
    """The sources whose column of this name a star would pass on."""
    for star in select.stars:
        if name not in star.without:
            every = (index for index, source in enumerate(select.sources) if source.side not in ("SEMI", "ANTI"))
            indexes = [named_source(select.sources, star.qualifier)] if star.qualifier else every
            yield from (Slot(select, index) for index in indexes if index is not None)


def output_names(rows: Rows) -> list[str] | None:
    """In order, if every one is written out."""
    while isinstance(rows, Union) or (isinstance(rows, Select) and rows.stars):
        if isinstance(rows, Union):
            rows = rows.branches[0]
        elif rows.outputs or len(rows.sources) != 1 or rows.stars[0].without or rows.sources[0].renames:
            return None
        else:
            rows = rows.sources[0].rows
    return [output.name for output in rows.outputs] if isinstance(rows, Select) else None


def inner_name(source: Source, name: str) -> str | None:
    if name not in source.renames:
        return name
    names, position = output_names(source.rows) or [], source.renames.index(name)
    return names[position] if position < len(names) else None


def branch_columns(union: Union, name: str) -> Iterator[tuple[Query, str]]:
    """Branches line up by position. Where a star hides the positions, the names have to do."""
    first = [] if union.by_name else output_names(union) or []
    for branch in union.branches:
        names = output_names(branch) or []
        yield branch, names[first.index(name)] if name in first and len(names) == len(first) else name


def _any_of(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return True if True in found else None if None in found else False
