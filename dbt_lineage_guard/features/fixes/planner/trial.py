"""Makes changes to a Pipeline in memory, so that a fix can be judged before anything is written."""

from bisect import bisect_right
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.model.access import accesses_to
from dbt_lineage_guard.model.airflow import AssetCondition, Clock, times_of
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.schedule import AwaitedStates, Dag, Wait
from dbt_lineage_guard.reconciler.comparison import Subject, new_or_worse, subject_of
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.reconcile import Levels, reconcile
from dbt_lineage_guard.reconciler.rules import MET_NEED_RULES, previous_run_read, rule_of

_SUCCESS_OR_SKIP = AwaitedStates(allowed=("success", "skipped"))


class State(NamedTuple):
    graphs: Graphs
    findings: tuple[Finding, ...]
    subjects: frozenset[Subject]


def judge(pipeline: Pipeline, levels: Levels) -> State:
    graphs = graphs_of(pipeline)
    findings = reconcile(graphs, levels)
    return State(graphs, findings, frozenset(map(subject_of, findings)))


def judge_with(fixes: Iterable[changes.Fix], pipeline: Pipeline, levels: Levels) -> State | None:
    """None if the fixes close a cycle of tasks."""
    try:
        return judge(changed(pipeline, (change for fix in fixes for change in fix.changes)), levels)
    except InputError:
        return None


def harm_between(before: State, after: State) -> list[Finding]:
    """New errors and warnings. A need that was not met, and now is though not perfectly, has come to no harm."""
    earlier = {(finding.id, finding.severity) for finding in before.findings}
    new = [finding for finding in after.findings if (finding.id, finding.severity) not in earlier]
    turned = [finding for finding in new if rule_of(finding) is previous_run_read.RULE]
    worse = [finding for finding in new_or_worse(new, before.findings) if finding.severity != "info"]
    return [*turned, *(finding for finding in worse if not _is_milder_need(finding, before))]


def _is_milder_need(finding: Finding, before: State) -> bool:
    need = before.graphs.needs_by_name.get((finding.job, finding.relation))
    return rule_of(finding) in MET_NEED_RULES and need is not None and not need.is_met


def with_their_starters(dags: Iterable[str], graphs: Graphs) -> frozenset[str]:
    """The DAGs, those that start them and those that they wait to finish. Their order can be judged apart."""
    starts, found = graphs.schedule.starts, list(dict.fromkeys(dags))
    for name in found:
        condition = graphs.pipeline.dags[name].condition
        producers = (job for asset in (condition.assets if condition else ()) for job in starts.producers_of(asset))
        near = {job.dag for job in (*producers, *starts.triggers_of(name))}
        near.update(trigger.dag for job in graphs.schedule.tasks[name] for trigger in job.triggers if trigger.waits)
        found += sorted(other for other in near if other not in found and other in graphs.pipeline.dags)
    return frozenset(found)


def part_of(graphs: Graphs, dags: Collection[str]) -> Pipeline:
    """Those DAGs alone, with the views and tables that they use."""
    whole = graphs.pipeline
    jobs = {job.id: job for dag in sorted(dags) for job in graphs.schedule.tasks[dag]}
    used = graphs.data.with_all_behind(access.relation for job in jobs.values() for access in job.accesses)
    return Pipeline(
        dags={name: whole.dags[name] for name in sorted(dags)},
        jobs=jobs,
        views={relation: whole.views[relation] for relation in used if relation in whole.views},
        tables={relation: whole.tables[relation] for relation in used if relation in whole.tables},
    )


def changed(pipeline: Pipeline, edits: Iterable[changes.Change]) -> Pipeline:
    """A change to a DAG that is not in the pipeline is passed over."""
    jobs, dags, hidden = dict(pipeline.jobs), dict(pipeline.dags), pipeline.hidden_refs
    for change in edits:
        if isinstance(change, changes.AddRef):
            same = (change.ref.written_in_id, change.ref.target_id)
            hidden = tuple(ref for ref in hidden if (ref.written_in_id, ref.target_id) != same)
            if change.edge and change.edge.dag in dags:
                _add_parent(jobs, change.edge.dag, change.edge.upstream, [change.edge.downstream])
        elif change.dag not in dags:
            continue
        elif isinstance(change, changes.NewSchedule):
            dags[change.dag] = _rescheduled(dags[change.dag], change)
            _add_outlets(jobs, change)
        elif isinstance(change, changes.AddEdge):
            _add_parent(jobs, change.dag, change.upstream, [change.downstream])
        elif isinstance(change, changes.NewTask):
            jobs[job_id(change.dag, change.task)] = _new_job(change, dags[change.dag])
            _add_parent(jobs, change.dag, change.task, change.before)
        else:
            key = job_id(change.dag, change.task)
            jobs[key] = _edited(jobs[key], change, pipeline)
    return replace(pipeline, jobs=jobs, dags=dags, hidden_refs=hidden)


