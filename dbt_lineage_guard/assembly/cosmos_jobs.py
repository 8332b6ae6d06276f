"""What Cosmos tasks do that their dbt command does not show."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.assembly.dbt_lineage import DbtLineage
from dbt_lineage_guard.assembly.work import Work
from dbt_lineage_guard.model.airflow import ProbedDag
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.readers.airflow.assets import table_of


def with_run_time_outlets(job: Job, dags: Iterable[ProbedDag]) -> Job:
    """Cosmos emits an asset for each relation that it builds, with a URI that exists only at run time."""
    awaited = [asset for dag in dags if dag.condition for asset in dag.condition.assets]
    built = job.writes | job.defines
    emitted = [asset for asset in awaited if (table := table_of(asset)) and any(r.matches(table[0]) for r in built)]
    return replace(job, outlets=(*job.outlets, *emitted))


def as_watcher(job: Job, work: Work, producer: str, dag: ProbedDag, projects: Sequence[DbtLineage]) -> Job:
    """It builds nothing. Its success shows that the producer has built its node, and the nodes before that."""
    before = {
        lineage.relations[key]
        for lineage in projects
        for key in lineage.selector.ancestors(job.dbt_nodes & lineage.project.nodes.keys())
        if key in lineage.relations
    }
    named = [task.id for task in dag.tasks if task.id == producer or task.id.endswith(f".{producer}")]
    return replace(
        job,
        watches=max(
            named, key=lambda task: (task == producer, job.task.startswith(task.rpartition(".")[0])), default=None
        ),
        guards=job.writes | before | work.guards,
        view_reads=(),
        writes=frozenset(),
        defines=frozenset(),
        dbt_nodes=frozenset(),
        gaps=(),
    )


def limited_to_producer(job: Job, jobs: Mapping[str, Job]) -> Job:
    """A watcher vouches only for what its producer really builds or checks."""
    producer = jobs.get(f"{job.dag}:{job.watches}")
    return replace(job, guards=job.guards & (producer.writes | producer.guards)) if producer else job
