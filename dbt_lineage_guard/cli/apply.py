import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import (
    loading_options,
    progress_display,
    show,
)
from dbt_lineage_guard.features.fixes.text import apply_text, diff_text
from dbt_lineage_guard.system.terminal import printable


@click.command()
@click.option("--diff", is_flag=True, help="Print a patch and change nothing.")
@click.option(
    "--format",
    "output",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    help="With markdown, print a description for the pull request.",
)
@loading_options
@click.pass_obj
def apply(folder: Path, /, diff: bool, output: str, **options: Any) -> None:
    """Write the accepted fixes, after checking a copy of the project with them."""
    with progress_display() as progress:
        result = api.apply(folder, diff=diff, progress=progress, **options)
    if output == "json" or (output == "text" and not diff):
        show(result, output, lambda: apply_text(result), result.warnings)
        return
    # Only the patch or the description goes to standard output, so that it can be piped.
    if output == "markdown":
        click.echo(result.description)
    else:
        click.echo(diff_text(result.diff) + "\n" if sys.stdout.isatty() else result.diff, nl=False)
    click.echo("\n".join([*(f"warning: {printable(line)}" for line in result.warnings), apply_text(result)]), err=True)
