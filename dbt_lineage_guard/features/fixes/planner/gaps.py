"""Turns findings into what a fix has to bring about."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from dbt_lineage_guard.features.fixes.planner.trial import State
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.comparison import subject_of
from dbt_lineage_guard.reconciler.needs import Graphs, Need, awaitable_writers
from dbt_lineage_guard.reconciler.rules import partial_wait, rule_of, write_race

# In the order in which they are planned, since the earlier ones may close the later.
GapKind = Literal["ref", "sensor-repair", "wait", "guard", "test-gate"]


class Gap(NamedTuple):
    kind: GapKind
    finding: Finding
    # The job that has to wait, and the jobs of which it has to wait for one.
    job: JobId | None
    after: tuple[JobId, ...] = ()
    relation: Relation | None = None

    def is_closed_in(self, state: State) -> bool:
        if self.kind == "wait" and self.job:
            return any(state.graphs.schedule.precedence.is_over_before(key, self.job) for key in self.after)
        return subject_of(self.finding) not in state.subjects


def gaps_of(finding: Finding, graphs: Graphs) -> Iterator[Gap]:
    """None if only advice can be given. A table with several loaders has a gap for each."""
    rule, need = rule_of(finding), graphs.needs_by_name.get((finding.job, finding.relation))
    if "ref" in rule.remedies:
        yield Gap("ref", finding, finding.job)
    elif "sensor-repair" in rule.remedies:
        yield Gap("sensor-repair", finding, finding.job)
    elif rule is write_race.RULE:
        yield from _between_writers(finding, graphs)
    elif "test-gate" in rule.remedies:
        yield _before_tests(finding, graphs)
    elif need is None:
        return
    elif rule is partial_wait.RULE:
        yield from (Gap("wait", finding, finding.job, (key,), need.relation) for key in finding.unawaited)
    elif need.is_met or is_tested_in_passing(need):
        return
    elif not need.writers and "external-entry" in rule.remedies:
        yield Gap("guard", finding, finding.job, (), need.relation)
    elif "wait" in rule.remedies and finding.timing != "on-demand":
        loaders = _loaders(need, graphs)
        options: list[tuple[JobId, ...]] = [(key,) for key in loaders] if len(loaders) > 1 else [need.writers]
        yield from (Gap("wait", finding, finding.job, writers, need.relation) for writers in options)


def is_tested_in_passing(need: Need) -> bool:
    """`dbt build` takes in each test that touches what it builds. Such a test is no reason to wait for another DAG."""
    is_elsewhere = bool(need.writers) and all(dag_of(writer) != need.job.dag for writer in need.writers)
    return need.is_of_a_test and "build" in need.job.dbt_verbs and bool(need.job.dbt_nodes) and is_elsewhere


def _loaders(need: Need, graphs: Graphs) -> list[JobId]:
    """The writers that each bring rows of their own while the reader may run, so that no one of them suffices."""
    if len(need.writers) < 2 or need.table.node or need.relation.is_location:
        return []
    writes = graphs.data.filling_writes(need.relation)
    adding = {write.job for write in writes if write.access.kind in ("append", "merge") or write.access.slice}
    able = [job.id for job in awaitable_writers(need, graphs) if job.id in adding]
    return [key for key in able if graphs.schedule.may_overlap(need.job.id, key)]


def _between_writers(finding: Finding, graphs: Graphs) -> Iterator[Gap]:
    """Within a DAG, a table is emptied before it is loaded, and amended afterwards. Any other order is a guess."""
    assert finding.job is not None
    job, loader = graphs.pipeline.jobs[finding.job], graphs.pipeline.jobs[finding.writers[0]]
    if job.dag != loader.dag or job is loader:
        return
    writes = [access for access in job.accesses if access.mode == "write" and str(access.relation) == finding.relation]
    kinds = {write.kind for write in writes}
    if kinds == {"amend"}:
        yield Gap("wait", finding, job.id, (loader.id,))
    elif kinds == {"empty"}:
        loaders = (graphs.pipeline.jobs[key] for key in graphs.data.fillers(writes[0].relation))
        beside = (other for other in loaders if other.dag == job.dag and graphs.schedule.may_overlap(job.id, other.id))
        yield from (Gap("wait", finding, other.id, (job.id,)) for other in beside)


def _before_tests(finding: Finding, graphs: Graphs) -> Gap:
    assert finding.job is not None
    reader = graphs.pipeline.jobs[finding.job]
    relation = next(way.relation for way in graphs.data.stored_reads(reader) if str(way.relation) == finding.relation)
    testers = (
        tester.id for writer in awaited_writers(finding, graphs) for tester in testers_of(relation, writer, graphs)
    )
    return Gap("test-gate", finding, reader.id, tuple(testers), relation)


def awaited_writers(finding: Finding, graphs: Graphs) -> list[Job]:
    """Those that are over before the finding's job starts, or are that job."""
    reader, is_over_before = finding.job, graphs.schedule.precedence.is_over_before
    return [
        graphs.pipeline.jobs[key]
        for key in finding.writers
        if reader and (key == reader or is_over_before(key, reader))
    ]


def testers_of(relation: Relation | None, writer: Job, graphs: Graphs) -> list[Job]:
    """The jobs after a writer that run the table's blocking tests which it does not run itself."""
    table = graphs.pipeline.tables.get(relation) if relation else None
    pending = table.blocking_tests - writer.dbt_tests if table else None
    if not pending:
        return []
    able = (job for job in graphs.schedule.tasks[writer.dag] if pending <= job.dbt_tests)
    return [job for job in able if graphs.schedule.paths.leads(writer.id, job.id)]
