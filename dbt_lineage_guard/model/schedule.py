"""What the scheduler knows: DAGs, and what their tasks wait for and start."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow import AssetCondition, Clock, Location
from dbt_lineage_guard.model.job_ids import JobId


class Wait(Struct, frozen=True):
    """A sensor's target: tasks, a group, or with neither the whole DAG."""

    dag: str
    tasks: tuple[str, ...] = ()
    group: str | None = None
    only_success: bool = True
    # "delta" and "function" match logical dates; "trusted" is a home-made sensor; "unknown" could not be computed.
    dates: Literal["delta", "function", "trusted", "unknown"] = "delta"
    delta_seconds: int = 0
    awaited_dates: tuple[tuple[int, tuple[int, ...]], ...] = ()
    timeout_seconds: float | None = None


class Trigger(Struct, frozen=True):
    dag: str
    waits: bool = False
    sets_date: bool = False


class Dag(Struct, frozen=True):
    id: str
    location: Location = Location("")
    clock: Clock | None = None
    condition: AssetCondition | None = None
    paused: bool = False
    groups: dict[str, tuple[str, ...]] = {}


class TaskTraits(Struct, frozen=True):
    """What decides a task's fate when something before it goes wrong, beyond its trigger rule."""

    is_setup: bool = False
    # For a sensor or a waiting trigger: the states of its target that let it pass, and that skip it and that fail it.
    allowed_states: tuple[str, ...] = ("success",)
    skipped_states: tuple[str, ...] = ()
    failed_states: tuple[str, ...] = ()
    # Whether it is skipped or failed only if all of its targets are in such a state, rather than any.
    heeds_only_all: bool = False
    soft_fail: bool = False
    # The job in another DAG that is cleared along with this one.
    clears: JobId | None = None
