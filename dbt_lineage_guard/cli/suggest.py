import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import (
    dag_option,
    format_option,
    loading_options,
    partial_option,
    progress_display,
    show,
)
from dbt_lineage_guard.features.fixes.text import suggest_text


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--team", "teams", multiple=True, metavar="TEAM", help="Only this team's readers; may be repeated.")
@dag_option
@click.option("--all", "everything", is_flag=True, help="Show all the advice too.")
@partial_option
@format_option
@loading_options
@click.pass_obj
def suggest(folder: Path, /, everything: bool, allow_partial: bool, output: str, **options: Any) -> None:
    """Propose the least set of fixes, or show those for some causes or findings."""
    with progress_display() as progress:
        result = api.suggest(folder, progress=progress, **options)
    show(
        result,
        output,
        lambda: suggest_text(result, everything=everything),
        result.warnings,
        result.coverage.failed_files,
    )
    sys.exit(0 if result.coverage.is_complete or allow_partial else 3)
