"""Chooses how to read a statement from its first word."""

import re
from collections.abc import Callable, Iterator

from dbt_lineage_guard.code.sql.splitting import Statement
from dbt_lineage_guard.code.sql.statements import changes, definitions, file_transfers, routines
from dbt_lineage_guard.code.sql.statements.built_text import built_text
from dbt_lineage_guard.code.sql.statements.effects import (
    AttachDatabase,
    Create,
    Effect,
    Nested,
    Rename,
    ResetSchema,
    Transaction,
    Use,
    Write,
    reads_in,
)
from dbt_lineage_guard.code.sql.statements.spelled_names import name_at, name_in, search_path_at
from dbt_lineage_guard.code.sql.tokens import Tokens, UnreadableSqlError, find, key_at, skip, string_value, text_of
from dbt_lineage_guard.model.names import DIALECTS, UNKNOWN, fold, is_unknown
from dbt_lineage_guard.model.unknowns import Unknown

_CHANGES = {
    *("SELECT", "WITH", "(", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "PERFORM"),
    *("INSERT", "REPLACE", "UPSERT", "UPDATE", "DELETE", "MERGE"),
}
_ONLY_HOLD_QUERIES = {"DECLARE", "LET", "RETURN", "ASSERT", "RAISE", "OPEN", "PRINT"}
_MOVE_NO_DATA = {
    *("RELEASE", "LOCK", "UNLOCK", "CHECKPOINT"),
    *("GRANT", "REVOKE", "DENY", "COMMENT", "SHOW", "DESCRIBE", "DESC", "PRAGMA", "UNSET"),
    *("ANALYZE", "ANALYSE", "VACUUM", "OPTIMIZE", "REINDEX", "CLUSTER", "MSCK", "UNCACHE", "FLUSH", "DBCC", "SYSTEM"),
    *("INSTALL", "DETACH", "LIST", "REMOVE", "NOTIFY", "LISTEN", "DELIMITER", "WAITFOR"),
    *("FETCH", "CLOSE", "DEALLOCATE", "BREAK", "CONTINUE", "LEAVE", "ITERATE", "EXIT", "NULL", "GOTO"),
    *("THROW", "RAISERROR", "SIGNAL", "FSCK", "REORG", "REPAIR", "CLEAR", "GENERATE", "ADD", "CONVERT"),
    *("LS", "RM", "REASSIGN", "CHECK", "CHECKSUM", "RESIGNAL", "UNLISTEN"),
}
_SERVER = re.compile("postgres|mysql", re.IGNORECASE)
_DATABASE_IN_ADDRESS = re.compile(r"(?:\b(?:dbname|database)=|://[^/]*/)(\w+)")
_HARMLESS_PROCEDURES = ("SYSTEM$", "SYSTEM.SYNC_PARTITION", "SP_ADDEXTENDEDPROPERTY", "SP_UPDATESTATS")


def effects_of(statement: Statement, dialect: str, *, procedural: bool) -> Iterator[Effect]:
    tokens = statement.tokens
    word = key_at(tokens, 0)
    if statement.defines_routine:
        yield from routines.routine(tokens, dialect)
    elif statement.is_expression or word in _ONLY_HOLD_QUERIES:
        yield from changes.embedded_queries(tokens, dialect)
    elif word in _MOVE_NO_DATA or (word, key_at(tokens, 1)) in (("UPDATE", "STATISTICS"), ("IMPORT", "FOREIGN")):
        return
    elif (word, key_at(tokens, 1)) == ("REPLACE", "TABLE"):
        yield from definitions.create(tokens, dialect)
    elif word in _CHANGES:
        yield from _set_config(tokens, dialect)
        yield from changes.change(tokens, dialect, procedural=procedural)
    elif word in _READERS:
        yield from _READERS[word](tokens, dialect)
    elif is_unknown(word):
        yield Unknown("run-time", "a statement is only known at run time")
    else:
        raise UnreadableSqlError(f"no {dialect} statement that we know starts with {tokens[0].text[:30]!r}")


