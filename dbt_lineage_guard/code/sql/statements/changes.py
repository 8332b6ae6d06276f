"""Queries and data changes, reshaped where needed into what sqlglot can parse."""

from collections.abc import Iterator

from dbt_lineage_guard.code.sql.simplifying import simplified
from dbt_lineage_guard.code.sql.statements.effects import ColumnValues, Effect, Read, Result, Write, reads_in, result_in
from dbt_lineage_guard.code.sql.statements.functions import call_of
from dbt_lineage_guard.code.sql.statements.inserted_rows import with_rows
from dbt_lineage_guard.code.sql.statements.queries import query_effects
from dbt_lineage_guard.code.sql.statements.spelled_names import locations_at, locations_in, name_at
from dbt_lineage_guard.code.sql.tokens import (
    Tokens,
    UnreadableSqlError,
    closing,
    comma_separated,
    find,
    key_at,
    outermost,
    skip,
    text_of,
)
from dbt_lineage_guard.model.definitions import RoutineCall
from dbt_lineage_guard.model.names import Name
from dbt_lineage_guard.model.stand_in_dates import days_in
from dbt_lineage_guard.model.unknowns import Unknown

# Longer lists of rows are not parsed for their values.
_LONGEST_VALUES = 400
_QUERY_STARTS = ("SELECT", "WITH")
QUERY_WORDS = (*_QUERY_STARTS, "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT")
_INSERT_MODIFIERS = (
    "INTO",
    "OVERWRITE",
    "TABLE",
    "OR",
    "REPLACE",
    "IGNORE",
    "LOW_PRIORITY",
    "HIGH_PRIORITY",
    "DELAYED",
)
_SELECT_INTO_MAKES_A_TABLE = {"generic", "postgres", "redshift", "tsql"}


def query(tokens: Tokens, dialect: str) -> list[Effect]:
    if key_at(tokens, 0) == "TABLE":
        return [Read(name_at(tokens, 1, dialect)[0])]
    try:
        return query_effects(text_of(tokens), dialect)
    except UnreadableSqlError:
        simpler = list(simplified(tokens))
        if simpler == list(tokens):
            raise
        return query_effects(text_of(simpler), dialect)


