"""The schedule graph: everything that the scheduler knows about order."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import networkx as nx

from dbt_lineage_guard.graphs.assets import AssetFault, asset_faults
from dbt_lineage_guard.graphs.guards import why_guard_fails
from dbt_lineage_guard.graphs.paths import Paths
from dbt_lineage_guard.graphs.precedence import Precedence
from dbt_lineage_guard.graphs.sensors import judge_sensors
from dbt_lineage_guard.graphs.skips import usual_states
from dbt_lineage_guard.graphs.starts import Starts, run_times, share_a_tick
from dbt_lineage_guard.graphs.trigger_rules import State
from dbt_lineage_guard.graphs.verdicts import Verdict
from dbt_lineage_guard.graphs.weak_links import WeakLink, weak_link
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline


class Schedule:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        # Each DAG's jobs, parents first.
        self.tasks = _parents_first(pipeline)
        self.starts = Starts(pipeline)
        self.verdicts = judge_sensors(pipeline, self.starts, self.tasks)
        self._broken = _targets_by_sensor(verdict for verdict in self.verdicts if verdict.fault)
        self._trusted = _targets_by_sensor(verdict for verdict in self.verdicts if verdict.doubt and not verdict.fault)
        self.paths = Paths(pipeline, self.tasks, self.starts, self.verdicts)
        self.precedence = self._precedence_with([verdict for verdict in self.verdicts if not verdict.fault])

    @cached_property
    def asset_faults(self) -> list[AssetFault]:
        return asset_faults(self.pipeline, self.starts)

    @cached_property
    def usual_states(self) -> dict[JobId, State]:
        """On a good day every job succeeds, but those that handle failures are skipped."""
        by_dag = {dag: usual_states(jobs) for dag, jobs in self.tasks.items()}
        return {key: by_dag[job.dag][job.task] for key, job in self.pipeline.jobs.items()}

    def is_scheduled(self, key: JobId) -> bool:
        job = self.pipeline.jobs[key]
        return bool(self.starts.cadence[job.dag]) and not job.traits.ended

    def runs_much_less_often(self, dag: str, other: str) -> bool:
        """True if the other DAG has more than two runs for each of this one's."""
        ours, theirs = (len(run_times(self.starts.cadence[name])) for name in (dag, other))
        return 0 < 2 * ours < theirs

    def may_overlap(self, first: JobId, second: JobId) -> bool:
        """Whether two jobs that touch tables can run at the same time. For one job: whether two instances of it can."""
        one, other = self.pipeline.jobs[first], self.pipeline.jobs[second]
        if not (self.is_scheduled(first) and self.is_scheduled(second)):
            return False
        if (
            one.dag == other.dag
            and self.pipeline.dags[one.dag].one_at_a_time
            and not (one.only_starts or other.only_starts)
        ):
            return False
        if first == second:
            return one.instance_count not in (0, 1) and not one.traits.one_at_a_time
        if one.dag != other.dag and not share_a_tick(self.starts.cadence[one.dag], self.starts.cadence[other.dag]):
            return False
        # A broken sensor has a finding of its own.
        return not self._once_repaired.never_together(first, second)

    def weak_link(self, writer: JobId, reader: JobId, *, failure: bool = False) -> WeakLink | None:
        """What lets the reader start before the writer is over, or with `failure` after it has failed."""
        return weak_link(writer, reader, self, failure=failure)

    def broken_sensor_for(self, writer: JobId, reader: JobId) -> JobId | None:
        """The broken sensor whose repair would make the reader wait for the writer."""
        if not self._broken or not self._once_repaired.is_over_before(writer, reader):
            return None
        return (
            None
            if self.precedence.is_over_before(writer, reader)
            else self._sensor_between(writer, reader, self._broken)
        )

    def trusted_sensor_for(self, writer: JobId, reader: JobId) -> JobId | None:
        """A sensor whose dates could not be computed, without which the reader would not wait for the writer."""
        if not self._trusted or not self.precedence.is_over_before(writer, reader):
            return None
        is_sure_anyway = self._without_trust.is_over_before(writer, reader)
        return None if is_sure_anyway else self._sensor_between(writer, reader, self._trusted)

    def why_guard_fails(self, guard: JobId, relation: Relation, writers: Iterable[JobId]) -> str | None:
        """A clause that says why the guard lets a stale table through, or None if it can stop a reader."""
        return why_guard_fails(self.pipeline.jobs[guard], relation, writers, self.pipeline, self.starts)

    @cached_property
    def _once_repaired(self) -> Precedence:
        return self._precedence_with(self.verdicts) if self._broken else self.precedence

    @cached_property
    def _without_trust(self) -> Precedence:
        return self._precedence_with([verdict for verdict in self.verdicts if not verdict.fault and not verdict.doubt])

    def _precedence_with(self, verdicts: list[Verdict]) -> Precedence:
        leads = self.paths.is_meant_to_lead if any(verdict.fault for verdict in verdicts) else self.paths.leads
        waiting = (verdict for verdict in verdicts if not verdict.may_not_wait)
        return Precedence(self.pipeline, self.tasks, self.starts, waiting, leads)

    def _sensor_between(self, writer: JobId, reader: JobId, targets: Mapping[JobId, set[JobId]]) -> JobId | None:
        nodes = sorted({reader, *self.paths.meant_before(reader)} & targets.keys())
        for sensor in map(JobId, nodes):
            if writer in targets[sensor] or any(self.paths.is_meant_to_lead(writer, key) for key in targets[sensor]):
                return sensor
        return None


def schedule_of(pipeline: Pipeline) -> Schedule:
    return Schedule(pipeline)


def _targets_by_sensor(verdicts: Iterable[Verdict]) -> dict[JobId, set[JobId]]:
    targets: dict[JobId, set[JobId]] = {}
    for verdict in verdicts:
        targets.setdefault(verdict.sensor, set()).update(verdict.targets)
    return targets


def _parents_first(pipeline: Pipeline) -> dict[str, list[Job]]:
    graph: nx.DiGraph[JobId] = nx.DiGraph()
    graph.add_nodes_from(pipeline.jobs)
    graph.add_edges_from((parent, key) for key, job in pipeline.jobs.items() for parent in job.parent_ids)
    tasks: dict[str, list[Job]] = {dag: [] for dag in pipeline.dags}
    try:
        for key in nx.topological_sort(graph):
            tasks[pipeline.jobs[key].dag].append(pipeline.jobs[key])
    except nx.NetworkXUnfeasible as error:
        job = pipeline.jobs[nx.find_cycle(graph)[0][0]]
        raise InputError(f"{job.location}: the tasks of {job.dag} form a cycle") from error
    return tasks
