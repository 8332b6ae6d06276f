"""A reader comes before every writer of its table."""

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.findings import need_finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need, awaitable_writers
from dbt_lineage_guard.reconciler.rule import Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    if not need.writers or awaitable_writers(need, graphs):
        return None
    message = f"{need.job.id} runs before {listed(need.writers)}, so it reads the {need.relation} of the previous run"
    return need_finding(RULE, "warning", need, graphs, message)


RULE = Rule(
    name="previous-run-read",
    severity="warning",
    meaning=(
        "Every writer of the table runs after the reader, so the reader sees the previous run's data. A wait would "
        "close a cycle."
    ),
    fix="If that is not intended, reorder the tasks or split the writer.",
    check_need=check_need,
)
