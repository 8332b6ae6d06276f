from pathlib import Path

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, show
from dbt_lineage_guard.features.check.jobs_text import sql_text


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--dialect", required=True, help="Such as bigquery, snowflake, postgres, databricks or tsql.")
@format_option
@click.pass_obj
def sql(folder: Path, files: tuple[str, ...], dialect: str, output: str) -> None:
    """List the tables that SQL files read and write."""
    result = api.sql(files, dialect=dialect, folder=folder)
    unknown = [f"{file.path}: {why}" for file in result.files for why in file.unknown]
    show(result, output, lambda: sql_text(result), unknown if output == "json" else ())
