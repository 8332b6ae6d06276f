import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import (
    format_option,
    loading_options,
    progress_display,
    show,
)
from dbt_lineage_guard.features.fixes.text import apply_text, diff_text


@click.command()
@click.option("--diff", is_flag=True, help="Print a patch and change nothing.")
@format_option
@loading_options
@click.pass_obj
def apply(folder: Path, /, diff: bool, output: str, **options: Any) -> None:
    """Write the accepted fixes, after checking a copy of the project with them."""
    with progress_display() as progress:
        result = api.apply(folder, diff=diff, progress=progress, **options)
    if diff and output == "text":
        # Only the patch goes to standard output, so that it can be piped.
        click.echo(diff_text(result.diff) + "\n" if sys.stdout.isatty() else result.diff, nl=False)
        click.echo(apply_text(result), err=True)
    else:
        show(result, output, lambda: apply_text(result), result.warnings)
