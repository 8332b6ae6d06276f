"""A decision no longer does anything. This rule judges the decisions, not the pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.decisions import Decision
from dbt_lineage_guard.model.findings import Finding, finding_id
from dbt_lineage_guard.reconciler.rule import Rule


def stale_decisions(
    decisions: Mapping[str, Decision],
    findings: Sequence[Finding] | None,
    today: date,
    locations: Mapping[str, Location],
) -> Iterator[Finding]:
    """Finds the decisions that expired or match nothing. `findings` is None if DAGs are missing, and may match."""
    present = {finding.id for finding in findings or ()}
    for key, decision in sorted(decisions.items()):
        matches = findings is None or not present.isdisjoint([*decision.findings, *decision.extents])
        if decision.applied or (matches and decision.holds_on(today)):
            continue
        why = "matches no finding any more" if decision.holds_on(today) else f"expired after {decision.until}"
        yield Finding(
            id=finding_id(RULE.name, decision.job, decision.relation),
            rule=RULE.name,
            severity="warning",
            job=decision.job,
            relation=decision.relation,
            message=f"The decision {key} ({decision.decision}{f': {decision.about}' if decision.about else ''}) {why}",
            location=locations[key],
        )


RULE = Rule(
    name="stale-decision",
    severity="warning",
    meaning="A decision has expired, or it matches no finding and was never applied.",
    fix="Decide again with `lineage-guard review`, or delete its line from lineage_guard_decisions.yml.",
    remedies=(),
)
