"""How data moves, one dbt node or one task at a time. A job that runs dbt is many flows."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation


class Flow(Struct, frozen=True):
    # A dbt node's id, a job's id for its work outside dbt, or the name of a view that dbt does not own.
    id: str
    kind: Literal["node", "job", "view"]
    reads: tuple[Relation, ...]
    # A node's own relation comes first.
    writes: tuple[Relation, ...]
    # The jobs that run it.
    jobs: tuple[JobId, ...] = ()
    # False for a view: it shows new data without being run.
    stores: bool = True
    # Whether it may read more than is listed.
    is_partial: bool = False


class Exposure(Struct, frozen=True):
    name: str
    owner: str | None
    reads: tuple[Relation, ...]
