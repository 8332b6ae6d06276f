"""How data moves, one dbt node or one task at a time. A job that runs dbt is many flows."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.names import Relation


class Flow(Struct, frozen=True):
    # A dbt node's id, a job's id for its work outside dbt, or the name of a view that dbt does not own.
    id: str
    kind: Literal["node", "job", "view"]
    reads: tuple[Relation, ...]
    # A node's own relation comes first.
    writes: tuple[Relation, ...]
    # The jobs that run it.
    jobs: tuple[str, ...] = ()
    # False for a view: it shows new data without being run.
    stores: bool = True
    # Whether it may read more than is listed.
    is_partial: bool = False


class Exposure(Struct, frozen=True):
    name: str
    owner: str | None
    reads: tuple[Relation, ...]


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
    clears: str | None = None
