"""What Cosmos tasks do that their dbt command does not show."""

import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.model.access import accesses_to
from dbt_lineage_guard.model.airflow import Asset, ProbedDag, ProbedTask
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.schedule import WithheldAsset
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.readers.airflow.assets import table_of, with_separator
from dbt_lineage_guard.readers.airflow.cosmos import (
    bigquery_prefix,
    builds_for_watchers,
    runs_in_a_container,
    watched_producer,
)


def as_cosmos_job(job: Job, task: ProbedTask, dags: Mapping[str, ProbedDag], projects: Sequence[DbtLineage]) -> Job:
    if builds_for_watchers(task.classes):
        return _as_producer(job, projects)
    job = _with_run_time_outlets(job, task, dags.values())
    producer = watched_producer(task.classes, task.instances[0])
    return _as_watcher(job, producer, dags[job.dag], projects) if producer else job


def _as_producer(job: Job, projects: Sequence[DbtLineage]) -> Job:
    """Drops the guards that do not hold: it leaves a model out only if all of the model's parents are stale."""
    let_through = {
        lineage.relations[parent]
        for lineage in projects
        for key in job.dbt_nodes & lineage.project.nodes.keys()
        for parent in lineage.project.nodes[key].parents
        if parent in lineage.relations and len(set(lineage.project.nodes[key].parents)) > 1
    }
    kept = (
        access
        for access in job.accesses
        if access.mode not in ("guard", "check-first") or access.relation not in let_through
    )
    return replace(job, accesses=tuple(kept))


def _with_run_time_outlets(job: Job, task: ProbedTask, dags: Iterable[ProbedDag]) -> Job:
    """Adds the assets that Cosmos emits for the relations that it builds, whose URIs exist only at run time."""
    built = job.writes | job.defines
    awaited = dict.fromkeys(asset for dag in dags if dag.condition for asset in dag.condition.assets)
    named = [asset for asset in awaited if (table := table_of(asset)) and any(name.matches(table[0]) for name in built)]
    if reason := _why_silent(task):
        return replace(job, withheld_assets=tuple(WithheldAsset(asset, reason) for asset in named))
    # On Airflow 3 it names its alias only when it runs.
    alias = f"{job.dag}__{job.task.replace('.', '__')}"
    emitted = [asset for asset in awaited if asset.is_alias and asset.name == alias and asset not in job.outlets]
    withheld = []
    for asset in named:
        uri = with_separator(asset.uri, job.traits.asset_separator) if job.traits.asset_separator else asset.uri
        uri = re.sub(r"^bigquery(://|/)", bigquery_prefix(task.classes), uri)
        if uri == asset.uri:
            emitted.append(asset)
        else:
            withheld.append(WithheldAsset(asset, f"emits it as {uri}", Asset(asset.name and uri, uri)))
    return replace(
        job,
        outlets=(*job.outlets, *emitted),
        withheld_assets=tuple(withheld),
        has_unknown_outlets=job.has_unknown_selection,
    )


def _why_silent(task: ProbedTask) -> str | None:
    if runs_in_a_container(task.classes):
        return "runs dbt in a container, where Cosmos emits no assets"
    return "has emit_datasets=False" if task.instances[0].get("emit_datasets") is False else None


def _as_watcher(job: Job, producer: str, dag: ProbedDag, projects: Sequence[DbtLineage]) -> Job:
    """Makes it a guard: its success shows that the producer has built its node, and the nodes before that."""
    before = {
        lineage.relations[key]
        for lineage in projects
        for key in lineage.selector.ancestors(job.dbt_nodes & lineage.project.nodes.keys())
        if key in lineage.relations
    }
    named = [task.id for task in dag.tasks if task.id == producer or task.id.endswith(f".{producer}")]
    guarded = accesses_to(sorted(job.writes | before), "guard")
    return replace(
        job.with_accesses(guarded, instead_of=("view-read", "write", "define")),
        watches=max(
            named, key=lambda task: (task == producer, job.task.startswith(task.rpartition(".")[0])), default=None
        ),
        dbt_nodes=frozenset(),
        dbt_builds=(),
        # It is skipped when the producer leaves its node out.
        traits=replace(job.traits, skips_itself=True),
        unknowns=(),
    )


def limited_to_producer(job: Job, jobs: Mapping[JobId, Job]) -> Job:
    """A watcher vouches only for what its producer really builds or checks."""
    producer = jobs.get(job_id(job.dag, job.watches)) if job.watches else None
    if producer is None:
        return job
    vouched = job.guards & (producer.writes | producer.guards)
    return job.with_accesses(accesses_to(sorted(vouched), "guard"), instead_of=["guard"])
