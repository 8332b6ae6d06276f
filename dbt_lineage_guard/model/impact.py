"""What `impact` and `rebuild` report."""

import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.names import UNKNOWN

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


class DataImpact(Struct, frozen=True):
    relations: tuple[str, ...] = ()
    jobs: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    exposures: tuple[AffectedExposure, ...] = ()
    relation_details: tuple[AffectedRelation, ...] = ()
    column_details: tuple[AffectedColumn, ...] = ()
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


# In a rendered template: a day near STAND_IN_DAY, or a value that only the run has.
DEPENDS_ON_THE_RUN = rf"(?:2001-?0[12]|2000-?1[12])-?\d\d|2001[-/]0[12]|{UNKNOWN}(?:xcom\d+_)?"


class Period(NamedTuple):
    """Both days are in it."""

    start: datetime.date
    end: datetime.date


class StepWarning(Struct, frozen=True):
    kind: Literal["unsafe-to-repeat", "keeps-old-rows", "ignores-dates", "needs-dates", "unknown-job", "also-clears"]
    message: str


class Step(Struct, frozen=True, kw_only=True):
    # From 1. Steps of one level may run side by side.
    level: int
    # None for dbt nodes that no job builds.
    job: str | None
    nodes: tuple[str, ...] = ()
    command: str
    # Every job that it stands for: Cosmos has one for each node.
    jobs: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    warnings: tuple[StepWarning, ...] = ()


class RebuildResult(Struct, frozen=True, kw_only=True):
    target: str
    start: datetime.date | None
    end: datetime.date | None
    airflow_version: str | None
    steps: tuple[Step, ...]
    cycles: tuple[tuple[str, ...], ...] = ()
    unknown_jobs: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    coverage: Coverage
    warnings: tuple[str, ...] = ()
