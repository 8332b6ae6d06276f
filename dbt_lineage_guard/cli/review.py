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
from dbt_lineage_guard.features.fixes.text import diff_text, suggestion_lines
from dbt_lineage_guard.system.terminal import printable


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--by", metavar="NAME", help="Who decides; by default git's user.name.")
@loading_options
@click.pass_obj
def review(folder: Path, /, ids: tuple[str, ...], by: str | None, **options: Any) -> None:
    """Walk through the open suggestions, or those for some findings, and decide on each."""
    with progress_display() as progress:
        session = api.review(folder, progress=progress, **options)
    for line in failure_lines(session.result.coverage.failed_files):
        click.echo(line, err=True)
    named = [
        suggestion
        for suggestion in session.result.suggestions
        if any(key.startswith(ids) for key in (suggestion.id, *suggestion.findings))
    ]
    if ids and not named:
        raise api.InputError(f"no suggestion is about {', '.join(ids)}; `suggest` lists the current ones")
    waiting = named or [suggestion for suggestion in session.result.suggestions if not suggestion.decision]
    decisions = []
    for number, suggestion in enumerate(waiting, start=1):
        click.echo("\n".join([f"\n[{number} of {len(waiting)}]", *suggestion_lines(suggestion), ""]))
        diff = session.diff(suggestion.id)
        click.echo(diff_text(diff) if diff else printable(suggestion.code or ""))
        try:
            decisions.append(_ask(session, suggestion, by))
        except click.Abort:
            break
    counts = f"{decisions.count('a')} accepted, {decisions.count('r')} rejected"
    next_step = " Next: lineage-guard apply" if "a" in decisions else ""
    click.echo(f"\n{counts}, {len(waiting) - decisions.count('a') - decisions.count('r')} left open.{next_step}")


def _ask(session: api.Review, suggestion: api.Suggestion, by: str | None) -> str:
    while True:
        words = click.Choice(["a", "r", "s", "q", "accept", "reject", "skip", "quit"], case_sensitive=False)
        answer = str(click.prompt("[a]ccept, [r]eject, [s]kip or [q]uit", type=words, default="s", show_choices=False))[
            0
        ]
        try:
            if answer == "q":
                raise click.Abort
            if answer == "a":
                session.accept(suggestion.id, by=by)
            elif answer == "r":
                reason = click.prompt("Why")
                until = click.prompt("Until (YYYY-MM-DD, or nothing)", "", show_default=False, value_proc=_day)
                session.reject(suggestion.id, reason=reason, until=until, by=by)
            return answer
        except api.InputError as error:
            click.echo(printable(str(error)))


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError as error:
        raise click.BadParameter("that is not a date") from error
