from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, loading_options, progress_display, show
from dbt_lineage_guard.features.init.text import written_text


@click.command()
@click.option("--force", is_flag=True, help="Keep the old file as a .bak, and start again if it cannot be read.")
@format_option
@loading_options
@click.pass_obj
def init(folder: Path, /, output: str, **options: Any) -> None:
    """Discover the projects, try to load them, and add what that takes to lineage_guard.yml."""
    with progress_display() as progress:
        result = api.init(folder, progress=progress, **options)
    next_step = "Next: read the comments in that file, then run `lineage-guard doctor` and `check`."
    show(result, output, lambda: written_text(result, next_step), result.warnings, result.failed_files)
