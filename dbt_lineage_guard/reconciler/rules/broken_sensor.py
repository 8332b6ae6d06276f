"""A sensor does not wait for what it is meant to."""

from collections.abc import Iterator

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.reconciler.findings import finding
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check(graphs: Graphs) -> Iterator[Finding]:
    relying: dict[JobId, list[str]] = {}
    for need in graphs.needs:
        if need.broken_sensor:
            relying.setdefault(need.broken_sensor, []).append(read_name(need))
    for verdict in graphs.schedule.verdicts:
        if verdict.fault:
            job, reads = graphs.pipeline.jobs[verdict.sensor], tuple(sorted(relying.get(verdict.sensor, ())))
            yield finding(RULE, verdict.fault.severity, job, None, f"{job.id}: {verdict.fault.reason}", includes=reads)


def read_name(need: Need) -> str:
    """How `includes` names a read that relies on the sensor."""
    return f"{need.job.id} reads {need.relation}"


def blame(found: Finding, _graphs: Graphs) -> Blame:
    edit = "Correct its target or its dates."
    return Blame((RULE.name, found.job or ""), f"the sensor {found.job} is broken", edit, head_start_seconds=0)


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
    blame=blame,
    lists_its_faults=True,
)
