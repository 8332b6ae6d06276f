"""The SQL of a Jupyter notebook: SQL cells, magics, and strings in Python."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from dbt_lineage_guard.features.relationships.queries.python_cells import is_sql, sql_strings, with_variables
from dbt_lineage_guard.model.errors import InputError

_CELL_MAGIC = re.compile(r"\s*(?:%%(?:\w*sql\w*|bigquery|duckdb|athena|dql|trino)\b|%sql[ \t]*(?=\n))([^\n]*)")
_LINE_MAGIC = re.compile(r"^[ \t]*(?:\w+\s*=\s*)?%(?:sql|dql)[ \t]+((?:[^\n\\]|\\\n?)+)", re.MULTILINE)
_FIRST_WORD = re.compile(r"(?<!\S)(?:select|with|create|insert)\b", re.IGNORECASE)
_MAY_HOLD_A_JOIN = re.compile(r"\bselect\b.*\bfrom\b", re.IGNORECASE | re.DOTALL)


class Passage(NamedTuple):
    """Some SQL in a file, or else why a part of the file was not read."""

    text: str
    line: int = 1
    cell: int | None = None
    problem: str | None = None
    # What a cell looks like, where its SQL was put together from parts.
    source: str | None = None


class _Cell(Struct):
    cell_type: str = ""
    source: str | list[str] = ""
    metadata: dict[str, Any] = {}


class _Notebook(Struct):
    cells: list[_Cell]
    metadata: dict[str, Any] = {}


def notebook_passages(data: bytes) -> Iterator[Passage]:
    try:
        notebook = msgspec.json.decode(data, type=_Notebook)
    except msgspec.ValidationError as cause:
        raise InputError(f"it is not a Jupyter notebook of format 4 ({cause})") from cause
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as cause:
        raise InputError(f"it is cut short or is not JSON ({cause})") from cause
    language = _language(notebook.metadata, "kernelspec.language", "language_info.name") or "python"
    variables: dict[str, str] = {}
    for number, cell in enumerate(notebook.cells, 1):
        if cell.cell_type == "code":
            code = "".join(cell.source).replace("\r\n", "\n")
            own = _language(cell.metadata, "language", "vscode.languageId")
            yield from (passage._replace(cell=number) for passage in _cell_passages(code, own or language, variables))


def _language(metadata: dict[str, Any], *paths: str) -> str:
    for path in paths:
        value: Any = metadata
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, str):
            return value.lower()
    return ""


def _cell_passages(code: str, language: str, variables: dict[str, str]) -> Iterator[Passage]:
    if magic := _CELL_MAGIC.match(code):
        # The magic's own line has options, and sometimes the start of the query.
        start = _FIRST_WORD.search(code, magic.start(1), magic.end())
        position = start.start() if start else magic.end()
        body = re.sub(r"^(\s*)\w+\s*<<", r"\1", code[position:])
        yield Passage(with_variables(body, variables), code.count("\n", 0, position) + 1)
    elif "sql" in language:
        yield Passage(with_variables(code, variables))
    elif "python" in language:
        yield from _python_passages(code, variables)
    elif _MAY_HOLD_A_JOIN.search(code):
        yield Passage("", problem=f"SQL is not looked for in {language}")


def _python_passages(code: str, variables: dict[str, str]) -> Iterator[Passage]:
    for magic in _LINE_MAGIC.finditer(code):
        start = _FIRST_WORD.search(magic[1])
        if start and is_sql(text := magic[1][start.start() :].replace("\\\n", "\n")):
            yield Passage(with_variables(text, variables), code.count("\n", 0, magic.start()) + 1)
    rest = _LINE_MAGIC.sub(lambda magic: magic[0].partition("%")[0] + "None" + "\n" * magic[0].count("\n"), code)
    try:
        for line, text in sql_strings(rest, variables):
            yield Passage(text, line, source=code)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        if _MAY_HOLD_A_JOIN.search(rest):
            cause = f"it is not valid Python ({getattr(error, 'msg', 'it cannot be parsed')})"
            yield Passage("", getattr(error, "lineno", None) or 1, problem=cause)
