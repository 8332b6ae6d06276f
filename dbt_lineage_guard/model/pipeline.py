"""Jobs, DAGs and tables with full names: everything that the rules judge."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.model.access import Access, Days, Mode, relations_in
from dbt_lineage_guard.model.airflow import Asset, Location, TaskTraits
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.evidence import Edge, Record, Role
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.schedule import Dag, Marker, Trigger, Wait, WithheldAsset
from dbt_lineage_guard.model.tables import HiddenRef, Table, View
from dbt_lineage_guard.model.unknowns import Unknown

Lineage = Literal["known", "partial", "unknown", "none"]


class Job(Struct, frozen=True, dict=True):
    dag: str
    task: str
    location: Location = Location("")
    operator: str = ""
    role: Role = "work"
    # From `teams`, which outranks a dbt model's team; and from the Airflow owner, which does not.
    assigned_team: str | None = None
    owner_team: str | None = None

    parents: tuple[str, ...] = ()
    # The tasks whose XComs its templates use.
    pulls_from: frozenset[str] = frozenset()
    trigger_rule: str = "all_success"
    traits: TaskTraits = TaskTraits()
    is_setup: bool = False
    skips_children: bool = False
    # A sensor that is skipped where it would otherwise fail.
    soft_fail: bool = False
    instance_count: int | None = 1
    waits: tuple[Wait, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    marker: Marker | None = None
    outlets: tuple[Asset, ...] = ()
    withheld_assets: tuple[WithheldAsset, ...] = ()
    # It may emit assets that only a run shows, as through an alias.
    has_unknown_outlets: bool = False
    # It ends as soon as its work has been started. That work is over once a job that `finishes` it has succeeded.
    only_starts: bool = False
    finishes: tuple[JobId, ...] = ()
    # A Cosmos watcher reports on this job's work, though no edge may join them.
    watches: str | None = None

    accesses: tuple[Access, ...] = ()
    # The days that its command or arguments name. They stand for those of an access that has none of its own.
    days: Days | None = None
    dbt_nodes: frozenset[str] = frozenset()
    # The nodes that each of its building dbt commands selects.
    dbt_builds: tuple[frozenset[str], ...] = ()
    dbt_tests: frozenset[str] = frozenset()
    # Tests that it runs in step with the models, as `dbt build` does.
    gating_tests: frozenset[str] = frozenset()
    empty_selections: tuple[str, ...] = ()
    has_unknown_selection: bool = False
    # Its `dbt run` passes over seeds or snapshots that `dbt build` would run with the same selection.
    skips_seeds_or_snapshots: bool = False
    # The verbs of its dbt commands, and the first of them.
    dbt_verbs: tuple[str, ...] = ()
    dbt_command: DbtCommand | None = None
    unknowns: tuple[Unknown, ...] = ()
    # How long it usually takes, where there are records of its runs.
    seconds: float | None = None
    # Its reads and writes that run records show, and whether they show all that it did.
    observed: tuple[Edge, ...] = ()
    is_fully_observed: bool = False
    # Whether its code alone left nothing unknown.
    is_read_in_full: bool = True

    @property
    def id(self) -> JobId:
        return job_id(self.dag, self.task)

    @property
    def retries(self) -> int:
        return self.traits.retries

    @property
    def parent_ids(self) -> list[JobId]:
        return [job_id(self.dag, parent) for parent in self.parents]

    @cached_property
    def reads(self) -> tuple[Access, ...]:
        return tuple(access for access in self.accesses if access.mode == "read")

    @cached_property
    def view_reads(self) -> tuple[Access, ...]:
        return tuple(access for access in self.accesses if access.mode == "view-read")

    @cached_property
    def writes(self) -> frozenset[Relation]:
        return relations_in(self.accesses, "write")

    @cached_property
    def defines(self) -> frozenset[Relation]:
        return relations_in(self.accesses, "define")

    @cached_property
    def guards(self) -> frozenset[Relation]:
        return relations_in(self.accesses, "guard")

    @cached_property
    def checks_first(self) -> frozenset[Relation]:
        return relations_in(self.accesses, "check-first")

    @cached_property
    def inspects(self) -> frozenset[Relation]:
        return relations_in(self.accesses, "inspect")

    def with_accesses(self, added: Iterable[Access], *, instead_of: Collection[Mode] = ()) -> "Job":
        kept = [access for access in self.accesses if access.mode not in instead_of]
        return replace(self, accesses=tuple(dict.fromkeys([*kept, *added])))

    def team_for(self, read: Access | None) -> str | None:
        return self.assigned_team or (read.team if read else None) or self.owner_team


class Pipeline(Struct, frozen=True):
    dags: dict[str, Dag] = {}
    jobs: dict[JobId, Job] = {}
    views: dict[Relation, View] = {}
    tables: dict[Relation, Table] = {}
    hidden_refs: tuple[HiddenRef, ...] = ()
    # Job -> relation -> how that unmet need fared in the recorded runs.
    records: dict[str, dict[str, Record]] = {}
