"""`report`: report.json, and the page with it inside."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timezone
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from dbt_lineage_guard.assembly.flows import flows_of
from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import CheckResult, Finding
from dbt_lineage_guard.model.relationships import RelationshipsResult
from dbt_lineage_guard.model.report import Report, ReportResult, ShownFinding, ShownFix
from dbt_lineage_guard.model.rules import RULES
from dbt_lineage_guard.model.suggestions import Suggestion
from dbt_lineage_guard.page.document import is_our_page, stand_alone_page
from dbt_lineage_guard.page.reading import REPORT_FORMAT, REPORT_NAME, REPORT_VERSION
from dbt_lineage_guard.reconciler.decided import rejected_ids
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.render.redaction import Redactor
from dbt_lineage_guard.stores.decisions import read_decisions
from dbt_lineage_guard.system.files import read_bytes, shown, write_atomically
from dbt_lineage_guard.system.programs import Progress, quiet
from dbt_lineage_guard.workflows.check import Filters, all_findings, judged
from dbt_lineage_guard.workflows.load import Loaded
from dbt_lineage_guard.workflows.relationships import survey
from dbt_lineage_guard.workflows.report_graphs import (
    shown_dags,
    shown_edges,
    shown_flows,
    shown_jobs,
    shown_reads,
    shown_tables,
)
from dbt_lineage_guard.workflows.report_plans import shown_plans
from dbt_lineage_guard.workflows.report_relationships import shown_relationship
from dbt_lineage_guard.workflows.suggest import propose

_PAGE_NAME = "index.html"


class ReportOptions(NamedTuple):
    fixes: bool = True
    relationships: bool = True
    stamp: bool = False
    airflow_url: str | None = None
    progress: Progress = quiet


def refuse_bad_options(out: Path, options: ReportOptions) -> None:
    """Before the project is loaded, which takes a while."""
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
    result = judged(loaded, graphs, Filters())
    report, encode = _report(loaded, graphs, result, options), msgspec.json.encode
    write_atomically(out / REPORT_NAME, encode(report) + b"\n")
    page = stand_alone_page(encode(replace(report, relationships=())), encode(report.relationships))
    write_atomically(out / _PAGE_NAME, page)
    return ReportResult(
        shown(out / _PAGE_NAME), shown(out / REPORT_NAME), len(result.findings), result.coverage, result.warnings
    )


def _report(loaded: Loaded, graphs: Graphs, result: CheckResult, options: ReportOptions) -> Report:
    redactor, coverage, decisions = _redactor_for(loaded), result.coverage, read_decisions(loaded.workspace.root)
    # Also those that `check` leaves out: a gap in the baseline still explains a stale table.
    is_all = not (result.baselined or result.rejected)
    findings = result.findings if is_all else all_findings(loaded, graphs, coverage, decisions)
    rejected = rejected_ids(decisions, date.today())
    rejections = (each for each in decisions.values() if each.decision == "rejected")
    reasons = {key: each.reason for each in rejections for key in each.findings if key in rejected}
    suggestions = propose(loaded, options.progress).result.suggestions if options.fixes else ()
    joined = survey(loaded, progress=options.progress).result if options.relationships else RelationshipsResult(())
    options.progress("Writing the report")
    flows = FlowGraph(flows_of(graphs.pipeline, loaded.assembled.lineages))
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
        rules=RULES,
        findings=tuple(_shown_findings(findings, result, reasons, suggestions, redactor)),
        fixes=tuple(_shown_fix(each, redactor) for each in suggestions),
        dags=tuple(shown_dags(graphs, redactor)),
        jobs=tuple(shown_jobs(graphs, redactor)),
        edges=tuple(shown_edges(graphs)),
        tables=tuple(shown_tables(loaded, flows, redactor)),
        reads=tuple(shown_reads(graphs)),
        flows=tuple(shown_flows(flows)),
        plans=tuple(shown_plans(loaded, graphs)),
        relationships=tuple(shown_relationship(each, redactor) for each in joined.relationships),
        has_relationships=options.relationships,
        skipped_joins=len(joined.coverage.skipped),
    )


def _redactor_for(loaded: Loaded) -> Redactor:
    """The readers have taken out the secrets that they knew of. A report travels further, so it is gone over again."""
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
    """`reasons` say why each rejected one was."""
    still_open = {each.id for each in result.findings}
    fixes = {key: each.id for each in reversed(suggestions) for key in each.findings}
    for each in findings:
        yield ShownFinding(
            id=each.id,
            rule=each.rule,
            severity=each.severity,
            state="open" if each.id in still_open else "rejected" if each.id in reasons else "baselined",
            job=each.job,
            relation=each.relation,
            via=each.via,
            writers=each.writers,
            unawaited=each.unawaited,
            timing=each.timing,
            message=redactor.text(each.message),
            location=redactor.location(each.location),
            chain=each.chain,
            team=each.team,
            relation_team=each.relation_team,
            record=each.record,
            loaded_by=each.loaded_by,
            fix=fixes.get(each.id),
            reason=redactor.text(reasons[each.id]) if each.id in reasons else None,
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
