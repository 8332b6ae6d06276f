"""Judges each sensor: what it waits for, and whether that wait works."""

from collections.abc import Mapping, Sequence
from typing import Literal

import networkx as nx
from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.graphs.sensor_dates import DateMatch, duration, match_dates
from dbt_lineage_guard.graphs.starts import Starts
from dbt_lineage_guard.graphs.trigger_rules import waits_for_every_parent
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.runs import day_of
from dbt_lineage_guard.model.schedule import Dag, Wait


class Fault(Struct, frozen=True):
    severity: Literal["error", "warning"]
    reason: str


class Verdict(Struct, frozen=True):
    sensor: JobId
    # The jobs that it means to wait for. When it adds nothing to the order, there are none.
    targets: tuple[JobId, ...] = ()
    # Whether passing shows that they succeeded, rather than only that they are over.
    proves_success: bool = False
    # Its targets are from a run that started before its own.
    looks_back: bool = False
    # How far back in logical time it looks, when that is known.
    delta: int | None = None
    fault: Fault | None = None
    # Why it is trusted rather than known to work.
    doubt: str | None = None


def judge_sensors(pipeline: Pipeline, starts: Starts, tasks: Mapping[str, Sequence[Job]]) -> list[Verdict]:
    verdicts = [_judge(job, wait, pipeline, starts, tasks) for job in pipeline.jobs.values() for wait in job.waits]
    stuck = _deadlocked(verdicts, pipeline)
    deadlock = Fault("error", "it deadlocks: what it waits for cannot finish until the sensor has passed")
    return [replace(verdict, fault=deadlock) if index in stuck else verdict for index, verdict in enumerate(verdicts)]


def _judge(job: Job, wait: Wait, pipeline: Pipeline, starts: Starts, tasks: Mapping[str, Sequence[Job]]) -> Verdict:
    target = pipeline.dags.get(wait.dag)
    if target is None:
        reason = f"it waits for the DAG {wait.dag}, which was not loaded.{did_you_mean(wait.dag, pipeline.dags)}"
        return Verdict(job.id, fault=Fault("warning", reason))
    everything = {awaited.task: awaited for awaited in tasks.get(target.id, ())}
    named = wait.tasks or target.groups.get(wait.group or "", ())
    if fault := _target_fault(wait, target, everything):
        meant = [everything[task] for task in named if task in everything]
        is_all_there = meant and len(meant) == len(named)
        return Verdict(
            job.id, tuple(awaited.id for awaited in (meant if is_all_there else everything.values())), fault=fault
        )
    verdict = Verdict(
        job.id,
        tuple(everything[task].id for task in named or everything),
        proves_success=wait.only_success and bool(named),
        delta=wait.delta_seconds if wait.dates == "delta" else None,
    )
    if wait.dates != "trusted":
        verdict = _with_dates(verdict, job, wait, pipeline.dags[job.dag], target, starts)
    is_own_earlier_run = target.id == job.dag and (verdict.delta is None or verdict.delta > 0)
    if is_own_earlier_run and not (verdict.fault and verdict.fault.severity == "error"):
        return Verdict(job.id)
    return verdict


def _target_fault(wait: Wait, target: Dag, tasks: Mapping[str, Job]) -> Fault | None:
    if wait.group and not wait.tasks and wait.group not in target.groups:
        return Fault("error", f"{target.id} has no task group {wait.group}.{did_you_mean(wait.group, target.groups)}")
    for task in wait.tasks:
        if task not in tasks:
            advice = " That is a task group." if task in target.groups else did_you_mean(task, tasks)
            return Fault("error", f"{target.id} has no task {task}.{advice}")
        if tasks[task].instance_count != 1 and wait.dates != "trusted":
            reason = f"it can never pass: {task} is mapped, and the sensor expects one instance of it"
            return Fault("error", f"{reason}. Wait for a task group around it, or for a task after it.")
    return None


