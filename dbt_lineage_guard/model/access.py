"""One use of one table or location. Readers make these, a job holds them, and every rule and feature reads them."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.names import Relation

Mode = Literal[
    "read",
    "write",
    # It creates the view, and "view-read" is what that selects from. Neither moves data or needs a wait.
    "define",
    "view-read",
    # The relation is fresh once the job has succeeded. With "check-first", before the job's own work too.
    "guard",
    "check-first",
    # It only tests the relation.
    "inspect",
]
WriteKind = Literal["replace", "merge", "append", "amend", "empty", "unknown"]

# Each column that is held to literals, with the values that it may have. No columns: any row.
Slice = tuple[tuple[str, tuple[str, ...]], ...]


class Days(Struct, frozen=True):
    """The first and the last day of data, counted from the day of the run's logical date. None is no bound."""

    first: int | None
    last: int | None


class Access(Struct, frozen=True, omit_defaults=True):
    # In a script that has not been placed on a connection, the parts that its text leaves out are empty.
    relation: Relation
    mode: Mode = "read"
    kind: WriteKind = "unknown"
    slice: Slice = ()
    # None if the rows do not depend on the run's dates.
    days: Days | None = None
    # The dbt node that does it, and that node's team.
    node: str | None = None
    team: str | None = None
    # False when dbt's ref() supplies the name.
    by_name: bool = True
    # Where the source says so, if that is not the task's own line.
    location: Location | None = None


def accesses_to(relations: Iterable[Relation], mode: Mode) -> list[Access]:
    return [Access(relation, mode) for relation in relations]


def relations_in(accesses: Iterable[Access], mode: Mode) -> frozenset[Relation]:
    return frozenset(access.relation for access in accesses if access.mode == mode)
