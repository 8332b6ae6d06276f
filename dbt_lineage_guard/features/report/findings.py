"""The findings, their causes and their fixes, as a report lists them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple, get_args

from dbt_lineage_guard.features.check.checking import all_findings, ranked_causes
from dbt_lineage_guard.features.check.decisions_file import read_decisions
from dbt_lineage_guard.features.check.results import CheckResult
from dbt_lineage_guard.features.fixes.results import Suggestion
from dbt_lineage_guard.features.report.redaction import Redactor
from dbt_lineage_guard.features.report.results import ShownCause, ShownFinding, ShownFix, State
from dbt_lineage_guard.model.findings import Cause, Finding
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.decided import rejected_among
from dbt_lineage_guard.reconciler.needs import Graphs


class AllFindings(NamedTuple):
    """Also those that `check` leaves out: a finding in the baseline still explains a stale table."""

    findings: Sequence[Finding]
    causes: Sequence[Cause]
    # By a finding's id.
    states: Mapping[str, State]
    rejection_reasons: Mapping[str, str]


def with_quieted_findings(result: CheckResult, loaded: Loaded, graphs: Graphs) -> AllFindings:
    states: dict[str, State] = {finding.id: "open" for finding in result.findings}
    if not (result.baselined or result.rejected):
        return AllFindings(result.findings, result.causes, states, {})
    decisions = read_decisions(loaded.workspace.root)
    findings = all_findings(loaded, graphs, result.coverage, decisions)
    rejected = rejected_among(findings, decisions, date.today())
    rejections = (decision for decision in decisions.values() if decision.decision == "rejected")
    reasons = {key: rejection.reason for rejection in rejections for key in rejection.findings if key in rejected}
    for finding in findings:
        states.setdefault(finding.id, "rejected" if finding.id in rejected else "baselined")
    causes = list(result.causes)
    for state in get_args(State)[1:]:
        causes += ranked_causes([finding for finding in findings if states[finding.id] == state], loaded, graphs)
    return AllFindings(findings, causes, states, reasons)


def shown_findings(found: AllFindings, suggestions: Sequence[Suggestion], redactor: Redactor) -> Iterator[ShownFinding]:
    fixes = {key: suggestion.id for suggestion in reversed(suggestions) for key in suggestion.findings}
    for finding in found.findings:
        reason = found.rejection_reasons.get(finding.id)
        yield ShownFinding(
            id=finding.id,
            rule=finding.rule,
            severity=finding.severity,
            state=found.states[finding.id],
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
            reason=reason and redactor.text(reason),
            read_location=finding.read_location and redactor.location(finding.read_location),
            includes=finding.includes,
        )


def shown_cause(cause: Cause, redactor: Redactor) -> ShownCause:
    return ShownCause(
        id=cause.id,
        summary=redactor.text(cause.summary),
        findings=cause.findings,
        effect=cause.effect and redactor.text(cause.effect),
        edit=redactor.text(cause.edit),
        location=redactor.location(cause.location),
        team=cause.team,
        downstream_tables=cause.downstream_tables,
        exposures=cause.exposures,
    )


def shown_fix(suggestion: Suggestion, redactor: Redactor) -> ShownFix:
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
