"""A sensor does not wait for what it is meant to."""

from collections.abc import Iterator

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Rule


def check(graphs: Graphs) -> Iterator[Finding]:
    for verdict in graphs.schedule.verdicts:
        if verdict.fault:
            job = graphs.pipeline.jobs[verdict.sensor]
            yield finding(RULE, verdict.fault.severity, job, None, f"{job.id}: {verdict.fault.reason}")


RULE = Rule(
    name="broken-sensor",
    severity="error; warning for an older run or a DAG that was not loaded",
    meaning=(
        "A sensor waits for a task or group that does not exist, can never pass, deadlocks, looks for a logical "
        "date that the other DAG has no run for, or waits for an older run than the latest."
    ),
    fix=(
        "Correct the target, or set execution_delta or execution_date_fn from the two timetables. A sensor matches "
        "logical dates exactly; it never takes the latest run."
    ),
    remedies=("sensor-repair", "advice"),
    check=check,
)
