"""`rebuild`."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.analysis import rebuild_tasks
from dbt_lineage_guard.analysis.atlas import Atlas
from dbt_lineage_guard.analysis.impact import cautions
from dbt_lineage_guard.analysis.rebuild_dbt import dbt_command, dbt_warnings
from dbt_lineage_guard.analysis.rebuild_order import Batch, batches_of
from dbt_lineage_guard.analysis.spread import cycles_in
from dbt_lineage_guard.model.airflow import ProbedDag, ProbedTask
from dbt_lineage_guard.model.dbt import DbtCommand, DbtProject
from dbt_lineage_guard.model.impact import Period, RebuildResult, Step, StepWarning
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.system.files import relative
from dbt_lineage_guard.workflows.impact import atlas_of, subject_of
from dbt_lineage_guard.workflows.load import Loaded


class Wishes(NamedTuple):
    period: Period | None = None
    full_refresh: bool = False
    # The target is right again, and only what follows it is not.
    downstream_only: bool = False


def rebuild(loaded: Loaded, typed: str, wishes: Wishes) -> RebuildResult:
    atlas = atlas_of(loaded)
    target, trace, own_cautions = subject_of(typed, atlas, loaded)
    own = {flow.id for flow in target.flows(atlas)}
    later = atlas.flows.after(target.relations, trace.narrowing.flows if trace else None).keys()
    affected = later - own if wishes.downstream_only else later | own
    per_node = {key for key in atlas.graphs.pipeline.jobs if any(each.node_id for each in _commands(key, loaded))}
    batches = batches_of(affected, own, per_node, atlas)
    if target.kind == "job" and not own and not wishes.downstream_only:
        batches = [Batch(1, [], [target.name], None)]
    tasks = {f"{dag.id}:{task.id}": (dag, task) for dag in loaded.export.dags for task in dag.tasks}
    steps = tuple(_step(batch, wishes, atlas, loaded, tasks) for batch in batches)
    near = {job for step in steps for job in step.jobs}
    return RebuildResult(
        target=target.name,
        start=wishes.period.start if wishes.period else None,
        end=wishes.period.end if wishes.period else None,
        airflow_version=loaded.export.airflow_version or None,
        steps=steps,
        cycles=cycles_in(affected, atlas),
        unknown_jobs=tuple(sorted(atlas.unknown)),
        cautions=(*own_cautions, *cautions(atlas, near, "need to run again too")),
        coverage=atlas.coverage,
        warnings=loaded.warnings,
    )


def _step(
    batch: Batch, wishes: Wishes, atlas: Atlas, loaded: Loaded, tasks: Mapping[str, tuple[ProbedDag, ProbedTask]]
) -> Step:
    written = list(dict.fromkeys(relation for flow in batch.flows for relation in flow.writes))
    if batch.project:
        nodes = [batch.project.nodes[flow.id] for flow in batch.flows]
        usual = _usual_command(batch, batch.project, loaded)
        command = dbt_command(batch.project, nodes, usual, wishes.period, full_refresh=wishes.full_refresh)
        warnings = list(dbt_warnings(nodes, usual, wishes.period, full_refresh=wishes.full_refresh))
    else:
        command, warnings = _task_step(*tasks[batch.jobs[0]], written, wishes.period, loaded)
        if reason := atlas.unknown.get(batch.jobs[0]):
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


def _commands(job: str, loaded: Loaded) -> Iterator[DbtCommand]:
    return (clue for clue in loaded.readings.evidence[job].clues if isinstance(clue, DbtCommand))


def _usual_command(batch: Batch, project: DbtProject, loaded: Loaded) -> DbtCommand:
    """The job's profiles are on another machine, so they are taken from the configuration."""
    commands = (each for job in batch.jobs for each in _commands(job, loaded))
    usual = next((each for each in commands if each.verb in ("run", "build", "seed", "snapshot")), DbtCommand("run"))
    workspace = loaded.workspace
    entry = next(
        entry for entry, each in zip(workspace.settings.dbt or (), loaded.projects, strict=True) if each is project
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
    from dbt_lineage_guard.sql.appends import appended_to  # sqlglot is slow to import.
    from dbt_lineage_guard.workflows.sql_texts import text_in

    key, export = f"{dag.id}:{task.id}", loaded.export
    is_airflow_2 = export.airflow_version.startswith("2")
    is_dated = task.instance_count is None or rebuild_tasks.depends_on_its_run(task, export)
    uses = loaded.readings.evidence[key].sql
    texts = (text_in(loaded.assembled.namespaces.of(use.place), use.text, task.location) for use in uses)
    warnings = [
        *rebuild_tasks.repeat_warnings(task, written, appended_to(texts)),
        *rebuild_tasks.date_warnings(dag, task, period, is_dated=is_dated, is_airflow_2=is_airflow_2),
    ]
    return rebuild_tasks.task_command(dag, task, period if is_dated else None, is_airflow_2=is_airflow_2), warnings
