"""CREATE, ALTER, DROP and RENAME. Only their heads are read, so unknown options do no harm."""

from collections.abc import Iterator
from typing import Literal

from dbt_lineage_guard.code.sql.statements.aliases import about_table, other_object, partition
from dbt_lineage_guard.code.sql.statements.changes import QUERY_WORDS, embedded_queries, query
from dbt_lineage_guard.code.sql.statements.effects import (
    Attach,
    Create,
    Drop,
    DropCode,
    Effect,
    Read,
    Refresh,
    Rename,
    Swap,
    Write,
    reads_in,
    result_in,
)
from dbt_lineage_guard.code.sql.statements.inserted_rows import with_rows
from dbt_lineage_guard.code.sql.statements.spelled_names import name_at, names_at
from dbt_lineage_guard.code.sql.tokens import Tokens, find, key_at, outermost, skip, text_of
from dbt_lineage_guard.model.definitions import PartitionKey, RoutineCall, TableTrigger
from dbt_lineage_guard.model.names import Name, is_unknown
from dbt_lineage_guard.model.unknowns import Unknown

_TEMPORARY = {"TEMP", "TEMPORARY", "VOLATILE"}
_OTHER_OBJECTS = (
    "INDEX",
    "SCHEMA",
    "DATABASE",
    "STREAM",
    "PIPE",
    "STAGE",
    "POLICY",
    "PUBLICATION",
    "MACRO",
    "TYPE",
    "SYNONYM",
    "SERVER",
)
_QUERY_ENDINGS = {("WITH", word) for word in ("NO", "DATA", "CHECK", "LOCAL", "CASCADED", "READ")}
_RENAME_KEEPS_THE_SCHEMA = {"bigquery", "databricks", "duckdb", "generic", "oracle", "postgres", "redshift", "sqlite"}


def _object_position(tokens: Tokens) -> int | None:
    """Where TABLE or VIEW stands, or None when the statement is about something else."""
    position = find(tokens, "TABLE", "VIEW", "ON", "AS", "(", "MODEL", *_OTHER_OBJECTS)
    is_relation = key_at(tokens, position) in ("TABLE", "VIEW") and key_at(tokens, position + 1) != "FUNCTION"
    return position if is_relation else None


