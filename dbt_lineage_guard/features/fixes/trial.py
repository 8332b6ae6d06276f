"""Makes changes to a Pipeline in memory, so that a fix can be judged before anything is written."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.airflow import WINDOW_END, WINDOW_START, AssetCondition, Clock, times_of
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.schedule import Dag, Wait


def changed(pipeline: Pipeline, edits: Iterable[changes.Change]) -> Pipeline:
    jobs, dags, hidden = dict(pipeline.jobs), dict(pipeline.dags), pipeline.hidden_refs
    for change in edits:
        if isinstance(change, changes.AddRef):
            same = (change.ref.written_in_id, change.ref.target_id)
            hidden = tuple(ref for ref in hidden if (ref.written_in_id, ref.target_id) != same)
        elif isinstance(change, changes.RequireAsset):
            dags[change.dag] = _requiring(dags[change.dag], change)
        elif isinstance(change, changes.AddEdge):
            _add_parent(jobs, change.dag, change.upstream, [change.downstream])
        elif isinstance(change, changes.NewTask):
            jobs[job_id(change.dag, change.task)] = _new_job(change, dags[change.dag])
            _add_parent(jobs, change.dag, change.task, change.before)
        else:
            key = job_id(change.dag, change.task)
            jobs[key] = _edited(jobs[key], change, pipeline)
    return replace(pipeline, jobs=jobs, dags=dags, hidden_refs=hidden)


def added_edges(edits: Iterable[changes.Change]) -> list[tuple[str, str]] | None:
    """Between jobs. None unless the changes are only new edges and new tasks, which need no trial to be drawn."""
    edges: list[tuple[str, str]] = []
    for change in edits:
        if isinstance(change, changes.AddEdge):
            edges.append((job_id(change.dag, change.upstream), job_id(change.dag, change.downstream)))
        elif isinstance(change, changes.NewTask):
            edges += [(job_id(change.dag, change.task), job_id(change.dag, task)) for task in change.before]
        else:
            return None
        if isinstance(change, changes.AddTaskSensor):
            if not change.target.tasks:
                return None
            edges += [
                (job_id(change.target.dag, task), job_id(change.dag, change.task)) for task in change.target.tasks
            ]
    return edges


def _add_parent(jobs: dict[JobId, Job], dag: str, parent: str, children: Iterable[str]) -> None:
    for key in (job_id(dag, child) for child in children):
        jobs[key] = replace(jobs[key], parents=tuple(dict.fromkeys((*jobs[key].parents, parent))))


def _requiring(dag: Dag, change: changes.RequireAsset) -> Dag:
    assert dag.condition is not None
    if change.asset is None:
        return replace(dag, condition=replace(dag.condition, kind="all"))
    return replace(dag, condition=AssetCondition("all", parts=(dag.condition, AssetCondition("asset", change.asset))))


def _new_job(change: changes.NewTask, dag: Dag) -> Job:
    job = Job(change.dag, change.task, dag.location, role="sensor")
    if isinstance(change, changes.AddTaskSensor):
        return replace(job, waits=(_wait(change.target, dag),))
    return job.with_accesses([Access(change.relation, "guard")])


def _edited(job: Job, change: changes.DagChange, pipeline: Pipeline) -> Job:
    match change:
        case changes.RepairSensor():
            wait = _wait(change.new, pipeline.dags[job.dag])
            kept = job.waits[0]
            return replace(
                job, waits=(replace(wait, only_success=kept.only_success, timeout_seconds=kept.timeout_seconds),)
            )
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
    wait = Wait(target.dag, target.tasks, target.group, delta_seconds=target.delta_seconds)
    if target.latest_of is None or dag.clock is None:
        return wait
    return replace(wait, dates="function", awaited_dates=_latest_runs(dag.clock, target.latest_of))


@lru_cache(maxsize=64)
def _latest_runs(own: Clock, target: Clock) -> tuple[tuple[int, tuple[int, ...]], ...]:
    starts, dates = times_of(target.starts), times_of(target.logical_dates)
    runs = (start for start in times_of(own.starts) if max(WINDOW_START, starts[0]) <= start < WINDOW_END)
    return tuple((start, (dates[bisect_right(starts, start) - 1],)) for start in runs)
