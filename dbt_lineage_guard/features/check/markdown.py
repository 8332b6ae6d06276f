"""A check as Markdown, for a pull request's comment."""

import re
from collections.abc import Iterator, Sequence

from dbt_lineage_guard.features.check.findings_text import coverage_line, totals_line
from dbt_lineage_guard.features.check.record_phrases import recorded_sentences
from dbt_lineage_guard.features.check.repeats import without_repeats
from dbt_lineage_guard.features.check.results import CheckResult
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.system.terminal import printable

# How a later run finds the comment to update.
MARKER = "<!-- lineage-guard -->"
# GitHub refuses a comment of more than 65,536 characters.
_MOST_ROWS, _LONGEST_TEXT = 25, 400


def as_markdown(result: CheckResult, folder: str) -> str:
    """`folder` leads from the top of the repository to the workspace."""
    coverage = result.coverage
    serious = [finding for finding in without_repeats(result.findings) if finding.severity != "info"]
    fixed = [finding for finding in (result.base.fixed if result.base else ()) if finding.severity != "info"]
    failures = [f"{folder}{file.location}: {file.cause}" for file in coverage.failed_files]
    blocks = [
        f"{MARKER}\n### lineage-guard",
        f"**Nothing to check:** {_text(coverage.nothing_to_check)}" if coverage.nothing_to_check else "",
        _text(totals_line(result)),
        "\n".join(_table(serious, folder)),
        _list("Fixed by this change", [f"{finding.rule}: {finding.message}" for finding in fixed]),
        _list("Failed to load", failures),
        _text(coverage_line(coverage)),
    ]
    return "\n\n".join(filter(None, blocks))


def _table(findings: Sequence[Finding], folder: str) -> Iterator[str]:
    if findings:
        yield "| Severity | Rule | Where | What |\n|---|---|---|---|"
    for finding in findings[:_MOST_ROWS]:
        details = (finding.message, " <- ".join(finding.chain), finding.cause and f"Cause: {finding.cause}")
        what = "<br>".join(_text(sentence) for sentence in (*details, *recorded_sentences(finding)) if sentence)
        yield f"| {finding.severity} | {finding.rule} | {_text(f'{folder}{finding.location}')} | {what} |"
    if len(findings) > _MOST_ROWS:
        yield f"\nAnd {len(findings) - _MOST_ROWS} more; `lineage-guard check --all` shows them."


def _list(title: str, items: Sequence[str]) -> str:
    more = [f"- and {len(items) - _MOST_ROWS} more"] if len(items) > _MOST_ROWS else []
    return "\n".join([f"**{title}**", "", *(f"- {_text(item)}" for item in items[:_MOST_ROWS]), *more]) if items else ""


def _text(text: str) -> str:
    """Users' text stays text: no markup, link, table cell or mention can come of it."""
    line = (
        printable(" ".join(text.split()))[:_LONGEST_TEXT]
        .replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
    )
    escaped = re.sub(
        r"[\\`*\[\]|~$]|(?<![A-Za-z0-9_])_+|_+(?![A-Za-z0-9_])", lambda m: "".join(f"\\{c}" for c in m[0]), line
    )
    return re.sub(r"[@#]|:(?=//)|(?<=www)\.", lambda match: f"{match[0]}&#8203;", escaped)
