"""A path leads from writer to reader, but does not hold the reader back."""

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.blames import blame_link, job_of
from dbt_lineage_guard.reconciler.findings import need_finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    reader = need.job.id
    upstream = [writer for writer in need.writers if graphs.schedule.paths.leads(writer, reader)]
    if not upstream:
        return None
    message = (
        f"{reader} comes after {listed(upstream)}, which writes {need.relation}, but can start before that is done"
    )
    link = graphs.schedule.weak_link(upstream[0], reader)
    return need_finding(RULE, "warning", need, graphs, f"{message}: {link.reason}" if link else message)


def blame(found: Finding, graphs: Graphs) -> Blame:
    reader, schedule = job_of(found, graphs).id, graphs.schedule
    writer = next(writer for writer in found.writers if schedule.paths.leads(writer, reader))
    link, reason = schedule.weak_link(writer, reader) or (reader, f"the way to {reader} is not sure")
    return blame_link(link, reason, "readers can start too early", graphs)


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
    blame=blame,
)
