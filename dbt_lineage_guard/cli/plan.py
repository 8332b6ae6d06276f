import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import drawing_format_option, loading_options, partial_option, progress_display, show
from dbt_lineage_guard.features.impact.diagrams import plan_diagram
from dbt_lineage_guard.features.impact.plan.text import plan_text

_EDGE: dict[str, Any] = {"nargs": 2, "multiple": True, "metavar": "FROM TO"}


@click.command()
@click.argument("target", required=False)
@click.option("--by", metavar="TIME", help='When TARGET must be ready, as 07:00 or "07:00 Europe/Paris".')
@click.option("--day", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Say what held TARGET on that day.")
@click.option("--graph", type=click.Choice(["jobs", "dbt"]), default="jobs", help="Airflow's jobs, or dbt's nodes.")
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="When it finishes with this many workers.")
@click.option("--add-edge", "add_edges", help="Try making TO wait for FROM; may be repeated.", **_EDGE)
@click.option("--remove-edge", "remove_edges", help="Try it without this edge; may be repeated.", **_EDGE)
@click.option("--all", "in_full", is_flag=True, help="Do not shorten long lists.")
@partial_option
@drawing_format_option
@loading_options
@click.pass_obj
def plan(
    folder: Path, /, day: datetime | None, in_full: bool, allow_partial: bool, output: str, **options: Any
) -> None:
    """Show levels, the critical path and slack, and what another edge or worker would change.

    With a TARGET, a table or a job, say when it is ready on a usual day and on a bad one.
    """
    with progress_display() as progress:
        result = api.plan(folder, day=day.date() if day else None, progress=progress, **options)

    def text() -> str:
        return plan_diagram(result) if output == "mermaid" else plan_text(result, in_full=in_full)

    show(result, output, text, result.warnings, result.failed_files)
    sys.exit(0 if (result.nodes and not result.failed_files) or allow_partial else 3)
