import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, loading_options, partial_option, progress_display, show
from dbt_lineage_guard.system.terminal import printable


@click.group()
def dbt() -> None:
    """Set up the check inside dbt."""


@dbt.command()
@format_option
@click.pass_obj
def install(folder: Path, /, output: str) -> None:
    """Copy the dbt package into each project, and list it among the packages."""
    result = api.dbt_install(folder)
    lines = [printable(f"wrote {path}") for path in result.changed] or ["The package is up to date."]
    next_step = "Next: `dbt deps`, `lineage-guard dbt export`, and `dbt run-operation lineage_guard_check`."
    show(result, output, lambda: "\n".join([*lines, next_step]))


@dbt.command()
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if a snapshot is out of date.")
@partial_option
@format_option
@loading_options
@click.pass_obj
def export(folder: Path, /, check: bool, output: str, **options: Any) -> None:
    """Write the snapshot of the schedule that the macro needs."""
    with progress_display() as progress:
        result = api.dbt_export(folder, check=check, progress=progress, **options)
    news = "{} is out of date. Run `lineage-guard dbt export`." if check else "Wrote {}; commit it."
    lines = [*map(news.format, result.changed), *(f"{path} is up to date." for path in result.unchanged)]
    lines += [f"Nothing was exported: {result.incomplete}"] if result.incomplete else []
    show(result, output, lambda: printable("\n".join(lines)), result.warnings)
    sys.exit(3 if result.incomplete else int(check and bool(result.changed)))
