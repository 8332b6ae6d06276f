"""`audit`."""

from collections.abc import Sequence
from datetime import date

from dbt_lineage_guard.features.check.checking import Filters, coverage_of, is_dag_wanted, refuse_unknown_filters
from dbt_lineage_guard.features.check.decisions_file import read_decisions
from dbt_lineage_guard.features.runs.audited_file import Reported, read_audited, write_audited
from dbt_lineage_guard.features.runs.observe import NO_RECORDS
from dbt_lineage_guard.features.runs.results import AuditedNeed, AuditResult, UnrecordedNeed
from dbt_lineage_guard.model.evidence import Record, urgency
from dbt_lineage_guard.model.findings import Coverage
from dbt_lineage_guard.model.runs import DAY, DAYS_KEPT, start_of, time_text
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.observations.records import OF_NO_USE
from dbt_lineage_guard.project.observations.stale_reads import auditable_needs
from dbt_lineage_guard.reconciler.decided import rejected_among
from dbt_lineage_guard.reconciler.needs import Graphs, Need, graphs_of
from dbt_lineage_guard.reconciler.ownership import are_different_teams
from dbt_lineage_guard.reconciler.reconcile import need_findings
from dbt_lineage_guard.system.files import locked


def audit(loaded: Loaded, filters: Filters, since: float | None, *, remember: bool) -> AuditResult:
    refuse_unknown_filters(loaded, *filters)
    workspace, graphs = loaded.workspace, graphs_of(loaded.assembled.pipeline)
    findings = list(need_findings(graphs))
    ids = {(finding.job, finding.relation): finding.id for finding in findings}
    rejected = rejected_among(findings, read_decisions(workspace.root), date.today())
    wanted = [need for need in auditable_needs(graphs) if _is_wanted(need, filters)]
    needs = [need for need in wanted if ids.get((need.job.id, str(need.relation))) not in rejected]
    records = [(need, record) for need in needs if (record := _record_of(need, graphs)) and record.runs]
    path, first = workspace.path(workspace.settings.runs.audited), time_text(since) if since else ""
    with locked(workspace.root):
        earlier = {report.key: report for report in read_audited(path)}
        audited = []
        for need, record in records:
            new = sum(report.key not in earlier and report.started >= first for report in _reports(need, record))
            unnamed = 0 if earlier or since else record.stale_count - len(record.stale)
            job, relation = need.job, str(need.relation)
            finding = ids.get((job.id, relation))
            audited.append(AuditedNeed(job.id, relation, need.writers, finding, job.location, record, new + unnamed))
        if remember and loaded.intake.newest:
            reported = earlier | {report.key: report for need, record in records for report in _reports(need, record)}
            oldest = time_text(start_of(loaded.intake.newest) - 2 * DAYS_KEPT * DAY)
            write_audited(path, (report for report in reported.values() if report.started >= oldest))
    unrecorded = tuple(
        UnrecordedNeed(need.job.id, str(need.relation), "writer" if record else "reader")
        for need in needs
        if not ((record := _record_of(need, graphs)) and record.runs)
    )
    coverage = coverage_of(loaded, graphs)
    return AuditResult(
        tuple(sorted(audited, key=lambda audited: (urgency(audited.record), audited.job, audited.relation))),
        unrecorded,
        len(wanted) - len(needs),
        loaded.intake,
        coverage,
        _why_nothing(loaded, coverage, audited, unrecorded, first),
        tuple(warning for warning in loaded.warnings if not warning.startswith(OF_NO_USE)),
    )


def _record_of(need: Need, graphs: Graphs) -> Record | None:
    return graphs.pipeline.records.get(need.job.id, {}).get(str(need.relation))


def _reports(need: Need, record: Record) -> list[Reported]:
    return [Reported(need.job.id, str(need.relation), read.started, read.run_id or "") for read in record.stale]


def _is_wanted(need: Need, filters: Filters) -> bool:
    own = list(filter(None, (need.job.team_for(way.read) for way in need.reads)))
    is_teams = not filters.teams or any(not are_different_teams(a, b) for a in own for b in filters.teams)
    return is_teams and is_dag_wanted(need.job.dag, filters.dags)


def _why_nothing(
    loaded: Loaded, coverage: Coverage, audited: Sequence[AuditedNeed], unrecorded: Sequence[UnrecordedNeed], since: str
) -> str | None:
    newest = loaded.intake.newest
    if newest is None:
        return NO_RECORDS
    if unrecorded and not audited:
        return "the records have no runs of both the reader and the writer of any unmet need."
    if newest < since[:10]:
        return f"the newest record is of {newest}, which is before --since."
    return coverage.nothing_to_check
