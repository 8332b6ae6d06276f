"""Where the columns of a query's result come from. Column names are in lower case."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from dbt_lineage_guard.model.names import Relation

# In place of a column's name: all of a table's columns; which rows it has; the column of the name that is asked for.
EVERY, ROWS, SAME = "*", "", "="

Use = Literal["value", "rows"]


class Origin(NamedTuple):
    relation: Relation
    column: str
    use: Use = "value"
    # "maybe": one of several tables has the column. "table": the SQL was not resolved, and a whole table stands in.
    fit: Literal["exact", "maybe", "table"] = "exact"
    # The value is only counted, added up or compared, so it cannot be told from the result.
    is_summary: bool = False


Origins = frozenset[Origin]


class Rest(NamedTuple):
    """What the columns that have no entry of their own come from."""

    origin: Origin
    excluded: frozenset[str] = frozenset()


class Shape(NamedTuple):
    # In order. A column with no name has an empty one.
    columns: tuple[tuple[str, Origins], ...] = ()
    # What decides which rows there are.
    rows: Origins = frozenset()
    # Whether there may be more columns, in which case the positions above mean nothing.
    is_open: bool = False
    rest: frozenset[Rest] = frozenset()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.columns)

    def column(self, name: str) -> Origins:
        named = [origins for own, origins in self.columns if own == name]
        if named:
            return frozenset().union(*named)
        rest = [remainder.origin for remainder in self.rest if name not in remainder.excluded]
        is_one_of_several = len({origin.relation for origin in rest if origin.column == SAME}) > 1
        found = frozenset(origin._replace(column=name) if origin.column == SAME else origin for origin in rest)
        return doubted(found) if is_one_of_several else found

    def values(self) -> Origins:
        rest = (origin._replace(column=EVERY) if origin.column == SAME else origin for origin, _ in self.rest)
        return frozenset(rest).union(*(origins for _, origins in self.columns))

    def everything(self) -> Origins:
        return self.values() | self.rows


class Write(NamedTuple):
    # None for a query whose result leaves the warehouse.
    relation: Relation | None
    shape: Shape
    # Whether the shape's columns are all that the relation has.
    defines: bool = False


def table_shape(relation: Relation, columns: Iterable[str] | None) -> Shape:
    rows = frozenset([Origin(relation, ROWS, "rows")])
    if columns is None:
        return Shape((), rows, True, frozenset([Rest(Origin(relation, SAME))]))
    return Shape(tuple((name, frozenset([Origin(relation, name)])) for name in map(str.lower, columns)), rows)


def shapeless(origins: Iterable[Origin]) -> Shape:
    """Any of its columns and rows may come from any of the origins."""
    found = frozenset(origins)
    return Shape((), frozenset(), True, frozenset(Rest(origin._replace(fit="table")) for origin in found))


def whole_tables(relations: Iterable[Relation]) -> Origins:
    return frozenset(Origin(relation, EVERY, fit="table") for relation in relations)


def for_rows(origins: Iterable[Origin]) -> Origins:
    return frozenset(origin._replace(use="rows") for origin in origins)


def summarised(origins: Iterable[Origin]) -> Origins:
    return frozenset(origin._replace(is_summary=True) for origin in origins)


def doubted(origins: Iterable[Origin]) -> Origins:
    return frozenset(origin._replace(fit="maybe") if origin.fit == "exact" else origin for origin in origins)


def unresolved(origins: Iterable[Origin]) -> Origins:
    return frozenset(origin._replace(fit="table") for origin in origins)
