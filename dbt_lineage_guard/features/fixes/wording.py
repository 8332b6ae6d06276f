"""Puts the planned fixes into words, with their code and their cautions."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.deadlines import deadline_cautions
from dbt_lineage_guard.features.fixes.edits.date_functions import lets_manual_runs_through
from dbt_lineage_guard.features.fixes.edits.editing import code_for
from dbt_lineage_guard.features.fixes.edits.repository import Repository
from dbt_lineage_guard.features.fixes.planner.planning import Planned
from dbt_lineage_guard.features.fixes.results import Suggestion
from dbt_lineage_guard.graphs.trigger_rules import rule_named
from dbt_lineage_guard.model.job_ids import job_id
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.comparison import Subject, subject_of
from dbt_lineage_guard.reconciler.needs import Graphs


def suggestions_for(
    plan: Sequence[Planned], graphs: Graphs, repository: Repository, loaded: Loaded
) -> list[Suggestion]:
    closing: dict[Subject, list[str]] = {}
    for step in plan:
        for finding in step.closes:
            closing.setdefault(subject_of(finding), []).append(step.id)
    rivals: dict[str, dict[str, None]] = {step.id: {} for step in plan}
    for step in plan:
        for other in (key for subject in step.rules_out for key in closing.get(subject, ()) if key != step.id):
            rivals[step.id][other] = rivals[other][step.id] = None
    found = {step.id: _suggestion(step, tuple(rivals[step.id]), graphs, repository) for step in plan}
    for key, caution in deadline_cautions(plan, loaded, graphs):
        found[key] = replace(found[key], cautions=(caution, *found[key].cautions))
    return list(found.values())


def _suggestion(step: Planned, conflicts: tuple[str, ...], graphs: Graphs, repository: Repository) -> Suggestion:
    fix = step.fix
    deltas = (target.dates.delta_seconds for target in changes.sensor_targets(fix) if not target.dates.latest_of)
    cautions = [caution for change in fix.changes for caution in _cautions(change, fix, graphs, repository)]
    if step.rules_out and not conflicts:
        readers = listed(list(dict.fromkeys(job or "" for _, job, _ in step.rules_out)))
        cautions.insert(0, f"{readers} would then always read the previous run's data.")
    return Suggestion(
        id=step.id,
        kind=fix.kind,
        upstream=fix.upstream,
        downstream=fix.downstream,
        findings=tuple(finding.id for finding in step.closes),
        execution_delta_seconds=next(deltas, None),
        code=code_for(fix, repository),
        summary="; ".join(dict.fromkeys(map(_in_words, fix.changes))),
        evidence=step.closes,
        price=step.price,
        cautions=tuple(cautions),
        conflicts=conflicts,
        requires=step.requires,
    )


def _in_words(change: changes.Change) -> str:
    match change:
        case changes.AddRef(ref):
            return f"in {ref.location.path}, read {ref.target} through ref()"
        case changes.AddTaskSensor():
            words = f"wait for {_target_in_words(change.target)} before {listed(change.before, 2)}"
        case changes.AddFileSensor():
            words = f"wait for the run's files of {change.relation} before {listed(change.before, 2)}"
        case changes.AddTableSensor() | changes.AddFreshnessGate():
            relations = listed([str(relation) for relation in changes.guarded_by(change)], 2)
            words = f"wait for {relations} to be fresh before {listed(change.before, 2)}"
        case changes.AddEdge():
            words = f"add {change.upstream} >> {change.downstream}"
        case changes.RepairSensor():
            run = "latest run" if change.new.dates.is_latest else "needed run"
            words = f"make {change.task} wait for the {run} of {_target_in_words(change.new)}"
            words += ", and accept skipped tasks" if change.new.may_skip > change.old.may_skip else ""
        case changes.WaitForCompletion():
            words = f"make {change.task} wait for the DAG that it triggers"
        case changes.SetTriggerRule():
            words = f"give {change.task} the trigger rule {change.rule}"
        case changes.AddOutlet():
            words = f"make {change.task} emit the asset {change.asset.name}"
        case changes.RequireAsset(_, asset):
            words = (
                f"also wait for the asset {asset.name or asset.uri}"
                if asset
                else "wait for all the assets, not for any one"
            )
        case changes.ScheduleOnAssets():
            words = f"start on {listed([asset.name or asset.uri for asset, _ in change.assets], 3)}, not on a clock"
        case changes.UseDbtBuild():
            words = f"use `dbt build` in {change.task}, so that failing tests stop what follows"
    return f"in {change.dag}, {words}"


def _target_in_words(target: changes.SensorTarget) -> str:
    named = listed(target.tasks, 3) if target.tasks else target.group
    return f"{target.dag}:{named}" if named else target.dag


def _cautions(change: changes.Change, fix: changes.Fix, graphs: Graphs, repository: Repository) -> Iterator[str]:
    match change:
        case changes.AddEdge() if len(fix.changes) == 1:
            yield from _edge_cautions(change, graphs)
        case changes.AddTaskSensor():
            yield from _sensor_cautions(change, repository)
        case changes.AddFileSensor() if change.is_guessed:
            yield (
                f"It takes the files' names to hold the run's date, as in {change.url}. "
                "If they are named otherwise, give `files` in the table's `external` entry."
            )
        case changes.ScheduleOnAssets():
            yield f"{change.dag} then does not run on a day when a writer fails."


def _edge_cautions(edge: changes.AddEdge, graphs: Graphs) -> Iterator[str]:
    writer, reader = (graphs.pipeline.jobs[job_id(edge.dag, task)] for task in (edge.upstream, edge.downstream))
    if "failed" in rule_named(reader.trigger_rule).runs.every:
        yield f"{reader.task} has the trigger rule {reader.trigger_rule}, so it still runs when {writer.task} fails."


def _sensor_cautions(sensor: changes.AddTaskSensor, repository: Repository) -> Iterator[str]:
    dag, style, dates = repository.pipeline.dags[sensor.dag], repository.style, sensor.target.dates
    helper = style.habits.helper_for(dag.location.path) if sensor.by_helper else None
    if sensor.target.may_skip:
        yield "The writer may be skipped. The sensor then passes, and the reader uses the rows that are there."
    if helper and (helper.finds_its_own_dates or "execution_delta" not in helper.parameters):
        return
    if not dates.latest_of and (helper or not lets_manual_runs_through(dag.clock, style.airflow_major)):
        yield "It matches scheduled runs only. In a run that is started by hand, mark it as successful."
