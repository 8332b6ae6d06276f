"""An edge between two jobs carries no data."""

from collections.abc import Iterator

from dbt_lineage_guard.graphs.data import DataGraph
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.blames import job_of
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check(graphs: Graphs) -> Iterator[Finding]:
    jobs = graphs.pipeline.jobs
    for job in filter(_is_understood_work, jobs.values()):
        parents = filter(_is_understood_work, (jobs[key] for key in job.parent_ids))
        idle = [parent.task for parent in parents if not _carries_data(parent, job, graphs.data)]
        if idle and not any(graphs.data.doubts(job)):
            message = f"{job.id} waits for {', '.join(idle)}, but uses none of the same tables"
            yield finding(RULE, "info", job, None, message)


def _is_understood_work(job: Job) -> bool:
    """True if its tables are known. Sensors, branches and empty tasks are there to give order, so they do not count."""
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
    if not given.isdisjoint(used):
        return True
    # Patterns and locations share rows with relations of other names.
    index = data.index_of(given)
    return any(index.sharing_rows(relation) for relation in used)


def blame(found: Finding, graphs: Graphs) -> Blame:
    dag = job_of(found, graphs).dag
    return Blame((RULE.name, dag), f"{dag} has edges that carry no data")


RULE = Rule(
    name="order-only-edge",
    severity="info",
    meaning="An edge between two understood jobs carries no data. That is often meant, as for a clean-up task.",
    fix="If nothing else needs that order, remove the edge and the two can run side by side.",
    remedies=(),
    check=check,
    blame=blame,
)
