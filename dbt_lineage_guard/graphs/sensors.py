"""Judges each sensor: what it waits for, and whether that wait works."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from dbt_lineage_guard.graphs.data import DataGraph
from dbt_lineage_guard.graphs.date_faults import date_fault
from dbt_lineage_guard.graphs.deadlocks import deadlocked
from dbt_lineage_guard.graphs.needed_runs import LATEST, RunNeeds, needs_between
from dbt_lineage_guard.graphs.sensor_dates import match_dates, queried_dates
from dbt_lineage_guard.graphs.skips import always_skipped_among, children_of, descendants_of
from dbt_lineage_guard.graphs.starts import Starts
from dbt_lineage_guard.graphs.verdicts import Fault, Verdict, never_passes
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.schedule import Dag, Wait

_DEADLOCK = Fault("error", "it deadlocks: what it waits for cannot finish until the sensor has passed")


def judge_sensors(pipeline: Pipeline, starts: Starts, tasks: Mapping[str, Sequence[Job]]) -> list[Verdict]:
    """One verdict for each wait of each job, in their order."""
    judge = SensorJudge(pipeline, starts, tasks)
    verdicts = [judge.verdict(job, wait) for job in pipeline.jobs.values() for wait in job.waits]
    stuck = deadlocked(verdicts, pipeline)
    verdicts = [replace(verdict, fault=_DEADLOCK) if verdict in stuck else verdict for verdict in verdicts]
    # A DAG that sums up several days may have a sensor for each of them. Only the last has to be for the needed run.
    working: dict[str, list[Verdict]] = {}
    for verdict in (verdict for verdict in verdicts if not verdict.fault):
        working.setdefault(dag_of(verdict.sensor), []).append(verdict)
    return [Verdict(verdict.sensor) if judge.is_one_of_several(verdict, working) else verdict for verdict in verdicts]


class SensorJudge:
    def __init__(self, pipeline: Pipeline, starts: Starts, tasks: Mapping[str, Sequence[Job]]) -> None:
        self._pipeline, self._starts, self._tasks = pipeline, starts, tasks

    @cached_property
    def _data(self) -> DataGraph:
        return DataGraph(self._pipeline)

    def verdict(self, job: Job, wait: Wait) -> Verdict:
        target = self._pipeline.dags.get(wait.dag)
        if target is None:
            nearest = did_you_mean(wait.dag, self._pipeline.dags)
            reason = f"it waits for the DAG {wait.dag}, which was not loaded.{nearest}"
            return Verdict(job.id, fault=Fault("warning", reason))
        everything = {awaited.task: awaited for awaited in self._tasks.get(target.id, ())}
        named = wait.tasks or target.groups.get(wait.group or "", ())
        is_all_there = bool(named) and all(task in everything for task in named)
        verdict = Verdict(
            job.id,
            tuple(everything[task].id for task in (named if is_all_there else everything)),
            states=wait.states.passing,
            is_for_the_run=not is_all_there,
            fault=_target_fault(wait, target, everything) or self._state_fault(job, wait, named, target),
        )
        if verdict.fault:
            return verdict
        if wait.dates != "trusted":
            delta = wait.delta_seconds if wait.dates == "delta" else None
            verdict = self._with_dates(replace(verdict, delta=delta), job, wait, target)
        is_own_earlier_run = target.id == job.dag and (verdict.delta is None or verdict.delta > 0)
        return Verdict(job.id) if is_own_earlier_run and not verdict.hangs else verdict

    def is_one_of_several(self, verdict: Verdict, working: Mapping[str, Sequence[Verdict]]) -> bool:
        """Whether it waits for an earlier run, beside a sensor for the needed one that the same tasks follow."""
        if not verdict.is_outdated or verdict.hangs:
            return False
        jobs = self._pipeline.jobs
        beside = working.get(dag_of(verdict.sensor), ())
        others = [other.sensor for other in beside if other.targets == verdict.targets]
        behind = {job.id for job in self._after(jobs[verdict.sensor])}
        return any(other == verdict.sensor or behind & {job.id for job in self._after(jobs[other])} for other in others)

    def run_needs(self, sensor: Job, targets: Sequence[JobId]) -> RunNeeds:
        """What the jobs after a sensor need of the DAG that it waits for."""
        dags = {self._pipeline.jobs[key].dag for key in targets}
        writers = [job for dag in dags for job in self._tasks[dag] if job.writes]
        if not any(job.days or any(access.days for access in job.accesses) for job in writers):
            return LATEST
        behind = self._at_or_before(targets)
        needs: RunNeeds = frozenset()
        for reader in self._after(sensor):
            written_by = {key for read in self._data.stored_reads(reader) for key in self._data.writers(read.relation)}
            for key in written_by & behind:
                needs |= needs_between(reader, self._pipeline.jobs[key], self._data)
        return needs or LATEST

    def _after(self, job: Job) -> list[Job]:
        later = descendants_of([job.task], children_of(self._tasks[job.dag]))
        return [other for other in self._tasks[job.dag] if other.task in later]

    def _at_or_before(self, targets: Sequence[JobId]) -> set[JobId]:
        found = set(targets)
        for job in reversed(self._tasks[self._pipeline.jobs[targets[0]].dag]):
            if job.id in found:
                found.update(job.parent_ids)
        return found

    def _state_fault(self, job: Job, wait: Wait, named: Sequence[str], target: Dag) -> Fault | None:
        """A fault if what it waits for never comes to a state that lets it pass."""
        tasks = self._tasks.get(target.id, ())
        if self._starts.cadence[job.dag] and not job.traits.ended:
            if target.ended and not self._starts.cadence[target.id]:
                return never_passes(f"{target.id} has had no runs since its end_date, {target.ended}")
            for task in (task for task in tasks if task.task in named and task.traits.ended):
                return never_passes(f"{task.id} is in no run since its end_date, {task.traits.ended}")
        wants_success = wait.states.passing & {"success", "skipped", "running"} == {"success"}
        if len(named) > 1 and wait.dates != "trusted" and wants_success:
            why = always_skipped_among(named, tasks)
            advice = 'Add "skipped" to allowed_states, or wait for a task after them.'
            return never_passes(f"it wants all of its tasks to succeed, but {why}. {advice}") if why else None
        return None

    def _with_dates(self, verdict: Verdict, job: Job, wait: Wait, target: Dag) -> Verdict:
        def doubted(why: str) -> Verdict:
            return replace(verdict, doubt=f"its dates cannot be computed ({why}), so it is trusted")

        own, starts = self._pipeline.dags[job.dag], self._starts
        if target.partitioned and starts.cadence[own.id] and not starts.is_given_dates(target.id):
            why = f"the runs of {target.id} have a partition key and no logical date. Schedule on its asset instead."
            return replace(verdict, fault=never_passes(why))
        if wait.dates == "unknown":
            return doubted("they come from code that needs a real run")
        if own.id == target.id and verdict.delta == 0:
            return verdict
        if not starts.cadence[own.id]:
            return doubted(f"{own.id} starts only on demand")
        if own.clock is None or target.clock is None:
            undated = target if own.clock else own
            if starts.is_given_dates(own.id) or starts.is_given_dates(target.id):
                return doubted("a trigger sets the logical date")
            if wait.dates == "query":
                return doubted(f"it takes the latest run, and {undated.id} follows no timetable")
            return replace(verdict, fault=never_passes(_why_undated(undated, starts)))
        for clock in (clock for clock in (own.clock, target.clock) if not clock.has_phase or not clock.starts):
            return doubted(f"the schedule {clock.description} has no fixed times")
        awaited = queried_dates(own.clock, target.clock, wait.run_query) if wait.run_query else wait.awaited_dates
        if wait.run_query and not awaited:
            return doubted(f"it does not always look back far enough to find a run of {target.id}")
        needs = self.run_needs(job, verdict.targets)
        match = match_dates(own.clock, target.clock, wait.delta_seconds, awaited, needs)
        if not match.judged or (match.unmatched and starts.is_given_dates(target.id)):
            return doubted(f"they are not dates of {target.id}'s own schedule")
        return replace(
            verdict,
            fault=date_fault(match, needs, wait, target, waits_from_the_start=not job.parents),
            may_not_wait=match.unawaited > 0,
            looks_back=match.longest_lag > 0,
            is_outdated=match.outdated > 0,
            delta=match.largest_delta,
        )


def _target_fault(wait: Wait, target: Dag, tasks: Mapping[str, Job]) -> Fault | None:
    if wait.group and not wait.tasks and wait.group not in target.groups:
        return Fault("error", f"{target.id} has no task group {wait.group}.{did_you_mean(wait.group, target.groups)}")
    for task in wait.tasks:
        if task not in tasks:
            advice = " That is a task group." if task in target.groups else did_you_mean(task, tasks)
            return Fault("error", f"{target.id} has no task {task}.{advice}")
        if tasks[task].instance_count != 1 and wait.dates != "trusted":
            advice = "Wait for a task group around it, or for a task after it."
            return never_passes(f"{task} is mapped, and the sensor expects one instance of it. {advice}")
    return None


def _why_undated(dag: Dag, starts: Starts) -> str:
    if dag.paused:
        return f"{dag.id} is paused"
    if dag.condition or starts.triggers_of(dag.id):
        cause = "assets" if dag.condition else "a trigger"
        return f"{dag.id} is started by {cause}, so its logical date follows no timetable"
    return f"{dag.id} has no schedule, so no run of it has the date that the sensor looks for"
