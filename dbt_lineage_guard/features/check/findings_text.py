"""Findings for people: grouped, the worst first, with info folded into a count."""

from collections import Counter
from collections.abc import Iterator, Sequence

from click import style

from dbt_lineage_guard.features.check.overview import findings_overview
from dbt_lineage_guard.features.check.record_phrases import recorded_sentences
from dbt_lineage_guard.features.check.repeats import without_repeats
from dbt_lineage_guard.features.check.results import CheckResult, Explanation
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.model.findings import SEVERITIES, Coverage, Finding
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.reconciler.rules import hidden_ref, rule_of
from dbt_lineage_guard.system.terminal import counted, printable, wrapped

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_TIMING_IN_WORDS = {
    "same-dag": "in the same DAG",
    "same-tick": "which starts on the same tick",
    "clock-only": "with only the clock between them",
    "other-cadence": "less often than the reader runs",
    "on-demand": "and one of the two starts only on demand",
}
_SHOWN_IN_A_GROUP = {"error": 5, "warning": 3}
_WARNING_GROUPS_IN_FULL = 4
_FOLDED_GROUPS_LISTED = 10


def check_text(result: CheckResult, *, everything: bool = False) -> str:
    groups: dict[str, list[Finding]] = {}
    for finding in result.findings if everything else without_repeats(result.findings):
        if everything or finding.severity != "info":
            groups.setdefault(_group_of(finding), []).append(finding)
    # Warnings must not push the errors off the screen, so after a few groups of them each gets one line.
    mild = [title for title, findings in groups.items() if findings[0].severity != "error"]
    folded = [] if everything else sorted(mild[_WARNING_GROUPS_IN_FULL:], key=lambda title: -len(groups[title]))
    lines = [
        *(
            line
            for title in groups
            if title not in folded
            for line in _group(title, groups[title], everything=everything)
        ),
        *_folded([(title, groups[title]) for title in folded]),
        *findings_overview(result),
        *_fixed(result.base.fixed if result.base else ()),
        *failure_lines(result.coverage.failed_files),
        *_summary(result),
    ]
    return "\n".join([*lines, coverage_line(result.coverage)])


def _folded(groups: Sequence[tuple[str, Sequence[Finding]]]) -> Iterator[str]:
    if not groups:
        return
    yield style("More warnings (--all shows them)", bold=True)
    for title, findings in groups[:_FOLDED_GROUPS_LISTED]:
        yield f"  {len(findings):>4}  {findings[0].rule:<20}  {printable(title)}"
    if rest := groups[_FOLDED_GROUPS_LISTED:]:
        yield f"  {sum(len(findings) for _, findings in rest):>4}  in {counted(len(rest), 'other group')}"
    yield ""


def _dag(job: JobId | None) -> str:
    return dag_of(job) if job else "dbt"


def _group_of(finding: Finding) -> str:
    if finding.relation and not finding.writers and "external-entry" in rule_of(finding).remedies:
        origin = f"source {finding.source}" if finding.source else finding.relation.rpartition(".")[0]
        return f"{origin or 'tables'}: no job writes these"
    others = sorted({_dag(writer) for writer in finding.unawaited or finding.writers} - {_dag(finding.job)})
    if not others or finding.rule == hidden_ref.RULE.name:
        return f"in {_dag(finding.job)}"
    return f"{_dag(finding.job)} <- {', '.join(others[:3])}{', ...' if len(others) > 3 else ''}"


def _group(title: str, findings: Sequence[Finding], *, everything: bool) -> Iterator[str]:
    most = len(findings) if everything else _SHOWN_IN_A_GROUP[findings[0].severity]
    yield style(printable(title), bold=True)
    for finding in findings[:most]:
        yield from finding_lines(finding)
        yield (
            f"    next: lineage-guard review {finding.id}"
            if rule_of(finding).remedies
            else f"    next: lineage-guard explain {finding.id}"
        )
    if len(findings) > most:
        yield f"  and {len(findings) - most} more; --all shows them"
    yield ""


