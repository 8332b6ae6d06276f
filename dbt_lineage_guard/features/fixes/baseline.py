"""`baseline`."""

from dbt_lineage_guard.features.check.baseline_file import BASELINE_NAME, write_baseline
from dbt_lineage_guard.features.check.checking import coverage_of
from dbt_lineage_guard.features.fixes.results import BaselineResult
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile


def adopt_findings(loaded: Loaded, *, allow_partial: bool) -> BaselineResult:
    graphs = graphs_of(loaded.assembled.pipeline)
    findings, coverage = reconcile(graphs, loaded.workspace.settings.rules), coverage_of(loaded, graphs)
    if not coverage.is_complete and not allow_partial:
        warning = f"The check is incomplete, so {BASELINE_NAME} was not written. --allow-partial writes it anyway."
        return BaselineResult(BASELINE_NAME, 0, coverage, (*loaded.warnings, warning))
    write_baseline(loaded.workspace.root, findings)
    return BaselineResult(BASELINE_NAME, len(findings), coverage, loaded.warnings)
