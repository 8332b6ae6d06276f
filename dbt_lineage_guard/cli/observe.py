import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, loading_options, partial_option, progress_display, show
from dbt_lineage_guard.features.runs.text import observe_text


@click.command()
@partial_option
@format_option
@loading_options
@click.pass_obj
def observe(folder: Path, /, output: str, **options: Any) -> None:
    """Condense the run records into one small file to commit."""
    with progress_display() as progress:
        result = api.observe(folder, progress=progress, **options)
    show(result, output, lambda: observe_text(result), result.warnings, result.coverage.failed_files)
    sys.exit(3 if result.incomplete else 0)
