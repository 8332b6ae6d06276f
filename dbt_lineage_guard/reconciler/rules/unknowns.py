"""Says what was not understood, and how to tell us."""

from collections.abc import Iterator

from dbt_lineage_guard.model.evidence import Gap
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.pipeline import Job, Lineage
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.wording import finding

_MOST_REASONS = 3


def gaps_by_job(graphs: Graphs) -> dict[str, list[Gap]]:
    """A job's own gaps, with those of the views that it reads and of its sensor's dates."""
    gaps = {key: [*job.gaps, *map(Gap, graphs.data.doubts(job))] for key, job in graphs.pipeline.jobs.items()}
    for verdict in graphs.schedule.verdicts:
        if verdict.doubt and not verdict.fault:
            gaps[verdict.sensor].append(Gap(verdict.doubt))
    return gaps


def lineage_of(job: Job, gaps: list[Gap]) -> Lineage:
    found = job.reads or job.writes or job.defines or job.guards or job.inspects or job.dbt_tests
    if gaps:
        return "partial" if found else "unknown"
    return "known" if found else "none"


def unknown_lineage(graphs: Graphs) -> Iterator[Finding]:
    for key, gaps in gaps_by_job(graphs).items():
        if gaps:
            job = graphs.pipeline.jobs[key]
            reasons = "; ".join(gap.reason for gap in gaps[:_MOST_REASONS])
            more = f"; and {len(gaps) - _MOST_REASONS} more" if len(gaps) > _MOST_REASONS else ""
            extent = "partly unknown" if lineage_of(job, gaps) == "partial" else "unknown"
            yield finding(
                "unknown-lineage", "info", job, None, f"{key} is {extent}: {reasons}{more}. {_advice(job, gaps[0])}"
            )


def _advice(job: Job, gap: Gap) -> str:
    if gap.section == "variables":
        return "Give it one under `airflow.variables`."
    return f"Describe {gap.subject} under `{gap.section}`." if gap.subject else f"Describe {job.id} under `jobs`."
