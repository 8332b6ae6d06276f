"""Plays one round of the schedule in which some jobs are late, fail or are skipped, and all else works.

Every branch is taken to be followed.
"""

from collections.abc import Collection, Iterable, Mapping

import networkx as nx

from dbt_lineage_guard.features.impact.index import ImpactGraphs
from dbt_lineage_guard.graphs.paths import end_of, start_of
from dbt_lineage_guard.graphs.trigger_rules import State, state_after
from dbt_lineage_guard.model.airflow import AssetCondition
from dbt_lineage_guard.model.job_ids import job_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.schedule import TaskTraits

# From the best way for a DAG's start to the worst.
_STARTS: tuple[State, ...] = ("success", "pending", "not_started")
_TEARDOWN = "all_done_setup_success"


def usual_states(impact_graphs: ImpactGraphs) -> dict[str, State]:
    """On a good day, a task that handles failures is skipped."""
    states: dict[str, State] = {}
    for job in (job for jobs in impact_graphs.graphs.schedule.tasks.values() for job in jobs):
        states[job.id] = state_after(job.trigger_rule, [states[job_id(job.dag, parent)] for parent in job.parents])
    return states


def states_with(
    impact_graphs: ImpactGraphs, forced: Mapping[str, State], blocked: Mapping[str, State]
) -> dict[str, State]:
    """The `forced` jobs end as given. The `blocked` ones do so if they get to run: their table is not fresh."""
    return _Round(impact_graphs, forced, blocked).play()


class _Round:
    def __init__(self, impact_graphs: ImpactGraphs, forced: Mapping[str, State], blocked: Mapping[str, State]) -> None:
        self._pipeline, self._schedule, self._traits = (
            impact_graphs.graphs.pipeline,
            impact_graphs.graphs.schedule,
            impact_graphs.traits,
        )
        self._forced, self._blocked = forced, blocked
        self._usual = usual_states(impact_graphs)
        # By the nodes of the drawn paths. What is not here goes as usual.
        self._states: dict[str, State] = {}
        self._awaited: dict[str, list[tuple[str, ...]]] = {}
        for verdict in self._schedule.verdicts:
            self._awaited.setdefault(verdict.sensor, []).append(() if verdict.fault else verdict.targets)

    def play(self) -> dict[str, State]:
        jobs = self._pipeline.jobs
        starts = {start_of(dag): dag for dag in self._pipeline.dags}
        ends = {end_of(job): job for job in jobs.values()}
        for node in self._in_order():
            if node in starts:
                self._states[node] = self._start(starts[node])
            else:
                self._states[node] = self._begun(jobs[node]) if node in jobs else self._ended(ends[node])
        return {key: self._final(job) for key, job in jobs.items()}

    def _in_order(self) -> list[str]:
        """The forced jobs' runs have begun, even if a cycle of DAGs leads on to their next runs."""
        jobs, paths = self._pipeline.jobs, self._schedule.paths
        begun = {start_of(jobs[key].dag) for key in self._forced}
        passed = {key for key in (*self._awaited, *self._blocked) if any(paths.leads(key, f) for f in self._forced)}
        ahead: nx.DiGraph[str] = nx.DiGraph()
        ahead.add_node("")
        ahead.add_edges_from(("", key) for key in (*self._forced, *sorted(self._blocked.keys() - passed)))
        ahead.add_edges_from(edge for edge in paths.drawn.edges if edge[1] not in begun and edge[1] not in passed)
        return list(nx.dfs_postorder_nodes(ahead, ""))[-2::-1]

    def _final(self, job: Job) -> State:
        return self._states.get(end_of(job), self._usual[job.id])

    def _start(self, name: str) -> State:
        dag, starts = self._pipeline.dags[name], self._schedule.starts
        triggers = starts.without_manual(starts.triggers_of(name), name)
        ways = [_as_start(self._states.get(job.id, self._usual[job.id])) for job in triggers]
        ways += [self._once_met(dag.condition, name)] if dag.condition else []
        return "success" if dag.clock else min(ways, key=_STARTS.index, default="success")

    def _once_met(self, condition: AssetCondition, dag: str) -> State:
        if condition.kind == "asset":
            every = self._schedule.starts.producers_of(condition.asset)
            ways = [_as_start(self._final(job)) for job in self._schedule.starts.without_manual(every, dag) or every]
        else:
            ways = [self._once_met(part, dag) for part in condition.parts]
        return (max if condition.kind == "all" else min)(ways, key=_STARTS.index, default="success")

    def _begun(self, job: Job) -> State:
        if job.id in self._forced:
            return self._forced[job.id]
        if (start := self._states.get(start_of(job.dag), "success")) != "success":
            return start
        parents = [self._pipeline.jobs[job_id(job.dag, parent)] for parent in job.parents]
        setups = [self._final(parent) for parent in parents if self._traits_of(parent).is_setup]
        state = state_after(job.trigger_rule, [self._final(parent) for parent in parents], setups)
        if state != "success":
            return state
        if job.id in self._blocked:
            return self._gives_up(job) if self._blocked[job.id] == "failed" else self._blocked[job.id]
        seen: list[State] = []
        for wait, keys in zip(job.waits, self._awaited.get(job.id, ()), strict=True):
            targets = [self._pipeline.jobs[key] for key in keys]
            if any(end_of(target) in self._states for target in targets):
                seen += map(self._final, targets) if wait.tasks or wait.group else [self._run_state(targets)]
        return self._after_waiting(job, seen)

    def _ended(self, job: Job) -> State:
        begun = self._states.get(job.id, self._usual[job.id])
        dags = (self._schedule.tasks.get(trigger.dag, ()) for trigger in job.triggers if trigger.waits)
        return self._after_waiting(job, [self._run_state(tasks) for tasks in dags]) if begun == "success" else begun

    def _after_waiting(self, job: Job, seen: Iterable[State]) -> State:
        traits, states = self._traits_of(job), set(seen)
        heeded = all if traits.heeds_only_all else any
        if states and heeded(state in traits.failed_states for state in states):
            return self._gives_up(job)
        if states and heeded(state in traits.skipped_states for state in states):
            return "skipped"
        unwanted = states.difference(traits.allowed_states)
        return self._gives_up(job) if unwanted - {"pending"} else "pending" if unwanted else "success"

    def _gives_up(self, job: Job) -> State:
        return "skipped" if self._traits_of(job).soft_fail else "failed"

    def _run_state(self, tasks: Collection[Job]) -> State:
        """Only a run's last tasks decide whether it failed, and teardowns are not among them."""
        work = [job for job in tasks if job.trigger_rule != _TEARDOWN]
        inner = {parent for job in work for parent in job.parents}
        everything, last = {self._final(job) for job in tasks}, {self._final(j) for j in work if j.task not in inner}
        unfinished = next((state for state in _STARTS[1:] if state in everything), None)
        return unfinished or ("failed" if last & {"failed", "upstream_failed"} else "success")

    def _traits_of(self, job: Job) -> TaskTraits:
        return self._traits.get(job.id, TaskTraits())


def _as_start(state: State) -> State:
    return state if state in _STARTS else "not_started"
