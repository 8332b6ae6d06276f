"""Applies the decisions and the baseline to the findings."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.decisions import Adopted, Decision
from dbt_lineage_guard.model.findings import SEVERITIES, Finding, finding_id


def rejected_ids(decisions: Mapping[str, Decision], today: date) -> set[str]:
    holding = (
        decision for decision in decisions.values() if decision.decision == "rejected" and decision.holds_on(today)
    )
    return {key for decision in holding for key in decision.findings}


def is_adopted(finding: Finding, baseline: Mapping[str, Adopted]) -> bool:
    """A finding that has become more severe since is reported again."""
    entry = baseline.get(finding.id)
    return entry is not None and SEVERITIES.index(entry.severity) <= SEVERITIES.index(finding.severity)


def stale_decisions(
    decisions: Mapping[str, Decision],
    findings: Sequence[Finding] | None,
    today: date,
    locations: Mapping[str, Location],
) -> Iterator[Finding]:
    """With no `findings`, some DAGs are missing, and a decision that matches nothing may be about one of them."""
    present = {finding.id for finding in findings or ()}
    for key, decision in sorted(decisions.items()):
        matches = findings is None or not present.isdisjoint(decision.findings)
        if decision.applied or (matches and decision.holds_on(today)):
            continue
        why = "matches no finding any more" if decision.holds_on(today) else f"expired after {decision.until}"
        yield Finding(
            id=finding_id("stale-decision", decision.job, decision.relation),
            rule="stale-decision",
            severity="warning",
            job=decision.job,
            relation=decision.relation,
            message=f"The decision {key} ({decision.decision}{f': {decision.about}' if decision.about else ''}) {why}",
            location=locations[key],
        )