def create(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    position = _object_position(tokens)
    if position is None:
        yield from _create_other(tokens, dialect)
        return
    modifiers = {token.key for token in tokens[:position]}
    name, end = name_at(tokens, position + 1, dialect)
    head = tokens[end : _query_start(tokens, end)]
    about = list(about_table(name, head, dialect)) if tokens[position].key == "TABLE" else []
    yield from about
    if dialect == "clickhouse" and (target := find(head, "TO")) < len(head) and "MATERIALIZED" in modifiers:
        yield from _feed(name, name_at(head, target + 1, dialect)[0], tokens[end + len(head) + 1 :], dialect)
        return
    is_left_empty = [token.key for token in tokens[-3:]] == ["WITH", "NO", "DATA"]
    effects = _contents(tokens, end, dialect)
    kind: Literal["table", "empty", "temporary", "view"] = "table"
    if modifiers & _TEMPORARY:
        kind = "temporary"
    elif effects is None or is_left_empty:
        kind = "empty"
    elif tokens[position].key == "VIEW" and "MATERIALIZED" not in modifiers:
        kind = "view"
    effects = effects or []
    # Made anew, it still has the rows of its files or of its parent.
    stands_for_more = kind == "empty" and any(not isinstance(effect, PartitionKey) for effect in about)
    if stands_for_more:
        return
    calls = tuple(effect for effect in effects if isinstance(effect, RoutineCall))
    sources = reads_in(effects)
    if "RECURSIVE" in modifiers:
        sources = tuple(source for source in sources if source.name != name[-1:])
    hidden = [effect for effect in effects if isinstance(effect, Unknown)]
    yield from hidden
    yield from (effect for effect in effects if isinstance(effect, Write))
    yield Create(
        name,
        kind,
        sources,
        complete=not hidden and not any(is_unknown("".join(source.name)) for source in sources),
        materialized=bool(modifiers & {"MATERIALIZED", "DYNAMIC", "STREAMING"}),
        if_exists="replace" if "REPLACE" in modifiers else "keep" if key_at(tokens, position + 1) == "IF" else "fail",
        days=with_rows(Write(name, "replace"), effects).days,
        is_plain=result_in(effects).rows_of is not None and not calls,
        calls=calls,
    )


def _query_start(tokens: Tokens, start: int) -> int:
    """The AS of `STORED AS` starts none."""
    starts = (index for index in outermost(tokens, start) if tokens[index].key in ("AS", "SELECT"))
    return next((index for index in starts if key_at(tokens, index - 1) not in ("STORED", "DEFINED")), len(tokens))


def _feed(view: Name, target: Name, body: Tokens, dialect: str) -> Iterator[Effect]:
    """ClickHouse's `MATERIALIZED VIEW ... TO target` fills the target on each insert into its first source."""
    effects = query(body, dialect)
    yield from (*effects, Write(target, "unknown"))
    first = find(body, "FROM") + 1
    if first < len(body) and body[first].key != "(":
        quoted = ".".join(f"`{part}`" for part in target)
        yield TableTrigger(
            name_at(body, first, dialect)[0], view[-1], ("INSERT",), f"INSERT INTO {quoted} {text_of(body)}"
        )


def _create_other(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    kind = key_at(tokens, skip(tokens, 1, "OR", "REPLACE", "TRANSIENT"))
    if kind == "MODEL":
        yield from embedded_queries(tokens, dialect)
        yield Write(name_at(tokens, find(tokens, "MODEL") + 1, dialect)[0], "replace")
    elif kind in ("SCHEMA", "DATABASE") and find(tokens, "CLONE") < len(tokens):
        yield Unknown("not-followed", f"it clones a whole {kind.lower()}")
    else:
        yield from other_object(tokens, dialect)


def _contents(tokens: Tokens, start: int, dialect: str) -> list[Effect] | None:
    """Where a new table or view gets its rows, or None if it gets none."""
    for index in outermost(tokens, start):
        key, following = tokens[index].key, key_at(tokens, skip(tokens, index + 1, "("))
        if (key, following) == ("USING", "TEMPLATE"):  # Its query only describes the columns.
            return None
        if key == "CLONE" or (key == "COPY" and dialect == "bigquery"):
            return [Read(name_at(tokens, index + 1, dialect)[0])]
        if key == "AS" and is_unknown(following):
            return [Unknown("run-time", "its query is only known at run time")]
        if key == "AS" and following == "EXECUTE":
            return [Unknown("not-followed", "it runs a prepared statement")]
        if key == "SELECT" or (key == "AS" and following in QUERY_WORDS) or (key, following) == ("(", "SELECT"):
            body = tokens[index + (key == "AS") :]
            ends = (i for i in outermost(body, 1) if (body[i].key, key_at(body, i + 1)) in _QUERY_ENDINGS)
            return query(body[: next(ends, len(body))], dialect)
    return None


def drop(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    if key_at(tokens, 1) in ("FUNCTION", "PROCEDURE", "TRIGGER"):
        name, end = name_at(tokens, 2, dialect)
        table = name_at(tokens, end + 1, dialect)[0][-1] if key_at(tokens, end) == "ON" else None
        yield DropCode(name, tokens[1].key == "TRIGGER", table)
    elif (position := _object_position(tokens)) is not None:
        yield from map(Drop, names_at(tokens, position + 1, dialect))


def alter(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    position = _object_position(tokens)
    if position is None:
        if find(tokens, "SWAP", "RENAME") < len(tokens) and key_at(tokens, 1) in ("SCHEMA", "DATABASE"):
            yield Unknown("not-followed", f"it replaces a whole {tokens[1].key.lower()}")
        return
    name, end = name_at(tokens, position + 1, dialect)
    action, detail = key_at(tokens, end), key_at(tokens, end + 1)
    if action == "RENAME" and (detail in ("TO", "AS") or find(tokens, "TO") == len(tokens)):
        new = name_at(tokens, skip(tokens, end + 1, "TO", "AS"), dialect)[0]
        yield Rename(name, beside(name, new) if dialect in _RENAME_KEEPS_THE_SCHEMA or len(new) == 1 else new)
    elif (action, detail) == ("SET", "SCHEMA"):
        yield Rename(name, (*name[:-2], *name_at(tokens, end + 2, dialect)[0], name[-1]))
    elif action == "SWAP":
        yield Swap(name, name_at(tokens, end + 2, dialect)[0])
    elif action == "SWITCH":
        yield from (Read(name), Write(name_at(tokens, find(tokens, "TO") + 1, dialect)[0], "merge", ()))
    elif action == "ATTACH" and dialect != "clickhouse":
        attached = name_at(tokens, end + 2, dialect)[0]
        yield from (Read(attached), Write(name, "merge", ()), Attach(partition(attached, name, tokens[end:])))
    elif action == "EXCHANGE":
        yield from (Read(name_at(tokens, find(tokens, "TABLE", start=end) + 1, dialect)[0]), Write(name, "merge", ()))
    elif action in ("APPEND", "REPLACE", "ATTACH") and (source := find(tokens, "FROM")) < len(tokens):
        yield from (Read(name_at(tokens, source + 1, dialect)[0]), Write(name, "merge", ()))
    elif action in ("DELETE", "UPDATE", "REFRESH", "TRUNCATE"):
        yield from embedded_queries(tokens[end:], dialect)
        yield (
            Refresh(name)
            if action == "REFRESH"
            else Write(name, "amend", ("UPDATE" if action == "UPDATE" else "DELETE",))
        )
    elif tokens[position].key == "VIEW":
        yield from (effect for effect in create(tokens, dialect) if not _is_empty_definition(effect))


def _is_empty_definition(effect: Effect) -> bool:
    return isinstance(effect, Create) and effect.kind == "empty"


def beside(old: Name, new: Name) -> Name:
    """The new name of a renamed table, which stays where it was unless it says otherwise."""
    return (*old[: max(0, len(old) - len(new))], *new)


def rename(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """`RENAME TABLE a TO b, c TO d`"""
    position = 1
    while key_at(tokens, position) in ("TABLE", "OBJECT", ","):
        old, position = name_at(tokens, skip(tokens, position + 1, "::"), dialect)
        new, position = name_at(tokens, position + 1, dialect)
        yield Rename(old, beside(old, new) if dialect == "tsql" else new)


def exchange(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """`EXCHANGE TABLES a AND b`"""
    first, end = name_at(tokens, 2, dialect)
    yield Swap(first, name_at(tokens, end + 1, dialect)[0])


def truncate(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    is_partial = find(tokens, "PARTITION", "WITH") < len(tokens)
    for name in names_at(tokens, skip(tokens, 1, "TABLE"), dialect):
        yield Write(name, "amend", ("DELETE",)) if is_partial else Write(name, "empty", ("TRUNCATE",))


def refresh(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """Spark's REFRESH TABLE only drops cached metadata."""
    if key_at(tokens, 1) in ("MATERIALIZED", "STREAMING"):
        yield Refresh(name_at(tokens, skip(tokens, 3, "CONCURRENTLY"), dialect)[0])
