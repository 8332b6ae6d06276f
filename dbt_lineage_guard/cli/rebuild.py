import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, loading_options, partial_option, progress_display, show
from dbt_lineage_guard.features.impact.rebuild.script import rebuild_script

_DAY = click.DateTime(["%Y-%m-%d"])


@click.command()
@click.argument("target")
@click.option("--from", "start", type=_DAY, metavar="DATE", help="The first day whose data is wrong.")
@click.option("--to", "end", type=_DAY, metavar="DATE", help="The last one.")
@click.option("--full-refresh", is_flag=True, help="Rebuild incremental models whole, where that loses no rows.")
@click.option("--downstream-only", is_flag=True, help="Leave out the target itself.")
@partial_option
@format_option
@loading_options
@click.pass_obj
def rebuild(
    folder: Path, /, start: datetime | None, end: datetime | None, allow_partial: bool, output: str, **options: Any
) -> None:
    """Print a script that rebuilds a target and all that follows. Nothing is run.

    TARGET is DAG:TASK, the end of a table's name, a dbt node's name, or TABLE.COLUMN.
    """
    first, last = (moment.date() if moment else None for moment in (start, end))
    with progress_display() as progress:
        result = api.rebuild(folder, start=first, end=last, progress=progress, **options)
    show(result, output, lambda: rebuild_script(result), result.warnings, result.coverage.failed_files)
    sys.exit(0 if result.coverage.is_complete or allow_partial else 3)
