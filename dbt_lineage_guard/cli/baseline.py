import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import (
    format_option,
    loading_options,
    partial_option,
    progress_display,
    show,
)
from dbt_lineage_guard.features.check.findings_text import failure_lines
from dbt_lineage_guard.system.terminal import counted


@click.command()
@partial_option
@format_option
@loading_options
@click.pass_obj
def baseline(folder: Path, /, allow_partial: bool, output: str, **options: Any) -> None:
    """Adopt the current findings, so that `check` reports only later ones."""
    with progress_display() as progress:
        result = api.baseline(folder, allow_partial=allow_partial, progress=progress, **options)
    is_written = result.coverage.is_complete or allow_partial
    done = [f"Wrote {counted(result.findings, 'finding')} to {result.path}; commit it."] if is_written else []
    failures = result.coverage.failed_files
    show(result, output, lambda: "\n".join([*failure_lines(failures), *done]), result.warnings, failures)
    sys.exit(0 if is_written else 3)
