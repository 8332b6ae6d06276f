"""What Airflow runs again when a task is cleared with everything downstream of it."""

from collections.abc import Collection, Iterable, Iterator

from dbt_lineage_guard.analysis.atlas import Atlas
from dbt_lineage_guard.model.airflow import AssetCondition
from dbt_lineage_guard.model.pipeline import Job


def rerun_with(origins: Iterable[str], atlas: Atlas) -> set[str]:
    """Triggers and assets start other DAGs again. A sensor in another DAG has passed, and stays so."""
    pipeline, schedule = atlas.graphs.pipeline, atlas.graphs.schedule
    rerun = set(origins)
    count = 0
    while count < len(rerun):
        count = len(rerun)
        for name, tasks in schedule.tasks.items():
            condition = pipeline.dags[name].condition
            is_started = any(job.id in rerun and job.dag != name for job in schedule.starts.triggers_of(name))
            is_started |= condition is not None and _is_met(condition, rerun, atlas)
            for job in tasks:
                if is_started or job.id in rerun or any(key in rerun for key in _before(job)):
                    rerun.add(job.id)
                    marked = atlas.traits[job.id].clears if job.id in atlas.traits else None
                    rerun.update([marked] if marked and marked in pipeline.jobs else [])
    return rerun


def _before(job: Job) -> Iterator[str]:
    return (f"{job.dag}:{parent}" for parent in job.parents)


def _is_met(condition: AssetCondition, rerun: Collection[str], atlas: Atlas) -> bool:
    if condition.kind == "asset":
        return any(job.id in rerun for job in atlas.graphs.schedule.starts.producers_of(condition.asset))
    combine = all if condition.kind == "all" else any
    return combine(_is_met(part, rerun, atlas) for part in condition.parts)
