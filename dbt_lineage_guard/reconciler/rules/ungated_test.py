"""A table is read before its dbt tests have passed."""

from collections.abc import Iterator

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.reconciler.findings import finding, read_details
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rule import Blame, Rule


def check(graphs: Graphs) -> Iterator[Finding]:
    pipeline, precedence = graphs.pipeline, graphs.schedule.precedence
    testers: dict[str, list[JobId]] = {}
    for key, job in pipeline.jobs.items():
        for test in job.dbt_tests:
            testers.setdefault(test, []).append(key)
    met = {(need.job.id, need.relation) for need in graphs.needs if need.is_met and need.writers}
    tested = {relation: table.blocking_tests for relation, table in pipeline.tables.items() if table.blocking_tests}
    for key, job in pipeline.jobs.items():
        seen: set[Relation] = set()
        for way in graphs.data.stored_reads(job):
            tests = tested.get(way.relation)
            if not tests or way.relation in seen:
                continue
            seen.add(way.relation)
            # A job that builds both the table and its reader is at fault only if the tests are run at all.
            is_own = way.relation in job.writes and way.read.node is not None and not testers.keys().isdisjoint(tests)
            pending = [
                test
                for test in tests - job.gating_tests
                if not any(precedence.succeeded_before(tester, key) for tester in testers.get(test, ()))
            ]
            if pending and (is_own or (key, way.relation) in met):
                message = f"{key} reads {way.relation} before {len(pending)} of its dbt tests have passed"
                details = read_details(job, way, pipeline)
                yield finding(
                    RULE, "info", job, way.relation, message, writers=graphs.data.writers(way.relation), **details
                )


def blame(found: Finding, _graphs: Graphs) -> Blame:
    dag = dag_of(found.writers[0])
    return Blame((RULE.name, dag), f"tables of {dag} are read before their tests have passed")


RULE = Rule(
    name="ungated-test",
    severity="info",
    meaning="A table is read before its dbt tests have passed, so a failing test stops nothing.",
    fix="Use `dbt build`, or make the reader wait for the task that runs the tests.",
    remedies=("test-gate", "advice"),
    check=check,
    blame=blame,
)
