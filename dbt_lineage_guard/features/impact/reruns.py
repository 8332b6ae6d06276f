"""What Airflow runs again when a task is cleared with everything downstream of it."""

from collections.abc import Collection, Iterable, Iterator

from dbt_lineage_guard.features.impact.index import ImpactGraphs
from dbt_lineage_guard.model.airflow import AssetCondition
from dbt_lineage_guard.model.pipeline import Job


def rerun_with(origins: Iterable[str], impact_graphs: ImpactGraphs) -> set[str]:
    """Triggers and assets start other DAGs again. A sensor in another DAG has passed, and stays so."""
    pipeline, schedule = impact_graphs.graphs.pipeline, impact_graphs.graphs.schedule
    rerun = set(origins)
    count = 0
    while count < len(rerun):
        count = len(rerun)
        for name, tasks in schedule.tasks.items():
            condition = pipeline.dags[name].condition
            is_started = any(job.id in rerun and job.dag != name for job in schedule.starts.triggers_of(name))
            is_started |= condition is not None and _is_met(condition, rerun, impact_graphs)
            for job in tasks:
                if is_started or job.id in rerun or any(key in rerun for key in _before(job)):
                    rerun.add(job.id)
                    marked = impact_graphs.traits[job.id].clears if job.id in impact_graphs.traits else None
                    rerun.update([marked] if marked and marked in pipeline.jobs else [])
    return rerun


def _before(job: Job) -> Iterator[str]:
    return (key for key in job.parent_ids)


def _is_met(condition: AssetCondition, rerun: Collection[str], impact_graphs: ImpactGraphs) -> bool:
    if condition.kind == "asset":
        return any(job.id in rerun for job in impact_graphs.graphs.schedule.starts.producers_of(condition.asset))
    combine = all if condition.kind == "all" else any
    return combine(_is_met(part, rerun, impact_graphs) for part in condition.parts)
