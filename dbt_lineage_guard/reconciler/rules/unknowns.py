"""Says what was not understood, and how to tell us."""

from collections.abc import Iterator

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Job, Lineage
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.wording import finding

_MOST_REASONS = 3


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


def unknown_lineage(graphs: Graphs) -> Iterator[Finding]:
    for key, unknowns in unknowns_by_job(graphs).items():
        if unknowns:
            job = graphs.pipeline.jobs[key]
            reasons = "; ".join(unknown.reason for unknown in unknowns[:_MOST_REASONS])
            more = f"; and {len(unknowns) - _MOST_REASONS} more" if len(unknowns) > _MOST_REASONS else ""
            extent = "partly unknown" if lineage_of(job, unknowns) == "partial" else "unknown"
            yield finding(
                "unknown-lineage", "info", job, None, f"{key} is {extent}: {reasons}{more}. {_advice(job, unknowns[0])}"
            )


def _advice(job: Job, unknown: Unknown) -> str:
    if unknown.section == "variables":
        return "Give it one under `airflow.variables`."
    return (
        f"Describe {unknown.subject} under `{unknown.section}`."
        if unknown.subject
        else f"Describe {job.id} under `jobs`."
    )
