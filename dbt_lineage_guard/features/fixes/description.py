"""The description of a pull request with the applied fixes, in Markdown."""

import re
from collections.abc import Iterator, Sequence

from dbt_lineage_guard.features.fixes.results import Suggestion
from dbt_lineage_guard.features.fixes.text import delay_in_words
from dbt_lineage_guard.model.findings import Cause
from dbt_lineage_guard.system.terminal import counted, printable

_FINDINGS_SHOWN = 5


def description_of(applied: Sequence[Suggestion], causes: Sequence[Cause]) -> str:
    if not applied:
        return ""
    findings = {key for suggestion in applied for key in suggestion.findings}
    lines = [
        "## Make jobs wait for the data that they read",
        "",
        f"This closes {counted(len(findings), 'finding')} of `lineage-guard check`. A copy of the project with these "
        "edits was loaded and checked, and had no new error.",
    ]
    for cause in causes:
        if own := [suggestion for suggestion in applied if suggestion.causes[0] == cause.id]:
            lines += _section(cause, own)
    return "\n".join(lines)


def _section(cause: Cause, applied: Sequence[Suggestion]) -> Iterator[str]:
    messages = list(dict.fromkeys(finding.message for suggestion in applied for finding in suggestion.evidence))
    yield from ("", f"### {_text(cause.summary)}", "", f"**What was wrong.** {_text(cause.effect or '')}".rstrip(), "")
    yield from (f"- {_text(message)}" for message in messages[:_FINDINGS_SHOWN])
    if len(messages) > _FINDINGS_SHOWN:
        yield f"- and {len(messages) - _FINDINGS_SHOWN} more"
    yield from ("", "**What waits now.**", "")
    for suggestion in applied:
        yield f"- {_text(suggestion.summary[0].upper() + suggestion.summary[1:])}."
        if suggestion.price and suggestion.kind != "dbt-ref":
            yield f"  - {_text(suggestion.downstream or 'The reader')} starts {delay_in_words(suggestion.price)}."
        yield from (f"  - {_text(caution)}" for caution in suggestion.cautions)


def _text(text: str) -> str:
    """A name must not become markup, or a mention. An underscore inside a word is neither."""
    return re.sub(r"[\\`*\[\]<>|~#&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text)).replace("@", "@\u200b")