def _add_parent(jobs: dict[JobId, Job], dag: str, parent: str, children: Iterable[str]) -> None:
    for key in (job_id(dag, child) for child in children):
        jobs[key] = replace(jobs[key], parents=tuple(dict.fromkeys((*jobs[key].parents, parent))))


def _add_outlets(jobs: dict[JobId, Job], change: changes.NewSchedule) -> None:
    """What Cosmos emits is among a job's outlets only once a DAG waits for it."""
    for asset, key in change.assets if isinstance(change, changes.ScheduleOnAssets) else ():
        if key in jobs and asset not in jobs[key].outlets:
            jobs[key] = replace(jobs[key], outlets=(*jobs[key].outlets, asset))


def _rescheduled(dag: Dag, change: changes.NewSchedule) -> Dag:
    if isinstance(change, changes.ScheduleOnAssets):
        parts = tuple(AssetCondition("asset", asset) for asset, _ in change.assets)
        return replace(dag, clock=None, condition=AssetCondition("all", parts=parts))
    assert dag.condition is not None
    if change.asset is None:
        return replace(dag, condition=replace(dag.condition, kind="all"))
    return replace(dag, condition=AssetCondition("all", parts=(dag.condition, AssetCondition("asset", change.asset))))


def _new_job(change: changes.NewTask, dag: Dag) -> Job:
    job = Job(change.dag, change.task, dag.location, role="sensor")
    if not isinstance(change, changes.AddTaskSensor):
        return job.with_accesses(accesses_to(changes.guarded_by(change), "guard"))
    wait = _wait(change.target, dag)
    return replace(job, waits=(replace(wait, states=_SUCCESS_OR_SKIP) if wait.tasks or wait.group else wait,))


def _edited(job: Job, change: changes.DagChange, pipeline: Pipeline) -> Job:
    match change:
        case changes.RepairSensor():
            wait, kept = _wait(change.new, pipeline.dags[job.dag]), job.waits[0]
            states = _SUCCESS_OR_SKIP if change.new.may_skip else kept.states
            return replace(job, waits=(replace(wait, states=states, timeout_seconds=kept.timeout_seconds),))
        case changes.WaitForCompletion():
            return replace(job, triggers=tuple(replace(trigger, waits=True) for trigger in job.triggers))
        case changes.SetTriggerRule():
            return replace(job, trigger_rule=change.rule)
        case changes.AddOutlet():
            return replace(job, outlets=(*job.outlets, change.asset))
    tests = frozenset(
        test for write in job.writes if write in pipeline.tables for test in pipeline.tables[write].blocking_tests
    )
    return replace(job, dbt_tests=job.dbt_tests | tests, gating_tests=job.gating_tests | tests, dbt_verbs=("build",))


def _wait(target: changes.SensorTarget, dag: Dag) -> Wait:
    dates = target.dates
    wait = Wait(target.dag, target.tasks, target.group, delta_seconds=dates.delta_seconds)
    if dates.latest_of is None or dag.clock is None:
        return wait
    return replace(wait, dates="function", awaited_dates=latest_runs(dag.clock, dates.latest_of, dates.lead_seconds))


@lru_cache(maxsize=256)
def latest_runs(own: Clock, target: Clock, lead_seconds: int) -> tuple[tuple[int, tuple[int, ...]], ...]:
    """What the generated date function answers, for each compared run."""
    starts, dates = times_of(target.starts), times_of(target.logical_dates)
    runs = (start for start in times_of(own.starts) if own.is_compared(start) and starts[0] <= start + lead_seconds)
    return tuple((start, (dates[bisect_right(starts, start + lead_seconds) - 1],)) for start in runs)
