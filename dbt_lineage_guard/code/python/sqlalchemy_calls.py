"""SQLAlchemy's statements, which name tables through objects rather than in SQL."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from dbt_lineage_guard.code.python import classes, described_calls, sessions
from dbt_lineage_guard.code.python.connections import AIRFLOWS_DATABASE
from dbt_lineage_guard.code.python.containers import possible_items
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    DATA,
    Class,
    Instance,
    Opaque,
    as_text,
    connection_in,
    for_each_choice,
    one_of,
    options_of,
)
from dbt_lineage_guard.model.access import WriteKind
from dbt_lineage_guard.model.evidence import Place, SqlUse, TableUse
from dbt_lineage_guard.model.names import UNKNOWN

_WRITES: dict[str, WriteKind] = {
    **dict.fromkeys(("insert", "add", "add_all", "bulk_insert_mappings", "bulk_save_objects"), "append"),
    **dict.fromkeys(("update", "delete", "bulk_update_mappings"), "amend"),
    **dict.fromkeys(("merge", "on_conflict_do_update", "on_conflict_do_nothing", "on_duplicate_key_update"), "merge"),
    **dict.fromkeys(("CreateTable", "create"), "empty"),
}
_READS = {"select", "query", "join", "outerjoin", "select_from", "join_from", "get"}
_DROPS = {"DropTable", "drop"}
_STATEMENT, _COLUMN = "sqlalchemy.statement", "sqlalchemy.Table.c"
_CONNECTS = re.compile(r"(?i)engine|session|connect|execute|URL|\.create_all")
# The place of a statement that has been built, and not yet run on a connection.
_UNPLACED = Place()


def column_of(state: State, owner: Any, member: Any) -> Opaque | None:
    """A model's column, which stands for its table."""
    if not (isinstance(member, Opaque) and re.fullmatch(r"sqlalchemy.*([Cc]olumn|\.Table\.c)", member.path)):
        return None
    return Opaque(_COLUMN, None, {"name": _table_of(state, owner)}) if isinstance(owner, Class) else DATA


def call(state: State, callee: Opaque, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """NotImplemented unless the call builds or runs a statement."""
    is_own = callee.path.startswith("sqlalchemy")
    if not (is_own or callee.place):
        return NotImplemented
    held = callee if callee.place else connection_in([*args, *kwargs.values()])
    place = held.place if held and held.place else _UNPLACED
    if name in ("execute", "scalar", "scalars", "stream") and run_statements(state, args, place):
        return DATA
    is_chained = callee.path.startswith(_STATEMENT)
    tables = _tables_of_call(state, callee, name, args)
    if name.startswith("on_"):  # The insert that was noted turns out to be an upsert.
        inserts = [TableUse(table, "write", place, True, "append") for table in tables]
        state.clues[-3:] = [clue for clue in state.clues[-3:] if clue not in inserts]
    sessions.note_uses(state, [use for table in tables for use in _uses(name, table, place)], held or callee, [], {})
    if is_chained:
        return Opaque(_STATEMENT, callee.place, callee.made_with, callee.session)
    if name in ("select", "CreateSchema") or (tables and name in {*_WRITES, *_READS, *_DROPS}):
        return Opaque(_STATEMENT, callee.place, {"name": one_of(tables)}, callee.session)
    if not is_own or held or _CONNECTS.search(callee.path):
        return NotImplemented
    if name in ("Table", "table"):
        return Opaque("sqlalchemy.Table", None, described_calls.fields_of(("name", "metadata"), args, kwargs))
    # Any other part of a statement, such as a function of a column, stands for the table in it.
    return Opaque(_COLUMN, None, {"name": one_of(tables)}) if tables else Opaque(callee.path, None, kwargs)


def _tables_of_call(state: State, callee: Opaque, name: str, args: list[Any]) -> list[str]:
    is_chained = callee.path.startswith(_STATEMENT)
    if callee.path.startswith("sqlalchemy.Table.") or (is_chained and name in _WRITES):
        return list(options_of(_table_of(state, Opaque("sqlalchemy.Table", None, callee.made_with))))
    tables = list(_tables_in(state, args))
    takes_tables = name in ("select", "insert", "update", "delete", "add", "add_all") or "ession.query" in callee.path
    is_lost = any(isinstance(arg, Opaque) and not arg.path.startswith("sqlalchemy") for arg in args)
    return tables or [UNKNOWN] * (takes_tables and is_lost and callee.path.startswith("sqlalchemy") and not is_chained)


def _uses(name: str, table: str, place: Place) -> Iterator[TableUse | SqlUse]:
    if name in _DROPS:
        yield SqlUse(f"DROP TABLE {table}", place)
    elif name in _WRITES:
        yield TableUse(table, "write", place, exact=True, kind=_WRITES[name])
    elif name in _READS:
        yield TableUse(table, "read", place, exact=True)


def run_statements(state: State, given: Iterable[Any], place: Place | None) -> bool:
    """Whether a statement is among the values. Its tables were noted when it was built, and now get their place."""
    if not any(
        isinstance(option, Opaque) and option.path == _STATEMENT for value in given for option in options_of(value)
    ):
        return False
    for index, clue in enumerate(state.clues):
        if isinstance(clue, (SqlUse, TableUse)) and clue.place is _UNPLACED and place:
            state.clues[index] = replace(clue, place=place)
    if place == AIRFLOWS_DATABASE:
        state.clues[:] = [clue for clue in state.clues if getattr(clue, "place", None) != AIRFLOWS_DATABASE]
    return True


def _tables_in(state: State, values: list[Any]) -> Iterator[str]:
    for option in (option for value in possible_items(values) for option in options_of(value)):
        if isinstance(option, list):
            yield from _tables_in(state, option)
        elif table := _table_of(state, option):
            yield from options_of(table)


def _table_of(state: State, value: Any) -> Any:
    if isinstance(value, Opaque) and value.path.startswith("sqlalchemy") and ".Table" in value.path:
        made_with = value.made_with
        name, schema = made_with.get("name", UNKNOWN), made_with.get("schema")
        schema = schema or _schema_of(made_with.get("metadata"))
    elif isinstance(value, (Class, Instance)):
        name, options = (
            classes.attribute(state, value, "__tablename__"),
            classes.attribute(state, value, "__table_args__"),
        )
        options = options[-1] if isinstance(options, list) and options else options
        schema = options.get("schema") if isinstance(options, dict) else None
        schema = schema or _schema_of(classes.attribute(state, value, "metadata"))
    else:
        return None
    return for_each_choice(lambda *parts: ".".join(as_text(part) for part in parts if part), schema, name)


def _schema_of(metadata: Any) -> Any:
    if isinstance(metadata, Opaque) and metadata.path.endswith("declarative_base.metadata"):
        metadata = metadata.made_with.get("metadata")
    is_metadata = isinstance(metadata, Opaque) and metadata.path.endswith(".MetaData")
    return metadata.made_with.get("schema") if is_metadata else None
