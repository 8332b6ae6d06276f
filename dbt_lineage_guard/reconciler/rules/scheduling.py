"""Rules about the schedule itself: its sensors and its edges."""

from collections.abc import Iterator

from dbt_lineage_guard.graphs.data import DataGraph, overlaps
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import job_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.wording import finding


def broken_sensors(graphs: Graphs) -> Iterator[Finding]:
    for verdict in graphs.schedule.verdicts:
        if verdict.fault:
            job = graphs.pipeline.jobs[verdict.sensor]
            yield finding("broken-sensor", verdict.fault.severity, job, None, f"{job.id}: {verdict.fault.reason}")


def order_only_edges(graphs: Graphs) -> Iterator[Finding]:
    jobs = graphs.pipeline.jobs
    for job in filter(_is_understood_work, jobs.values()):
        parents = filter(_is_understood_work, (jobs[job_id(job.dag, parent)] for parent in job.parents))
        idle = [parent.task for parent in parents if not _carries_data(parent, job, graphs.data)]
        if idle and not any(graphs.data.doubts(job)):
            message = f"{job.id} waits for {', '.join(idle)}, but uses none of the same tables"
            yield finding("order-only-edge", "info", job, None, message)


def _is_understood_work(job: Job) -> bool:
    """Sensors, branches and empty tasks are there to give order, so their edges say nothing."""
    gives_order = job.role in ("sensor", "control") or job.skips_children or job.waits or job.triggers
    return not (gives_order or job.unknowns or job.empty_selections)


def _carries_data(earlier: Job, later: Job, data: DataGraph) -> bool:
    if earlier.task in later.pulls_from:
        return True
    given = earlier.writes | earlier.defines | earlier.guards | earlier.inspects
    used = data.with_all_behind(
        [*(read.relation for read in later.reads), *later.inspects, *later.defines, *later.guards]
    )
    used |= later.writes
    return not given.isdisjoint(used) or any(overlaps(a, b) for b in used if "*" in b.name for a in given)
