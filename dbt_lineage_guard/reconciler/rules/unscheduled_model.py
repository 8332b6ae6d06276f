"""A job reads a dbt model that no job builds."""

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.blames import origin_of
from dbt_lineage_guard.reconciler.findings import need_finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    if need.writers or not need.table.node:
        return None
    message = f"{need.job.id} reads {need.relation}, a dbt {need.table.kind} that no job builds"
    if graphs.has_unknown_selection:
        return need_finding(RULE, "info", need, graphs, f"{message}, unless a job whose selection is unknown does")
    return need_finding(RULE, "warning", need, graphs, message)


def blame(found: Finding, graphs: Graphs) -> Blame:
    origin = origin_of(found, graphs)
    return Blame(
        (RULE.name, origin), f"models in {origin} are read, and no job builds them", "Add them to a selection."
    )


RULE = Rule(
    name="unscheduled-model",
    severity="warning; info while a scheduled job's dbt selection is unknown",
    meaning="A job reads a dbt model or snapshot that no job builds, so the table never changes.",
    fix=(
        "Add the model to a job's selection, for instance with a leading +. If a job that could not be read builds "
        "it, give that job's command under `jobs`."
    ),
    check_need=check_need,
    blame=blame,
)
