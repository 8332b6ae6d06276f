"""Applies the decisions and the baseline to the findings."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.findings import SEVERITIES, Finding, finding_id
from dbt_lineage_guard.model.suggestions import Adopted, Decision


def rejected_ids(decisions: Mapping[str, Decision], today: date) -> set[str]:
    holding = (each for each in decisions.values() if each.decision == "rejected" and each.holds_on(today))
    return {key for each in holding for key in each.findings}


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
    for key, each in sorted(decisions.items()):
        matches = findings is None or not present.isdisjoint(each.findings)
        if each.applied or (matches and each.holds_on(today)):
            continue
        why = "matches no finding any more" if each.holds_on(today) else f"expired after {each.until}"
        yield Finding(
            id=finding_id("stale-decision", each.job, each.relation),
            rule="stale-decision",
            severity="warning",
            job=each.job,
            relation=each.relation,
            message=f"The decision {key} ({each.decision}{f': {each.about}' if each.about else ''}) {why}",
            location=locations[key],
        )