def embedded_queries(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """The queries inside something that is not itself one, such as a condition or an assignment."""
    index = 0
    while index < len(tokens):
        key = tokens[index].key
        if key == "(" and key_at(tokens, index + 1) in _QUERY_STARTS:
            end = closing(tokens, index)
            yield from query(tokens[index + 1 : end], dialect)
            index = end
        elif key == "SELECT" or (key == "WITH" and key_at(tokens, index - 1) in ("FOR", "IN", "QUERY", "AS")):
            yield from query(tokens[index:], dialect)
            return
        elif key == "(" and key_at(tokens, index + 1) in ("INSERT", "UPDATE", "DELETE", "MERGE"):
            end = closing(tokens, index)  # Snowflake can assign a statement's result.
            yield from change(tokens[index + 1 : end], dialect, procedural=True)
            index = end
        elif key == "EXECUTE":
            yield Unknown("run-time", "it runs SQL that is put together at run time")
        elif key == "CALL":
            yield procedure_call(tokens[index:], dialect)
            index = name_at(tokens, index + 1, dialect)[1]
        elif key == "(":
            yield from _function_before(tokens, index, dialect)
        index += 1


def _function_before(tokens: Tokens, opening: int, dialect: str) -> list[RoutineCall]:
    start = opening - 1
    while key_at(tokens, start - 1) == ".":
        start -= 2
    before = key_at(tokens, start - 1)
    is_a_name = start >= 0 and all(token.kind in ("word", "quoted") for token in tokens[start:opening:2])
    if not is_a_name or before in ("INTO", "TABLE", "MODEL", "::") or tokens[opening - 1].key in ("VALUES", "IN"):
        return []
    is_assigned = before == ":=" and start < opening - 1
    count = len(comma_separated(tokens[opening + 1 : closing(tokens, opening)]))
    return call_of(name_at(tokens, start, dialect)[0], "statement" if is_assigned else "expression", dialect, count)


def procedure_call(tokens: Tokens, dialect: str) -> RoutineCall:
    """`CALL name(...)` or `EXEC name ...`"""
    name, end = name_at(tokens, 1, dialect)
    count = len(comma_separated(tokens[end + 1 : closing(tokens, end)])) if key_at(tokens, end) == "(" else None
    missing = Unknown("not-followed", f"it calls the procedure {text_of(tokens[1:end])}, which may touch any table")
    return RoutineCall(name, missing, count, is_dated=days_in(text_of(tokens[end:])) is not None)


def change(tokens: Tokens, dialect: str, *, procedural: bool) -> Iterator[Effect]:
    """SELECT, INSERT, UPDATE, DELETE, MERGE and their relatives."""
    if tokens[0].key == "PERFORM":
        tokens = [tokens[0]._replace(text="SELECT", key="SELECT"), *tokens[1:]]
    if dialect in ("mysql", "tsql"):
        tokens = _with_plain_head(tokens)
    if dialect == "tsql":
        tokens, logs = _without_output_clause(tokens, dialect)
        yield from (Write(name, "append") for name in logs)
    if procedural or dialect not in _SELECT_INTO_MAKES_A_TABLE:
        tokens = _without_into_variables(tokens)
    if tokens[0].key in ("INSERT", "REPLACE", "UPSERT"):
        yield from _insert(tokens, dialect)
    elif tokens[0].key == "FROM" and find(tokens, "INSERT") < len(tokens):
        yield from _hive_inserts(tokens, dialect)
    else:
        yield from query(tokens, dialect)


def _with_plain_head(tokens: Tokens) -> Tokens:
    """Without the words that limit or pace a change, as in `DELETE TOP (9)` and `UPDATE IGNORE`."""
    start = find(tokens, "INSERT", "UPDATE", "DELETE", "MERGE") + 1
    end = skip(tokens, start, "LOW_PRIORITY", "QUICK", "IGNORE")
    if (key_at(tokens, end), key_at(tokens, end + 1)) == ("TOP", "("):
        end = skip(tokens, closing(tokens, end + 1) + 1, "PERCENT")
    is_delete_from = (key_at(tokens, start - 1), key_at(tokens, end)) == ("DELETE", "FROM")
    if is_delete_from and key_at(tokens, find(tokens, "FROM", "WHERE", start=end + 1)) == "FROM":
        end += 1  # T-SQL's `DELETE FROM target FROM ...`
    return [*tokens[:start], *tokens[end:]]


def _without_output_clause(tokens: Tokens, dialect: str) -> tuple[Tokens, tuple[Name, ...]]:
    start = find(tokens, "OUTPUT")
    if start == len(tokens) or find(tokens[:start], "INSERT", "UPDATE", "DELETE", "MERGE") == start:
        return tokens, ()
    end = find(tokens, "INTO", "FROM", "WHERE", "SELECT", "VALUES", "OPTION", start=start)
    if key_at(tokens, end) != "INTO":
        return [*tokens[:start], *tokens[end:]], ()
    name, end = name_at(tokens, end + 1, dialect)
    end = closing(tokens, end) + 1 if key_at(tokens, end) == "(" else end
    return [*tokens[:start], *tokens[end:]], (name,)


def _without_into_variables(tokens: Tokens) -> Tokens:
    for index in outermost(tokens):
        follows_values = find(tokens[:index], "SELECT", "RETURNING") < index if tokens[index].key == "INTO" else False
        is_insert = key_at(tokens, index - 1) in ("INSERT", "MERGE")
        if follows_values and not is_insert and key_at(tokens, index + 1) not in ("TEMP", "TEMPORARY"):
            return [*tokens[:index], *tokens[find(tokens, "FROM", start=index) :]]
    return tokens


def _insert(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    position = skip(tokens, 1, *_INSERT_MODIFIERS)
    if key_at(tokens, position) in ("ALL", "FIRST"):
        yield from _insert_into_several(tokens, position, dialect)
        return
    if key_at(tokens, position) in ("DIRECTORY", "LOCAL", "FUNCTION"):
        yield from _inserted(tokens, position, dialect)
        folders = locations_at(tokens, find(tokens, "DIRECTORY") + 1, dialect)
        yield from (Write(folder, "unknown", ()) for folder in folders)
        return
    name, end = name_at(tokens, position, dialect)
    try:
        source = list(_inserted(tokens, end, dialect))
    except UnreadableSqlError:
        yield Write(name, "unknown")
        raise
    yield from source
    if "/" in name[-1]:  # delta.`/path` is a folder.
        yield from (Write(folder, "unknown", ()) for folder in locations_in(tokens[end - 1].text[1:-1], dialect))
    else:
        yield _insertion(name, tokens, end, source, dialect)


def _insert_into_several(tokens: Tokens, position: int, dialect: str) -> Iterator[Effect]:
    intos = [index for index in outermost(tokens) if tokens[index].key == "INTO"]
    overwrites = find(tokens[:position], "OVERWRITE") < position
    yield from (Write(name_at(tokens, index + 1, dialect)[0], "replace" if overwrites else "append") for index in intos)
    source = find(tokens, *_QUERY_STARTS)
    yield from embedded_queries(tokens[:source], dialect) if source < len(tokens) else ()
    yield from _inserted(tokens, source if source < len(tokens) else position, dialect)


def _inserted(tokens: Tokens, position: int, dialect: str) -> Iterator[Effect]:
    """Where the rows of an INSERT come from."""
    rows = _rows_start(tokens, position)
    end = next((index for index in outermost(tokens, rows) if _ends_rows(tokens, index)), len(tokens))
    if key_at(tokens, rows) in ("EXEC", "EXECUTE"):
        is_named = any(token.kind == "quoted" or token.key.isidentifier() for token in tokens[rows + 1 : rows + 2])
        missing = Unknown("not-followed", "it inserts the result of a procedure")
        yield RoutineCall(name_at(tokens, rows + 1, dialect)[0], missing) if is_named else missing
    elif key_at(tokens, rows) in ("VALUES", "VALUE", "SET", "DEFAULT", "FORMAT"):
        if tokens[rows].key == "VALUES" and end - rows <= _LONGEST_VALUES:
            yield _result_of(text_of(tokens[rows:end]), "generic" if dialect in ("mysql", "tsql") else dialect)
        yield from embedded_queries(tokens[rows:], dialect)
    elif rows == len(tokens):
        yield Unknown("not-followed", "the rows of an INSERT are not in its text")
    else:
        yield from query(tokens[rows:end], dialect)
        yield from embedded_queries(tokens[end:], dialect)


def _result_of(text: str, dialect: str) -> Result:
    """For a part of a statement that names no table, so that it does no harm if it does not parse."""
    try:
        return result_in(query_effects(text, dialect))
    except UnreadableSqlError:
        return Result()


def _insertion(name: Name, tokens: Tokens, after_name: int, source: list[Effect], dialect: str) -> Write:
    rows = _rows_start(tokens, after_name)
    words = {tokens[index].key for index in outermost(tokens[:rows])}
    partition = _partition(tokens[after_name:rows], dialect)
    write = with_rows(Write(name, "append"), source, _listed(tokens[after_name:rows]), partition)
    if "OVERWRITE" in words and "PARTITION" in words:
        return write._replace(kind="merge")
    if "OVERWRITE" in words:
        return write._replace(kind="replace", slice=())
    handles_conflicts = any(tokens[i].key == "ON" and _ends_rows(tokens, i) for i in outermost(tokens, rows))
    if handles_conflicts or words & {"REPLACE", "UPSERT", "IGNORE"}:
        return write._replace(kind="merge", verbs=("INSERT", "UPDATE"))
    # One that looks at its own target adds only the rows that are not there yet.
    is_own = any(read.name == name for read in reads_in(source))
    return write._replace(kind="merge") if is_own else write


def _listed(head: Tokens) -> list[str]:
    """The columns between an INSERT's table and its rows."""
    openings = (i for i in outermost(head) if head[i].key == "(" and key_at(head, i - 1) not in ("PARTITION", "WITH"))
    start = next(openings, None)
    inside = head[start + 1 : closing(head, start)] if start is not None else ()
    return [token.text.strip('"`[]').lower() for token in inside if token.key != ","]


def _partition(head: Tokens, dialect: str) -> list[ColumnValues]:
    """The values in `PARTITION (region = 'north', day)`."""
    start = find(head, "PARTITION") + 1
    if key_at(head, start) != "(":
        return []
    inside = head[start + 1 : closing(head, start)]
    settings = (inside[index - 1 : index + 2] for index, token in enumerate(inside) if index and token.key == "=")
    items = [f"{setting[2].text} AS {setting[0].text}" for setting in settings if len(setting) == 3]
    return list(_result_of(f"SELECT {', '.join(items)}", dialect).columns) if items else []


def _rows_start(tokens: Tokens, position: int) -> int:
    return next((index for index in outermost(tokens, position) if _starts_rows(tokens, index)), len(tokens))


def _starts_rows(tokens: Tokens, index: int) -> bool:
    key = tokens[index].key
    if key == "(":
        return key_at(tokens, index - 1) != "IN" and key_at(tokens, skip(tokens, index, "(")) in QUERY_WORDS
    if key == "WITH":
        return key_at(tokens, index + 1) != "("  # T-SQL's table hints
    return key in (*QUERY_WORDS, "VALUE", "SET", "DEFAULT", "FORMAT", "EXEC", "EXECUTE")


def _ends_rows(tokens: Tokens, index: int) -> bool:
    key = tokens[index].key
    return key == "RETURNING" or (key == "ON" and key_at(tokens, index + 1) in ("CONFLICT", "DUPLICATE"))


def _hive_inserts(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """`FROM source INSERT ... SELECT ... INSERT ... SELECT ...`"""
    starts = [index for index in outermost(tokens) if tokens[index].key == "INSERT"]
    yield from query_effects(f"SELECT 1 {text_of(tokens[: starts[0]])}", dialect)
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=True):
        yield from _insert(tokens[start:end], dialect)
