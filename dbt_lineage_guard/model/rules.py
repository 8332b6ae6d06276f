"""What each rule means, for `explain`, the configuration and docs/rules.md."""

from msgspec import Struct


class Rule(Struct, frozen=True):
    severity: str
    meaning: str
    fix: str


RULES = {
    "missing-dependency": Rule(
        "by timing",
        "A job reads a table that another job writes, and nothing makes it wait for any writer. "
        "When the writer is late, the reader uses old data and still succeeds.",
        "In one DAG, add an edge from the writer to the reader. Across DAGs, put an ExternalTaskSensor before "
        "the reader, schedule its DAG on the writer's asset, or trigger it after the writer. If the reader's "
        "DAG triggers the writer's, set wait_for_completion.",
    ),
    "undeclared-cross-team-read": Rule(
        "by timing; error with no writer",
        "A job reads another team's table and nothing waits for it, so that team cannot see that the job "
        "depends on them. It is also reported when a job reads another dbt group's private model by name.",
        "Wait for the writer as for missing-dependency, or for the table with a SQL sensor. For a private "
        "model, ask its group for a public one.",
    ),
    "weak-dependency": Rule(
        "warning",
        "A path leads from the writer to the reader, but the reader can start before the writer has finished: "
        "a trigger rule such as one_success, an either-or asset condition, or a second way to start the DAG.",
        "Add a direct edge from the writer, tighten the trigger rule, or join the assets with &.",
    ),
    "previous-run-read": Rule(
        "warning",
        "Every writer of the table runs after the reader, so the reader sees the previous run's data. "
        "A wait would close a cycle.",
        "If that is not intended, reorder the tasks or split the writer.",
    ),
    "hidden-ref": Rule(
        "error; warning if the edge would close a cycle",
        "A dbt node reads another node's table by a literal name or through source(), and dbt's graph has no "
        "path between them, so dbt may build the two in either order.",
        "Replace the name or the source() with ref().",
    ),
    "broken-sensor": Rule(
        "error; warning for an older run or a DAG that was not loaded",
        "A sensor waits for a task or group that does not exist, can never pass, deadlocks, looks for a "
        "logical date that the other DAG has no run for, or waits for an older run than the latest.",
        "Correct the target, or set execution_delta or execution_date_fn from the two timetables. A sensor "
        "matches logical dates exactly; it never takes the latest run.",
    ),
    "unscheduled-model": Rule(
        "warning; info while a scheduled job's dbt selection is unknown",
        "A job reads a dbt model or snapshot that no job builds, so the table never changes.",
        "Add the model to a job's selection, for instance with a leading +. If a job that could not be read "
        "builds it, give that job's command under `jobs`.",
    ),
    "unguarded-external": Rule(
        "warning",
        "A table that no job writes has a freshness expectation on record, but nothing checks it before the "
        "job that reads it.",
        "Run `dbt source freshness` for it, or a SQL sensor that queries it, before the reader.",
    ),
    "unknown-producer": Rule(
        "warning",
        "A job reads a table that no known job writes, and nothing on record says how fresh it should be.",
        "If a job writes it, describe that job under `operators`, `functions` or `jobs`. Otherwise list the "
        "table under `external`, as static or with a freshness expectation.",
    ),
    "empty-selection": Rule(
        "warning",
        "A dbt command selects no node. dbt then does nothing and succeeds.",
        "Correct the selection, or remove the task.",
    ),
    "ungated-test": Rule(
        "info",
        "A table is read before its dbt tests have passed, so a failing test stops nothing.",
        "Use `dbt build`, or make the reader wait for the task that runs the tests.",
    ),
    "order-only-edge": Rule(
        "info",
        "An edge between two understood jobs carries no data. That is often meant, as for a clean-up task.",
        "If nothing else needs that order, remove the edge and the two can run side by side.",
    ),
    "unknown-lineage": Rule(
        "info",
        "Some or all of a job's tables, or a sensor's dates, could not be worked out. What is unknown was not checked.",
        "Describe the operator under `operators`, the helper under `functions`, or the job under `jobs`. "
        "Or list records of its runs under `runs`.",
    ),
    "stale-decision": Rule(
        "warning",
        "A decision has expired, or it matches no finding and was never applied.",
        "Decide again with `lineage-guard review`, or delete its line from lineage_guard_decisions.yml.",
    ),
}