def _with_dates(verdict: Verdict, job: Job, wait: Wait, own: Dag, target: Dag, starts: Starts) -> Verdict:
    def doubted(why: str) -> Verdict:
        return replace(verdict, doubt=f"its dates cannot be computed ({why}), so it is trusted")

    def is_given_dates(dag: Dag) -> bool:
        return any(
            trigger.sets_date for job in starts.triggers_of(dag.id) for trigger in job.triggers if trigger.dag == dag.id
        )

    if wait.dates == "unknown":
        return doubted("they come from code that needs a real run")
    if own.id == target.id and verdict.delta == 0:
        return verdict
    if not starts.cadence[own.id]:
        return doubted(f"{own.id} starts only on demand")
    if undated := next((dag for dag in (own, target) if dag.clock is None), None):
        if is_given_dates(own) or is_given_dates(target):
            return doubted("a trigger sets the logical date")
        return replace(verdict, fault=Fault("error", f"it can never pass: {_why_undated(undated, starts)}"))
    assert own.clock is not None
    assert target.clock is not None
    if vague := next((clock for clock in (own.clock, target.clock) if not clock.has_phase or not clock.starts), None):
        return doubted(f"the schedule {vague.description} has no fixed times")
    match = match_dates(
        own.clock, target.clock, wait.delta_seconds, wait.awaited_dates if wait.dates == "function" else ()
    )
    if not match.judged or (match.unmatched and is_given_dates(target)):
        return doubted(f"they are not dates of {target.id}'s own schedule")
    fault = _date_fault(match, wait, target, waits_from_the_start=not job.parents)
    return replace(verdict, fault=fault, looks_back=match.longest_lag > 0, delta=match.largest_delta)


def _why_undated(dag: Dag, starts: Starts) -> str:
    if dag.paused:
        return f"{dag.id} is paused"
    if dag.condition or starts.triggers_of(dag.id):
        cause = "assets" if dag.condition else "a trigger"
        return f"{dag.id} is started by {cause}, so its logical date follows no timetable"
    return f"{dag.id} has no schedule, so no run of it has the date that the sensor looks for"


def _date_fault(match: DateMatch, wait: Wait, target: Dag, *, waits_from_the_start: bool) -> Fault | None:
    advice = "No execution_delta fits these two schedules; use an execution_date_fn."
    if match.right_delta is not None:
        advice = (
            f"Set execution_delta={duration(match.right_delta)}."
            if match.right_delta
            else "It needs no execution_delta."
        )
    if match.unmatched == match.judged:
        return Fault(
            "error", f"it can never pass: {target.id} has no run with the logical date that it looks for. {advice}"
        )
    if match.unmatched:
        how_often = f"in {match.unmatched} of {match.judged} runs, first on {day_of(match.first_unmatched)}"
        return Fault("error", f"{how_often}, {target.id} has no run with the logical date that it looks for. {advice}")
    if waits_from_the_start and wait.timeout_seconds and match.longest_lead > wait.timeout_seconds:
        return Fault("error", f"it times out before the run of {target.id} that it waits for has started. {advice}")
    if match.outdated:
        how_often = "" if match.outdated == match.judged else f"in {match.outdated} of {match.judged} runs "
        return Fault(
            "warning", f"{how_often}it waits for an older run of {target.id} although a newer one has started. {advice}"
        )
    return None


def _deadlocked(verdicts: Sequence[Verdict], pipeline: Pipeline) -> set[int]:
    """The sensors on a cycle of waits that does not go back in logical time."""
    timed = {
        i: verdict
        for i, verdict in enumerate(verdicts)
        if verdict.delta is not None and not (verdict.fault and verdict.fault.severity == "error")
    }
    if not timed:
        return set()
    graph: nx.DiGraph[str] = nx.DiGraph()
    for job in pipeline.jobs.values():
        if waits_for_every_parent(job.trigger_rule, len(job.parents)):
            graph.add_edges_from(((job_id(job.dag, parent), job.id) for parent in job.parents), weight=0)
    for verdict in timed.values():
        for target in verdict.targets:
            if not graph.has_edge(target, verdict.sensor):
                graph.add_edge(target, verdict.sensor, weight=verdict.delta)
    part_of = {job: part for part in nx.strongly_connected_components(graph) for job in part}
    return {index for index, verdict in timed.items() if _waits_for_itself(verdict, graph, part_of)}


def _waits_for_itself(verdict: Verdict, graph: "nx.DiGraph[str]", part_of: Mapping[str, set[str]]) -> bool:
    on_cycle = [target for target in verdict.targets if target in part_of[verdict.sensor]]
    if not on_cycle:
        return False
    try:
        back = nx.single_source_bellman_ford_path_length(graph.subgraph(part_of[verdict.sensor]), verdict.sensor)
    except nx.NetworkXUnbounded:
        return True
    return any(back[target] + (verdict.delta or 0) <= 0 for target in on_cycle)
