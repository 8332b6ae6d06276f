"""`lineage-guard`"""

import io
import sys
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard.api import InputError
from dbt_lineage_guard.cli.apply import apply
from dbt_lineage_guard.cli.baseline import baseline
from dbt_lineage_guard.cli.check import check
from dbt_lineage_guard.cli.dbt import dbt
from dbt_lineage_guard.cli.decide import accept, reject
from dbt_lineage_guard.cli.explain import explain
from dbt_lineage_guard.cli.init import init
from dbt_lineage_guard.cli.jobs import jobs
from dbt_lineage_guard.cli.probe import probe
from dbt_lineage_guard.cli.review import review
from dbt_lineage_guard.cli.sensors import sensors
from dbt_lineage_guard.cli.sql import sql
from dbt_lineage_guard.cli.suggest import suggest
from dbt_lineage_guard.render.terminal import printable
from dbt_lineage_guard.system.programs import collect_garbage_rarely


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"{click.style('error', fg='red', bold=True)}: {printable(str(error))}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:  # click would exit with 1, which means findings.
            ctx.exit(130)


@click.group(
    cls=_Commands,
    commands=[accept, apply, baseline, check, dbt, explain, init, jobs, probe, reject, review, sensors, sql, suggest],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.option(
    "-C",
    "folder",
    default=".",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Work in this folder, which holds lineage_guard.yml if there is one.",
)
@click.version_option(package_name="dbt-lineage-guard", prog_name="lineage-guard")
@click.pass_context
def main(context: click.Context, folder: Path) -> None:
    """Find the tables that an Airflow job reads and nothing makes it wait for.

    Exit status: 0 clean, 1 findings, 2 bad usage or input, 3 incomplete.
    """
    context.obj = folder
    collect_garbage_rarely()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
