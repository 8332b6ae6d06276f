"""What relationships are worked out from, and the graph that they make."""

from typing import NamedTuple

from msgspec import Struct

from dbt_lineage_guard.code.sql.joins.keys import Conversion, Key, Side
from dbt_lineage_guard.features.relationships.results import Relationship, Sighting
from dbt_lineage_guard.model.names import Relation


class UniqueKey(NamedTuple):
    columns: frozenset[str]
    reason: str
    # False while the reason does not yet name the table in which the key arose.
    names_its_table: bool = True


class ForeignKey(NamedTuple):
    left: Side
    right: Side
    sighting: Sighting
    is_enforced: bool = False


class Entity(NamedTuple):
    """One of a semantic model's. Its columns are empty if it is computed."""

    name: str
    kind: str
    columns: tuple[str, ...]
    conversion: Conversion = ()


class SemanticModel(NamedTuple):
    name: str
    path: str
    entities: tuple[Entity, ...]


class Declarations(Struct):
    """What tests, constraints and configuration say."""

    unique: dict[Relation, list[UniqueKey]] = {}
    primary: dict[Relation, tuple[str, ...]] = {}
    foreign: list[ForeignKey] = []
    # Columns that are documented. There may be others.
    columns: dict[Relation, set[str]] = {}
    semantic_models: dict[Relation, SemanticModel] = {}

    def add_unique(self, key: Key, reason: str, *, is_primary: bool = False) -> None:
        self.unique.setdefault(key.relation, []).append(UniqueKey(frozenset(key.columns), reason))
        self.columns.setdefault(key.relation, set()).update(key.columns)
        if is_primary:
            self.primary.setdefault(key.relation, key.columns)

    def add_foreign(self, foreign: ForeignKey) -> None:
        self.foreign.append(foreign)
        for key in (foreign.left.key, foreign.right.key):
            self.columns.setdefault(key.relation, set()).update(key.columns)


class Link(NamedTuple):
    """A relationship, with its names in the form that SQL is written from."""

    left: Side
    right: Side
    described: Relationship


class Count(Struct, frozen=True):
    """A query whose answer is one row of whole numbers."""

    sql: str
    tables: tuple[Relation, ...]
    # If one of these fails, so would it.
    needs: tuple["Count", ...] = ()


class Answer(NamedTuple):
    numbers: tuple[int, ...] = ()
    problem: str | None = None
