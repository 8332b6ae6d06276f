"""The rows of an export, whether it is JSON or CSV and however a spreadsheet saved it."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.readers.runs.streams import json_objects, lines_of, pieces_of, with_head
from dbt_lineage_guard.readers.runs.tally import Tally

Row = dict[str, Any]
_SEPARATORS = ",;\t|"
_LINES_ABOVE_A_HEADER = 50
_END = "\uffff"
_NULLS = {"", "null", "\\n", "none", "nan", "nat", "n/a", "#n/a", "<null>", "(null)", "[null]"}


class Layout(NamedTuple):
    """One kind of export."""

    # Our name for each field -> the columns that may hold it, the best first, in lower case without separators.
    columns: Mapping[str, Sequence[str]]
    # The fields that a header must have, and the same in words.
    needed: Callable[[set[str]], bool]
    needed_in_words: str
    # For files with no header: the columns, given the first row.
    headerless: Callable[[list[str]], Sequence[str] | None] = lambda cells: None


def rows_of(path: Path, name: str, layout: Layout, tally: Tally) -> Iterator[tuple[int, Row]]:
    """Each with its line. A row has the fields that the file has columns for; an empty one is None."""
    head, pieces = with_head(pieces_of(path, name, tally))
    if not head.strip():
        return
    is_json = re.match(r'\s*(\{\s*"|\[\s*[{\]])', head) or {".json", ".jsonl", ".ndjson"}.intersection(path.suffixes)
    yield from (_json_rows if is_json else _csv_rows)(pieces, name, layout, tally)


@lru_cache(maxsize=1024)
def _plain(column: str) -> str:
    return re.sub(r"[^a-z0-9]", "", re.sub(r"\(.*\)", "", column.lower()))


def _places(header: Sequence[str], layout: Layout) -> dict[str, list[int]]:
    names = list(map(_plain, header))
    found = {key: [names.index(c) for c in columns if c in names] for key, columns in layout.columns.items()}
    return {key: places for key, places in found.items() if places}


def _row(cells: Sequence[Any], places: Mapping[str, list[int]]) -> Row:
    row: Row = dict.fromkeys(places)
    for key, indexes in places.items():
        for value in (cells[index] for index in indexes if index < len(cells)):
            value = value.strip() if isinstance(value, str) else value
            if value is not None and not (isinstance(value, str) and len(value) < 7 and value.lower() in _NULLS):
                row[key] = value
                break
    return row


def _json_rows(pieces: Iterator[str], name: str, layout: Layout, tally: Tally) -> Iterator[tuple[int, Row]]:
    places_for = lru_cache(maxsize=64)(lambda keys: _places(keys, layout))
    fits: bool | None = None
    for line, record in json_objects(pieces, name, tally):
        places = places_for(tuple(record))
        fits = fits or layout.needed(set(places)) or "format" in places
        yield line, _row(list(record.values()), places)
    if fits is False:
        raise InputError(f"{name}: its records do not have {layout.needed_in_words}")


def _csv_rows(pieces: Iterator[str], name: str, layout: Layout, tally: Tally) -> Iterator[tuple[int, Row]]:
    csv.field_size_limit(1 << 30)
    lines = (line.replace("\0", "") for line in lines_of(pieces))
    top = list(islice(lines, _LINES_ABOVE_A_HEADER))
    skipped, separator, header = _header(top, name, layout)
    places = _places(header, layout)
    # The closing mark is a row of its own, unless the file stops between quotes.
    reader = csv.reader(chain(top[skipped:], lines, [_END]), delimiter=separator, skipinitialspace=True)
    line = skipped + 1
    for cells in reader:
        start, line = line, skipped + reader.line_num + 1
        if not "".join(cells).strip() or cells == [_END] or cells[1:] == header[1:]:
            continue
        if cells[-1].endswith(_END):
            tally.note("cut-off", f"{name}:{start}")
        else:
            yield start, _row(cells, places)


def _header(top: Sequence[str], name: str, layout: Layout) -> tuple[int, str, list[str]]:
    """How many lines come before the first row, the separator, and the columns."""
    if columns := layout.headerless(next(csv.reader(top))):
        return 0, ",", list(columns)
    for index, line in enumerate(top):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if layout.needed(set(_places(cells, layout))):
                return index + 1, separator, cells
    raise InputError(f"{name}: no header row has {layout.needed_in_words}")
