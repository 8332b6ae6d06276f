"""Nothing is known about where a table comes from."""

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.findings import need_finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rule import Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    if need.writers:
        return None
    return need_finding(
        RULE, "warning", need, graphs, f"{need.job.id} reads {need.relation}, which no known job writes"
    )


RULE = Rule(
    name="unknown-producer",
    severity="warning",
    meaning="A job reads a table that no known job writes, and nothing on record says how fresh it should be.",
    fix=(
        "If a job writes it, describe that job under `operators`, `functions` or `jobs`. Otherwise list the table "
        "under `external`, as static or with a freshness expectation."
    ),
    remedies=("external-entry",),
    check_need=check_need,
)
