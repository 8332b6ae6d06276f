"""What is not known about each job."""

from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Job, Lineage
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.reconciler.needs import Graphs


def unknowns_by_job(graphs: Graphs) -> dict[JobId, list[Unknown]]:
    return {key: unknowns_of(job, graphs) for key, job in graphs.pipeline.jobs.items()}


def unknowns_of(job: Job, graphs: Graphs) -> list[Unknown]:
    """A job's own unknowns, with those of the views that it reads and of its sensor's dates."""
    verdicts = graphs.verdicts_by_sensor.get(job.id, ())
    of_dates = (Unknown("run-time", verdict.doubt) for verdict in verdicts if verdict.doubt and not verdict.fault)
    return [*job.unknowns, *graphs.data.doubts(job), *of_dates]


def lineage_of(job: Job, unknowns: list[Unknown]) -> Lineage:
    found = job.reads or job.writes or job.defines or job.guards or job.inspects or job.dbt_tests
    if unknowns:
        return "partial" if found else "unknown"
    return "known" if found else "none"
