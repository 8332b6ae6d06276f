"""Nothing makes a reader wait for a table's writer."""

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.blames import blame_no_wait
from dbt_lineage_guard.reconciler.findings import no_wait_finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rule import Rule


def check_need(need: Need, graphs: Graphs) -> Finding | None:
    if not need.writers:
        return None
    verb = "tests" if need.is_of_a_test else "reads"
    return no_wait_finding(RULE, need, graphs, f"{need.job.id} {verb} {need.relation}, and nothing waits for it")


RULE = Rule(
    name="missing-dependency",
    severity="by timing; warning for a test",
    meaning=(
        "A job reads a table that another job writes, and nothing makes it wait for any writer. When the writer is "
        "late, the reader uses old data and still succeeds."
    ),
    fix=(
        "In one DAG, add an edge from the writer to the reader. Across DAGs, put an ExternalTaskSensor before the "
        "reader, schedule its DAG on the writer's asset, or trigger it after the writer. If the reader's DAG "
        "triggers the writer's, set wait_for_completion."
    ),
    remedies=("wait", "advice"),
    check_need=check_need,
    blame=blame_no_wait,
)
