"""Says what was not understood, and how to describe it."""

from collections.abc import Iterator

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.reconciler.blames import job_of
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Blame, Rule
from dbt_lineage_guard.reconciler.unknowns import lineage_of, unknowns_by_job, unknowns_of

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
    if unknown.lacks_a_value:
        return f"Give it one under `airflow.{unknown.section}`."
    if unknown.subject:
        return f"Describe {unknown.subject} under `{unknown.section}`."
    return f"Describe {job.id} under `jobs`."


def blame(found: Finding, graphs: Graphs) -> Blame:
    """One cause for each thing that could be described, or else for each operator and reason."""
    job = job_of(found, graphs)
    unknown = unknowns_of(job, graphs)[0]
    if unknown.subject:
        fault = "has no value" if unknown.lacks_a_value else "was not understood"
        return Blame((RULE.name, unknown.subject), f"{unknown.subject} {fault}", _advice(job, unknown))
    named = job.operator.rpartition(".")[2] or job.dag
    summary = f"tasks of {named} were not understood: {unknown.cause}"
    return Blame((RULE.name, job.operator or job.dag, unknown.cause), summary, "Describe them under `jobs`.")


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
    blame=blame,
)
