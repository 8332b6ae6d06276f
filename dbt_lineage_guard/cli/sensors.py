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


@click.command()
@format_option
@loading_options
@click.pass_obj
def sensors(folder: Path, /, output: str, **options: Any) -> None:
    """Print a Python module with a sensor for each external table."""
    with progress_display() as progress:
        result = api.sensors(folder, progress=progress, **options)
    show(result, output, result.code.rstrip, result.warnings)
