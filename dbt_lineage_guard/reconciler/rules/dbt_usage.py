"""Rules about how dbt is used: reads that bypass it, private models, selections and tests."""

from collections.abc import Iterator

from dbt_lineage_guard.graphs.data import StoredRead
from dbt_lineage_guard.model.findings import Finding, Severity
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.tables import Table
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.wording import are_different_teams, finding, way_details


def hidden_refs(graphs: Graphs) -> Iterator[Finding]:
    jobs = graphs.pipeline.jobs.values()
    builders_are_known = bool(jobs) and not any(job.has_unknown_selection for job in jobs)
    for ref in graphs.pipeline.hidden_refs:
        how = "through source()" if ref.through_source else "by its name"
        cycle = "; a ref() would close a cycle" if ref.closes_cycle else ""
        message = f"{ref.reader} reads the dbt node {ref.target} {how}, so dbt does not build that first{cycle}"
        builders: list[Job | None] = [job for job in jobs if ref.reader_id in job.dbt_nodes]
        severity: Severity = "warning" if ref.closes_cycle else "error"
        for job in builders or [None]:
            yield finding(
                "hidden-ref",
                "info" if job is None and builders_are_known else severity,
                job,
                ref.relation,
                message,
                location=ref.location,
                writers=graphs.data.writers(ref.relation),
                chain=(ref.reader, f"{ref.relation.schema}.{ref.relation.name}"),
            )


def private_reads(graphs: Graphs) -> Iterator[Finding]:
    pipeline = graphs.pipeline
    for job in pipeline.jobs.values():
        for read in (*job.reads, *job.view_reads):
            table, team = pipeline.tables.get(read.relation, Table()), job.team_for(read)
            # `teams` may have given the group another name.
            is_outsider = are_different_teams(team, table.private_to) and are_different_teams(team, table.team)
            if read.by_name and is_outsider:
                yield finding(
                    "undeclared-cross-team-read",
                    "error",
                    job,
                    read.relation,
                    f"{job.id} ({team}) reads a private model of the dbt group {table.private_to} by its name",
                    writers=graphs.data.writers(read.relation),
                    relation_team=table.private_to,
                    **way_details(job, StoredRead(read.relation, (), read), pipeline),
                )


def empty_selections(graphs: Graphs) -> Iterator[Finding]:
    for job in graphs.pipeline.jobs.values():
        if job.empty_selections:
            commands = listed([f"`{command}`" for command in job.empty_selections])
            yield finding("empty-selection", "warning", job, None, f"{job.id} runs {commands}, which selects nothing")


def ungated_tests(graphs: Graphs) -> Iterator[Finding]:
    pipeline, precedence = graphs.pipeline, graphs.schedule.precedence
    testers: dict[str, list[str]] = {}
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
                writers = graphs.data.writers(way.relation)
                yield finding(
                    "ungated-test",
                    "info",
                    job,
                    way.relation,
                    message,
                    writers=writers,
                    **way_details(job, way, pipeline),
                )
