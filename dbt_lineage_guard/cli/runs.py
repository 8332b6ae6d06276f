import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, progress_display, show
from dbt_lineage_guard.features.runs.text import pull_text


@click.group()
def runs() -> None:
    """Fetch records of what ran."""


@runs.command()
@click.option(
    "--url", required=True, envvar="LINEAGE_GUARD_AIRFLOW_URL", show_envvar=True, metavar="URL", help="Airflow's UI."
)
@click.option("--since", metavar="WHEN", help="A date, or an age such as 7d. By default the last pull, or 90 days.")
@click.option("--timeout", type=float, default=30, show_default=True, metavar="SECONDS", help="For each request.")
@format_option
@click.pass_obj
def pull(folder: Path, /, output: str, **options: Any) -> None:
    """Fetch task runs from the REST API of Airflow 2 or 3.

    The login is LINEAGE_GUARD_AIRFLOW_TOKEN, or LINEAGE_GUARD_AIRFLOW_USER and LINEAGE_GUARD_AIRFLOW_PASSWORD. It is
    never printed or stored.
    """
    with progress_display() as progress:
        result = api.runs_pull(folder, progress=progress, **options)
    show(result, output, lambda: pull_text(result), result.warnings)
    sys.exit(0 if result.kept else 3)
