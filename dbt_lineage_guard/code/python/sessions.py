"""Database connections over time: which statements share one, and what is committed or rolled back."""

import datetime
import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dbt_lineage_guard.code.descriptions import described_clues
from dbt_lineage_guard.code.python import dates, library_calls
from dbt_lineage_guard.code.python.connections import AIRFLOWS_DATABASE
from dbt_lineage_guard.code.python.state import Session, State
from dbt_lineage_guard.code.values import DATA, Opaque, connection_in, options_of, truth
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.evidence import Clue, Place, SqlUse, TableUse

# An engine counts as one connection, since its pool hands the same one out again.
_OPENS_ONE = re.compile(r"connect|get_conn|get_cursor|create_engine|get_sqlalchemy_engine|get_snowpark_session")
# The drivers of the others commit each statement unless they are told not to.
_START_TRANSACTIONS = ("postgres", "redshift", "mysql", "oracle", "sqlite", "tsql")
_PARAMETER = re.compile(r"%\((\w+)\)s|(?<![:\w]):(\w+)|%s")


def _new_session(state: State, *, autocommits: bool) -> int:
    state.sessions.append(Session(autocommits))
    return len(state.sessions) - 1


def opened(state: State, held: Opaque | None, path: str, kwargs: Mapping[str, Any]) -> int:
    """The session of what a call gives. `held` is the connection that it was made on, or was given."""
    if held and held.session:
        return held.session
    if not _OPENS_ONE.fullmatch(path.rpartition(".")[2]):
        return 0
    return _new_session(state, autocommits=truth(kwargs.get("autocommit")) is not False or "isolation_level" in kwargs)


def opened_by_entry(state: State, entry: Description, fields: Mapping[str, Any]) -> Any:
    """An entry that only names a connection describes a function that opens it."""
    clues = described_clues(replace(entry, reads="table"), fields, state.knowledge.around)
    library_calls.note(state, [clue for clue in clues if not isinstance(clue, TableUse)])
    place = next((clue.place for clue in clues if isinstance(clue, TableUse)), None)
    return Opaque(".connection", place, session=_new_session(state, autocommits=False)) if place else DATA


def note_uses(state: State, clues: Sequence[Clue], callee: Opaque, args: list[Any], kwargs: dict[str, Any]) -> int:
    """Notes the clues of one call, and gives the session in which it ran. A hook connects anew for each call."""
    held = callee if callee.place else connection_in([*args, *kwargs.values()])
    number = held.session if held else 0
    if held is callee and not number and "Hook." in callee.path and "BigQuery" not in callee.path:
        number = _new_session(state, autocommits=truth(kwargs.get("autocommit")) is not False)
    session = state.sessions[number]
    for clue in clues:
        if isinstance(clue, (SqlUse, TableUse)):
            if clue.place == AIRFLOWS_DATABASE:
                continue
            if isinstance(clue, SqlUse) and clue.place.dialect == "duckdb":
                state.clues += _variables_as_tables(state, clue, number)
            if isinstance(clue, SqlUse) and number and session.autocommits and clue.commits == "session":
                clue = replace(clue, commits="script")
            clue = replace(clue, session=number)
            if not session.autocommits and session.uncommitted is None and isinstance(clue, SqlUse):
                session.uncommitted = (clue, state.flow.assumed)
        library_calls.note(state, [clue])
    return number


def _variables_as_tables(state: State, use: SqlUse, session: int) -> list[SqlUse]:
    """DuckDB reads a data frame by the name of the caller's variable."""
    variables = state.calls[-1][1].names if state.calls else {}
    names = re.findall(r"(?i)\b(?:from|join)\s+(\w+)\b(?![.(])", use.text)
    frames = [name for name in names if isinstance(variables.get(name), Opaque) and not variables[name].place]
    return [SqlUse(f"CREATE TEMP TABLE {name} (x int)", use.place, session) for name in frames]


def control(state: State, connection: Opaque, name: str, given: list[Any]) -> None:
    """Follows `commit`, `rollback` and the setting of autocommit."""
    if name in ("set_autocommit", "set_isolation_level", "set_session", "autocommit", "execution_options"):
        target = connection if connection.session else connection_in(given)
        if target and target.session and truth(given[-1] if given else None) is not False:
            state.sessions[target.session].autocommits = True
        return
    session = state.sessions[connection.session]
    if name not in ("commit", "rollback") or session.uncommitted is None:
        return
    (first, assumed), place = session.uncommitted, connection.place or Place()
    if name == "commit":
        session.uncommitted = None
        state.clues.append(SqlUse("COMMIT", place, connection.session))
    # A rollback that a good run may not reach leaves the writes standing.
    elif state.flow.assumed.items() <= assumed.items() and place.dialect in _START_TRANSACTIONS:
        session.uncommitted = None
        for index in [index for index, clue in enumerate(state.clues) if clue is first]:
            state.clues.insert(index, SqlUse("BEGIN", place, connection.session))
            state.clues.append(SqlUse("ROLLBACK", place, connection.session))


def leave_block(state: State, managers: Any) -> None:
    """The end of `with connection:` or `with engine.begin():` commits."""
    for manager in options_of(managers):
        if isinstance(manager, Opaque) and not manager.path.endswith(("cursor", "copy")):
            state.sessions[manager.session].uncommitted = None


def with_dates(text: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    """Writes those parameters into a statement that are dates of the run, since they say which rows it means."""
    given = next((kwargs[key] for key in ("parameters", "params", "vars") if key in kwargs), args[-1] if args else None)
    if not isinstance(given, (list, dict)) or not dates.is_of_the_run(given):
        return text
    ordered = iter(given if isinstance(given, list) else ())

    def filled(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        value = (given.get(name) if isinstance(given, dict) else None) if name else next(ordered, None)
        return f"'{value}'" if isinstance(value, (str, datetime.date)) and dates.is_of_the_run(value) else match[0]

    return _PARAMETER.sub(filled, text)
