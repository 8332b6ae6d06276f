"""CREATE FUNCTION, PROCEDURE and TRIGGER. A body is kept as text, and read when it is called."""

import re
from collections.abc import Iterator
from typing import get_args

from dbt_lineage_guard.code.sql.statements.effects import Effect
from dbt_lineage_guard.code.sql.statements.spelled_names import name_at, search_path_at
from dbt_lineage_guard.code.sql.tokens import (
    Tokens,
    closing,
    comma_separated,
    find,
    key_at,
    outermost,
    skip,
    string_value,
    text_of,
)
from dbt_lineage_guard.model.definitions import Routine, TableTrigger, Verb

_KINDS = ("FUNCTION", "PROCEDURE", "PROC", "MACRO", "TRIGGER", "TASK", "EVENT")
_STATEMENT_WORDS = (
    *("BEGIN", "DECLARE", "RETURN", "SELECT", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"),
    *("TRUNCATE", "CALL"),
)
_SQL_LANGUAGES = ("", "SQL", "PLPGSQL")
# Only there can a function in another language run SQL.
_FUNCTIONS_RUN_SQL = {"generic", "oracle", "postgres", "tsql"}
# Any use of `plpy` but to log, or a driver of its own.
_PYTHON_RUNS_SQL = re.compile(r"plpy\b(?!\.(debug|log|info|notice|warning|error|fatal)\b)|\bGD\b|psycopg|sqlalchemy")
_FIRST_WORD = re.compile(r"(?:\s|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/|#\w[^\n]*\n)*(<<|\w*)")
_BODY_STARTS = (*_STATEMENT_WORDS, "<<", "CREATE", "DROP", "ALTER", "REFRESH", "COPY", "ANALYZE", "SET")


def routine(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    position = find(tokens, *_KINDS)
    kind = key_at(tokens, position)
    if kind == "TRIGGER" and key_at(tokens, 0) == "CREATE":
        yield from _trigger(tokens, position, dialect)
    elif kind in _KINDS[:4] and (tokens[0].key == "CREATE" or dialect == "tsql"):
        yield _routine(tokens, position, dialect)


def _routine(tokens: Tokens, position: int, dialect: str) -> Routine:
    name, end = name_at(tokens, position + 1, dialect)
    parameters: list[Tokens] = []
    if key_at(tokens, end) == "(":
        parameters, end = comma_separated(tokens[end + 1 : closing(tokens, end)]), closing(tokens, end) + 1
    start = _body_start(tokens, end, dialect)
    is_quoted = start < len(tokens) and tokens[start].kind == "string"
    options = [*tokens[end:start], *(tokens[start + 1 :] if is_quoted else ())]
    language = next(iter(options[find(options, "LANGUAGE") + 1 :]), None)
    spelled = language.text.strip("'\"").upper() if language else ""
    body: str | None = string_value(tokens[start]) if is_quoted else text_of(tokens[start:])
    if spelled not in _SQL_LANGUAGES or key_at(tokens, start) == "EXTERNAL":
        is_function = tokens[position].key == "FUNCTION"
        runs_no_sql = spelled in ("C", "INTERNAL") or (is_function and dialect not in _FUNCTIONS_RUN_SQL)
        only_computes = spelled.startswith("PLPYTHON") and not _PYTHON_RUNS_SQL.search(body or "")
        body = "" if runs_no_sql or only_computes else None
    elif body and _may_be_an_expression(tokens[position].key, dialect) and _first_word(body) not in _BODY_STARTS:
        body = f"DECLARE {body}" if dialect == "oracle" else f"RETURN {body}"
    path = find(options, "SEARCH_PATH")
    schemas = search_path_at(options, skip(options, path + 1, "TO", "="), dialect) if path < len(options) else ()
    return Routine(name, body, tuple(text_of(parameter).lower() for parameter in parameters), schemas)


def _may_be_an_expression(kind: str, dialect: str) -> bool:
    """Oracle's bodies may instead start with declarations, without the word DECLARE."""
    return dialect == "oracle" or (kind in ("FUNCTION", "MACRO") and dialect not in ("postgres", "redshift", "tsql"))


def _first_word(body: str) -> str:
    found = _FIRST_WORD.match(body)
    return found[1].upper() if found else ""


def _body_start(tokens: Tokens, start: int, dialect: str) -> int:
    for index in outermost(tokens, start):
        key, before = tokens[index].key, key_at(tokens, index - 1)
        is_a_type = before.startswith("@")  # T-SQL's `@day AS date`
        if key in ("AS", "IS") and before not in ("EXECUTE", "EXEC") and not is_a_type:
            return skip(tokens, index + 1, "TABLE")
        # T-SQL has WITH for options, and Oracle RETURN for the type.
        is_an_option = key == "WITH" or (key == "RETURN" and dialect == "oracle")
        if key in _STATEMENT_WORDS and not is_an_option:
            return index
    return len(tokens)


def _trigger(tokens: Tokens, position: int, dialect: str) -> Iterator[Effect]:
    on = find(tokens, "ON", start=position)
    if tokens[position - 1].key == "EVENT" or key_at(tokens, on + 1) in ("DATABASE", "ALL", "SCHEMA", ""):
        return
    table, end = name_at(tokens, on + 1, dialect)
    if dialect == "tsql":
        start = find(tokens, "AS", start=find(tokens, "FOR", "AFTER", "INSTEAD", start=end)) + 1
        head, body = tokens[position:start], text_of(tokens[start:])
    else:
        start = find(tokens, "EXECUTE", "SET", "IF", *_STATEMENT_WORDS, start=end)
        head, body = tokens[position:on], text_of(tokens[start:])
    if key_at(tokens, start) == "EXECUTE" and dialect != "tsql":
        body = f"CALL {text_of(tokens[start + 2 : name_at(tokens, start + 2, dialect)[1]])}()"
    verbs: tuple[Verb, ...] = tuple(verb for verb in get_args(Verb) if any(token.key == verb for token in head))
    # REFERENCING NEW TABLE AS added
    row_tables = [
        name_at(tokens, skip(tokens, index + 1, "AS"), dialect)[0][-1]
        for index in range(end, start)
        if tokens[index].key == "TABLE"
    ]
    own_name = name_at(tokens, position + 1, dialect)[0][-1]
    yield TableTrigger(
        table, own_name, verbs, body, ("inserted", "deleted") if dialect == "tsql" else tuple(row_tables)
    )
