"""Runs the rules."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec.structs import replace

from dbt_lineage_guard.model.evidence import urgency
from dbt_lineage_guard.model.findings import SEVERITIES, TIMINGS, Finding, Severity
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.rules import CHECKS


def reconcile(graphs: Graphs, levels: Mapping[str, Severity | Literal["off"]]) -> tuple[Finding, ...]:
    return apply_severities((finding for check in CHECKS for finding in check(graphs)), levels)


def apply_severities(
    findings: Iterable[Finding], levels: Mapping[str, Severity | Literal["off"]]
) -> tuple[Finding, ...]:
    """One finding for each rule, job and relation, the worst first."""
    found: dict[str, Finding] = {}
    for finding in sorted(findings, key=worst_first):
        level = levels.get(finding.rule, finding.severity)
        if level != "off":
            found.setdefault(finding.id, replace(finding, severity=level))
    return tuple(sorted(found.values(), key=worst_first))


def worst_first(finding: Finding) -> tuple[int, tuple[int, float], int, str, str, str]:
    timing = TIMINGS.index(finding.timing) if finding.timing else len(TIMINGS)
    severity = SEVERITIES.index(finding.severity)
    return severity, urgency(finding.record), timing, finding.job or "", finding.relation or "", finding.rule
