from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import (
    loading_options,
    progress_display,
)
from dbt_lineage_guard.features.check.findings_text import failure_lines
from dbt_lineage_guard.features.fixes.text import cause_lines, code_lines, diff_text, suggestion_lines
from dbt_lineage_guard.system.terminal import printable


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--by", metavar="NAME", help="Who decides; by default git's user.name.")
@loading_options
@click.pass_obj
def review(folder: Path, /, ids: tuple[str, ...], by: str | None, **options: Any) -> None:
    """Walk through the open suggestions, cause by cause, and decide on them."""
    with progress_display() as progress:
        session = api.review(folder, progress=progress, **options)
    for line in failure_lines(session.result.coverage.failed_files):
        click.echo(line, err=True)
    waiting = [suggestion for suggestion in session.only(*ids).suggestions if ids or not suggestion.decision]
    causes, groups = {cause.id: cause for cause in session.result.causes}, _by_cause(waiting)
    answers: Counter[str] = Counter()
    with suppress(click.Abort):
        for number, group in enumerate(groups, start=1):
            click.echo("\n".join([f"\n[{number} of {len(groups)}]", *cause_lines(causes[group[0].causes[0]])]))
            answer = _ask(session, group, by)
            answers[answer] += len(group)
            for suggestion in group if answer == "o" else ():
                answers[_ask(session, [suggestion], by)] += 1
    counts = f"{answers['a']} accepted, {answers['r']} rejected"
    next_step = " Next: lineage-guard apply" if answers["a"] else ""
    click.echo(f"\n{counts}, {len(waiting) - answers['a'] - answers['r']} left open.{next_step}")


def _by_cause(suggestions: Sequence[api.Suggestion]) -> list[list[api.Suggestion]]:
    """One side of a choice is decided by itself, and advice apart from fixes."""
    groups: dict[tuple[str, bool], list[api.Suggestion]] = {}
    for suggestion in suggestions:
        key = suggestion.id if suggestion.conflicts else suggestion.causes[0]
        groups.setdefault((key, suggestion.kind == "advice"), []).append(suggestion)
    return list(groups.values())


def _ask(session: api.Review, group: Sequence[api.Suggestion], by: str | None) -> str:
    """Shows the suggestions, and records the decision on all of them. Gives the answer's letter."""
    ids = [suggestion.id for suggestion in group]
    diff = session.diff(*ids)
    for suggestion in group:
        code = () if diff else code_lines(suggestion.code)
        click.echo("\n".join(["", *suggestion_lines(suggestion), *code]))
    click.echo(f"\n{diff_text(diff)}" if diff else "")
    words = ["accept", "reject", *["one by one"] * (len(group) > 1), "skip", "quit"]
    question = f"{', '.join(f'[{word[0]}]{word[1:]}' for word in words[:-1])} or [q]uit"
    choices = click.Choice([*(word[0] for word in words), *words], case_sensitive=False)
    while True:
        answer = str(click.prompt(question, type=choices, default="s", show_choices=False))[0]
        try:
            if answer == "q":
                raise click.Abort
            if answer == "a":
                session.accept(*ids, by=by)
            elif answer == "r":
                reason = click.prompt("Why")
                until = click.prompt("Until (YYYY-MM-DD, or nothing)", "", show_default=False, value_proc=_day)
                session.reject(*ids, reason=reason, until=until, by=by)
            return answer
        except api.InputError as error:
            click.echo(printable(str(error)))


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError as error:
        raise click.BadParameter("that is not a date") from error
