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
from dbt_lineage_guard.features.check.jobs_text import jobs_text


@click.command()
@dag_option
@partial_option
@format_option
@loading_options
@click.pass_obj
def jobs(folder: Path, /, allow_partial: bool, output: str, **options: Any) -> None:
    """List what each job reads and writes, and what is unknown."""
    with progress_display() as progress:
        result = api.jobs(folder, progress=progress, **options)
    show(result, output, lambda: jobs_text(result), result.warnings, result.coverage.failed_files)
    is_complete = result.jobs and not result.coverage.failed_files
    sys.exit(0 if is_complete or allow_partial else 3)
