"""`accept` and `reject`."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Literal

from msgspec.structs import replace

from dbt_lineage_guard.features.check.decisions_file import DECISIONS_NAME, read_decisions, record_decisions
from dbt_lineage_guard.features.fixes.planner.trial import harm_between, judge_with
from dbt_lineage_guard.features.fixes.results import Decided, Suggestion
from dbt_lineage_guard.features.fixes.suggest import Proposal
from dbt_lineage_guard.model.decisions import Decision
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.reconciler.decided import extents_of
from dbt_lineage_guard.reconciler.rules import broken_sensor, rule_of
from dbt_lineage_guard.system.git import user_name

_SHORTEST_ID = 4
Verdict = Literal["accepted", "rejected"]


def decide(
    proposal: Proposal,
    ids: Sequence[str],
    verdict: Verdict,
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
    chosen = [decision for typed in ids for decision in _decisions_meant(typed, verdict, proposal, recorded)]
    if verdict == "accepted":
        standing = {
            key for key, earlier in recorded.items() if earlier.decision == "accepted" and earlier.holds_on(today)
        }
        refuse_conflicts(proposal, standing | {decision.id for decision in chosen})
    details = {"decision": verdict, "by": by or user_name(root), "date": today, "reason": reason, "until": until}
    decisions = {decision.id: replace(decision, **details, applied=None) for decision in chosen}
    record_decisions(root, decisions.values())
    warnings = [f"{until} is in the past, so this has already expired."] if until and until < today else []
    for key in (key for key in decisions if verdict == "accepted" and key in proposal.plan):
        lacking = [other for other in proposal.plan[key].requires if other not in decisions and other not in recorded]
        warnings += [f"{key} closes all of its findings only together with {', '.join(lacking)}."] if lacking else []
    return Decided(DECISIONS_NAME, tuple(decisions.values()), tuple(warnings))


def _decisions_meant(
    typed: str, verdict: Verdict, proposal: Proposal, recorded: Mapping[str, Decision]
) -> list[Decision]:
    """By the start of the id of a suggestion, a cause or a finding. An earlier decision can be changed."""
    current = {suggestion.id: suggestion for suggestion in proposal.result.suggestions}
    causes = {cause.id: cause for cause in proposal.result.causes}
    findings = {finding.id: finding for suggestion in current.values() for finding in suggestion.evidence}
    keys = _starting_with(typed, {*current, *causes, *recorded}) or _starting_with(typed, findings)
    if len(keys) != 1:
        nearest = did_you_mean(typed, [*current, *causes])
        raise InputError(f"{len(keys) or 'no'} suggestions have the id {typed}; see `suggest`.{nearest}")
    [key] = keys
    if key in current:
        return [_about_a_suggestion(current[key], verdict, recorded)]
    if key not in causes and key not in findings:
        return [recorded[key]]
    meant = [findings[one] for one in (causes[key].findings if key in causes else (key,))]
    closing = [suggestion for suggestion in current.values() if any(found.id in suggestion.findings for found in meant)]
    is_merged = any(proposal.plan[one.id].fix.parts for one in closing if one.id in proposal.plan)
    # One wait may serve several causes and many readers, and a rejection must quiet no more than was meant.
    if verdict == "rejected" and (key in causes or is_merged):
        return [_about(key, causes[key].summary if key in causes else meant[0].message, meant, verdict, recorded)]
    fixes = [suggestion for suggestion in closing if suggestion.kind != "advice"]
    return [_about_a_suggestion(suggestion, verdict, recorded) for suggestion in fixes or closing]


def _starting_with(typed: str, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if len(typed) >= _SHORTEST_ID and key.startswith(typed.lower())]


def _about_a_suggestion(suggestion: Suggestion, verdict: Verdict, recorded: Mapping[str, Decision]) -> Decision:
    about = suggestion.evidence[0].message if suggestion.kind == "advice" else suggestion.summary
    return replace(_about(suggestion.id, about, suggestion.evidence, verdict, recorded), job=suggestion.downstream)


def _about(
    key: str, about: str, findings: Sequence[Finding], verdict: Verdict, recorded: Mapping[str, Decision]
) -> Decision:
    # A shared sensor may have been rejected for other readers before.
    earlier = (
        recorded[key]
        if key in recorded and recorded[key].decision == "rejected"
        else Decision(id=key, decision=verdict)
    )
    return Decision(
        id=key,
        decision=verdict,
        about=about,
        job=findings[0].job,
        relation=findings[0].relation,
        findings=tuple(sorted({*earlier.findings, *(finding.id for finding in findings)})),
        extents=earlier.extents | extents_of(findings) if verdict == "rejected" else {},
    )


def refuse_conflicts(proposal: Proposal, accepted: set[str]) -> None:
    for suggestion in (suggestion for suggestion in proposal.result.suggestions if suggestion.id in accepted):
        if rivals := accepted.intersection(suggestion.conflicts):
            raise InputError(
                f"{suggestion.id} and {min(rivals)} would close a cycle or deadlock. Choose one, and reject the other."
            )
    steps = [step for key, step in proposal.plan.items() if key in accepted]
    # The others were checked together when they were planned.
    if contested := [step.id for step in steps if step.rules_out]:
        levels = proposal.loaded.workspace.settings.rules
        state = judge_with((step.fix for step in steps), proposal.repository.pipeline, levels)
        if state is None or any(rule_of(found) is broken_sensor.RULE for found in harm_between(proposal.start, state)):
            raise InputError(f"the accepted suggestions would close a cycle; reject one of {', '.join(contested)}")
