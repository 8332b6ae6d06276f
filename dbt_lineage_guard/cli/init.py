from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, loading_options, progress_display, show
from dbt_lineage_guard.features.init.text import written_text


@click.command()
@click.option("--force", is_flag=True, help="Replace an existing configuration, and keep that as a .bak file.")
@format_option
@loading_options
@click.pass_obj
def init(folder: Path, /, output: str, **options: Any) -> None:
    """Discover the projects, try to load them, and write a commented lineage_guard.yml."""
    with progress_display() as progress:
        result = api.init(folder, progress=progress, **options)
    next_step = "Next: read the comments in that file, then run `lineage-guard check`."
    show(result, output, lambda: written_text(result, next_step), result.warnings, result.failed_files)
