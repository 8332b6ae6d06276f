"""What a call means when its source is not in the repository."""

import ast
import datetime
import inspect
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from dbt_lineage_guard.code.descriptions import built_in, built_in_function, described_clues, entry_for
from dbt_lineage_guard.code.python import (
    branches,
    built_ins,
    calls,
    classes,
    command_decorators,
    command_parsers,
    container_methods,
    described_calls,
    django_calls,
    files,
    frames,
    harmless,
    ingestion,
    object_functions,
    sessions,
    sqlalchemy_calls,
    standard_library,
    storage,
)
from dbt_lineage_guard.code.python.bigquery_references import external_table_over, reference_made_by
from dbt_lineage_guard.code.python.connections import place_of_call
from dbt_lineage_guard.code.python.containers import possible_items, settled
from dbt_lineage_guard.code.python.pure_functions import PURE_FUNCTIONS
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.python.texts import safely
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Function,
    Opaque,
    Partial,
    Provider,
    Stretch,
    as_text,
    connection_in,
    for_each_choice,
    is_only_unknown,
    one_of,
    options_of,
)
from dbt_lineage_guard.model.evidence import Clue, Place, SqlUse
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.unknowns import Unknown

_LOOKS_LIKE_SQL = re.compile(
    r"(\s|--[^\n]*\n|/\*.*?\*/|\()*"
    r"(select\s.*\sfrom\s|with\s.*\sas\s*\(|insert\s+(into|overwrite)\s|update\s+\S+\s.*set\s|delete\s+from\s"
    r"|merge\s+into\s|(create|drop|alter|refresh)\s[\w\s]{0,30}(table|view)\s|truncate\s|copy\s.*\s(from|to)\s)",
    re.IGNORECASE | re.DOTALL,
)
# Names too common to be SQL by themselves: they count on a connection, or when given something like SQL.
_MAY_RUN_SQL = {"execute", "execute_query", "query", "run", "run_query", "sql", "command", "query_df", "copy", "raw"}
_SQL_PARAMETERS = ("sql", "query", "operation", "statement", "sqlQuery", "command", "cmd")
_CHANGES_ITS_ARGUMENT = re.compile(r"random\.shuffle|heapq\.heap|bisect\.insort|operator\.(setitem|delitem|i[a-z]+)$")
_LONGEST_PATH = 12


def library_attribute(state: State, owner: Opaque, name: str) -> Any:
    path = f"{owner.path}.{name}"
    if path in ("os.environ", "sys.argv", "sys.path"):
        return getattr(state.process, {"environ": "environment", "argv": "arguments", "path": "search_path"}[name])
    if path in ("os.sep", "os.path.sep", "os.linesep", "typing.TYPE_CHECKING"):
        return {"sep": "/", "linesep": "\n"}.get(name, False)
    if owner.path.endswith(".WriteDisposition"):
        return name
    if name == "project" and owner.place and owner.place.dialect == "bigquery" and owner.place.database:
        return owner.place.database
    kept = owner.made_with.get(name)
    if isinstance(kept, (str, datetime.date)) and not owner.place and not path.startswith("sqlalchemy"):
        return kept
    if found := django_calls.connection_at(owner, name, is_attribute=True):
        return found
    if owner.path.startswith("data.") and not (owner.made_with or owner.place):
        return Opaque(f"data.{name}")
    if path.count(".") > _LONGEST_PATH:
        path = ".".join([*path.split(".")[: _LONGEST_PATH - 1], name])
    return Opaque(path, owner.place, owner.made_with, owner.session)


def set_library_attribute(state: State, owner: Opaque, name: str, value: Any) -> None:
    if name == "autocommit":
        sessions.control(state, owner, name, [value])
    elif owner.path == "sys" and name in ("argv", "path"):
        branches.refill(state, library_attribute(state, owner, name), container_methods.spread(state, value))
    elif owner.path.endswith("Config"):
        state.store(owner.made_with, name, value)


@cache
def _imitations() -> dict[str, tuple[Callable[..., Any], inspect.Signature]]:
    """The functions that we imitate, by the end of their dotted names. Each takes the state first."""
    modules = (built_ins, command_decorators, command_parsers, django_calls, files, object_functions, standard_library)
    functions = {name: function for module in modules for name, function in module.IMITATIONS.items()}
    return {name: (function, inspect.signature(function)) for name, function in functions.items()}


