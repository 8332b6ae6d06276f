"""What a query says about keys. It is far smaller than a syntax tree, so a whole project's fit in memory."""

from typing import NamedTuple

from msgspec import Struct

from dbt_lineage_guard.model.names import Relation, fold

# Functions around a column, innermost first: `lower`, `upper`, `trim`, or a cast such as `as TEXT`.
Conversion = tuple[str, ...]


def column_name(name: str, dialect: str, *, quoted: bool = False) -> str:
    """BigQuery and MySQL mind the case of a table's name, but not of a column's."""
    return name.lower() if dialect in ("bigquery", "mysql") else fold(name, dialect, quoted=quoted)


class Ref(NamedTuple):
    """A column, as a query names it."""

    qualifier: str
    name: str
    conversion: Conversion = ()
    # False if different values can come out as one, as from `coalesce` or a cast to a date.
    is_exact: bool = True


class Equality(Struct, frozen=True):
    left: Ref
    right: Ref
    form: str
    line: int
    # The position of the source whose ON or USING holds it.
    joined: int | None = None


class Membership(Struct, frozen=True):
    """`columns IN (query)`"""

    columns: tuple[Ref | None, ...]
    query: "Query"
    form: str
    line: int


class Star(Struct, frozen=True):
    qualifier: str = ""
    without: frozenset[str] = frozenset()


class Source(Struct, frozen=True):
    alias: str
    # None for a function, a file or a list of values.
    rows: "Relation | Query | None"
    # From `alias (a, b)`.
    renames: tuple[str, ...] = ()
    side: str = ""
    using: tuple[str, ...] = ()
    is_natural: bool = False
    line: int = 1


class Output(NamedTuple):
    name: str
    # None if it is computed.
    ref: Ref | None
    # The columns of one row that it is computed from.
    inputs: tuple[Ref, ...] = ()
    # Its value, if it is the same text in every row.
    label: str | None = None


class Grain(NamedTuple):
    """Outputs, by name, and other columns, which together tell a query's rows apart."""

    parts: tuple[str | Ref, ...]
    reason: str


class Select(Struct, eq=False):
    sources: list[Source] = []
    outputs: list[Output] = []
    stars: list[Star] = []
    equalities: list[Equality] = []
    # For each OR, the equalities of each of its branches.
    choices: list[list[list[Equality]]] = []
    memberships: list[Membership] = []
    # The query whose sources it can see as well.
    outer: "Select | None" = None
    # Columns that a condition holds to one value.
    pinned: list[Ref] = []
    # Columns that are compared with another in any way but as keys.
    compared: list[Ref] = []
    # The columns of each function that is a condition by itself, such as `st_intersects(a.shape, b.shape)`.
    tested_together: list[tuple[Ref, ...]] = []
    grains: list[Grain] = []
    is_grouped: bool = False
    # Whether a row may come several times whatever its sources hold, as with `unnest` in the select list.
    multiplies_rows: bool = False
    # Whether every row of its first source is in its result.
    keeps_rows: bool = True
    # Columns under SUM or AVG, and every column that it names.
    summed: list[Ref] = []
    # Those that are summed with no other column, as in `sum(total)` but not `sum(price * quantity)`.
    summed_alone: list[Ref] = []
    mentions: tuple[Ref, ...] = ()


class Union(Struct, eq=False):
    branches: list["Query"]
    is_distinct: bool = False
    by_name: bool = False


Query = Select | Union


class Key(NamedTuple):
    """Some columns of a relation."""

    relation: Relation
    columns: tuple[str, ...]


class Constraint(NamedTuple):
    """A unique key or, if it refers to another, a foreign key. That may leave out the columns of a primary key."""

    key: Key
    refers_to: Key | None = None
    is_primary: bool = False
    is_enforced: bool = False


class Statement(Struct, frozen=True):
    line: int
    query: Query | None = None
    # Every SELECT in it, the parts before the whole.
    selects: tuple[Select, ...] = ()
    # The table or view that its query fills.
    defines: Relation | None = None
    constraints: tuple[Constraint, ...] = ()
    # The columns that a CREATE TABLE lists.
    columns: Key | None = None
    problem: str | None = None


class Side(NamedTuple):
    """One end of a relationship, with what its columns go through before they are compared."""

    key: Key
    conversions: tuple[Conversion, ...]

    @classmethod
    def plain(cls, key: Key) -> "Side":
        return cls(key, ((),) * len(key.columns))
