"""Surely before: for each job, the jobs that have reached a final state whenever it starts.

Sets of facts are integers. "All of" is their union, "any of" their intersection, and any of nothing is nothing.
"""

import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.graphs.sensors import Verdict
from dbt_lineage_guard.graphs.starts import Starts
from dbt_lineage_guard.model.airflow import AssetCondition
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Job, Pipeline


def all_of(facts: Iterable[int]) -> int:
    return reduce(operator.or_, facts, 0)


def any_of(facts: Iterable[int]) -> int:
    ways = list(facts)
    return reduce(operator.and_, ways) if ways else 0


class _Known(NamedTuple):
    """What is sure at four moments of a job."""

    at_start: int = 0
    once_succeeded: int = 0
    once_succeeded_or_skipped: int = 0
    # In any final state: it may have been skipped, or marked failed, before its parents were done.
    once_over: int = 0


_NOTHING = _Known()


class Precedence:
    def __init__(
        self, pipeline: Pipeline, tasks: Mapping[str, Sequence[Job]], starts: Starts, verdicts: Sequence[Verdict]
    ) -> None:
        """`tasks` has each DAG's jobs, parents first."""
        self._pipeline, self._tasks, self._starts = pipeline, tasks, starts
        # Memory grows with the square of this, so only jobs that something could need are tracked.
        tracked = [key for key, job in pipeline.jobs.items() if job.writes or job.guards or job.dbt_tests]
        self._position = {key: 2 * index for index, key in enumerate(tracked)}
        self._own_facts = {dag: all_of(self._fact(job.id, 0b11) for job in jobs) for dag, jobs in tasks.items()}
        self._waits: dict[str, list[Verdict]] = {}
        for verdict in verdicts:
            if not verdict.fault:
                self._waits.setdefault(verdict.sensor, []).append(verdict)
        self._known: dict[str, _Known] = {}
        for dags in self._in_order():
            # Triggers and assets may form cycles. Starting from nothing gives the least fixed point.
            while any([self._update(dag) for dag in dags]) and self._may_feed_back(dags):  # noqa: C419
                pass

    def is_over_before(self, earlier: JobId, later: JobId) -> bool:
        return bool(self._before_its_work(later) & self._fact(earlier, 0b01))

    def succeeded_before(self, earlier: JobId, later: JobId) -> bool:
        return bool(self._before_its_work(later) & self._fact(earlier, 0b10))

    def _before_its_work(self, key: JobId) -> int:
        """A job that is described as both waiting and reading waits first."""
        job = self._pipeline.jobs[key]
        return self._known[key].at_start | (self._waited_for(job) if job.waits and job.reads else 0)

    def _fact(self, job: JobId, bits: int) -> int:
        return bits << self._position[job] if job in self._position else 0

    def _depends_on(self, dag: str) -> set[str]:
        condition = self._pipeline.dags[dag].condition
        producers = [
            job for asset in (condition.assets if condition else ()) for job in self._starts.producers_of(asset)
        ]
        jobs = self._tasks[dag]
        awaited = [target for job in jobs for verdict in self._waits.get(job.id, ()) for target in verdict.targets]
        return {
            *(job.dag for job in (*producers, *self._starts.triggers_of(dag))),
            *(self._pipeline.jobs[target].dag for target in awaited),
            *(trigger.dag for job in jobs for trigger in job.triggers if trigger.waits and trigger.dag in self._tasks),
        }

    def _in_order(self) -> list[list[str]]:
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self._tasks)
        graph.add_edges_from((other, dag) for dag in self._tasks for other in sorted(self._depends_on(dag)))
        parts = nx.condensation(graph)
        return [sorted(parts.nodes[part]["members"]) for part in nx.topological_sort(parts)]

    def _may_feed_back(self, dags: Sequence[str]) -> bool:
        return len(dags) > 1 or dags[0] in self._depends_on(dags[0])

    def _update(self, dag: str) -> bool:
        # The DAG's own jobs can only have come round a cycle, from an earlier run.
        start = self._start_of(dag) & ~self._own_facts[dag]
        changed = False
        for job in self._tasks[dag]:
            known = self._known_of(job, start)
            changed |= known != self._known.get(job.id)
            self._known[job.id] = known
        return changed

    def _start_of(self, name: str) -> int:
        dag = self._pipeline.dags[name]
        triggers = self._starts.without_manual(self._starts.triggers_of(name), name)
        ways = [self._known.get(job.id, _NOTHING).at_start for job in triggers]
        ways += [self._once_met(dag.condition, name)] if dag.condition else []
        return 0 if dag.clock else any_of(ways)

    def _once_met(self, condition: AssetCondition, dag: str) -> int:
        if condition.kind == "asset":
            every = self._starts.producers_of(condition.asset)
            producers = self._starts.without_manual(every, dag) or every
            return any_of(self._known.get(job.id, _NOTHING).once_succeeded for job in producers)
        combine = all_of if condition.kind == "all" else any_of
        return combine(self._once_met(part, dag) for part in condition.parts)

    def _known_of(self, job: Job, start: int) -> _Known:
        rule = job.trigger_rule
        keys = [] if rule == "always" else job.parent_ids
        parents = [self._known[key] for key in keys]
        at_start = start | self._from_parents(rule, keys)
        over = start | self._fact(job.id, 0b01)
        one_parent_is_over = any_of(parent.once_over for parent in parents)
        # A branch skips its children whatever their rules, as soon as it is done.
        follows_a_branch = any(self._pipeline.jobs[key].skips_children for key in keys)
        waits_for_all = rule == "all_done" and not follows_a_branch
        if waits_for_all or (rule == "none_failed" and not follows_a_branch):
            unfailed = at_start
        elif rule == "all_success" and not follows_a_branch:
            unfailed = any_of(parent.once_succeeded_or_skipped for parent in parents)
        else:
            unfailed = one_parent_is_over
        return _Known(
            at_start,
            once_succeeded=at_start | self._fact(job.id, 0b11) | self._waited_for(job),
            once_succeeded_or_skipped=over | unfailed,
            once_over=over | (at_start if waits_for_all else one_parent_is_over),
        )

    def _from_parents(self, rule: str, keys: Sequence[JobId]) -> int:
        parents = [self._known[key] for key in keys]
        one_succeeded = any_of(parent.once_succeeded for parent in parents)
        if rule == "all_success":
            return all_of(parent.once_succeeded for parent in parents)
        if rule == "one_success":
            return one_succeeded
        if rule == "one_done":
            return any_of(self._known[key].at_start | self._fact(key, 0b01) for key in keys)
        if rule == "one_failed":
            return any_of(parent.once_over for parent in parents)
        none_failed = rule.startswith("none_failed")
        done = all_of(parent.once_succeeded_or_skipped if none_failed else parent.once_over for parent in parents)
        return done | (one_succeeded if rule.endswith("min_one_success") else 0)

    def _waited_for(self, job: Job) -> int:
        facts = 0
        for verdict in self._waits.get(job.id, ()):
            targets = [self._known.get(target, _NOTHING) for target in verdict.targets]
            shown = all_of(target.once_succeeded if verdict.proves_success else target.once_over for target in targets)
            facts |= shown & ~self._own_facts[job.dag] if verdict.looks_back else shown
        for trigger in job.triggers:
            if trigger.waits and trigger.dag != job.dag:
                facts |= all_of(
                    self._known.get(started.id, _NOTHING).once_over for started in self._tasks.get(trigger.dag, ())
                )
        return facts
