"""`lineage-guard`"""

import io
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from dbt_lineage_guard.api import InputError
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.system.programs import collect_garbage_rarely
from dbt_lineage_guard.system.terminal import printable


class _Commands(click.Group):
    """Each other module in this folder holds the command of its name, and is imported only when that is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules([str(Path(__file__).parent)])
        return sorted({module.name for module in modules} - {"main", "shared"})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            raise click.UsageError(
                f"No such command {cmd_name!r}.{did_you_mean(cmd_name, self.list_commands(ctx))}", ctx
            )
        command: click.Command = getattr(import_module(f"{__package__}.{cmd_name}"), cmd_name)
        return command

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
