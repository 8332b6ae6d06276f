"""`report`: report.json, and the page with it inside."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timezone
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.features.check.checking import Filters, all_findings, check_graphs
from dbt_lineage_guard.features.check.decisions_file import read_decisions
from dbt_lineage_guard.features.check.results import CheckResult
from dbt_lineage_guard.features.fixes.results import Suggestion
from dbt_lineage_guard.features.fixes.suggest import propose
from dbt_lineage_guard.features.relationships.finding import survey
from dbt_lineage_guard.features.relationships.results import RelationshipsResult
from dbt_lineage_guard.features.report.graphs import (
    shown_dags,
    shown_edges,
    shown_flows,
    shown_jobs,
    shown_reads,
    shown_tables,
)
from dbt_lineage_guard.features.report.plans import shown_plans
from dbt_lineage_guard.features.report.redaction import Redactor
from dbt_lineage_guard.features.report.relationships import shown_relationship
from dbt_lineage_guard.features.report.results import Report, ReportResult, Rule, ShownFinding, ShownFix
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.page.document import is_our_page, stand_alone_page
from dbt_lineage_guard.page.reading import REPORT_FORMAT, REPORT_NAME, REPORT_VERSION
from dbt_lineage_guard.project.flows import flows_of
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.decided import rejected_among
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.rules import RULES
from dbt_lineage_guard.system.files import read_bytes, shown, write_atomically
from dbt_lineage_guard.system.programs import Progress, quiet

_PAGE_NAME = "index.html"


class ReportOptions(NamedTuple):
    fixes: bool = True
    relationships: bool = True
    stamp: bool = False
    airflow_url: str | None = None
    progress: Progress = quiet


def refuse_bad_options(out: Path, options: ReportOptions) -> None:
    """Raises an InputError for a bad option, before time is spent on loading the project."""
    if options.airflow_url is not None and not _is_plain_address(options.airflow_url):
        raise InputError("--airflow-url: give an address such as https://airflow.example.com, with no login or query")
    if out.exists() and not out.is_dir():
        raise InputError(f"{shown(out)}: is a file; --out names the folder for {_PAGE_NAME} and {REPORT_NAME}")
    for path, is_ours in ((out / _PAGE_NAME, is_our_page), (out / REPORT_NAME, _is_our_report)):
        if path.exists() and (old := read_bytes(path)) and not is_ours(old):
            raise InputError(f"{shown(path)}: was not written by lineage-guard. Remove it, or choose another --out.")


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and not set(url) & set("@?# ")


def _is_our_report(data: bytes) -> bool:
    return REPORT_FORMAT.encode() in data


def write_report(loaded: Loaded, out: Path, options: ReportOptions) -> ReportResult:
    graphs = graphs_of(loaded.assembled.pipeline)
    result = check_graphs(loaded, graphs, Filters())
    report, encode = _report(loaded, graphs, result, options), msgspec.json.encode
    write_atomically(out / REPORT_NAME, encode(report) + b"\n")
    page = stand_alone_page(encode(replace(report, relationships=())), encode(report.relationships))
    write_atomically(out / _PAGE_NAME, page)
    return ReportResult(
        shown(out / _PAGE_NAME), shown(out / REPORT_NAME), len(result.findings), result.coverage, result.warnings
    )


def _report(loaded: Loaded, graphs: Graphs, result: CheckResult, options: ReportOptions) -> Report:
    redactor, coverage, decisions = redactor_for(loaded), result.coverage, read_decisions(loaded.workspace.root)
    # Also those that `check` leaves out: a finding in the baseline still explains a stale table.
    is_all = not (result.baselined or result.rejected)
    findings = result.findings if is_all else all_findings(loaded, graphs, coverage, decisions)
    rejected = rejected_among(findings, decisions, date.today())
    rejections = (decision for decision in decisions.values() if decision.decision == "rejected")
    reasons = {key: rejection.reason for rejection in rejections for key in rejection.findings if key in rejected}
    suggestions = propose(loaded, options.progress).result.suggestions if options.fixes else ()
    joined = survey(loaded, progress=options.progress).result if options.relationships else RelationshipsResult(())
    options.progress("Writing the report")
    flows = FlowGraph(flows_of(graphs.pipeline, loaded.assembled.lineages), graphs.pipeline.tables)
    return Report(
        format=REPORT_FORMAT,
        format_version=REPORT_VERSION,
        created_at=datetime.now(timezone.utc).isoformat(timespec="seconds") if options.stamp else None,
        airflow_url=options.airflow_url and options.airflow_url.rstrip("/"),
        airflow=2 if loaded.export.airflow_version.startswith("2") else 3,
        coverage=replace(
            coverage,
            failed_files=tuple(map(redactor.failure, coverage.failed_files)),
            nothing_to_check=coverage.nothing_to_check and redactor.text(coverage.nothing_to_check),
        ),
        warnings=tuple(map(redactor.text, result.warnings)),
        rules={name: Rule(rule.severity, rule.meaning, rule.fix) for name, rule in RULES.items()},
        findings=tuple(_shown_findings(findings, result, reasons, suggestions, redactor)),
        fixes=tuple(_shown_fix(suggestion, redactor) for suggestion in suggestions),
        dags=tuple(shown_dags(graphs, redactor)),
        jobs=tuple(shown_jobs(graphs, redactor)),
        edges=tuple(shown_edges(graphs)),
        tables=tuple(shown_tables(loaded, flows, redactor)),
        reads=tuple(shown_reads(graphs)),
        flows=tuple(shown_flows(flows)),
        plans=tuple(shown_plans(loaded, graphs)),
        relationships=tuple(shown_relationship(relationship, redactor) for relationship in joined.relationships),
        has_relationships=options.relationships,
        skipped_joins=len(joined.coverage.skipped),
    )


def redactor_for(loaded: Loaded) -> Redactor:
    """Masks secrets once more than the readers did, since a report travels further."""
    supplied = [values for entry in loaded.workspace.settings.dbt or () for values in (entry.env, entry.vars)]
    secrets = Secrets({**os.environ, **loaded.readings.environment}, loaded.export.variables, *supplied)
    return Redactor(str(loaded.workspace.root), secrets)


def _shown_findings(
    findings: Sequence[Finding],
    result: CheckResult,
    reasons: Mapping[str, str],
    suggestions: Sequence[Suggestion],
    redactor: Redactor,
) -> Iterator[ShownFinding]:
    """The findings with their states and fixes. `reasons` has the reason for each rejected one."""
    still_open = {finding.id for finding in result.findings}
    fixes = {key: suggestion.id for suggestion in reversed(suggestions) for key in suggestion.findings}
    for finding in findings:
        yield ShownFinding(
            id=finding.id,
            rule=finding.rule,
            severity=finding.severity,
            state="open" if finding.id in still_open else "rejected" if finding.id in reasons else "baselined",
            job=finding.job,
            relation=finding.relation,
            via=finding.via,
            writers=finding.writers,
            unawaited=finding.unawaited,
            timing=finding.timing,
            message=redactor.text(finding.message),
            location=redactor.location(finding.location),
            chain=finding.chain,
            team=finding.team,
            relation_team=finding.relation_team,
            record=finding.record,
            loaded_by=finding.loaded_by,
            fix=fixes.get(finding.id),
            reason=redactor.text(reasons[finding.id]) if finding.id in reasons else None,
        )


def _shown_fix(suggestion: Suggestion, redactor: Redactor) -> ShownFix:
    return ShownFix(
        id=suggestion.id,
        kind=suggestion.kind,
        upstream=suggestion.upstream,
        downstream=suggestion.downstream,
        summary=redactor.text(suggestion.summary),
        code=suggestion.code and redactor.code(suggestion.code),
        price=suggestion.price,
        cautions=tuple(map(redactor.text, suggestion.cautions)),
        conflicts=suggestion.conflicts,
        requires=suggestion.requires,
        accepted=suggestion.decision == "accepted",
    )
