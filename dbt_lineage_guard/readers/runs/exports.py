"""What the readers of exported tables share: times, rows that cannot be used, and duplicates."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import Runs
from dbt_lineage_guard.readers.runs.rows import Layout, Row, rows_of
from dbt_lineage_guard.readers.runs.tally import Tally
from dbt_lineage_guard.readers.runs.times import Times

T = TypeVar("T")


def records_in(
    path: Path,
    layout: Layout,
    time_fields: Sequence[str],
    make: Callable[[Row, Location], T | None],
    settings: Runs,
    tally: Tally,
) -> Iterator[tuple[Location, T]]:
    """`make` gets a row whose times are numbers. It returns None to pass over it, or raises ValueError."""
    name = tally.opened(path)
    times = Times(
        settings, lambda: (row.get(key) for _, row in rows_of(path, name, layout, Tally(path)) for key in time_fields)
    )
    first_problem, problems, good = "", 0, 0
    for line, row in rows_of(path, name, layout, tally):
        location = Location(name, line)
        try:
            record = make(row | {key: _time(row.get(key), times, location) for key in time_fields}, location)
        except ValueError as error:
            first_problem, problems = first_problem or f"{location}: {error}", problems + 1
            tally.note("cut-off", f"{location} ({error})")
            continue
        good += 1
        if record is not None:
            tally.records += 1
            yield location, record
    # One bad row may be where the export was cut off. If all of several are bad, the export is of another kind.
    if problems > 1 and not good:
        raise InputError(f"{first_problem}, and no other row can be used either")


def _time(value: object, times: Times, location: Location) -> float | None:
    try:
        return times.read(value, str(location))
    except ValueError:
        raise ValueError(f"{str(value)[:40]!r} is not a time") from None


def number_in(value: object) -> float | None:
    """A spreadsheet may write a decimal comma, or a typeset minus."""
    if value is None:
        return None
    try:
        number = float(str(value).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = float("nan")
    if not abs(number) < 1e9:
        raise ValueError(f"{str(value)[:40]!r} is not a number")
    return number
