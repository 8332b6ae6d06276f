from datetime import datetime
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
from dbt_lineage_guard.render.suggestions_text import decided_text

_ids = click.argument("ids", nargs=-1, required=True, metavar="ID...")
_until = click.option(
    "--until", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="The last day on which this holds."
)
_by = click.option("--by", metavar="NAME", help="Who decides; by default git's user.name.")


@click.command()
@_ids
@click.option("--reason", default="", help="Why.")
@_until
@_by
@format_option
@loading_options
@click.pass_obj
def accept(folder: Path, /, until: datetime | None, output: str, **options: Any) -> None:
    """Record that suggestions are wanted, for `apply` to write."""
    with progress_display() as progress:
        result = api.accept(folder=folder, until=until.date() if until else None, progress=progress, **options)
    show(result, output, lambda: decided_text(result), result.warnings)


@click.command()
@_ids
@click.option("--reason", required=True, help="Why.")
@_until
@_by
@format_option
@loading_options
@click.pass_obj
def reject(folder: Path, /, until: datetime | None, output: str, **options: Any) -> None:
    """Record that suggestions are not wanted, which quiets their findings."""
    with progress_display() as progress:
        result = api.reject(folder=folder, until=until.date() if until else None, progress=progress, **options)
    show(result, output, lambda: decided_text(result), result.warnings)