def finding_lines(finding: Finding) -> Iterator[str]:
    severity = style(finding.severity, fg=_COLOURS[finding.severity], bold=True)
    yield f"  {severity}  {finding.rule:<{42 - len(finding.severity)}}  {printable(str(finding.location))}"
    yield from wrapped(finding.message, "    ")
    if finding.chain:
        yield f"    {printable(' <- '.join(finding.chain))}"
    if finding.cause:
        yield from wrapped(f"cause: {finding.cause}", "    ")
    if finding.timing:
        yield from wrapped(f"written by {listed(finding.unawaited)}, {_TIMING_IN_WORDS[finding.timing]}", "    ")
    yield from (line for sentence in recorded_sentences(finding) for line in wrapped(sentence, "    "))


def failure_lines(failures: Sequence[LoadFailure]) -> Iterator[str]:
    """Files that fail for one cause are named together."""
    by_cause: dict[tuple[str, str], list[LoadFailure]] = {}
    for failure in failures:
        by_cause.setdefault((failure.cause, failure.hint), []).append(failure)
    for (cause, hint), files in by_cause.items():
        places = ", ".join(str(file.location) for file in files[:5]) + (
            f" and {len(files) - 5} more" if len(files) > 5 else ""
        )
        yield f"{style('failed to load', fg='red', bold=True)}  {printable(places)}"
        yield from (*wrapped(cause, "    "), *wrapped(hint, "    "), "")


def _fixed(findings: Sequence[Finding]) -> Iterator[str]:
    if serious := [finding for finding in findings if finding.severity != "info"]:
        yield style("Fixed by this change", fg="green", bold=True)
        yield from (
            printable(f"  {finding.rule}  {finding.job or ''}  {finding.relation or ''}".rstrip())
            for finding in serious
        )
        yield ""


def _summary(result: CheckResult) -> Iterator[str]:
    if result.coverage.nothing_to_check:
        yield f"{style('Nothing to check', fg='red', bold=True)}: {printable(result.coverage.nothing_to_check)}"
    if result.findings or not result.coverage.nothing_to_check:
        yield printable(totals_line(result))


def totals_line(result: CheckResult) -> str:
    counts = Counter(finding.severity for finding in result.findings)
    folded = Counter(finding.rule for finding in result.findings if finding.severity == "info")
    totals = [counted(counts[severity], severity) for severity in SEVERITIES[:2]]
    totals += (
        [f"{counts['info']} info ({', '.join(f'{n} {rule}' for rule, n in sorted(folded.items()))})"] if folded else []
    )
    unshown = {
        "in the baseline": result.baselined,
        "rejected": result.rejected,
        "there before": result.base and result.base.unchanged,
    }
    left_out = ", ".join(f"{count} {why}" for why, count in unshown.items() if count)
    sentences = [
        (f"New since {result.base.ref}: " if result.base else "") + ", ".join(totals) + ".",
        f"Not shown: {left_out}." if left_out else "",
        "The check is incomplete." if result.coverage.failed_files else "",
    ]
    return " ".join(filter(None, sentences))


def coverage_line(coverage: Coverage) -> str:
    return (
        f"Coverage: {counted(coverage.jobs, 'job')} in {counted(coverage.dags, 'DAG')} "
        f"({coverage.jobs_understood:,} understood, {coverage.jobs_partial:,} partly, "
        f"{coverage.jobs_unknown:,} unknown); {coverage.models_parsed:,} of {counted(coverage.models, 'model')} "
        f"parsed; {counted(len(coverage.failed_files), 'file')} failed to load."
    )


def explanation_text(explanation: Explanation) -> str:
    finding = explanation.finding
    lines = [
        style(explanation.rule, bold=True) + f" (severity: {explanation.severity})",
        *wrapped(explanation.meaning, "  "),
    ]
    if finding:
        writers = wrapped(f"Written by: {', '.join(finding.writers)}", "    ") if finding.writers else []
        lines += ["", *finding_lines(finding), *writers]
    return "\n".join([*lines, "", style("To fix it", bold=True), *wrapped(explanation.fix, "  ")])
