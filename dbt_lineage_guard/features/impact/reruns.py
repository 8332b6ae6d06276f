"""What Airflow runs again when a task is cleared with everything downstream of it."""

from collections.abc import Collection, Iterable

from dbt_lineage_guard.graphs.schedule import Schedule
from dbt_lineage_guard.graphs.sensor_dates import match_dates
from dbt_lineage_guard.model.airflow import AssetCondition
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Job


def rerun_with(origins: Iterable[JobId], schedule: Schedule) -> set[JobId]:
    """The origins, and all that runs again with them. A sensor in another DAG has passed, and stays so."""
    rerun = set(origins)
    count = 0
    while count < len(rerun):
        count = len(rerun)
        for name, tasks in schedule.tasks.items():
            condition = schedule.pipeline.dags[name].condition
            is_started = any(job.id in rerun and job.dag != name for job in schedule.starts.triggers_of(name))
            is_started |= condition is not None and _is_met(condition, name, rerun, schedule)
            for job in tasks:
                if is_started or job.id in rerun or not rerun.isdisjoint(job.parent_ids):
                    rerun.add(job.id)
                    rerun.update(_cleared_by(job, schedule))
    return rerun


def _cleared_by(job: Job, schedule: Schedule) -> list[JobId]:
    """The job that a marker names, unless that job's DAG lacks a run with the marker's date."""
    marker, pipeline = job.marker, schedule.pipeline
    if marker is None or marker.job not in pipeline.jobs:
        return []
    own, other = pipeline.dags[job.dag], pipeline.dags[pipeline.jobs[marker.job].dag]
    if marker.delta_seconds is None or any(schedule.starts.is_given_dates(dag.id) for dag in (own, other)):
        return [marker.job]
    if own.clock is None or other.clock is None:
        # Runs that are started by hand can be given any date.
        return [] if all(schedule.starts.cadence[dag.id] for dag in (own, other)) else [marker.job]
    if not all(clock.has_phase and clock.starts for clock in (own.clock, other.clock)):
        return [marker.job]
    return [] if match_dates(own.clock, other.clock, marker.delta_seconds, ()).unmatched else [marker.job]


def _is_met(condition: AssetCondition, dag: str, rerun: Collection[JobId], schedule: Schedule) -> bool:
    if condition.kind == "asset":
        return any(job.id in rerun for job in schedule.starts.producers_for(dag, condition.asset))
    combine = all if condition.kind == "all" else any
    return combine(_is_met(part, dag, rerun, schedule) for part in condition.parts)
