"""Says what was not understood, and how to describe it."""

from collections.abc import Iterator

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Rule
from dbt_lineage_guard.reconciler.unknowns import lineage_of, unknowns_by_job

_MOST_REASONS = 3


def check(graphs: Graphs) -> Iterator[Finding]:
    for key, unknowns in unknowns_by_job(graphs).items():
        if unknowns:
            job = graphs.pipeline.jobs[key]
            reasons = "; ".join(unknown.reason for unknown in unknowns[:_MOST_REASONS])
            more = f"; and {len(unknowns) - _MOST_REASONS} more" if len(unknowns) > _MOST_REASONS else ""
            extent = "partly unknown" if lineage_of(job, unknowns) == "partial" else "unknown"
            yield finding(RULE, "info", job, None, f"{key} is {extent}: {reasons}{more}. {_advice(job, unknowns[0])}")


def _advice(job: Job, unknown: Unknown) -> str:
    if unknown.section == "variables":
        return "Give it one under `airflow.variables`."
    if unknown.subject:
        return f"Describe {unknown.subject} under `{unknown.section}`."
    return f"Describe {job.id} under `jobs`."


RULE = Rule(
    name="unknown-lineage",
    severity="info",
    meaning=(
        "Some or all of a job's tables, or a sensor's dates, could not be worked out. What is unknown was not checked."
    ),
    fix=(
        "Describe the operator under `operators`, the helper under `functions`, or the job under `jobs`. Or list "
        "records of its runs under `runs`."
    ),
    remedies=(),
    check=check,
)
