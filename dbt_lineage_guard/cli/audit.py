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
from dbt_lineage_guard.features.runs.text import audit_text


@click.command()
@click.option("--since", metavar="WHEN", help="Only a stale read after this date or age, such as 24h, is new.")
@click.option("--remember", is_flag=True, help="Note the stale reads, so that later audits do not count them as new.")
@click.option("--team", "teams", multiple=True, metavar="TEAM", help="Only this team's jobs; may be repeated.")
@dag_option
@click.option("--all", "everything", is_flag=True, help="Show every need and every stale read.")
@partial_option
@format_option
@loading_options
@click.pass_obj
def audit(folder: Path, /, everything: bool, allow_partial: bool, output: str, **options: Any) -> None:
    """Find the recorded runs that read stale data; exit with 1 if one is new."""
    with progress_display() as progress:
        result = api.audit(folder, progress=progress, **options)
    nothing = [f"Nothing to audit: {why}"] if (why := result.nothing_to_audit) and output != "text" else []
    warnings = [*result.warnings, *nothing]
    show(result, output, lambda: audit_text(result, everything=everything), warnings, result.coverage.failed_files)
    sys.exit(result.exit_status(allow_partial=allow_partial))
