import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard import api
from dbt_lineage_guard.cli.shared import format_option, loading_options, partial_option, progress_display, show
from dbt_lineage_guard.features.check.findings_text import coverage_line, failure_lines
from dbt_lineage_guard.system.terminal import counted, printable


@click.command()
@click.option("--out", required=True, metavar="DIR", help="The folder for index.html and report.json.")
@click.option("--airflow-url", metavar="URL", help="Link DAGs and jobs to this Airflow.")
@click.option("--stamp", is_flag=True, help="Record the time, so that the page can show its age.")
@click.option("--fixes/--no-fixes", default=True, help="Work out the fixes, as by default.")
@click.option("--relationships/--no-relationships", default=True, help="Look for relationships, as by default.")
@partial_option
@format_option
@loading_options
@click.pass_obj
def report(folder: Path, /, allow_partial: bool, output: str, **options: Any) -> None:
    """Write the web page, and the report that the Airflow plugin shows."""
    with progress_display() as progress:
        result = api.report(folder, progress=progress, **options)
    coverage = result.coverage

    def text() -> str:
        done = f"Wrote {result.page} and {result.report}, with {counted(result.findings, 'finding')}."
        return "\n".join([*failure_lines(coverage.failed_files), printable(done), coverage_line(coverage)])

    nothing = [f"Nothing to check: {coverage.nothing_to_check}"] if coverage.nothing_to_check else []
    show(result, output, text, [*result.warnings, *nothing], coverage.failed_files)
    sys.exit(0 if coverage.is_complete or allow_partial else 3)
