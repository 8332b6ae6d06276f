"""A retry adds rows that the failed try had already committed."""

from collections.abc import Iterator

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check(graphs: Graphs) -> Iterator[Finding]:
    for job in graphs.pipeline.jobs.values():
        for access in job.accesses if job.retries else ():
            is_exposed = access.mode == "write" and access.kind == "append" and access.commits_early
            if is_exposed and not _looks_before_it_adds(job, access.relation):
                message = (
                    f"{job.id} commits new rows to {access.relation} and can still fail afterwards, "
                    "so a retry adds them again"
                )
                yield finding(RULE, "warning", job, access.relation, message)


def _looks_before_it_adds(job: Job, table: Relation) -> bool:
    """True for Python that queries the table and builds nothing from it, which is usually to add the missing rows."""
    read = {access.relation for access in job.reads}
    built = {access.relation for access in job.accesses if access.mode == "write" and access.kind != "append"}
    return "Python" in job.operator and table in read and built <= read


def blame(found: Finding, _graphs: Graphs) -> Blame:
    edit = "Delete the run's rows before adding them, or do all the work in one transaction."
    return Blame((RULE.name, found.job or ""), f"a retry of {found.job} doubles rows", edit)


RULE = Rule(
    name="unsafe-retry",
    severity="warning",
    meaning=(
        "A job with retries commits an append and has more to do. If that fails, the retry appends the same rows "
        "again and succeeds."
    ),
    fix=(
        "Delete the run's rows before adding them, or merge on a key. Or run all the statements in one "
        "transaction, or move what follows the append to a task of its own."
    ),
    check=check,
    blame=blame,
)
