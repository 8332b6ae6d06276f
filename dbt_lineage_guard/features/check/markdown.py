"""A check as Markdown, for a pull request's comment."""

import re
from collections.abc import Iterator, Sequence

from dbt_lineage_guard.features.check.causes_text import Group, distinct, downstream_phrase, serious_causes
from dbt_lineage_guard.features.check.findings_text import coverage_line, incomplete_sentences, totals_line
from dbt_lineage_guard.features.check.record_phrases import recorded_sentences
from dbt_lineage_guard.features.check.results import CheckResult
from dbt_lineage_guard.model.findings import Cause, Finding
from dbt_lineage_guard.system.terminal import printable

# How a later run finds the comment to update.
MARKER = "<!-- lineage-guard -->"
# GitHub refuses a comment of more than 65,536 characters.
_MOST_ROWS, _LONGEST_TEXT, _LONGEST_TABLE = 25, 400, 35_000
_FINDINGS_IN_A_ROW = 3


def as_markdown(result: CheckResult, folder: str) -> str:
    """The comment's text. `folder` leads from the top of the repository to the workspace."""
    coverage = result.coverage
    fixed = [finding for finding in (result.base.fixed if result.base else ()) if finding.severity != "info"]
    failures = [f"{folder}{file.location}: {file.cause}" for file in coverage.failed_files]
    blocks = [
        f"{MARKER}\n### lineage-guard" + (f" in {_text(folder)}" if folder else ""),
        *(f"**{_text(sentence)}**" for sentence in incomplete_sentences(coverage)),
        _text(totals_line(result)),
        "\n".join(_table(serious_causes(result), folder)),
        _list("Fixed by this change", [f"{finding.rule}: {finding.message}" for finding in fixed]),
        _list("Failed to load", failures),
        _text(coverage_line(coverage)),
    ]
    return "\n\n".join(filter(None, blocks))


def _table(groups: Sequence[Group], folder: str) -> Iterator[str]:
    """A row for each cause."""
    rows = [_row(cause, findings, folder) for cause, findings in groups[:_MOST_ROWS]]
    while sum(map(len, rows)) > _LONGEST_TABLE:
        rows.pop()
    if rows:
        yield from ("| Severity | Rule | Where | What |", "|---|---|---|---|", *rows)
    if len(groups) > len(rows):
        yield f"\nAnd {len(groups) - len(rows)} more causes; `lineage-guard check --all` shows them."


def _row(cause: Cause, findings: Sequence[Finding], folder: str) -> str:
    sentences, shown = [cause.effect], distinct(findings)[:_FINDINGS_IN_A_ROW]
    for finding in shown:
        sentences += [finding.message, " <- ".join(finding.chain), finding.cause and f"Cause: {finding.cause}"]
        sentences += recorded_sentences(finding)
    if len(findings) > len(shown):
        sentences.append(f"And {len(findings) - len(shown)} more.")
    if downstream := downstream_phrase(cause):
        sentences.append(f"Downstream: {downstream}.")
    sentences.append(f"To fix{f', for {cause.team}' if cause.team else ''}: {cause.edit} (cause {cause.id})")
    what = "<br>".join([f"**{_text(cause.summary)}**", *(_text(sentence) for sentence in sentences if sentence)])
    return f"| {cause.severity} | {cause.rule} | {_text(f'{folder}{cause.location}')} | {what} |"


def _list(title: str, items: Sequence[str]) -> str:
    more = [f"- and {len(items) - _MOST_ROWS} more"] if len(items) > _MOST_ROWS else []
    return "\n".join([f"**{title}**", "", *(f"- {_text(item)}" for item in items[:_MOST_ROWS]), *more]) if items else ""


def _text(text: str) -> str:
    """Escapes users' text, so that no markup, link, table cell or mention can come of it."""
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
