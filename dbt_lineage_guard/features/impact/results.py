"""What `impact` and `rebuild` report."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.findings import Coverage

Event = Literal["late", "failed", "skipped", "rerun", "changed"]
EVENTS: tuple[Event, ...] = ("late", "failed", "skipped", "rerun", "changed")

# "stale" is built on old data; "mixed" on old and new. A view or an upstream table has no state.
RelationState = Literal["delayed", "rebuilt", "not-built", "stale", "mixed"]
# What the scheduler does with a job. "follows" and "precedes" only say that it is ordered.
Effect = Literal["held", "skipped", "fails", "not-started", "rerun", "follows", "precedes"]


class AffectedRelation(Struct, frozen=True):
    relation: str
    kind: Literal["table", "view", "ephemeral"]
    state: RelationState | None
    team: str | None
    node: str | None
    writers: tuple[str, ...]
    # The relations next to it on the way from the target.
    through: tuple[str, ...]


class AffectedColumn(Struct, frozen=True):
    # The relation and the name, with a dot between. The name `*` stands for all the columns.
    column: str
    relation: str
    name: str
    # "rows" if somewhere on the way it filters, joins or groups rows, rather than feeding the value.
    use: Literal["value", "rows"]
    # False if the way leads through SQL that was not resolved, where the whole table stands in.
    exact: bool


class AffectedExposure(Struct, frozen=True):
    name: str
    owner: str | None
    through: tuple[str, ...]


class Dependent(Struct, frozen=True):
    """Something that rests on a column."""

    # job, view, or dbt's word for it: model, test, semantic model, metric, saved query, exposure...
    kind: str
    name: str
    location: Location
    reason: str


class DataImpact(Struct, frozen=True):
    relations: tuple[str, ...] = ()
    jobs: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    exposures: tuple[AffectedExposure, ...] = ()
    relation_details: tuple[AffectedRelation, ...] = ()
    column_details: tuple[AffectedColumn, ...] = ()
    # For a column: what fails if it is dropped or renamed, and what else changes with it.
    would_fail: tuple[Dependent, ...] = ()
    would_change: tuple[Dependent, ...] = ()
    # Relations that are built from each other.
    cycles: tuple[tuple[str, ...], ...] = ()


class ScheduledJob(Struct, frozen=True):
    job: str
    effect: Effect
    # The jobs next to it on the way from the target.
    through: tuple[str, ...]


class ScheduleImpact(Struct, frozen=True):
    jobs: tuple[str, ...] = ()
    details: tuple[ScheduledJob, ...] = ()
    # The target, or the jobs that build it.
    origin: tuple[str, ...] = ()
    # What dbt itself skips, in the jobs where the target fails.
    skipped_nodes: tuple[str, ...] = ()


class ImpactResult(Struct, frozen=True, kw_only=True):
    target: str
    target_kind: Literal["job", "relation", "column", "test"]
    # None with --upstream.
    event: Event | None
    data: DataImpact
    schedule: ScheduleImpact
    missed_by_scheduler: tuple[str, ...]
    # These three are for a failure or a skip.
    runs_regardless: tuple[str, ...] | None = None
    unaffected: tuple[str, ...] | None = None
    mixed_outputs: tuple[str, ...] | None = None
    # Jobs whose tables are partly or wholly unknown.
    unknown_jobs: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    coverage: Coverage
    warnings: tuple[str, ...] = ()
