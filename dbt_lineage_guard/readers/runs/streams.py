"""Finds record files, and reads their text and their JSON a piece at a time."""

import codecs
import glob
import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.readers.runs.tally import Tally
from dbt_lineage_guard.system.files import shown, text_stream

_PIECE = 1 << 16
# No record is this long, so a value that has not ended by then is damaged.
_MOST_LOST = 1_000
_LONGEST_VALUE = 1 << 25
# The keys under which Marquez, Airflow's API and export tools wrap a list of records.
_WRAPPERS = ("events", "task_instances", "rows", "data")
_LIST_START = re.compile(rf'\s*(\{{\s*"({"|".join(_WRAPPERS)})"\s*:\s*)?\[')
_BETWEEN_VALUES = re.compile(r"[\s,]*")

# A spreadsheet on Windows saves "CSV" in its own code page.
codecs.register_error(
    "windows-1252",
    lambda error: (error.object[error.start : error.end].decode("cp1252", "replace"), error.end),  # type: ignore[attr-defined]
)


def record_files(workspace: Workspace) -> list[Path]:
    """Every file of run records that loading reads."""
    runs = workspace.settings.runs
    return files_matching([*runs.patterns, runs.observed, runs.pulled], workspace)


def files_matching(patterns: str | Sequence[str], workspace: Workspace) -> list[Path]:
    listed = [patterns] if isinstance(patterns, str) else patterns
    return list(dict.fromkeys(path for pattern in listed for path in _matching(pattern, workspace)))


def _matching(pattern: str, workspace: Workspace) -> list[Path]:
    """A folder stands for every file below it."""
    exact = workspace.path(pattern)
    names = glob.glob(os.path.expanduser(pattern), root_dir=workspace.root, recursive=True)
    found = [exact] if exact.exists() else [workspace.root / name for name in names]
    below = (path.rglob("[!.]*") if path.is_dir() else [path] for path in found)
    runs = workspace.settings.runs
    # A pattern such as *.jsonl does not mean the files that we write.
    own = {workspace.path(name) for name in (runs.observed, runs.pulled, runs.audited)} - {exact}
    return sorted({path for paths in below for path in paths if path.is_file()} - own)


def pieces_of(path: Path, name: str, tally: Tally) -> Iterator[str]:
    """Its text, through gzip if need be, with every line ending as a line feed."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            if stream.peek(4).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")):
                raise InputError(f"{name}: is a workbook, a zip archive or Parquet; save it as CSV or JSON")
            yield from _in_pieces(text_stream(stream, errors="windows-1252"))
    except (EOFError, zlib.error, gzip.BadGzipFile):
        tally.note("cut-off", f"the end of {name}")
    except OSError as error:
        raise InputError(f"{shown(path)}: cannot be read: {error.strerror}") from error


def _in_pieces(text: io.TextIOWrapper) -> Iterator[str]:
    """A little is read at a time, since what is being read is lost where an archive was cut off."""
    piece = io.StringIO()
    try:
        while line := text.readline(_MOST_LOST):
            piece.write(line)
            if piece.tell() >= _PIECE:
                yield piece.getvalue()
                piece = io.StringIO()
    except (EOFError, zlib.error, gzip.BadGzipFile):
        yield piece.getvalue()
        raise
    yield piece.getvalue()


def with_head(pieces: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The start of a text, and all its pieces again."""
    first = list(islice(pieces, 2))
    return "".join(first), chain(first, pieces)


def lines_of(pieces: Iterable[str]) -> Iterator[str]:
    begun: list[str] = []
    for piece in pieces:
        *ended, rest = piece.split("\n")
        for line in ended:
            yield "".join([*begun, line, "\n"]) if begun else line + "\n"
            begun = []
        begun += [rest] if rest else []
    if begun:
        yield "".join(begun)


def json_objects(pieces: Iterator[str], name: str, tally: Tally) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with its line, from JSON lines, an array, or objects that are spread over lines."""
    head, pieces = with_head(pieces)
    is_spread = _LIST_START.match(head) or re.match(r'\s*\{([^\n]*[,{\[])?[ \t]*\n\s*["{]', head)
    is_in_lines = re.match(r"\s*\{[^\n]*\n\{", head) or not is_spread
    for line, value in _by_line(pieces) if is_in_lines else _by_value(pieces):
        if isinstance(value, dict):
            value = next((value[key] for key in _WRAPPERS if isinstance(value.get(key), list)), value)
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield line, item
            else:
                tally.note("cut-off", f"{name}:{line}")


def _by_line(pieces: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """None stands for what could not be read."""
    for number, line in enumerate(lines_of(pieces), start=1):
        if line.isspace():
            continue
        # Files that were joined keep their byte-order marks.
        line = line.lstrip("\ufeff")
        value = _decoded(line)
        yield number, value
        # A writer that was cut short leaves the next record on the same line.
        if value is None and (again := line.rfind(line[:12])) > 0 and (value := _decoded(line[again:])):
            yield number, value


def _decoded(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, ValueError, RecursionError):
        try:
            return json.loads(text)  # Python writes NaN, which is not JSON.
        except (ValueError, RecursionError):
            return None


def _by_value(pieces: Iterator[str]) -> Iterator[tuple[int, Any]]:
    decoder, text, at, line = json.JSONDecoder(), "", 0, 1
    in_list = is_wrapped = is_over = False

    def move(to: int) -> None:
        nonlocal at, line
        line, at = line + text.count("\n", at, to), to

    def read_on(length: int) -> None:
        nonlocal text, at, is_over
        more = list(islice(pieces, length // _PIECE + 1))
        text, at, is_over = "".join([text[at:], *more]), 0, not more

    while True:
        move(_BETWEEN_VALUES.match(text, at).end())  # type: ignore[union-attr]
        if len(text) - at < _PIECE // 2 and not is_over:
            read_on(0)
        elif at == len(text):
            yield from [(line, None)] if in_list else []
            return
        elif not in_list and (start := _LIST_START.match(text, at)):
            in_list, is_wrapped = True, bool(start[1])
            move(start.end())
        elif in_list and text[at] == "]":
            # What follows a wrapped list is the rest of its wrapper.
            in_list, wrapper_end = False, text.find("}", at) if is_wrapped else at
            move(max(wrapper_end, at) + 1)
        else:
            try:
                value, end = decoder.raw_decode(text, at)
            except (ValueError, RecursionError):
                if not is_over and len(text) - at < _LONGEST_VALUE:
                    read_on(len(text) - at)
                    continue
                value, end = None, _next_record(text, at)
                in_list = in_list and end < len(text)
            yield line, value
            move(end)


def _next_record(text: str, at: int) -> int:
    """After a damaged record, the next that starts with the same key."""
    first_key, has_key, _ = text[at : at + 100].partition(":")
    found = text.find(first_key + ":", at + 1) if has_key else -1
    return found if found > 0 else len(text)
