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
from dbt_lineage_guard.model.findings import SEVERITIES, FailOn
from dbt_lineage_guard.render.findings_text import check_text


@click.command()
@click.option(
    "--fail-on", type=click.Choice([*SEVERITIES, "never"]), default="error", help="Exit with 1 from this severity up."
)
@click.option("--team", "teams", multiple=True, metavar="TEAM", help="Only this team's jobs; may be repeated.")
@dag_option
@click.option("--all", "everything", is_flag=True, help="Show every finding, info too.")
@partial_option
@format_option
@loading_options
@click.pass_obj
def check(folder: Path, /, fail_on: FailOn, everything: bool, allow_partial: bool, output: str, **options: Any) -> None:
    """Find the reads that nothing waits for."""
    with progress_display() as progress:
        result = api.check(folder, progress=progress, **options)
    nothing = [f"Nothing to check: {why}"] if (why := result.coverage.nothing_to_check) and output == "json" else []
    warnings = [*result.warnings, *nothing]
    show(result, output, lambda: check_text(result, everything=everything), warnings, result.coverage.failed_files)
    sys.exit(result.exit_status(fail_on, allow_partial=allow_partial))
