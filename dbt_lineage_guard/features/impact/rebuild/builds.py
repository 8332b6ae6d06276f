"""How each flow depends on the run that it is part of."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.impact.index import ImpactGraphs
from dbt_lineage_guard.features.impact.rebuild.periods import days_until_due
from dbt_lineage_guard.model.access import Access, Days
from dbt_lineage_guard.model.airflow import Clock
from dbt_lineage_guard.model.dbt import DbtNode
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import DATE, Relation
from dbt_lineage_guard.model.pipeline import Job


class Build(NamedTuple):
    """A flow as one job runs it. The days of its accesses cover a run's whole interval."""

    flow: Flow
    node: DbtNode | None
    job: Job | None = None
    clock: Clock | None = None
    reads: tuple[Access, ...] = ()
    writes: tuple[Access, ...] = ()

    @property
    def is_microbatch(self) -> bool:
        return self.node is not None and is_microbatch(self.node)

    @property
    def is_dated(self) -> bool:
        if self.job and self.flow.kind == "job" and self.job.days:
            return True
        return any(access.days for access in (*self.reads, *self.writes))

    @property
    def replaces_whole_tables(self) -> bool:
        """A table or a file that is named after its day is a new one in each run."""
        whole = (write.kind == "replace" and DATE not in str(write.relation) for write in self.writes)
        return bool(self.writes) and all(whole)


def is_microbatch(node: DbtNode) -> bool:
    return node.materialized == "incremental" and node.config.get("incremental_strategy") == "microbatch"


class Builds:
    def __init__(
        self, graphs: ImpactGraphs, builders: Mapping[str, JobId], keeps_days_apart: Callable[[Flow], bool]
    ) -> None:
        """`builders` has the job that is to run a flow, where several could."""
        self.graphs, self.keeps_days_apart = graphs, keeps_days_apart
        self._builders = builders
        self._builds: dict[str, Build] = {}
        self._stagers: dict[Relation, Build | None] = {}

    def of(self, flow: Flow) -> Build:
        if flow.id not in self._builds:
            key = self._builders.get(flow.id) or next(iter(flow.jobs), None)
            self._builds[flow.id] = _build(flow, key, self.graphs)
        return self._builds[flow.id]

    def stager_of(self, relation: Relation) -> Build | None:
        """What fills a staging table: one that each run replaces with that run's own rows."""
        if relation not in self._stagers:
            self._stagers[relation] = None  # A cycle ends here.
            makers = map(self.of, self.graphs.flows.makers(relation))
            self._stagers[relation] = next(filter(self._is_stager, makers), None)
        return self._stagers[relation]

    def _is_stager(self, build: Build) -> bool:
        if build.flow.stores and not build.replaces_whole_tables:
            return False
        # Everything up to the run's day is a history, and no staging table.
        has_first_day = any(access.days and access.days.first is not None for access in (*build.reads, *build.writes))
        return has_first_day or any(map(self.stager_of, build.flow.reads))

    def staged_in_its_dag(self, build: Build) -> dict[Relation, Build]:
        """The staging tables that it reads and that its own DAG fills."""
        stagers = {read: self.stager_of(read) for read in build.flow.reads if read not in build.flow.writes}
        return {
            read: stager
            for read, stager in stagers.items()
            if stager and stager.job and build.job and stager.job.dag == build.job.dag
        }

    def staging_jobs(self, build: Build, passed: tuple[str, ...] = ()) -> Iterator[JobId]:
        """The jobs that fill those tables, earliest first."""
        for stager in self.staged_in_its_dag(build).values():
            if stager.flow.id not in passed:
                yield from self.staging_jobs(stager, (*passed, stager.flow.id))
                if stager.job and stager.flow.stores:
                    yield stager.job.id


def _build(flow: Flow, key: JobId | None, graphs: ImpactGraphs) -> Build:
    node = graphs.nodes[flow.id] if flow.kind == "node" else None
    if key is None:
        return Build(flow, node)
    job = graphs.graphs.pipeline.jobs[key]
    clock = graphs.graphs.pipeline.dags[job.dag].clock
    if not flow.stores:
        return Build(flow, node, job, clock)
    reads = [read for read in job.reads if read.relation in flow.reads and read.node == (node and node.name)]
    writes = [access for access in job.accesses if access.mode == "write" and access.relation in flow.writes]
    if node is None and not any(access.days for access in (*reads, *writes)):
        # The arguments say which days a program works on, where its SQL does not.
        reads, writes = ([replace(access, days=job.days) for access in side] for side in (reads, writes))
    # Templates are rendered for an interval that ends on the day on which it starts.
    interval = days_until_due(clock) if job.traits.uses_interval_end else 0
    stretched = (tuple(_stretched(access, interval) for access in side) for side in (reads, writes))
    return Build(flow, node, job, clock, *stretched)


def _stretched(access: Access, more_days: int) -> Access:
    if access.days is None or access.days.last is None:
        return access
    return replace(access, days=Days(access.days.first, access.days.last + more_days))
