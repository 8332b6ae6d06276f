"""What Cosmos tasks do that their dbt command does not show."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.model.access import accesses_to
from dbt_lineage_guard.model.airflow import ProbedDag
from dbt_lineage_guard.model.job_ids import job_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.readers.airflow.assets import table_of


def with_run_time_outlets(job: Job, dags: Iterable[ProbedDag]) -> Job:
    """Cosmos emits an asset for each relation that it builds, with a URI that exists only at run time."""
    awaited = [asset for dag in dags if dag.condition for asset in dag.condition.assets]
    built = job.writes | job.defines
    emitted = [asset for asset in awaited if (table := table_of(asset)) and any(r.matches(table[0]) for r in built)]
    return replace(job, outlets=(*job.outlets, *emitted))


def as_watcher(job: Job, producer: str, dag: ProbedDag, projects: Sequence[DbtLineage]) -> Job:
    """It builds nothing. Its success shows that the producer has built its node, and the nodes before that."""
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
        unknowns=(),
    )


def limited_to_producer(job: Job, jobs: Mapping[str, Job]) -> Job:
    """A watcher vouches only for what its producer really builds or checks."""
    producer = jobs.get(job_id(job.dag, job.watches)) if job.watches else None
    if producer is None:
        return job
    vouched = job.guards & (producer.writes | producer.guards)
    return job.with_accesses(accesses_to(sorted(vouched), "guard"), instead_of=["guard"])
