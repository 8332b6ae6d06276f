"""Surely before: for each job, the jobs that are over, unfailed or successful whenever it starts."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import networkx as nx

from dbt_lineage_guard.graphs.facts import DONE, OVER, SUCCEEDED, UNFAILED, Bits, Layout, Moments, all_of, any_of
from dbt_lineage_guard.graphs.run_order import RunOrder
from dbt_lineage_guard.graphs.skips import RuledOut
from dbt_lineage_guard.graphs.starts import Starts
from dbt_lineage_guard.graphs.trigger_rules import FINAL, SKIPPED, SUCCESS, needs_every_success
from dbt_lineage_guard.graphs.verdicts import Verdict
from dbt_lineage_guard.model.airflow import AssetCondition
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Job, Pipeline

_NOTHING = Moments()


def deciding_tasks(jobs: Sequence[Job]) -> list[Job]:
    """The last tasks of a DAG, whose states decide whether its run failed. Most teardowns are not among them."""
    deciding = [job for job in jobs if job.traits.decides_run] or list(jobs)
    inner = {parent for job in deciding for parent in job.parents}
    return [job for job in deciding if job.task not in inner]


class Precedence:
    def __init__(
        self,
        pipeline: Pipeline,
        tasks: Mapping[str, Sequence[Job]],
        starts: Starts,
        verdicts: Iterable[Verdict],
        leads: Callable[[JobId, JobId], bool],
    ) -> None:
        """`tasks` has each DAG's jobs, parents first. `verdicts` are of the sensors that count as working."""
        self._pipeline, self._tasks, self._starts, self._leads = pipeline, tasks, starts, leads
        layout = Layout({dag: [job.id for job in jobs if job.accesses or job.dbt_tests] for dag, jobs in tasks.items()})
        self._bits = {dag: Bits(layout) for dag in tasks}
        self._own_facts = {dag: all_of(self._bits[dag].of(job.id) for job in jobs) for dag, jobs in tasks.items()}
        self._waits: dict[JobId, list[Verdict]] = {}
        for verdict in verdicts:
            self._waits.setdefault(verdict.sensor, []).append(verdict)
        self._whole: dict[JobId, Moments] = {}
        self._first: dict[JobId, Moments] = {}
        self._above: dict[JobId, int] = {}
        for dags in self._in_order():
            ruled_out = {dag: RuledOut(tasks[dag], self._bits[dag], is_needed=self._may_go_on(dag)) for dag in dags}
            # Triggers and assets may form cycles. Starting from nothing gives the least fixed point.
            while any([self._update(dag, ruled_out[dag]) for dag in dags]) and self._may_feed_back(dags):  # noqa: C419
                pass

    def is_over_before(self, earlier: JobId, later: JobId) -> bool:
        """Whether `later` waits until `earlier` has ended or is sure not to run."""
        return self._is_sure(earlier, OVER, later)

    def unfailed_before(self, earlier: JobId, later: JobId) -> bool:
        """Whether `earlier` has succeeded or is skipped whenever `later` starts."""
        return self._is_sure(earlier, UNFAILED, later)

    def succeeded_before(self, earlier: JobId, later: JobId) -> bool:
        return self._is_sure(earlier, SUCCEEDED, later)

    def never_together(self, first: JobId, second: JobId) -> bool:
        """Whether one of them is over when the other starts, or a branch lets only one of them run."""
        pairs = ((first, second), (second, first))
        return any(self._before_its_work(later) & self._seen_by(later).of(earlier, OVER) for earlier, later in pairs)

    def is_shown_by_success(self, earlier: JobId, later: JobId, *, unfailed: bool = False) -> bool:
        """Whether the success of `later` shows that `earlier` is over, or that it is unfailed."""
        return bool(self._whole[later].success & self._seen_by(later).of(earlier, UNFAILED if unfailed else OVER))

    def is_shown_unless_failed(self, earlier: JobId, later: JobId) -> bool:
        """Whether `earlier` is unfailed once `later` has succeeded or been skipped."""
        return bool(self._whole[later].once_in(SUCCESS | SKIPPED) & self._seen_by(later).of(earlier, UNFAILED))

    def can_be_skipped(self, job: JobId) -> bool:
        return self._whole[job].once_in(SKIPPED) >= 0

    def _seen_by(self, job: JobId) -> Bits:
        return self._bits[self._pipeline.jobs[job].dag]

    def _is_sure(self, earlier: JobId, fact: int, later: JobId) -> bool:
        facts, bits = self._before_its_work(later), self._seen_by(later)
        if not facts & bits.of(earlier, fact):
            return False
        has_succeeded = facts >= 0 and facts & bits.of(earlier, SUCCEEDED)
        # A job on the other side of a branch is sure not to run, but it is not waited for.
        return bool(has_succeeded) or self._is_above(earlier, later) or self._leads(earlier, later)

    def _is_above(self, earlier: JobId, later: JobId) -> bool:
        """Whether edges of their DAG lead from one to the other. This takes far less memory than listing paths."""
        bits = self._seen_by(later)
        if later not in self._above:
            for job in self._tasks[self._pipeline.jobs[later].dag]:
                self._above[job.id] = all_of(self._above[key] | bits.of(key) for key in job.parent_ids)
        return bool(self._above[later] & bits.of(earlier))

    def _before_its_work(self, key: JobId) -> int:
        """A job that is described as both waiting and reading waits first."""
        job = self._pipeline.jobs[key]
        return self._whole[key].at_start | (self._waited_for(job) if job.waits and job.reads else 0)

    def _may_go_on(self, dag: str) -> bool:
        """Whether it matters what a skip or a failure in the DAG rules out. Working that out takes memory."""
        jobs = self._tasks[dag]
        return any(
            job.skips_children or job.traits.skips_itself or not needs_every_success(job.trigger_rule) for job in jobs
        )

    def _depends_on(self, dag: str) -> set[str]:
        condition = self._pipeline.dags[dag].condition
        assets = condition.assets if condition else ()
        producers = [job for asset in assets for job in self._starts.producers_for(dag, asset)]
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

    def _update(self, dag: str, ruled_out: RuledOut) -> bool:
        # The DAG's own jobs can only have come round a cycle, from an earlier run.
        start = self._start_of(dag) & ~self._own_facts[dag]
        run = RunOrder(self._tasks[dag], start, self._bits[dag], ruled_out, self._waited_for)
        changed = False
        for job in self._tasks[dag]:
            changed |= run.whole[job.task] != self._whole.get(job.id)
            self._whole[job.id], self._first[job.id] = run.whole[job.task], run.first[job.task]
        return changed

    def _start_of(self, name: str) -> int:
        dag = self._pipeline.dags[name]
        triggers = self._starts.without_manual(self._starts.triggers_of(name), name)
        ways = [self._passed_on(self._whole.get(job.id, _NOTHING).at_start, job.dag, name) for job in triggers]
        ways += [self._once_met(dag.condition, name)] if dag.condition else []
        return any_of(ways) if ways and not dag.clock else 0

    def _once_met(self, condition: AssetCondition, dag: str) -> int:
        if condition.kind != "asset":
            parts = [self._once_met(part, dag) for part in condition.parts]
            return any_of(parts) if parts and condition.kind == "any" else all_of(parts)
        every = self._starts.producers_for(dag, condition.asset)
        if condition.is_watched or not every:
            return 0
        # Each instance of a mapped task emits its outlets.
        producers = self._starts.without_manual(every, dag) or every
        return any_of(self._passed_on(self._first.get(job.id, _NOTHING).success, job.dag, dag) for job in producers)

    def _passed_on(self, facts: int, source: str, target: str) -> int:
        """Facts of one DAG, as another has to keep them."""
        return self._bits[target].taken_from(self._bits[source], facts) if facts else 0

    def _waited_for(self, job: Job) -> int:
        """What the job's success shows, beyond what was sure when it started."""
        facts = all_of(self._bits[job.dag].of(starter, DONE) for starter in job.finishes)
        for verdict in self._waits.get(job.id, ()):
            shown = self._shown_by(verdict, job.dag)
            facts |= shown & ~self._own_facts[job.dag] if verdict.looks_back else shown
        for trigger in job.triggers:
            if trigger.waits and trigger.dag != job.dag:
                ended = self._once_run_is_in(trigger.states.passing, self._tasks.get(trigger.dag, ()))
                facts |= self._passed_on(ended, trigger.dag, job.dag)
        return facts

    def _shown_by(self, verdict: Verdict, dag: str) -> int:
        targets = [self._pipeline.jobs[key] for key in verdict.targets]
        if not targets or not _are_final(verdict.states):
            return 0
        if verdict.is_for_the_run:
            shown = self._once_run_is_in(verdict.states, targets)
        else:
            states = [state for state in FINAL if state in verdict.states]
            shown = all_of(self._whole.get(job.id, _NOTHING).once_in(states) for job in targets)
        return self._passed_on(shown, targets[0].dag, dag)

    def _once_run_is_in(self, states: frozenset[str], jobs: Sequence[Job]) -> int:
        if not _are_final(states):
            return 0
        facts = all_of(self._whole.get(job.id, _NOTHING).once_in(FINAL) for job in jobs)
        if "failed" not in states:
            last = deciding_tasks(jobs)
            facts |= all_of(self._whole.get(job.id, _NOTHING).once_in(SUCCESS | SKIPPED) for job in last)
        return facts


def _are_final(states: frozenset[str]) -> bool:
    return bool(states & FINAL) and states <= FINAL | {"removed"}
