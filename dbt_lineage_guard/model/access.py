"""One use of one table or location. Readers make these, a job holds them, and every rule and feature reads them."""

import re
from collections.abc import Iterable, Sequence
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


ANY_DAYS = Days(None, None)


class Moment(Struct, frozen=True):
    """A time in the past, at which a table is read."""

    # Midnight of the logical date's day, the logical date, the time of the query, or a version that never changes.
    since: Literal["day", "logical-date", "now", "fixed"]
    seconds: int = 0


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
    # For a read by time travel.
    as_of: Moment | None = None
    # For an append: its rows are committed while the job has more to do, so a retry would add them again.
    commits_early: bool = False


def accesses_to(relations: Iterable[Relation], mode: Mode) -> list[Access]:
    return [Access(relation, mode) for relation in relations]


def relations_in(accesses: Iterable[Access], mode: Mode) -> frozenset[Relation]:
    return frozenset(access.relation for access in accesses if access.mode == mode)


def fills(write: Access) -> bool:
    """True if the write brings rows. An amendment does not, though it counts where no job does more."""
    return write.kind not in ("amend", "empty")


def slices_may_overlap(first: Slice, second: Slice) -> bool:
    """False only if both hold one column to values that they do not share."""
    others = dict(second)
    return all(
        not set(map(_comparable, values)).isdisjoint(map(_comparable, others[column]))
        for column, values in first
        if column in others
    )


def _comparable(value: str) -> str | float:
    """Engines may take 'North ' for 'north', and '01' for 1.0."""
    text = value.strip().casefold()
    return float(text) if re.fullmatch(r"-?\d+(\.\d*)?", text) else text


def slice_around(slices: Sequence[Slice]) -> Slice:
    """The narrowest slice that holds them all."""
    held = [dict(part) for part in slices]
    shared = sorted(column for column in held[0] if all(column in part for part in held)) if held else []
    return tuple((column, tuple(sorted({value for part in held for value in part[column]}))) for column in shared)


def days_around(spans: Sequence[Days | None]) -> Days | None:
    """The shortest span that holds them all. Rows that do not depend on the run may be of any day."""
    if not any(spans):
        return None
    firsts = [span.first for span in spans if span and span.first is not None]
    lasts = [span.last for span in spans if span and span.last is not None]
    return Days(min(firsts) if len(firsts) == len(spans) else None, max(lasts) if len(lasts) == len(spans) else None)
