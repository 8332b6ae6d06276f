"""`lineage-guard`"""

import io
import os
import pkgutil
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import click

from dbt_lineage_guard.api import InputError
from dbt_lineage_guard.model.phrases import did_you_mean
from dbt_lineage_guard.system.programs import collect_garbage_rarely, stop_programs
from dbt_lineage_guard.system.terminal import printable

# What a shell reports for a program that SIGPIPE ended.
_READER_HAS_GONE = 141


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

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _exit_statuses():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_statuses():
            return super().invoke(ctx)


@contextmanager
def _exit_statuses() -> Iterator[None]:
    """Status 1 means findings. Left to themselves, click and Python give it for every kind of failure too."""
    try:
        yield
    except (click.UsageError, click.exceptions.Exit):
        raise
    except (KeyboardInterrupt, click.Abort):
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        _drop_unwritten_output()
        sys.exit(_READER_HAS_GONE)
    except InputError as error:
        _fail(str(error))
    except click.ClickException as error:
        _fail(error.format_message())
    except OSError as error:
        _fail(f"{error.filename or 'the output'}: {error.strerror or error}")
    except Exception:
        _fail(f"this is a fault in lineage-guard; please report it.\n{traceback.format_exc()}")


def _fail(message: str) -> NoReturn:
    with suppress(OSError):
        click.echo(f"{click.style('error', fg='red', bold=True)}: {printable(message)}", err=True)
    _drop_unwritten_output()
    sys.exit(2)


def _drop_unwritten_output() -> None:
    """Python would try to write it again as it exits, and change the status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _end_on_signals(context: click.Context) -> None:
    """Airflow runs in a process group of its own and is watched from another thread, so no signal would reach it."""

    def end(number: int, _frame: object) -> NoReturn:
        stop_programs()
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ():
        if signal.getsignal(number) != signal.SIG_IGN:
            context.call_on_close(partial(signal.signal, number, signal.signal(number, end)))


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
    help="Work in this folder. lineage_guard.yml is looked for in it, and then above it.",
)
@click.version_option(package_name="dbt-lineage-guard", prog_name="lineage-guard")
@click.pass_context
def main(context: click.Context, folder: Path) -> None:
    """Find the tables that an Airflow job reads and nothing makes it wait for.

    Exit status: 0 clean, 1 findings, 2 bad usage or input, 3 incomplete.
    """
    context.obj = folder
    collect_garbage_rarely()
    _end_on_signals(context)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
