from pathlib import Path

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, show
from dbt_lineage_guard.system.terminal import printable


@click.command()
@click.option("--out", required=True, metavar="DIR", help="Airflow's plugins folder.")
@format_option
@click.pass_obj
def plugin(folder: Path, /, out: str, output: str) -> None:
    """Copy the plugin to an Airflow where this package cannot be installed."""
    result = api.plugin(folder, out=out)
    done = f"Wrote {len(result.files)} files to {result.folder}. Deploy them, and restart Airflow's web server."
    show(result, output, lambda: printable(done))
