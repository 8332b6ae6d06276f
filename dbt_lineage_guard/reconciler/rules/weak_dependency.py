"""A path leads from writer to reader, but does not hold the reader back."""

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.findings import need_finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rule import Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    reader = need.job.id
    upstream = [writer for writer in need.writers if graphs.schedule.paths.leads(writer, reader)]
    if not upstream:
        return None
    message = (
        f"{reader} comes after {listed(upstream)}, which writes {need.relation}, but can start before that is done"
    )
    return need_finding(RULE, "warning", need, graphs, message)


RULE = Rule(
    name="weak-dependency",
    severity="warning",
    meaning=(
        "A path leads from the writer to the reader, but the reader can start before the writer has finished: a "
        "trigger rule such as one_success, an either-or asset condition, or a second way to start the DAG."
    ),
    fix="Add a direct edge from the writer, tighten the trigger rule, or join the assets with &.",
    remedies=("wait", "advice"),
    check_need=check_need,
)
