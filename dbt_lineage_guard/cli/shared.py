"""The options and the output that commands share."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click
from msgspec import Struct

from dbt_lineage_guard.model.export import LoadFailure
from dbt_lineage_guard.system.json_output import as_json
from dbt_lineage_guard.system.programs import Counted, Notice, Progress
from dbt_lineage_guard.system.terminal import printable

Command = TypeVar("Command", bound=Callable[..., Any])
_SECONDS_BETWEEN_LINES = 2

format_option = click.option(
    "--format", "output", type=click.Choice(["text", "json"]), default="text", help="With json, print only JSON."
)
drawing_format_option = click.option(
    "--format", "output", type=click.Choice(["text", "json", "mermaid"]), default="text", help="Print only that."
)
partial_option = click.option(
    "--allow-partial",
    is_flag=True,
    help="Do not exit with 3 when a DAG file fails to load, or what is checked is not production's.",
)
dag_option = click.option(
    "--dag", "dags", multiple=True, metavar="DAG", help="Only this DAG; a pattern; may be repeated."
)


def loading_options(command: Command) -> Command:
    """Their names are those of the API's arguments, so a command passes them straight on."""
    python = click.option("--airflow-python", metavar="PATH", help="The Python that has Airflow.")
    cache = click.option(
        "--no-cache", "use_cache", is_flag=True, flag_value=False, default=True, help="Neither use nor fill the cache."
    )
    return python(cache(command))


def decision_options(command: Command) -> Command:
    ids = click.argument("ids", nargs=-1, required=True, metavar="ID...")
    until = click.option(
        "--until", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="The last day on which this holds."
    )
    by = click.option("--by", metavar="NAME", help="Who decides; by default git's user.name.")
    return ids(until(by(command)))


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A spinner in a terminal; in a log, a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        with Console(stderr=True).status("Loading") as status:

            def draw(message: str) -> None:
                row = Table.grid(padding=(0, 1))
                bar = [ProgressBar(message.total, message.done, width=30)] if isinstance(message, Counted) else []
                row.add_row(Text(printable(message)), *bar)
                status.update(row)

            yield _with_notices(draw, lambda note: status.console.print(Text(note)))
        return
    last = 0.0

    def log(message: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            click.echo(f"{printable(message)}...", err=True)

    yield _with_notices(log, lambda note: click.echo(note, err=True))


def _with_notices(show_step: Progress, show_note: Progress) -> Progress:
    """A step may be skipped or overwritten. A notice is printed once, and stays."""
    noted = set()

    def progress(message: str) -> None:
        if not isinstance(message, Notice):
            show_step(message)
        elif message not in noted:
            noted.add(message)
            show_note(f"note: {printable(message)}.")

    return progress


def show(
    result: Struct,
    output: str,
    text: Callable[[], str],
    warnings: Iterable[str] = (),
    failures: Iterable[LoadFailure] = (),
) -> None:
    """The text names the files that failed by itself; beside other formats they go to standard error."""
    failed = (
        f"{failure.location}: failed to load: {failure.cause}. {failure.hint}"
        for failure in failures
        if output != "text"
    )
    for warning in (*warnings, *failed):
        click.echo(f"{click.style('warning', fg='yellow')}: {printable(warning)}", err=True)
    click.echo(as_json(result) if output == "json" else text())
