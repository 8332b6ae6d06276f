"""Applies the decisions and the baseline to the findings."""

from collections.abc import Mapping
from datetime import date

from dbt_lineage_guard.model.decisions import Adopted, Decision
from dbt_lineage_guard.model.findings import SEVERITIES, Finding


def rejected_ids(decisions: Mapping[str, Decision], today: date) -> set[str]:
    holding = (
        decision for decision in decisions.values() if decision.decision == "rejected" and decision.holds_on(today)
    )
    return {key for decision in holding for key in decision.findings}


def is_adopted(finding: Finding, baseline: Mapping[str, Adopted]) -> bool:
    """True if the baseline lists the finding, and it has not become more severe since."""
    entry = baseline.get(finding.id)
    return entry is not None and SEVERITIES.index(entry.severity) <= SEVERITIES.index(finding.severity)
