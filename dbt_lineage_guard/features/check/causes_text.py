"""A check for people: its causes, the most harmful first, on one or two screens."""

from collections.abc import Iterator, Sequence

from click import style

from dbt_lineage_guard.features.check.findings_text import (
    coloured,
    coverage_line,
    failure_lines,
    finding_lines,
    incomplete_sentences,
    totals_line,
)
from dbt_lineage_guard.features.check.results import CheckResult, Explanation
from dbt_lineage_guard.model.findings import Cause, Finding
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.rules import RULES, unknown_producer
from dbt_lineage_guard.system.terminal import counted, printable, wrapped

Group = tuple[Cause, tuple[Finding, ...]]

_MOST_LINES = 80
_MOST_LINES_OF_FAILURES, _MOST_LINES_OF_FIXED = 16, 8
# How many findings of each cause are shown, tried in turn until all causes fit.
_FINDINGS_SHOWN = (5, 2, 1)


def check_text(result: CheckResult, *, everything: bool = False) -> str:
    fixed = list(_fixed(result.base.fixed if result.base else ()))
    failures = list(failure_lines(result.coverage.failed_files))
    if everything:
        causes = [line for group in result.findings_by_cause() for line in _cause_lines(*group, None)]
        return "\n".join([*causes, *fixed, *failures, *_summary(result)])
    ending = [*_cut(fixed, _MOST_LINES_OF_FIXED), *_cut(failures, _MOST_LINES_OF_FAILURES), *_summary(result)]
    # The warnings share the screen, and so do a few lines of progress.
    room = _MOST_LINES - len(ending) - min(len(result.warnings), 20) - 4
    return "\n".join([*_fitted(serious_causes(result), room), *ending])


def serious_causes(result: CheckResult) -> list[Group]:
    """The causes that people are shown unasked: no info, unless it fails the check."""
    regressions = set(result.regressions)
    groups = (
        (cause, tuple(finding for finding in findings if finding.severity != "info" or finding.id in regressions))
        for cause, findings in result.findings_by_cause()
    )
    return [(cause, findings) for cause, findings in groups if findings]


def distinct(findings: Sequence[Finding]) -> list[Finding]:
    """One of the findings that say the same, as a hidden ref does for each job that builds its model."""
    first: dict[object, Finding] = {}
    for finding in findings:
        first.setdefault((finding.location, finding.message), finding)
    return list(first.values())


def downstream_phrase(cause: Cause) -> str:
    tables = [counted(cause.downstream_tables, "table")] if cause.downstream_tables else []
    noun = "the exposure" if len(cause.exposures) == 1 else "the exposures"
    exposures = [f"{noun} {listed(cause.exposures, 2)}"] if cause.exposures else []
    return ", and ".join([*tables, *exposures])


def _fitted(groups: Sequence[Group], room: int) -> list[str]:
    """All the causes in full if they fit. Otherwise the first in full, and the next on a line each."""
    for most in _FINDINGS_SHOWN if len(groups) < room else ():
        lines = [line for group in groups for line in _cause_lines(*group, most)]
        if len(lines) <= room:
            return lines
    lines, shown = [], 0
    for group in groups:
        block = list(_cause_lines(*group, 1))
        # The rest need a line each, but get at most two fifths of the room.
        if len(lines) + len(block) > room - min(len(groups) - shown + 1, room * 2 // 5):
            break
        lines, shown = lines + block, shown + 1
    return [*lines, *_listed_causes(groups[shown:], room - len(lines))]


def _listed_causes(groups: Sequence[Group], room: int) -> Iterator[str]:
    if not groups:
        return
    yield style("More causes (`lineage-guard explain ID` shows one, and --all every one)", bold=True)
    shown = groups if len(groups) <= room - 2 else groups[: max(room - 3, 0)]
    for cause, findings in shown:
        severity = coloured(cause.severity) + " " * (len("warning") - len(cause.severity))
        yield f"  {cause.id}  {severity}  {len(findings):>4}  {printable(' '.join(cause.summary.split()))}"
    if rest := groups[len(shown) :]:
        errors = sum(cause.severity == "error" for cause, _ in rest)
        yield f"  and {counted(len(rest), 'more cause')}, {errors:,} of them of errors"
    yield ""


def _cause_lines(cause: Cause, findings: Sequence[Finding], most: int | None) -> Iterator[str]:
    """`most` is how many of its findings to show. With None, each is shown with its id."""
    yield from (style(line, bold=True) for line in wrapped(cause.summary, ""))
    yield from wrapped(cause.effect, "  ") if cause.effect else ()
    shown = findings if most is None else distinct(findings)[:most]
    for finding in shown:
        yield from finding_lines(finding)
        yield from [f"    id: {finding.id}"] if most is None else ()
    if len(findings) > len(shown):
        yield f"  and {len(findings) - len(shown):,} more; `lineage-guard explain {cause.id}` shows them"
    if downstream := downstream_phrase(cause):
        yield from wrapped(f"downstream: {downstream}", "  ")
    yield from wrapped(f"to fix{f', for {cause.team}' if cause.team else ''}: {cause.edit}", "  ")
    yield from (f"  next: lineage-guard {_next_command(cause)}", "")


def _next_command(cause: Cause) -> str:
    if cause.rule == unknown_producer.RULE.name:
        return f"external {cause.id} --owner TEAM --fresh-within 24h"
    return f"{'review' if RULES[cause.rule].remedies else 'explain'} {cause.id}"


def _cut(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[: most - 2], "  and more; --all shows them", ""]


def _fixed(findings: Sequence[Finding]) -> Iterator[str]:
    if serious := [finding for finding in findings if finding.severity != "info"]:
        yield style("Fixed by this change", fg="green", bold=True)
        for finding in serious:
            yield printable(f"  {finding.rule}  {finding.job or ''}  {finding.relation or ''}".rstrip())
        yield ""


def _summary(result: CheckResult) -> Iterator[str]:
    yield from (style(printable(sentence), fg="red") for sentence in incomplete_sentences(result.coverage))
    if result.findings or not result.coverage.nothing_to_check:
        yield printable(totals_line(result))
    yield coverage_line(result.coverage)


def explanation_text(explanation: Explanation) -> str:
    finding = explanation.finding
    title = style(explanation.rule, bold=True) + f" (severity: {explanation.severity})"
    lines = [title, *wrapped(explanation.meaning, "  "), ""]
    if explanation.cause:
        lines += _cause_lines(explanation.cause, explanation.findings, None)
    elif finding:
        writers = wrapped(f"Written by: {', '.join(finding.writers)}", "    ") if finding.writers else []
        lines += [*finding_lines(finding), *writers, ""]
    return "\n".join([*lines, style("To fix it", bold=True), *wrapped(explanation.fix, "  ")])
