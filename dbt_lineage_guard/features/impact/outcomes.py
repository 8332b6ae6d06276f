"""Plays one round of the schedule in which some jobs are late, fail or are skipped, and all else works.

Every branch is taken to be followed.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import networkx as nx

from dbt_lineage_guard.graphs.paths import end_of, start_of
from dbt_lineage_guard.graphs.precedence import deciding_tasks
from dbt_lineage_guard.graphs.schedule import Schedule
from dbt_lineage_guard.graphs.trigger_rules import FAILED, State, state_after
from dbt_lineage_guard.model.airflow import AssetCondition
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.schedule import AwaitedStates

# From the best way for a DAG's start to the worst.
_STARTS: tuple[State, ...] = ("success", "pending", "not_started")
# From the best way for a wait to end to the worst.
_WAITS: tuple[State, ...] = ("success", "pending", "skipped", "failed")


def states_with(
    schedule: Schedule, forced: Mapping[JobId, State], blocked: Mapping[JobId, State]
) -> dict[JobId, State]:
    """The `forced` jobs end as given. The `blocked` ones do so if they get to run: their table is not fresh."""
    return _Round(schedule, forced, blocked).play()


class _Round:
    def __init__(self, schedule: Schedule, forced: Mapping[JobId, State], blocked: Mapping[JobId, State]) -> None:
        self._pipeline, self._schedule = schedule.pipeline, schedule
        self._forced, self._blocked = forced, blocked
        self._usual = schedule.usual_states
        # By the nodes of the drawn paths. What is not here goes as usual.
        self._states: dict[str, State] = {}
        self._awaited: dict[JobId, list[tuple[JobId, ...]]] = {}
        for verdict in schedule.verdicts:
            self._awaited.setdefault(verdict.sensor, []).append(() if verdict.fault else verdict.targets)

    def play(self) -> dict[JobId, State]:
        starts = {start_of(dag): dag for dag in self._pipeline.dags}
        reached = []
        for node in self._in_order():
            if node in starts:
                self._states[node] = self._start(starts[node])
            else:
                job = self._schedule.paths.job_at[node]
                self._states[node] = self._begun(job) if node == job.id else self._ended(job)
                reached.append(job)
        return self._usual | {job.id: self._final(job) for job in reached}

    def _in_order(self) -> list[str]:
        """The nodes that the event can reach. The forced jobs' runs have begun, even if a cycle leads back to them."""
        jobs, paths = self._pipeline.jobs, self._schedule.paths
        begun = {start_of(jobs[key].dag) for key in self._forced}
        waiting = (*self._awaited, *self._blocked)
        passed = {key for key in waiting if any(paths.leads(key, forced) for forced in self._forced)}
        closed = begun | passed
        roots = [*self._forced, *sorted(self._blocked.keys() - passed)]

        def next_nodes(node: str) -> Iterator[str]:
            return (later for later in paths.drawn.successors(node) if later not in closed) if node else iter(roots)

        ahead: nx.DiGraph[str] = nx.DiGraph()
        ahead.add_node("")
        pending = [""]
        for node in pending:
            for later in next_nodes(node):
                pending += [] if later in ahead else [later]
                ahead.add_edge(node, later)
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
        if condition.is_watched:
            return "success"
        if condition.kind == "asset":
            every = self._schedule.starts.producers_for(dag, condition.asset)
            ways = [_as_start(self._final(job)) for job in self._schedule.starts.without_manual(every, dag) or every]
        else:
            ways = [self._once_met(part, dag) for part in condition.parts]
        return (max if condition.kind == "all" else min)(ways, key=_STARTS.index, default="success")

    def _begun(self, job: Job) -> State:
        if job.id in self._forced:
            return self._forced[job.id]
        if (start := self._states.get(start_of(job.dag), "success")) != "success":
            return start
        if (state := self._by_its_parents(job)) != "success":
            return state
        if job.id in self._blocked:
            return _gives_up(job) if self._blocked[job.id] == "failed" else self._blocked[job.id]
        ends = []
        for wait, keys in zip(job.waits, self._awaited.get(job.id, ()), strict=True):
            targets = [self._pipeline.jobs[key] for key in keys]
            if any(end_of(target) in self._states for target in targets):
                seen = map(self._final, targets) if wait.tasks or wait.group else [self._run_state(targets)]
                ends.append(_after_waiting(job, wait.states, seen))
        return max(ends, key=_WAITS.index, default="success")

    def _by_its_parents(self, job: Job) -> State:
        jobs = self._pipeline.jobs
        needed = [self._final(jobs[job_id(job.dag, task)]) for task in job.traits.needs_success]
        if (state := state_after("all_success", needed)) != "success":
            return state
        parents = [jobs[key] for key in job.parent_ids]
        setups = [self._final(parent) for parent in parents if parent.is_setup]
        return state_after(job.trigger_rule, [self._final(parent) for parent in parents], setups)

    def _ended(self, job: Job) -> State:
        if (begun := self._states.get(job.id, self._usual[job.id])) != "success":
            return begun
        ends = [
            _after_waiting(job, trigger.states, [self._run_state(self._schedule.tasks.get(trigger.dag, ()))])
            for trigger in job.triggers
            if trigger.waits
        ]
        return max(ends, key=_WAITS.index, default="success")

    def _run_state(self, tasks: Sequence[Job]) -> State:
        everything = {self._final(job) for job in tasks}
        for unfinished in (state for state in _STARTS[1:] if state in everything):
            return unfinished
        return "failed" if FAILED & {self._final(job) for job in deciding_tasks(tasks)} else "success"


def _after_waiting(job: Job, awaited: AwaitedStates, seen: Iterable[State]) -> State:
    states = set(seen)
    heeded = all if awaited.heeds_only_all else any
    if heeded(state in awaited.failed for state in states):
        return _gives_up(job)
    if heeded(state in awaited.skipped for state in states):
        return "skipped"
    unwanted = states.difference(awaited.allowed, ["pending"] if "running" in awaited.allowed else [])
    return _gives_up(job) if unwanted - {"pending"} else "pending" if unwanted else "success"


def _gives_up(job: Job) -> State:
    return "skipped" if job.soft_fail else "failed"


def _as_start(state: State) -> State:
    return state if state in _STARTS else "not_started"
