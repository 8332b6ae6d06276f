"""What is on record about tables and views, apart from which jobs touch them."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.access import Slice
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.evidence import Loader
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.unknowns import Unknown


class View(Struct, frozen=True):
    reads: tuple[Relation, ...]
    kind: Literal["view", "ephemeral"] = "view"
    location: Location | None = None
    # Why it may read more.
    unknown: tuple[Unknown, ...] = ()
    # For a view that only run records define, the day on which they did.
    last_seen: str | None = None
    # Its rows are those of one table, so a write to it is a write to that table.
    is_plain: bool = False
    # For a partition, the rows of its table that it holds.
    slice: Slice = ()


class Freshness(Struct, frozen=True):
    """Enough to query whether a table is fresh."""

    connection: str
    dialect: str
    loaded_at: str
    seconds: int


class CheckedSource(Struct, frozen=True):
    """A dbt source with a freshness rule."""

    selector: str
    # Its project's folder in the workspace, and the packages that its project and it are in.
    folder: str | None
    packages: tuple[str, ...]
    only_warns: bool = False
    # How old its data may be, in seconds, before the check fails.
    error_after: int | None = None
    # False if dbt has no way to tell its age.
    is_measurable: bool = True


class Table(Struct, frozen=True):
    """What is on record about a relation, apart from which jobs touch it."""

    team: str | None = None
    # The dbt node that builds it, and its resource type.
    node: str | None = None
    kind: str | None = None
    private_to: str | None = None
    blocking_tests: frozenset[str] = frozenset()
    source: str | None = None
    static: bool = False
    expects_freshness: bool = False
    freshness: Freshness | None = None
    # How old `external` allows it to be.
    fresh_seconds: int | None = None
    checked_source: CheckedSource | None = None
    # From run records: who writes it outside any job, and how long its dbt node usually takes.
    loaded_by: tuple[Loader, ...] = ()
    seconds: float | None = None
    # For an external table, where its files are.
    locations: tuple[Relation, ...] = ()


class HiddenRef(Struct, frozen=True):
    """A dbt node that reads another, with no path from that one to it in dbt's graph."""

    reader_id: str
    reader: str
    relation: Relation
    target: str
    target_id: str
    # The node whose text holds the name: the reader, or an ephemeral model in it.
    written_in_id: str
    through_source: bool
    closes_cycle: bool
    location: Location
