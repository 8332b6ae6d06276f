"""What `plan` reports. Times are in its `unit`."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.export import LoadFailure

PlanGraph = Literal["jobs", "dbt"]


class PlannedNode(Struct, frozen=True):
    node: str
    # From 1.
    level: int
    duration: float
    # False if the duration is a count of one step, or an estimate.
    measured: bool
    earliest_start: float
    # How much later it could end without delaying the finish.
    slack: float
    after: tuple[str, ...]


class Workers(Struct, frozen=True):
    workers: int
    finish: float
    # More workers than this buy nothing.
    enough: int


class Read(Struct, frozen=True, order=True):
    reader: str
    relation: str


class EdgeChange(Struct, frozen=True):
    """The graph before the edges were added and removed, and what that does to reads."""

    added: tuple[tuple[str, str], ...]
    removed: tuple[tuple[str, str], ...]
    depth_before: int
    depth_change: int
    finish_before: float
    finish_change: float
    unsafe_reads: tuple[Read, ...]
    secured_reads: tuple[Read, ...]


class TimedJob(Struct, frozen=True):
    """A job on the path that decides when the target is ready. Times are of day, in the readiness's `zone`."""

    job: str
    start: str
    end: str
    # How much sooner the target would be ready if this job took no time.
    gain_seconds: float | None = None
    # On a recorded day: how much longer than usual it took, and how long it stood ready without being started.
    overrun_seconds: float | None = None
    queued_seconds: float | None = None


class Day(Struct, frozen=True):
    ready: str
    # How long before the deadline that is. Below zero it is late.
    margin_seconds: float | None
    path: tuple[TimedJob, ...]


class Readiness(Struct, frozen=True, kw_only=True):
    """When a table or a job is ready."""

    target: str
    by: str | None
    zone: str
    usual: Day
    # With every job as slow as it is in one run of ten.
    bad: Day
    # The DAG whose start time opens the usual path, and the most that starting it earlier would gain.
    first_dag: str | None
    first_dag_gain_seconds: float | None
    # What happened on the day that was asked for.
    recorded: Day | None = None


class PlanResult(Struct, frozen=True, kw_only=True):
    graph: PlanGraph
    unit: Literal["seconds", "steps"]
    levels: tuple[tuple[str, ...], ...]
    depth: int
    width: int
    critical_path: tuple[str, ...]
    # With as many workers as can be used.
    finish: float
    nodes: tuple[PlannedNode, ...]
    # Each was opened at its last edge, to give an order.
    cycles: tuple[tuple[str, ...], ...] = ()
    workers: Workers | None = None
    change: EdgeChange | None = None
    readiness: Readiness | None = None
    failed_files: tuple[LoadFailure, ...] = ()
    warnings: tuple[str, ...] = ()
