"""Applies an entry under `functions`, built in or the user's, to one call."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from msgspec.structs import replace

from dbt_lineage_guard.code.descriptions import described_clues, entry_for
from dbt_lineage_guard.code.python import (
    frames,
    sessions,
    sqlalchemy_calls,
)
from dbt_lineage_guard.code.python.connections import place_of_call
from dbt_lineage_guard.code.python.containers import settled
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Opaque,
    as_text,
    options_of,
)
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.evidence import Clue, Place, SqlUse
from dbt_lineage_guard.model.names import UNKNOWN


def users_entry(state: State, names: tuple[str, ...]) -> Description | None:
    key = ("entry", names)
    if key not in state.modules.remembered:
        state.modules.remembered[key] = entry_for(state.knowledge.functions, names)
    entry: Description | None = state.modules.remembered[key]
    return entry


def users_library_entry(state: State, path: str) -> Description | None:
    """The class of an object that we cannot trace is unknown, so a method's own name has to do."""
    ending = path[path.rfind(".") :]
    by_method = (
        key for key in state.knowledge.functions if key.endswith(ending) and key.split(".")[-2:][0][:1].isupper()
    )
    return users_entry(state, (path, *by_method))


def fields_of(names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return {**{str(index): arg for index, arg in enumerate(args)}, **dict(zip(names, args, strict=False)), **kwargs}


def adapted(entry: Description, callee: Opaque, name: str, args: list[Any]) -> Description:
    """For the functions whose arguments mean several things."""
    if callee.path.startswith("gdaltools.") and name != "set_sql" and args and isinstance(args[0], str):
        return entry if args[0].startswith("PG:") else Description()  # Its "table" is a layer of a file.
    if name in ("read_sql", "read_gbq") and args and re.fullmatch(r"[\w.-]+", as_text(args[0])):
        return replace(entry, sql=None, reads="{0}")
    return entry


def apply_entry(
    state: State, entry: Description, args: list[Any], kwargs: dict[str, Any], callee: Opaque = ANYTHING
) -> Any:
    """Notes what an entry says of a call, and gives what the call returns."""
    place = place_of_call(callee.place, callee.path, args, kwargs)
    around, name = state.knowledge.around, callee.path.rpartition(".")[2]
    if entry == Description():
        return Opaque(callee.path) if name[:1].isupper() else DATA
    if name in ("table", "save_as_table") and args and isinstance(args[0], list):
        args = [".".join(map(as_text, args[0])), *args[1:]]  # Snowpark also takes a name in parts.
    fields = fields_of(entry.args, args, kwargs)
    fields |= {name: settled(fields[name]) for name in _fields_named_in(repr(entry)) if name in fields}
    if UNKNOWN in fields and fields[UNKNOWN] is not DATA:
        fields["**"] = ANYTHING
    if sqlalchemy_calls.run_statements(state, [*args, *kwargs.values()], place):
        entry = replace(entry, sql=None, unknown=None)
    if entry.shell or entry.dbt:
        known = {key: as_text(value) for key, value in state.process.environment.items() if key != UNKNOWN}
        around = around._replace(environment=known)
        fields["cwd"] = fields.get("cwd") or state.process.folder
    if not (entry.names_tables or entry.waits_for or entry.unknown) and (entry.connection or entry.dialect):
        return sessions.opened_by_entry(state, entry, fields)
    clues = described_clues(entry, fields, around, place, as_function=True)
    clues = [
        replace(clue, text=sessions.with_dates(clue.text, args, kwargs)) if isinstance(clue, SqlUse) else clue
        for clue in clues
    ]
    session = sessions.note_uses(state, [*clues, *destination(state, args, kwargs, place)], callee, args, kwargs)
    return frames.frame_from(name, place, session)


@cache
def _fields_named_in(entry: str) -> set[str]:
    return {"env", *re.findall(r"[{|'](\w+)", entry)}


def destination(state: State, args: list[Any], kwargs: dict[str, Any], place: Place | None) -> list[Clue]:
    """BigQuery saves a query's rows where its job's configuration says."""
    given = (option for value in (*args, *kwargs.values()) for option in options_of(value))
    configurations = (value for value in given if isinstance(value, Opaque) and value.path.endswith("QueryJobConfig"))
    entry = Description(writes="{destination?}", dialect="bigquery", write_kind=("{write_disposition?}", "replace"))
    return [
        clue
        for configuration in configurations
        for clue in described_clues(entry, settled(configuration.made_with), state.knowledge.around, place)
    ]