def _transaction(tokens: Tokens, _dialect: str) -> Iterator[Effect]:
    word = tokens[0].key
    rest = tokens[skip(tokens, 1, "TRANSACTION", "TRAN", "WORK", "TO", "SAVEPOINT") :]
    savepoint = rest[0].text.lower() if len(rest) == 1 else ""
    if word in ("BEGIN", "START"):
        yield Transaction("begin")
    elif word in ("SAVEPOINT", "SAVE"):
        yield Transaction("savepoint", savepoint)
    else:
        yield Transaction("commit") if word == "COMMIT" else Transaction("rollback", savepoint)


def _use(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    kind = key_at(tokens, 1) if len(tokens) > 2 and key_at(tokens, 2) != "." else ""
    if kind in ("WAREHOUSE", "ROLE", "SECONDARY"):
        return
    name = name_at(tokens, 2 if kind else 1, dialect)[0]
    names_a_database = kind == "CATALOG" or (kind != "SCHEMA" and dialect in ("snowflake", "tsql"))
    if len(name) > 1:
        yield Use(name[-2], name[-1:])
    elif names_a_database and DIALECTS[dialect].has_databases:
        yield Use(database=name[0])
    else:
        yield Use(schemas=name)


def _attach(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """DuckDB's `ATTACH 'path or address' AS name`. Where the address shows no database, the name stands for it."""
    address = next((string_value(token) for token in tokens if token.kind == "string"), None)
    if dialect != "duckdb" or address is None:
        return
    kinds = (tokens[index + 1].text for index, token in enumerate(tokens[:-1]) if token.key == "TYPE")
    on_a_server = _SERVER.match(next(kinds, address))
    named = _DATABASE_IN_ADDRESS.search(address) if on_a_server else re.search(r"([\w-]+)(\.\w+)?$", address)
    own = named[1] if named and not is_unknown(named[1]) else None
    alias = name_at(tokens, find(tokens, "AS") + 1, dialect)[0][-1] if find(tokens, "AS") < len(tokens) else own
    if alias and address.strip(":") != "memory":
        schema = "public" if on_a_server and on_a_server[0].lower() == "postgres" else "main"
        yield AttachDatabase(alias, own or alias, schema)


def _set(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    position = skip(tokens, 1, "LOCAL", "SESSION")
    setting = key_at(tokens, position)
    if setting not in ("SEARCH_PATH", "SCHEMA", "@@DATASET_ID", "@@DATASET_PROJECT_ID"):
        yield from changes.embedded_queries(tokens, dialect)
        return
    yield from _search_path(tokens[skip(tokens, position + 1, "TO", "=") :], setting, dialect)


def _reset(tokens: Tokens, _dialect: str) -> Iterator[Effect]:
    if key_at(tokens, 1) in ("SEARCH_PATH", "SCHEMA", "ALL"):
        yield ResetSchema()


def _set_config(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """`SELECT set_config('search_path', 'sales', false)`"""
    call = tokens[skip(tokens, 1, "PG_CATALOG", ".") :]
    if len(call) > 4 and call[0].key == "SET_CONFIG" and call[2].text.lower() == "'search_path'":
        yield from _search_path(call[4:5], "SEARCH_PATH", dialect)


def _search_path(values: Tokens, setting: str, dialect: str) -> Iterator[Effect]:
    if key_at(values, 0) == "DEFAULT":
        yield ResetSchema()
    elif schemas := search_path_at(values, 0, dialect):
        yield Use(database=schemas[0]) if setting == "@@DATASET_PROJECT_ID" else Use(schemas=schemas)


def _execute(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    position = skip(tokens, 1, "IMMEDIATE", "(", "SP_EXECUTESQL")
    strings = [string_value(token) for token in tokens if token.kind == "string"]
    is_literal = position < len(tokens) and tokens[position].kind == "string"
    if is_literal and (position + 1 == len(tokens) or key_at(tokens, position + 1) in ("USING", "INTO", ")", ",")):
        yield Nested(strings[0], procedural=dialect == "snowflake")
    elif find(tokens, "SP_RENAME") < len(tokens) and len(strings) > 1:
        if len(strings) == 2 or strings[2].upper() == "OBJECT":
            old = name_in(strings[0], dialect)
            yield Rename(old, definitions.beside(old, (fold(strings[1].strip("[]"), dialect),)))
    elif (text := _built(tokens)) is not None:
        yield from changes.embedded_queries(tokens[1:], dialect)
        yield Nested(text, procedural=dialect == "snowflake", is_built=True)
    else:
        yield from changes.embedded_queries(tokens[1:], dialect)
        is_procedure = dialect == "tsql" and position == 1 and not key_at(tokens, 1).startswith("@")
        yield from (
            _call(tokens, dialect)
            if is_procedure
            else [Unknown("run-time", "it runs SQL that is put together at run time")]
        )


def _built(tokens: Tokens) -> str | None:
    """The statement that EXECUTE is given, if at least its first word is in the source."""
    start = skip(tokens, 1, "IMMEDIATE")
    text = built_text(tokens[start : find(tokens, "USING", "INTO", start=start)])
    return text if text.strip() and not text.lstrip().startswith(UNKNOWN) else None


def _call(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    end = name_at(tokens, 1, dialect)[1]
    yield from changes.embedded_queries(tokens[end:], dialect)
    if not text_of(tokens[1:end]).upper().startswith(_HARMLESS_PROCEDURES):
        yield changes.procedure_call(tokens, dialect)


def _block(tokens: Tokens, _dialect: str) -> Iterator[Effect]:
    body = next((token for token in tokens if token.kind == "string"), None)
    if body is None:
        raise UnreadableSqlError("DO has no body")
    yield Nested(string_value(body), procedural=True)


def _prepare(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    if body := tokens[find(tokens, "AS") + 1 :]:
        yield from changes.change(body, dialect, procedural=False)


def _explain(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """EXPLAIN ANALYZE runs its statement."""
    start = find(tokens, "CREATE", *_CHANGES - {"("})
    if start < len(tokens) and any(token.key == "ANALYZE" for token in tokens[:start]):
        yield from effects_of(Statement(tokens[start:]), dialect, procedural=False)


def _summarize(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    is_query = key_at(tokens, 1) in _CHANGES
    yield from changes.query(tokens[1:] if is_query else [tokens[0]._replace(text="FROM"), *tokens[1:]], dialect)


def _cache(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    name, end = name_at(tokens, find(tokens, "TABLE") + 1, dialect)
    if end < len(tokens):
        yield Create(name, "temporary", reads_in(changes.embedded_queries(tokens[end:], dialect)))


def _refill(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """BULK INSERT, RESTORE TABLE and UNDROP TABLE"""
    if key_at(tokens, 1) in ("DATABASE", "SCHEMA"):
        yield Unknown("not-followed", f"it restores a whole {tokens[1].key.lower()}")
        return
    name = name_at(tokens, skip(tokens, 1, "INSERT", "TABLE"), dialect)[0]
    yield Write(name, "append" if tokens[0].key == "BULK" else "replace")


_READERS: dict[str, Callable[[Tokens, str], Iterator[Effect]]] = {
    **dict.fromkeys(("ABORT", "BEGIN", "COMMIT", "ROLLBACK", "SAVE", "SAVEPOINT", "START"), _transaction),
    "ALTER": definitions.alter,
    "BULK": _refill,
    "CACHE": _cache,
    "CALL": _call,
    "COPY": file_transfers.copy,
    "CREATE": definitions.create,
    "DISCARD": _reset,
    "DO": _block,
    "DROP": definitions.drop,
    "EXCHANGE": definitions.exchange,
    "EXEC": _execute,
    "EXECUTE": _execute,
    "EXPLAIN": _explain,
    "EXPORT": file_transfers.export,
    "GET": file_transfers.put_or_get,
    "PUT": file_transfers.put_or_get,
    "LOAD": file_transfers.load,
    "PREPARE": _prepare,
    "REFRESH": definitions.refresh,
    "RENAME": definitions.rename,
    "RESET": _reset,
    "RESTORE": _refill,
    "SET": _set,
    "SUMMARIZE": _summarize,
    "TRUNCATE": definitions.truncate,
    "UNDROP": _refill,
    "UNLOAD": file_transfers.unload,
    "ATTACH": _attach,
    "USE": _use,
}
