from datetime import datetime
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import decision_options, format_option, loading_options, progress_display, show
from dbt_lineage_guard.features.fixes.text import decided_text


@click.command()
@click.option("--reason", default="", help="Why.")
@decision_options
@format_option
@loading_options
@click.pass_obj
def accept(folder: Path, /, until: datetime | None, output: str, **options: Any) -> None:
    """Record that suggestions are wanted, for `apply` to write."""
    with progress_display() as progress:
        result = api.accept(folder=folder, until=until.date() if until else None, progress=progress, **options)
    show(result, output, lambda: decided_text(result), result.warnings)
