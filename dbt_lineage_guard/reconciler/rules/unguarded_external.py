"""Nothing checks that a table loaded from outside is fresh."""

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.blames import origin_of
from dbt_lineage_guard.reconciler.findings import need_finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    if need.writers or not need.table.expects_freshness:
        return None
    message = f"{need.job.id} reads {need.relation}, and nothing checks first that it is fresh"
    if need.guard_fault:
        message = f"{need.job.id} reads {need.relation} even if it is stale"
    return need_finding(RULE, "warning", need, graphs, message)


def blame(found: Finding, graphs: Graphs) -> Blame:
    origin = origin_of(found, graphs)
    edit = "Put `dbt source freshness` or a SQL sensor before the readers."
    return Blame((RULE.name, origin), f"nothing checks that tables of {origin} are fresh before they are read", edit)


RULE = Rule(
    name="unguarded-external",
    severity="warning",
    meaning=(
        "A table that no job writes has a freshness expectation on record, but nothing checks it before the job "
        "that reads it."
    ),
    fix="Run `dbt source freshness` for it, or a SQL sensor that queries it, before the reader.",
    remedies=("guard", "external-entry"),
    check_need=check_need,
    blame=blame,
)
