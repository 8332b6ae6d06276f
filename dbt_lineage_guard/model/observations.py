"""What run records come to once they are condensed. This is also the format of the observed file."""

from datetime import date
from typing import Any, Literal

from msgspec import Struct

from dbt_lineage_guard.model.evidence import Record
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation

OBSERVED_FORMAT = "lineage-guard-observed"
OBSERVED_VERSION = 1

Direction = Literal["read", "write"]
Source = Literal["openlineage", "query-history"]


class Seen(Struct, frozen=True, omit_defaults=True, kw_only=True):
    # A day, in UTC.
    last_seen: str

    @property
    def key(self) -> tuple[Any, ...]:
        """Of two entries with one key, the later is kept."""
        raise NotImplementedError


class SeenEdge(Seen, frozen=True):
    job: JobId
    access: Direction
    relation: Relation
    source: Source
    # The job's code has shown it too. If code that is read in full no longer does, the code is the newer.
    in_code: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        return self.job, self.access, self.relation, self.source


class SeenJob(Seen, frozen=True):
    """A job that succeeded, with records of its tables that show no sign of being incomplete."""

    job: JobId
    # They show only what went through Airflow's hooks, which a library or an in-house operator may pass by.
    only_hooks: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        return (self.job,)


class SeenView(Seen, frozen=True):
    relation: Relation
    reads: tuple[Relation, ...]
    is_complete: bool = True

    @property
    def key(self) -> tuple[object, ...]:
        return (self.relation,)


class SeenLoad(Seen, frozen=True):
    relation: Relation
    by: str

    @property
    def key(self) -> tuple[object, ...]:
        return self.relation, self.by


class SeenDuration(Seen, frozen=True):
    # A job, or a dbt node's id.
    of: str
    seconds: float
    # Nine runs in ten take no longer. None where that is the same.
    slow_seconds: float | None = None

    @property
    def key(self) -> tuple[object, ...]:
        return (self.of,)


class SeenNeed(Seen, frozen=True):
    job: JobId
    relation: Relation
    record: Record

    @property
    def key(self) -> tuple[object, ...]:
        return self.job, self.relation


class Observations(Struct, frozen=True, kw_only=True):
    format: str = OBSERVED_FORMAT
    format_version: int = OBSERVED_VERSION
    # The day of the newest record.
    newest: str | None = None
    edges: tuple[SeenEdge, ...] = ()
    jobs: tuple[SeenJob, ...] = ()
    views: tuple[SeenView, ...] = ()
    loads: tuple[SeenLoad, ...] = ()
    durations: tuple[SeenDuration, ...] = ()
    needs: tuple[SeenNeed, ...] = ()

    def __post_init__(self) -> None:
        if self.newest:
            date.fromisoformat(self.newest)  # Refuses a file in which it is no day.


SECTIONS = ("edges", "jobs", "views", "loads", "durations", "needs")
