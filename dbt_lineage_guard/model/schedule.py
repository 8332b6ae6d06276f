"""What the scheduler knows: DAGs, and what their tasks wait for and start."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow import Asset, AssetCondition, Clock, Location, RunQuery
from dbt_lineage_guard.model.job_ids import JobId


class AwaitedStates(Struct, frozen=True):
    """The states of its target that let a sensor or a waiting trigger pass, that skip it, and that fail it."""

    allowed: tuple[str, ...] = ("success",)
    skipped: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    # Whether it is skipped or failed only if all of its targets are in such a state, rather than any.
    heeds_only_all: bool = False

    @property
    def passing(self) -> frozenset[str]:
        """Airflow looks at the allowed states last."""
        stopping = () if self.heeds_only_all else (*self.skipped, *self.failed)
        return frozenset(self.allowed).difference(stopping)


class Wait(Struct, frozen=True):
    """A sensor's target: tasks, a group, or with neither the whole DAG."""

    dag: str
    tasks: tuple[str, ...] = ()
    group: str | None = None
    states: AwaitedStates = AwaitedStates()
    # "delta", "function" and "query" match logical dates; "trusted" is a home-made sensor that an entry describes;
    # "unknown" could not be computed.
    dates: Literal["delta", "function", "query", "trusted", "unknown"] = "delta"
    delta_seconds: int = 0
    awaited_dates: tuple[tuple[int, tuple[int, ...]], ...] = ()
    run_query: RunQuery | None = None
    timeout_seconds: float | None = None


class Trigger(Struct, frozen=True):
    dag: str
    waits: bool = False
    sets_date: bool = False
    states: AwaitedStates = AwaitedStates()


class Marker(Struct, frozen=True):
    """A job in another DAG that is cleared along with this one."""

    job: JobId
    # How far the logical date of the cleared run lies before this one's. None if that is not known.
    delta_seconds: int | None = 0


class WithheldAsset(Struct, frozen=True):
    """An asset that names a job's table, and that the job does not emit."""

    asset: Asset
    # A clause about the job, such as "has emit_datasets=False".
    reason: str
    emitted_instead: Asset | None = None


class Dag(Struct, frozen=True):
    id: str
    location: Location = Location("")
    clock: Clock | None = None
    condition: AssetCondition | None = None
    paused: bool = False
    groups: dict[str, tuple[str, ...]] = {}
    # These three are as in ProbedDag.
    partitioned: bool | None = False
    ended: str | None = None
    one_at_a_time: bool = False