def _imitated(state: State, callee: Opaque, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """NotImplemented unless it is a call that we can carry out ourselves."""
    short_name = ".".join(callee.path.rsplit(".", 2)[-2:])
    if short_name in _imitations():
        function, signature = _imitations()[short_name]
        try:
            signature.bind(state, *args, **kwargs)
        except TypeError:
            return NotImplemented
        return function(state, *args, **kwargs)
    if callee.path.startswith(("builtins.str.", "builtins.dict.", "builtins.list.")) and args:  # str.lower(text)
        method = short_name.partition(".")[2]
        if method not in ("fromkeys", "maketrans"):
            return calls.call(state, classes.attribute(state, args[0], method), args[1:], kwargs)
    if short_name not in PURE_FUNCTIONS:
        return NotImplemented

    def compute(*chosen: Any) -> Any:
        named = dict(zip(kwargs, chosen[len(args) :], strict=True))
        return state.new(safely(PURE_FUNCTIONS[short_name], *chosen[: len(args)], **named))

    return for_each_choice(compute, *args, *kwargs.values())


def call_library(state: State, callee: Opaque, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if callee in (ANYTHING, DATA):
        method = state.calls[-1][0].func if state.calls else None
        callee = Opaque(f".{method.attr}") if isinstance(method, ast.Attribute) else ANYTHING
    entry = described_calls.users_library_entry(state, callee.path) if state.knowledge.functions else None
    if Stretch in map(type, args):
        args = [one_of([*possible_items([arg]), DATA]) if type(arg) is Stretch else arg for arg in args]
    elif entry is None and (value := _imitated(state, callee, args, kwargs)) is not NotImplemented:
        if state.flow.attempts and any(isinstance(option, Opaque) for option in options_of(value)):
            branches.may_fail(state)
        return value
    if entry is None and harmless.only_prints(callee.path):
        return Opaque(callee.path)
    branches.may_fail(state)
    name = callee.path.rpartition(".")[2]
    if entry is None and (value := _airflow_call(state, callee, name, args, kwargs)) is not NotImplemented:
        return value
    if name == "to_sql" and isinstance(kwargs.get("method"), (Function, Partial)):
        # That function writes the same table, in a way of its own.
        kwargs = kwargs | {"method": DATA, "if_exists": "replace" if kwargs.get("if_exists") == "replace" else DATA}
    value = (
        described_calls.apply_entry(state, entry, args, kwargs, callee)
        if entry
        else _meaning(state, callee, name, args, kwargs)
    )
    handed = _call_what_it_is_handed(state, callee.path, args, kwargs)
    return value if handed is NotImplemented else handed


def _airflow_call(state: State, callee: Opaque, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if name == "get_current_context":
        return state.process.context
    if name == "xcom_push":
        named = dict(zip(("key", "value"), args, strict=False)) | kwargs
        state.pushed.setdefault(as_text(named.get("key")), []).append(settled(named.get("value", ANYTHING)))
        return None
    if name == "execute":
        kind = [callee.path.rpartition(".")[0]]
        if entry := entry_for(state.knowledge.operators, kind) or entry_for(built_in("operators"), kind):
            note(state, described_clues(entry, settled(callee.made_with), state.knowledge.around))
            return DATA
    return Opaque(callee.path, None, kwargs) if name.endswith(("Operator", "Sensor")) else NotImplemented


def _meaning(state: State, callee: Opaque, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    for reader in (django_calls.call, sqlalchemy_calls.call, frames.call, storage.call, ingestion.call):
        if (value := reader(state, callee, name, args, kwargs)) is not NotImplemented:
            return value
    if entry := built_in_function(callee.path):
        return described_calls.apply_entry(
            state, described_calls.adapted(entry, callee, name, args), args, kwargs, callee
        )
    if (made := reference_made_by(callee, args, kwargs)) is not None:
        for table in options_of(made) if name == "create_table" else ():
            state.clues += external_table_over(table, state.external_data.get(as_text(table)), callee.place)
        return made
    place = place_of_call(callee.place, callee.path, args, kwargs)
    if not harmless.is_no_database(callee.path) and (statements := _statements(callee, name, args, kwargs)):
        uses = [SqlUse(sessions.with_dates(text, args, kwargs), place or Place()) for text in statements]
        session = sessions.note_uses(
            state, [*uses, *described_calls.destination(state, args, kwargs, place)], callee, args, kwargs
        )
        return frames.frame_from(name, place, session)
    sessions.control(state, callee, name, [*args, *kwargs.values()])
    return _unexplained(state, callee, name, place, args, kwargs)


def _statements(callee: Opaque, name: str, args: list[Any], kwargs: dict[str, Any]) -> list[str]:
    def texts(value: Any) -> list[str]:
        items = [
            item
            for option in options_of(value)
            for item in (possible_items(option) if isinstance(option, list) else [option])
        ]
        return [as_text(option) for item in items for option in options_of(item) if option is not None]

    if name in _MAY_RUN_SQL and (
        given := [*args, *(kwargs[key] for key in (*_SQL_PARAMETERS, UNKNOWN) if key in kwargs)]
    ):
        first = texts(given[0])
        if (
            callee.place
            or any(map(_LOOKS_LIKE_SQL.match, first))
            or (name == "execute" and any(map(is_only_unknown, first)))
        ):
            return first
    if name in harmless.ORDINARY_METHODS or harmless.only_computes(callee.path):
        return []
    options = (option for value in (*args, *kwargs.values()) for option in options_of(value))
    return [option for option in options if isinstance(option, str) and _LOOKS_LIKE_SQL.match(option)]


def _unexplained(
    state: State, callee: Opaque, name: str, place: Place | None, args: list[Any], kwargs: dict[str, Any]
) -> Any:
    path = callee.path
    # An object keeps what it was made with; what a function returns is something else.
    keeps_arguments = name[:1].isupper() or name in ("field", "resource", "source")
    made_with = state.new(described_calls.fields_of((), args, kwargs)) if keeps_arguments else {}
    if name.endswith("JobConfig") and UNKNOWN not in made_with:
        made_with.setdefault("write_disposition", None)
    if name == "get_conn" and ("S3Hook" in path or "GCSHook" in path):
        return Opaque("boto3.s3" if "S3Hook" in path else "google.cloud.storage.Client")
    if path.startswith("boto3.") and name in ("client", "resource"):
        return Opaque(f"boto3.{as_text(args[0] if args else kwargs.get('service_name'))}")
    if path.endswith("PgConnectionString.encode") and place and place.database:
        return f"PG:dbname={place.database}"  # It is on its way into a command line.
    if _CHANGES_ITS_ARGUMENT.match(path) and args:
        container_methods.forget(state, args[0])
    verdict = harmless.verdict_on(callee, name, has_connection=place is not None)
    if verdict == "data" and path.startswith("data.") and name in state.lost_methods:
        verdict, path = "unknown", f".{name}"
    elif verdict == "data" and not path.startswith("data."):
        classes.lose_sight_of(state, [args, kwargs])
    if verdict == "data" and not (place and not callee.place) and not path.lower().endswith(".field"):
        return DATA
    shown = path.strip(".")
    unknown = Unknown("not-followed", f"it calls {shown}, whose tables cannot be seen", "functions", shown)
    if verdict == "unknown":
        note(state, [unknown if shown else _untraced_call(state)])
    elif verdict == "object":  # Making one does little; using it will be noticed.
        state.quiet_unknowns.append(unknown)
    elif verdict == "request":
        state.quiet_unknowns.append(Unknown("not-followed", f"it shows no table, but uses {path}", "functions", shown))
    held = callee if callee.place else connection_in([*args, *kwargs.values()])
    return Opaque(path, place, made_with, sessions.opened(state, held, path, kwargs) if place else 0)


def note(state: State, clues: Sequence[Clue]) -> None:
    for clue in clues:
        # Of a chain of unknown calls, only the first is worth naming.
        subject = clue.subject if isinstance(clue, Unknown) else ""
        earlier = (other.subject for other in state.clues if isinstance(other, Unknown) and other.subject)
        if not (subject and any(f"{subject}.".startswith(f"{other}.") for other in earlier)):
            state.clues.append(clue)


def _untraced_call(state: State) -> Unknown:
    if not state.calls:
        return Unknown("not-followed", "its callable could not be traced to its source")
    node, scope = state.calls[-1]
    name = node.func.id if isinstance(node.func, ast.Name) else "a function"
    return Unknown(
        "not-followed", f"it calls {name} at {scope.module}:{node.lineno}, which could not be traced to its source"
    )


def _call_what_it_is_handed(state: State, path: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """A function handed to a library, as to a thread pool, may be called. Gives the results of a pool's `map`."""
    result: Any = NotImplemented
    for index, given in enumerate([*args, *kwargs.values()]):
        if isinstance(given, calls.ContextManager):
            entered: list[Any] = []
            calls.run_function(state, given.function, given.arguments, entered.append)
            result = one_of(entered)
        elif any(
            isinstance(option, (Function, Partial)) and not isinstance(option, Provider) for option in options_of(given)
        ):
            result = built_ins.call_handed(state, path.rpartition(".")[2], given, args[index + 1 :], kwargs)
    return result
