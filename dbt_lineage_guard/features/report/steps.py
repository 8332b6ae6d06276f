"""`report`: report.json, and the page with it inside."""

import os
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from dbt_lineage_guard.config.secrets import Secrets
from dbt_lineage_guard.features.check.checking import Filters, check_graphs
from dbt_lineage_guard.features.check.results import CheckResult
from dbt_lineage_guard.features.fixes.suggest import propose
from dbt_lineage_guard.features.impact.steps import impact_graphs_of
from dbt_lineage_guard.features.relationships.cached import all_relationships
from dbt_lineage_guard.features.relationships.queries.files import query_files
from dbt_lineage_guard.features.relationships.results import RelationshipsResult
from dbt_lineage_guard.features.report.delays import Delays
from dbt_lineage_guard.features.report.findings import shown_cause, shown_findings, shown_fix, with_quieted_findings
from dbt_lineage_guard.features.report.graphs import (
    shown_dags,
    shown_edges,
    shown_exposures,
    shown_flows,
    shown_jobs,
    shown_reads,
    shown_tables,
)
from dbt_lineage_guard.features.report.plans import shown_plans
from dbt_lineage_guard.features.report.redaction import Redactor
from dbt_lineage_guard.features.report.relationships import shown_relationship
from dbt_lineage_guard.features.report.results import Report, ReportResult, Rule
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.page.document import is_our_page, stand_alone_page
from dbt_lineage_guard.page.reading import REPORT_FORMAT, REPORT_NAME, REPORT_VERSION
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.rules import RULES
from dbt_lineage_guard.reconciler.unknowns import unknowns_by_job
from dbt_lineage_guard.system.cache import Cache
from dbt_lineage_guard.system.files import read_bytes, shown, write_atomically
from dbt_lineage_guard.system.programs import Progress, quiet

_PAGE_NAME = "index.html"


class ReportOptions(NamedTuple):
    fixes: bool = True
    relationships: bool = True
    stamp: bool = False
    airflow_url: str | None = None
    progress: Progress = quiet
    cache: Cache | None = None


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
    redactor = redactor_for(loaded)
    report, encode = _report(loaded, graphs, result, options, redactor), redactor.encoded
    write_atomically(out / REPORT_NAME, encode(report) + b"\n")
    page = stand_alone_page(encode(replace(report, relationships=())), encode(report.relationships))
    write_atomically(out / _PAGE_NAME, page)
    return ReportResult(
        shown(out / _PAGE_NAME), shown(out / REPORT_NAME), len(result.findings), result.coverage, result.warnings
    )


def _report(loaded: Loaded, graphs: Graphs, result: CheckResult, options: ReportOptions, redactor: Redactor) -> Report:
    coverage, found = result.coverage, with_quieted_findings(result, loaded, graphs)
    suggestions = propose(loaded, options.progress, options.cache).result.suggestions if options.fixes else ()
    joined = _relationships(loaded, options) if options.relationships else RelationshipsResult(())
    options.progress("Writing the report")
    impact_graphs, unknowns = impact_graphs_of(loaded, graphs), unknowns_by_job(graphs)
    delays = Delays(impact_graphs, unknowns)
    jobs = tuple(shown_jobs(graphs, unknowns, delays, redactor))
    tables = tuple(shown_tables(loaded, impact_graphs.flows, delays, redactor))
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
            not_production=tuple(map(redactor.text, coverage.not_production)),
        ),
        warnings=tuple(map(redactor.text, result.warnings)),
        rules={name: Rule(rule.severity, rule.meaning, rule.fix) for name, rule in RULES.items()},
        findings=tuple(shown_findings(found, suggestions, redactor)),
        fixes=tuple(shown_fix(suggestion, redactor) for suggestion in suggestions),
        dags=tuple(shown_dags(graphs, redactor)),
        jobs=jobs,
        edges=tuple(shown_edges(graphs)),
        tables=tables,
        reads=tuple(shown_reads(graphs)),
        flows=tuple(shown_flows(impact_graphs)),
        plans=tuple(shown_plans(loaded, graphs)),
        relationships=tuple(shown_relationship(relationship, redactor) for relationship in joined.relationships),
        has_relationships=options.relationships,
        skipped_joins=len(joined.coverage.skipped),
        causes=tuple(shown_cause(cause, redactor) for cause in found.causes),
        delays=tuple(delays.shown),
        exposures=tuple(shown_exposures(impact_graphs)),
    )


def _relationships(loaded: Loaded, options: ReportOptions) -> RelationshipsResult:
    queries = query_files(as_tuple(loaded.workspace.settings.queries), loaded.workspace.root)
    namespace = loaded.assembled.namespaces.of(Place())
    return all_relationships(loaded, queries, namespace, options.progress, options.cache or Cache(None))


def redactor_for(loaded: Loaded) -> Redactor:
    """Masks secrets once more than the readers did, since a report travels further."""
    supplied = [values for entry in loaded.workspace.settings.dbt or () for values in (entry.env, entry.vars)]
    secrets = Secrets({**os.environ, **loaded.readings.environment}, loaded.export.variables, *supplied)
    return Redactor(str(loaded.workspace.root), secrets)
