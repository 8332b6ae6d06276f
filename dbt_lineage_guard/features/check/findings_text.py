"""The pieces of text that `check` shares with other commands: one finding, failed files, totals and coverage."""

from collections import Counter
from collections.abc import Iterator, Sequence

from click import style

from dbt_lineage_guard.features.check.record_phrases import recorded_sentences
from dbt_lineage_guard.features.check.results import CheckResult
from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.model.findings import SEVERITIES, Coverage, Finding, Severity
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.system.terminal import counted, printable, wrapped

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_TIMING_IN_WORDS = {
    "same-dag": "in the same DAG",
    "same-tick": "which starts on the same tick",
    "clock-only": "with only the clock between them",
    "other-cadence": "less often than the reader runs",
    "on-demand": "and one of the two starts only on demand",
}


def coloured(severity: Severity) -> str:
    return style(severity, fg=_COLOURS[severity], bold=True)


def finding_lines(finding: Finding) -> Iterator[str]:
    rule = finding.rule.ljust(42 - len(finding.severity))
    yield f"  {coloured(finding.severity)}  {rule}  {printable(str(finding.location))}"
    yield from wrapped(finding.message, "    ")
    if finding.chain:
        place = f"  ({finding.read_location})" if finding.read_location else ""
        yield f"    {printable(' <- '.join(finding.chain) + place)}"
    if finding.cause:
        yield from wrapped(f"cause: {finding.cause}", "    ")
    if finding.timing:
        yield from wrapped(f"written by {listed(finding.unawaited)}, {_TIMING_IN_WORDS[finding.timing]}", "    ")
    yield from (line for sentence in recorded_sentences(finding) for line in wrapped(sentence, "    "))


def failure_lines(failures: Sequence[LoadFailure]) -> Iterator[str]:
    """Names the files that failed to load, those with one cause together."""
    by_cause: dict[tuple[str, str], list[LoadFailure]] = {}
    for failure in failures:
        by_cause.setdefault((failure.cause, failure.hint), []).append(failure)
    for (cause, hint), files in by_cause.items():
        places = ", ".join(str(file.location) for file in files[:5]) + (
            f" and {len(files) - 5} more" if len(files) > 5 else ""
        )
        yield f"{style('failed to load', fg='red', bold=True)}  {printable(places)}"
        yield from (*wrapped(cause, "    "), *wrapped(hint, "    "), "")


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
    is_regression_mild = result.regressions and not counts["error"]
    sentences = [
        (f"New since {result.base.ref}: " if result.base else "") + ", ".join(totals) + ".",
        f"Not shown: {left_out}." if left_out else "",
        "A need that was met is not any more, which fails at any severity." if is_regression_mild else "",
        "The check is incomplete." if result.coverage.failed_files or result.coverage.not_production else "",
    ]
    return " ".join(filter(None, sentences))


def incomplete_sentences(coverage: Coverage) -> list[str]:
    """Why a clean result would mean nothing, apart from the files that failed to load."""
    nothing = [f"Nothing to check: {coverage.nothing_to_check}"] if coverage.nothing_to_check else []
    return [*nothing, *(f"Not production's pipeline: {why}" for why in coverage.not_production)]


def coverage_line(coverage: Coverage) -> str:
    parts = [
        f"{counted(coverage.jobs, 'job')} in {counted(coverage.dags, 'DAG')} ({coverage.jobs_understood:,} understood, "
        f"{coverage.jobs_partial:,} partly, {coverage.jobs_unknown:,} unknown)",
        f"{coverage.models_parsed:,} of {counted(coverage.models, 'model')} parsed"
        + (f", {coverage.models_built:,} built by a job" if coverage.models else ""),
        f"{counted(len(coverage.failed_files), 'file')} failed to load",
    ]
    if coverage.reads_unchecked:
        parts.append(f"{counted(coverage.reads_unchecked, 'read')} unchecked, behind sensors whose dates are unknown")
    return f"Coverage: {'; '.join(parts)}."
