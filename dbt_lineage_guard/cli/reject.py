from datetime import datetime
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import decision_options, format_option, loading_options, progress_display, show
from dbt_lineage_guard.features.fixes.text import decided_text


@click.command()
@click.option("--reason", required=True, help="Why.")
@decision_options
@format_option
@loading_options
@click.pass_obj
def reject(folder: Path, /, until: datetime | None, output: str, **options: Any) -> None:
    """Record that suggestions are not wanted, which quiets their findings."""
    with progress_display() as progress:
        result = api.reject(folder=folder, until=until.date() if until else None, progress=progress, **options)
    show(result, output, lambda: decided_text(result), result.warnings)
