"""A dbt command selects nothing."""

from collections.abc import Iterator

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Rule


def check(graphs: Graphs) -> Iterator[Finding]:
    for job in graphs.pipeline.jobs.values():
        if job.empty_selections:
            commands = listed([f"`{command}`" for command in job.empty_selections])
            yield finding(RULE, "warning", job, None, f"{job.id} runs {commands}, which selects nothing")


RULE = Rule(
    name="empty-selection",
    severity="warning",
    meaning="A dbt command selects no node. dbt then does nothing and succeeds.",
    fix="Correct the selection, or remove the task.",
    check=check,
)
