"""A reader comes before every writer of its table."""

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.blames import job_of
from dbt_lineage_guard.reconciler.findings import need_finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need, awaitable_writers
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    if not need.writers or awaitable_writers(need, graphs):
        return None
    verb = "tests" if need.is_of_a_test else "reads"
    message = f"{need.job.id} runs before {listed(need.writers)}, so it {verb} the {need.relation} of the previous run"
    return need_finding(RULE, "warning", need, graphs, message)


def blame(found: Finding, graphs: Graphs) -> Blame:
    dag = job_of(found, graphs).dag
    return Blame((RULE.name, dag), f"{dag} uses tables before they are written, so it sees the previous run's rows")


RULE = Rule(
    name="previous-run-read",
    severity="warning",
    meaning=(
        "Every writer of the table runs after the reader, so the reader sees the previous run's data. A wait would "
        "close a cycle."
    ),
    fix="If that is not intended, reorder the tasks or split the writer. A dbt test of two models belongs after "
    "both: in Cosmos, set should_detach_multiple_parents_tests.",
    check_need=check_need,
    blame=blame,
)
