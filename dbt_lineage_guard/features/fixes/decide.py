"""`accept`, `reject` and `baseline`."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec.structs import replace

from dbt_lineage_guard.features.check.baseline_file import BASELINE_NAME, write_baseline
from dbt_lineage_guard.features.check.checking import coverage_of
from dbt_lineage_guard.features.check.decisions_file import DECISIONS_NAME, read_decisions, record_decisions
from dbt_lineage_guard.features.fixes.results import BaselineResult, Decided, Suggestion
from dbt_lineage_guard.features.fixes.suggest import Proposal
from dbt_lineage_guard.model.decisions import Decision
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from dbt_lineage_guard.reconciler.rules import broken_sensor, rule_of
from dbt_lineage_guard.system.git import user_name


def decide(
    proposal: Proposal,
    ids: Sequence[str],
    verdict: Literal["accepted", "rejected"],
    *,
    reason: str = "",
    until: date | None = None,
    by: str | None = None,
) -> Decided:
    """All of the ids are recorded, or none."""
    root, today = proposal.loaded.workspace.root, date.today()
    if verdict == "rejected" and not reason.strip():
        raise InputError("a rejection needs a reason")
    recorded = read_decisions(root)
    chosen = [_find(key, proposal, recorded) for key in ids]
    if verdict == "accepted":
        standing = {
            key for key, decision in recorded.items() if decision.decision == "accepted" and decision.holds_on(today)
        }
        refuse_conflicts(proposal, standing | {suggestion.id for suggestion in chosen})
    decisions = {
        suggestion.id: replace(
            suggestion, decision=verdict, by=by or user_name(root), date=today, reason=reason, until=until, applied=None
        )
        for suggestion in chosen
    }
    record_decisions(root, decisions.values())
    suggestions = {suggestion.id: suggestion for suggestion in proposal.result.suggestions}
    warnings = [f"{until} is in the past, so this has already expired."] if until and until < today else []
    for key in (key for key in decisions if verdict == "accepted" and key in suggestions):
        lacking = [other for other in suggestions[key].requires if other not in decisions and other not in recorded]
        warnings += [f"{key} closes all of its findings only together with {', '.join(lacking)}."] if lacking else []
    return Decided(DECISIONS_NAME, tuple(decisions.values()), tuple(warnings))


def _find(typed: str, proposal: Proposal, recorded: dict[str, Decision]) -> Decision:
    """By the start of a suggestion's id, or of one of its findings'. An earlier decision can be changed."""
    current = {suggestion.id: suggestion for suggestion in proposal.result.suggestions}
    keys = {key for key in (*current, *recorded) if len(typed) >= 4 and key.startswith(typed.lower())}
    keys = keys or {
        key
        for key, decision in current.items()
        if len(typed) >= 4 and any(f.startswith(typed.lower()) for f in decision.findings)
    }
    if len(keys) != 1:
        raise InputError(
            f"{len(keys) or 'no'} suggestions have the id {typed}; see `suggest`.{did_you_mean(typed, current)}"
        )
    key = keys.pop()
    if key not in current:
        return recorded[key]
    # A shared sensor may have been rejected for other readers before.
    earlier = recorded[key].findings if key in recorded and recorded[key].decision == "rejected" else ()
    return _decision_about(current[key], earlier)


def _decision_about(suggestion: Suggestion, earlier: Sequence[str]) -> Decision:
    return Decision(
        id=suggestion.id,
        decision="accepted",
        about=suggestion.evidence[0].message if suggestion.kind == "advice" else suggestion.summary,
        job=suggestion.downstream,
        relation=next((finding.relation for finding in suggestion.evidence), None),
        findings=tuple(sorted({*earlier, *suggestion.findings})),
    )


def refuse_conflicts(proposal: Proposal, accepted: set[str]) -> None:
    for suggestion in (suggestion for suggestion in proposal.result.suggestions if suggestion.id in accepted):
        if rivals := accepted.intersection(suggestion.conflicts):
            raise InputError(
                f"{suggestion.id} and {min(rivals)} would close a cycle or deadlock. Choose one, and reject the other."
            )
    planner = proposal.planner
    state = planner.state_with(planned.fix for key, planned in proposal.plan.items() if key in accepted)
    if state is None or any(rule_of(finding) is broken_sensor.RULE for finding in planner.harm(planner.start, state)):
        contested = [key for key, planned in proposal.plan.items() if key in accepted and planned.rules_out]
        raise InputError(
            f"the accepted suggestions would close a cycle; reject one of {', '.join(contested or sorted(accepted))}"
        )


def adopt_findings(loaded: Loaded, *, allow_partial: bool) -> BaselineResult:
    graphs = graphs_of(loaded.assembled.pipeline)
    findings, coverage = reconcile(graphs, loaded.workspace.settings.rules), coverage_of(loaded, graphs)
    if not coverage.is_complete and not allow_partial:
        warning = f"The check is incomplete, so {BASELINE_NAME} was not written. --allow-partial writes it anyway."
        return BaselineResult(BASELINE_NAME, 0, coverage, (*loaded.warnings, warning))
    write_baseline(loaded.workspace.root, findings)
    return BaselineResult(BASELINE_NAME, len(findings), coverage, loaded.warnings)
