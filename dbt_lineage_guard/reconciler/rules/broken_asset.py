"""A DAG waits for assets that never come."""

from collections.abc import Iterator

from dbt_lineage_guard.model.findings import Finding, Severity
from dbt_lineage_guard.reconciler.blames import job_of
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check(graphs: Graphs) -> Iterator[Finding]:
    """One finding for each such DAG, on its first task."""
    faults = graphs.schedule.asset_faults
    for name in dict.fromkeys(fault.dag for fault in faults):
        of_one_dag = [fault for fault in faults if fault.dag == name]
        dag = graphs.pipeline.dags[name]
        roots = (job for job in graphs.schedule.tasks[name] if not job.parents)
        if first := min(roots, key=lambda job: job.task, default=None):
            severity: Severity = "error" if any(fault.severity == "error" for fault in of_one_dag) else "warning"
            reasons = "; ".join(fault.reason for fault in of_one_dag)
            starts = "is never started by its assets" if dag.clock else "never starts"
            writers = tuple(sorted({producer for fault in of_one_dag for producer in fault.producers}))
            message = f"{name} {starts}: {reasons}"
            yield finding(RULE, severity, first, None, message, location=dag.location, writers=writers)


def blame(found: Finding, graphs: Graphs) -> Blame:
    dag = job_of(found, graphs).dag
    edit = "Give the writer an outlet that the schedule names exactly."
    return Blame((RULE.name, dag), f"{dag} waits for assets that never come", edit, head_start_seconds=0)


RULE = Rule(
    name="broken-asset",
    severity="error if a near match shows the mistake; else warning",
    meaning=(
        "A DAG is scheduled on assets, and nothing that was loaded emits what its condition needs. "
        "Airflow shows no error: the DAG just never starts."
    ),
    fix=(
        "Spell the asset exactly as its producer does, and give the producer an outlet that it really emits. "
        "If the events come from outside these DAGs, reject the finding."
    ),
    check=check,
    blame=blame,
)
