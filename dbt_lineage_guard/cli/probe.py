import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, loading_options, partial_option, progress_display, show
from dbt_lineage_guard.features.check.findings_text import failure_lines
from dbt_lineage_guard.features.init.text import written_text


@click.command()
@click.option("--out", metavar="FILE", help="Where to write it; by default `airflow.export`.")
@partial_option
@format_option
@loading_options
@click.pass_obj
def probe(folder: Path, /, allow_partial: bool, output: str, **options: Any) -> None:
    """Export the DAGs, so that they can be checked where there is no Airflow."""
    with progress_display() as progress:
        result = api.probe(folder, progress=progress, **options)

    def text() -> str:
        next_step = "Next: name that file under `airflow.export` where the check runs."
        return written_text(result, next_step) if result.dags else "\n".join(failure_lines(result.failed_files))

    show(result, output, text, result.warnings, result.failed_files)
    sys.exit(0 if (result.dags and not result.failed_files) or allow_partial else 3)
