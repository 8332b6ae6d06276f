"""Nothing is known about where a table comes from."""

from dbt_lineage_guard.model.findings import Finding, Severity
from dbt_lineage_guard.reconciler.blames import blame_no_writer
from dbt_lineage_guard.reconciler.findings import need_finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rule import Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    if need.writers:
        return None
    # Files that come from outside are the rule, and few teams list them.
    severity: Severity = "info" if need.relation.is_location else "warning"
    return need_finding(RULE, severity, need, graphs, f"{need.job.id} reads {need.relation}, which no known job writes")


RULE = Rule(
    name="unknown-producer",
    severity="warning; info for a file",
    meaning="A job reads a table that no known job writes, and nothing on record says how fresh it should be.",
    fix=(
        "If a job writes it, describe that job under `operators`, `functions` or `jobs`. Otherwise list the table "
        "under `external`, as static or with a freshness expectation."
    ),
    remedies=("external-entry",),
    check_need=check_need,
    blame=blame_no_writer,
)
