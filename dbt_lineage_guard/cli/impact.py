import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import drawing_format_option, loading_options, partial_option, progress_display, show
from dbt_lineage_guard.features.impact.diagrams import impact_diagram
from dbt_lineage_guard.features.impact.results import EVENTS
from dbt_lineage_guard.features.impact.text import impact_text


@click.command()
@click.argument("target")
@click.option("--event", type=click.Choice(EVENTS), help="What happens to the target; by default, rerun.")
@click.option("--upstream", is_flag=True, help="Show where its data comes from instead.")
@click.option("--all", "in_full", is_flag=True, help="Do not shorten long lists.")
@partial_option
@drawing_format_option
@loading_options
@click.pass_obj
def impact(folder: Path, /, in_full: bool, allow_partial: bool, output: str, **options: Any) -> None:
    """Show what a job, table or column affects, and what the scheduler would miss.

    TARGET is DAG:TASK, the end of a table's name, a dbt node's name, or TABLE.COLUMN.
    """
    with progress_display() as progress:
        result = api.impact(folder, progress=progress, **options)

    def text() -> str:
        return impact_diagram(result) if output == "mermaid" else impact_text(result, in_full=in_full)

    cautions = result.cautions if output == "mermaid" else ()
    show(result, output, text, (*result.warnings, *cautions), result.coverage.failed_files)
    sys.exit(0 if result.coverage.is_complete or allow_partial else 3)
