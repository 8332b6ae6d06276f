"""What is not known about each job."""

from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Job, Lineage
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.reconciler.needs import Graphs


def unknowns_by_job(graphs: Graphs) -> dict[JobId, list[Unknown]]:
    """A job's own unknowns, with those of the views that it reads and of its sensor's dates."""
    unknowns = {key: [*job.unknowns, *graphs.data.doubts(job)] for key, job in graphs.pipeline.jobs.items()}
    for verdict in graphs.schedule.verdicts:
        if verdict.doubt and not verdict.fault:
            unknowns[verdict.sensor].append(Unknown("run-time", verdict.doubt))
    return unknowns


def lineage_of(job: Job, unknowns: list[Unknown]) -> Lineage:
    found = job.reads or job.writes or job.defines or job.guards or job.inspects or job.dbt_tests
    if unknowns:
        return "partial" if found else "unknown"
    return "known" if found else "none"
