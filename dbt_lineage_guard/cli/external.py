from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, loading_options, progress_display, show
from dbt_lineage_guard.system.terminal import counted, printable


@click.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option("--owner", metavar="TEAM", help="Who loads the tables.")
@click.option("--fresh-within", metavar="DURATION", help="How old they may be, such as 24h.")
@click.option("--loaded-at", metavar="COLUMN", help="The column that tells their age, so that a sensor can be written.")
@click.option("--connection", metavar="ID", help="The connection for that sensor, if several reach the tables.")
@click.option("--static", is_flag=True, help="They never change.")
@format_option
@loading_options
@click.pass_obj
def external(folder: Path, /, output: str, **options: Any) -> None:
    """Record that the tables of a cause or a finding are loaded from outside."""
    with progress_display() as progress:
        result = api.external(folder=folder, progress=progress, **options)
    done = f"Listed {counted(len(result.relations), 'table')} under `external` in {result.path}; commit it."
    next_step = "" if options["static"] else " `check` now asks for a check of their freshness before each reader."
    show(result, output, lambda: printable(done + next_step))
