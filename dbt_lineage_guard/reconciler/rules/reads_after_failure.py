"""A reader waits until its writer is over, and runs even if that failed."""

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.blames import blame_link, job_of
from dbt_lineage_guard.reconciler.findings import need_finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rule import Blame, Rule

# A task with one of these is there to deal with a failure.
_FOR_FAILURES = ("all_failed", "one_failed")


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    job, schedule = need.job, graphs.schedule
    if any(schedule.precedence.unfailed_before(writer, job.id) for writer in need.awaited):
        return None
    if need.is_of_a_test or job.trigger_rule in _FOR_FAILURES:
        return None
    writes = graphs.data.filling_writes(need.relation)
    if all(write.access.kind == "unknown" for write in writes if write.job in need.awaited):
        return None
    message = f"{job.id} reads {need.relation} even after a failure of {listed(need.awaited)}"
    link = schedule.weak_link(need.awaited[0], job.id, failure=True)
    if link and graphs.pipeline.jobs[link.job].trigger_rule in _FOR_FAILURES:
        return None
    message += f": {link.reason}" if link else ""
    return need_finding(RULE, "warning", need, graphs, message, unawaited=need.awaited)


def blame(found: Finding, graphs: Graphs) -> Blame:
    reader = job_of(found, graphs).id
    unnamed = (reader, f"{reader} only waits until its writers are over")
    link, reason = graphs.schedule.weak_link(found.unawaited[0], reader, failure=True) or unnamed
    return blame_link(link, reason, "readers go on after a failure", graphs)


RULE = Rule(
    name="reads-after-failure",
    severity="warning",
    meaning=(
        "A job waits until a table's writer is over, but also runs when that has failed: behind all_done, or "
        "a sensor that accepts a failed state. It then reads old or half-written data, and can turn the run green."
    ),
    fix=(
        "Use all_success, or none_failed if the writer may be skipped. Take `failed` out of a sensor's "
        "allowed_states, and sense the writer itself rather than its whole DAG."
    ),
    check_need=check_need,
    blame=blame,
)
