"""`rebuild`."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.impact.comparison import cautions
from dbt_lineage_guard.features.impact.index import ImpactGraphs
from dbt_lineage_guard.features.impact.rebuild import task_commands as rebuild_tasks
from dbt_lineage_guard.features.impact.rebuild.dbt_commands import dbt_command, dbt_warnings
from dbt_lineage_guard.features.impact.rebuild.order import Batch, batches_of
from dbt_lineage_guard.features.impact.rebuild.results import Period, RebuildResult, Step, StepWarning
from dbt_lineage_guard.features.impact.spread import cycles_in
from dbt_lineage_guard.features.impact.steps import impact_graphs_of, subject_of
from dbt_lineage_guard.model.airflow import ProbedDag, ProbedTask
from dbt_lineage_guard.model.dbt import DbtCommand, DbtProject
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.system.files import relative


class Wishes(NamedTuple):
    period: Period | None = None
    full_refresh: bool = False
    # The target is right again, and only what follows it is not.
    downstream_only: bool = False


def rebuild(loaded: Loaded, typed: str, wishes: Wishes) -> RebuildResult:
    impact_graphs = impact_graphs_of(loaded)
    target, trace, own_cautions = subject_of(typed, impact_graphs, loaded)
    own = {flow.id for flow in target.flows(impact_graphs)}
    later = impact_graphs.flows.after(target.relations, trace.narrowing.flows if trace else None).keys()
    affected = later - own if wishes.downstream_only else later | own
    per_node = {
        key for key in impact_graphs.graphs.pipeline.jobs if any(command.node_id for command in _commands(key, loaded))
    }
    batches = batches_of(affected, own, per_node, impact_graphs)
    if target.kind == "job" and not own and not wishes.downstream_only:
        batches = [Batch(1, [], list(target.jobs), None)]
    tasks = {job_id(dag.id, task.id): (dag, task) for dag in loaded.export.dags for task in dag.tasks}
    steps = tuple(_step(batch, wishes, impact_graphs, loaded, tasks) for batch in batches)
    near = {job for step in steps for job in step.jobs}
    return RebuildResult(
        target=target.name,
        start=wishes.period.start if wishes.period else None,
        end=wishes.period.end if wishes.period else None,
        airflow_version=loaded.export.airflow_version or None,
        steps=steps,
        cycles=cycles_in(affected, impact_graphs),
        unknown_jobs=tuple(sorted(impact_graphs.unknown)),
        cautions=(*own_cautions, *cautions(impact_graphs, near, "need to run again too")),
        coverage=impact_graphs.coverage,
        warnings=loaded.warnings,
    )


def _step(
    batch: Batch,
    wishes: Wishes,
    impact_graphs: ImpactGraphs,
    loaded: Loaded,
    tasks: Mapping[JobId, tuple[ProbedDag, ProbedTask]],
) -> Step:
    written = list(dict.fromkeys(relation for flow in batch.flows for relation in flow.writes))
    if batch.project:
        nodes = [batch.project.nodes[flow.id] for flow in batch.flows]
        usual = _usual_command(batch, batch.project, loaded)
        command = dbt_command(batch.project, nodes, usual, wishes.period, full_refresh=wishes.full_refresh)
        warnings = list(dbt_warnings(nodes, usual, wishes.period, full_refresh=wishes.full_refresh))
    else:
        command, warnings = _task_step(*tasks[batch.jobs[0]], written, wishes.period, loaded)
        if reason := impact_graphs.unknown.get(batch.jobs[0]):
            warnings.append(StepWarning("unknown-job", f"It may touch more tables than are known: {reason}."))
    return Step(
        level=batch.level,
        job=next(iter(batch.jobs), None),
        nodes=tuple(flow.id for flow in batch.flows if flow.kind == "node"),
        command=command,
        jobs=tuple(batch.jobs),
        relations=tuple(map(str, written)),
        warnings=tuple(warnings),
    )


def _commands(job: JobId, loaded: Loaded) -> Iterator[DbtCommand]:
    return (clue for clue in loaded.readings.evidence[job].clues if isinstance(clue, DbtCommand))


def _usual_command(batch: Batch, project: DbtProject, loaded: Loaded) -> DbtCommand:
    """The job's profiles are on another machine, so they are taken from the configuration."""
    commands = (command for job in batch.jobs for command in _commands(job, loaded))
    usual = next(
        (command for command in commands if command.verb in ("run", "build", "seed", "snapshot")), DbtCommand("run")
    )
    workspace = loaded.workspace
    entry = next(
        entry
        for entry, candidate in zip(workspace.settings.dbt or (), loaded.projects, strict=True)
        if candidate is project
    )
    profiles = relative(workspace.path(entry.profiles_dir), workspace.root) if entry.profiles_dir else None
    return replace(
        usual,
        target=usual.target or entry.target,
        profiles_dir=profiles
        and posixpath.relpath(workspace.root / profiles, workspace.root / (project.folder or ".")),
    )


def _task_step(
    dag: ProbedDag, task: ProbedTask, written: list[Relation], period: Period | None, loaded: Loaded
) -> tuple[str, list[StepWarning]]:
    key, export = job_id(dag.id, task.id), loaded.export
    is_airflow_2 = export.airflow_version.startswith("2")
    is_dated = task.instance_count is None or rebuild_tasks.depends_on_its_run(task, export)
    warnings = [
        *rebuild_tasks.repeat_warnings(loaded.assembled.pipeline.jobs[key], written),
        *rebuild_tasks.date_warnings(dag, task, period, is_dated=is_dated, is_airflow_2=is_airflow_2),
    ]
    return rebuild_tasks.task_command(dag, task, period if is_dated else None, is_airflow_2=is_airflow_2), warnings
