"""Suggestions, decisions and applied fixes, for people."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from math import ceil

from click import style

from dbt_lineage_guard.features.check.findings_text import failure_lines
from dbt_lineage_guard.features.fixes.results import ApplyResult, Decided, Price, Suggestion, SuggestResult
from dbt_lineage_guard.model.findings import Cause
from dbt_lineage_guard.system.terminal import counted, printable, wrapped

_EVIDENCE_SHOWN = 4
_ADVICE_SHOWN = 5


def suggest_text(result: SuggestResult, *, everything: bool = False) -> str:
    fixes = [suggestion for suggestion in result.suggestions if suggestion.kind != "advice"]
    advice = [suggestion for suggestion in result.suggestions if suggestion.kind == "advice"]
    shown = [*fixes, *(advice if everything else advice[:_ADVICE_SHOWN])]
    lines = [
        line
        for suggestion in shown
        for line in (
            *suggestion_lines(suggestion),
            *(code_lines(suggestion.code) if suggestion.kind == "advice" else ()),
            "",
        )
    ]
    counts = Counter(fix.decision for fix in fixes)
    unshown = " (--all shows it all)" if len(shown) < len(result.suggestions) else ""
    totals = (
        f"{counted(len(fixes), 'suggestion')}, {counts['accepted']} accepted; advice on {len(advice)} more{unshown}."
    )
    nothing = [f"Nothing to check: {printable(why)}"] if (why := result.coverage.nothing_to_check) else []
    next_step = ["Next: lineage-guard review"] if counts[None] else ["Next: lineage-guard apply"] if fixes else []
    return "\n".join([*lines, *failure_lines(result.coverage.failed_files), *nothing, totals, *next_step])


def suggestion_lines(suggestion: Suggestion) -> Iterator[str]:
    yield f"{style(suggestion.id, bold=True)}  {suggestion.kind}{'  (accepted)' if suggestion.decision else ''}"
    yield from wrapped(suggestion.summary, "  ")
    for finding in suggestion.evidence[:_EVIDENCE_SHOWN]:
        what = " <- ".join(finding.chain) if finding.chain else finding.message
        yield printable(f"    {finding.severity} {finding.rule} at {finding.location}: {what}")
    if len(suggestion.evidence) > _EVIDENCE_SHOWN:
        yield f"    and {counted(len(suggestion.evidence) - _EVIDENCE_SHOWN, 'more finding')}"
    if suggestion.price and suggestion.kind != "dbt-ref":
        yield from wrapped(f"price: {_price(suggestion.price)}", "  ")
    if suggestion.conflicts:
        choice = f"choice: this or {', '.join(suggestion.conflicts)}, since both would close a cycle or deadlock"
        yield style(f"  {choice}", fg="yellow")
    if suggestion.requires:
        yield f"  counts on: {', '.join(suggestion.requires)}"
    yield from (line for caution in suggestion.cautions for line in wrapped(f"caution: {caution}", "  "))


def _price(price: Price) -> str:
    return f"{counted(price.levels_added, 'level')} added; the reader starts {delay_in_words(price)}"


def delay_in_words(price: Price) -> str:
    later = f"up to {counted(price.steps_later, 'step')} later" if price.steps_later else "after as many steps as now"
    later += f" ({timedelta(seconds=ceil(price.seconds_later))} by recorded durations)" if price.seconds_later else ""
    lead = price.head_start_seconds or 0
    if lead < 0:
        return f"{later}, once the run that it needs has started, up to {timedelta(seconds=-lead)} after its own"
    return f"{later}, and only if the writer takes over {timedelta(seconds=lead)}" if lead else later


def cause_lines(cause: Cause) -> Iterator[str]:
    yield f"{style(cause.id, bold=True)}  {cause.severity}: {printable(cause.summary)}"
    yield from wrapped(cause.effect, "  ") if cause.effect else ()


def code_lines(code: str | None) -> Iterator[str]:
    return (f"    {printable(line)}".rstrip() for line in (code or "").split("\n") if code)


def diff_text(diff: str) -> str:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    lines = (printable(line.removesuffix("\r")) for line in diff.removesuffix("\n").split("\n"))
    return "\n".join(style(line, fg=colours[line[0]]) if line[:1] in colours else line for line in lines)


def decided_text(decided: Decided) -> str:
    lines = [printable(f"{decision.decision} {decision.id}: {decision.about}") for decision in decided.decisions]
    is_accepted = any(decision.decision == "accepted" for decision in decided.decisions)
    return "\n".join(
        [*lines, f"Recorded in {decided.path}; commit it.{' Next: lineage-guard apply' if is_accepted else ''}"]
    )


def apply_text(result: ApplyResult) -> str:
    lines = [printable(f"changed {path}") for path in result.files if result.written]
    for step in result.manual:
        lines += [f"{style('by hand', fg='yellow', bold=True)}  {step.suggestion}  {printable(step.path)}"]
        lines += [*wrapped(step.reason, "  "), *code_lines(step.code), ""]
    if not result.applied and not result.manual:
        return "Nothing to apply. `lineage-guard review` accepts suggestions."
    done = "applied, after a copy with the edits passed the check" if result.written else "can be applied"
    return "\n".join(
        [*lines, f"{counted(len(result.applied), 'suggestion')} {done}; {len(result.manual)} to do by hand."]
    )
