"""Applies the decisions and the baseline to the findings. Neither covers a finding that has become worse since."""

from collections.abc import Iterable, Mapping
from datetime import date

from dbt_lineage_guard.model.decisions import Adopted, Decision, Extent
from dbt_lineage_guard.model.findings import SEVERITIES, Finding, finding_id
from dbt_lineage_guard.reconciler.rules import rule_of

_ANY_EXTENT = Extent("error")


def extent_of(finding: Finding) -> Extent:
    return Extent(finding.severity, finding.includes if rule_of(finding).lists_its_faults else None)


def extents_of(findings: Iterable[Finding]) -> dict[str, Extent]:
    """What a decision about the findings records."""
    return _merged((finding.shared_id, extent_of(finding)) for finding in findings)


def is_within(finding: Finding, extent: Extent | None) -> bool:
    if extent is None or SEVERITIES.index(finding.severity) < SEVERITIES.index(extent.severity):
        return False
    return extent.includes is None or set(finding.includes).issubset(extent.includes)


def rejected_extents(decision: Decision) -> dict[str, Extent]:
    if decision.decision != "rejected":
        return {}
    return dict.fromkeys(decision.findings, _ANY_EXTENT) | decision.extents


def rejected_among(findings: Iterable[Finding], decisions: Mapping[str, Decision], today: date) -> set[str]:
    """The ids of the findings that a rejection covers today."""
    holding = (decision for decision in decisions.values() if decision.holds_on(today))
    extents = _merged(pair for decision in holding for pair in rejected_extents(decision).items())
    return _ids_within(findings, extents)


def adopted_among(findings: Iterable[Finding], baseline: Mapping[str, Adopted]) -> set[str]:
    """The ids of the findings that the baseline covers."""
    entries = (
        (finding_id(entry.rule, entry.job, entry.relation), Extent(entry.severity, entry.includes))
        for entry in baseline.values()
    )
    return _ids_within(findings, _merged(entries))


def _ids_within(findings: Iterable[Finding], extents: Mapping[str, Extent]) -> set[str]:
    if not extents:
        return set()
    return {finding.id for finding in findings if is_within(finding, extents.get(finding.shared_id))}


def _merged(pairs: Iterable[tuple[str, Extent]]) -> dict[str, Extent]:
    merged: dict[str, Extent] = {}
    for key, extent in pairs:
        other = merged.get(key, extent)
        severity = min(extent.severity, other.severity, key=SEVERITIES.index)
        if extent.includes is None or other.includes is None:
            merged[key] = Extent(severity)
        else:
            merged[key] = Extent(severity, tuple(sorted({*extent.includes, *other.includes})))
    return merged
