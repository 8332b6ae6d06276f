"""A reader waits for one of a table's loaders, and runs beside another."""

from collections.abc import Sequence

from dbt_lineage_guard.graphs.data import JobWrite
from dbt_lineage_guard.model.access import slices_may_overlap
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.blames import job_of
from dbt_lineage_guard.reconciler.findings import need_finding
from dbt_lineage_guard.reconciler.head_starts import head_start
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    if len(need.awaited) == len(need.writers) or need.is_of_a_test:
        return None
    writes = [write for write in graphs.data.filling_writes(need.relation) if write.job in need.writers]
    awaited = [write for write in writes if write.job in need.awaited]
    beside = {
        write.job
        for write in writes
        if write.job not in need.awaited
        and _adds_other_rows(write, awaited, need, graphs)
        and graphs.schedule.may_overlap(need.job.id, write.job)
    }
    if not beside:
        return None
    unawaited = tuple(sorted(beside))
    message = (
        f"{need.job.id} waits for {listed(need.awaited)}, but not for {listed(unawaited)}, "
        f"which also adds rows to {need.relation}"
    )
    return need_finding(RULE, "warning", need, graphs, message, unawaited=unawaited)


def _adds_other_rows(write: JobWrite, awaited: Sequence[JobWrite], need: Need, graphs: Graphs) -> bool:
    kind, rows = write.access.kind, write.access.slice
    is_read = any(slices_may_overlap(way.read.slice, rows) for way in need.reads)
    # A second build of a dbt node brings the same rows. Writers below one prefix often have nothing else in common.
    if not is_read or need.table.node in graphs.pipeline.jobs[write.job].dbt_nodes or need.relation.is_location:
        return False
    if kind == "replace":
        return not any(_is_the_same_rows(write, other) for other in awaited)
    return kind in ("append", "merge")


def _is_the_same_rows(first: JobWrite, second: JobWrite) -> bool:
    is_one_table = first.access.relation == second.access.relation
    return is_one_table and slices_may_overlap(first.access.slice, second.access.slice)


def blame(found: Finding, graphs: Graphs) -> Blame:
    reader, writer = job_of(found, graphs), graphs.pipeline.jobs[found.unawaited[0]]
    summary = f"{reader.dag} waits for only some of a table's loaders in {writer.dag}"
    seconds, effect = head_start(reader, writer, graphs)
    edit = "Make the readers wait for every loader."
    return Blame((RULE.name, reader.dag, writer.dag), summary, edit, effect=effect, head_start_seconds=seconds)


RULE = Rule(
    name="partial-wait",
    severity="warning",
    meaning=(
        "A job waits for one writer of a table, but can run at the same time as another that adds other rows. "
        "It then reads a part of the rows and still succeeds."
    ),
    fix="Make the reader wait for the other writers too. If it needs only one writer's rows, add that condition.",
    check_need=check_need,
    blame=blame,
)
