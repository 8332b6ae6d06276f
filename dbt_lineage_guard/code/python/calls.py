"""Follows a call into the repository's code, or notes what a library does."""

import ast
import re
from functools import partial
from typing import Any

from msgspec.structs import replace

from dbt_lineage_guard.code.descriptions import described_clues, entry_for
from dbt_lineage_guard.code.python import expressions, members, statements
from dbt_lineage_guard.code.python import plain_operations as plain
from dbt_lineage_guard.code.python.connections import AIRFLOWS_DATABASE
from dbt_lineage_guard.code.python.library_calls import Outcome, call_library, fields_of
from dbt_lineage_guard.code.python.modules import Method
from dbt_lineage_guard.code.python.sqlalchemy_calls import is_statement, table_uses
from dbt_lineage_guard.code.python.state import MAX_DEPTH, Frame, State, TooLongError
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Class,
    Function,
    Instance,
    Opaque,
    Partial,
    PlainMethod,
    Provider,
    Scope,
    as_text,
    for_each_choice,
    one_of,
    options_of,
    place_in,
    truth,
)
from dbt_lineage_guard.model.evidence import Place, SqlUse, TableUse
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.unknowns import Unknown


def call(state: State, callee: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    match callee:
        case Function():
            return _call_function(state, callee, args, kwargs)
        case Method(name, (owner,)):
            _initialize(state, owner)
            return call(state, members.attribute(state, owner, name), args, kwargs)
        case Provider(function, given, named):
            provided = {key: _provided(state, value) for key, value in named.items()}
            return call(state, function, [*(_provided(state, value) for value in given), *args], {**provided, **kwargs})
        case Partial(function, given, named):
            return call(state, function, [*given, *args], {**named, **kwargs})
        case Class():
            return _construct(state, callee, args, kwargs)
        case Instance():
            return call(state, members.attribute(state, callee, "__call__"), args, kwargs)
        case PlainMethod(str(path), "read_text" | "open"):
            return state.knowledge.around.lookup(path) or DATA
        case PlainMethod(owner, name):
            return _call_plain(state, owner, name, args, kwargs)
        case Opaque():
            return _call_opaque(state, callee, args, kwargs)
    return one_of([call(state, option, args, kwargs) for option in options_of(callee) if option is not callee])


def _provided(state: State, value: Any) -> Any:
    return call(state, value, [], {}) if isinstance(value, Provider) else value


def _call_plain(state: State, owner: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    def chosen(*values: Any) -> Any:
        return plain.call_method(
            owner, name, [*values[: len(args)]], dict(zip(kwargs, values[len(args) :], strict=True))
        )

    if name == "join" and args and isinstance(args[0], list):
        return for_each_choice(lambda *items: plain.call_method(owner, name, [[*items]], {}), *args[0])
    # A list built from nothing may stand for rows, or for a data frame.
    if not hasattr(owner, name) and not isinstance(owner, str):
        return _call_opaque(state, Opaque(f"data.{name}"), args, kwargs)
    return for_each_choice(chosen, *args, *kwargs.values())


def _call_opaque(state: State, callee: Opaque, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if callee == ANYTHING and state.calls and isinstance(method := state.calls[-1][0].func, ast.Attribute):
        callee = Opaque(f".{method.attr}")  # Its object was lost among too many alternatives.
    if callee.path == "builtins.super" and state.frames and state.frames[-1].function.owner:
        return members.Super(state.frames[-1].receiver, state.frames[-1].function.owner)
    if callee.path.endswith(".get_current_context"):
        return state.context
    if callee.path.endswith(".xcom_push"):
        named = {**dict(zip(("key", "value"), args, strict=False)), **kwargs}
        state.pushed.setdefault(as_text(named.get("key")), []).append(named.get("value", ANYTHING))
        return None
    if callee.path.endswith(".__init__"):
        callee.made_with.update(kwargs)  # A library's base class keeps its arguments as attributes.
        return None
    if (found := _built_in(state, callee.path, args)) is not None:
        return found
    if uses := list(table_uses(callee, args, partial(members.attribute, state))):
        state.clues += uses
        state.unplaced += [] if callee.place else uses
        return Opaque("sqlalchemy.select", callee.place)
    if args and is_statement(args[0]) and (place := callee.place or place_in([*args, *kwargs.values()])):
        _place_statements(state, place)
    outcome = call_library(callee, args, kwargs, state.knowledge)
    _note(state, outcome)
    if not isinstance(outcome.value, Partial):
        # A function handed to a library, as to a thread pool or a retry helper, is probably called.
        for index, given in enumerate([*args, *kwargs.values()]):
            if isinstance(given, (Function, Partial)) and not isinstance(given, Provider):
                passed = (
                    args[index + 1 :]
                    if not callee.path.endswith("map")
                    else [one_of(expressions.every_item(state, arg)) for arg in args[index + 1 :]]
                )
                call(state, given, passed, {UNKNOWN: DATA})
    return outcome.value


def _built_in(state: State, path: str, args: list[Any]) -> Any:
    """The built-in functions that need more than their arguments' values. None for any other call."""
    match path, args:
        case "builtins.locals", [] if state.calls:
            return dict(state.calls[-1][1].names)
        case "builtins.filter", [None, items]:
            return [item for item in expressions.every_item(state, items) if truth(item) is not False]
        case "builtins.map", [function, list(items)]:
            return [_applied(state, function, item) for item in items]
        case "builtins.getattr", _:
            return members.named_members(state, *args[:2])
    return None


def _applied(state: State, function: Any, value: Any) -> Any:
    if isinstance(function, Opaque) and function.path.startswith("builtins.str."):
        return call(state, members.attribute(state, value, function.path.rpartition(".")[2]), [], {})
    return call(state, function, [value], {})


def _place_statements(state: State, place: Place) -> None:
    state.clues[:] = [
        replace(clue, place=place) if isinstance(clue, TableUse) and clue in state.unplaced else clue
        for clue in state.clues
    ]
    state.unplaced.clear()


def _note(state: State, outcome: Outcome) -> None:
    for clue in outcome.clues:
        if isinstance(clue, SqlUse) and clue.place == AIRFLOWS_DATABASE:
            continue
        if isinstance(clue, SqlUse) and clue.place.dialect == "duckdb":
            state.clues += _variables_as_tables(state, clue)
        if isinstance(clue, Unknown) and clue.section == "functions" and not clue.subject and state.calls:
            state.clues.append(_untraced_call(state))
        # Of a chain of unknown calls, only the first is worth naming.
        elif not (isinstance(clue, Unknown) and _follows_an_unknown(state, clue.subject)):
            state.clues.append(clue)
    state.quiet_unknowns += [outcome.quiet_unknown] if outcome.quiet_unknown else []


def _untraced_call(state: State) -> Unknown:
    node, scope = state.calls[-1]
    name = node.func.id if isinstance(node.func, ast.Name) else "a function"
    return Unknown(
        "not-followed", f"it calls {name} at {scope.module}:{node.lineno}, which could not be traced to its source"
    )


def _variables_as_tables(state: State, use: SqlUse) -> list[SqlUse]:
    """DuckDB reads a data frame by the name of the caller's variable."""
    variables = state.calls[-1][1].names if state.calls else {}
    names = re.findall(r"(?i)\b(?:from|join)\s+(\w+)\b(?![.(])", use.text)
    frames = [name for name in names if isinstance(variables.get(name), Opaque) and not variables[name].place]
    return [SqlUse(f"CREATE TEMP TABLE {name} (x int)", use.place) for name in frames]


def _follows_an_unknown(state: State, subject: str) -> bool:
    return any(isinstance(c, Unknown) and c.subject and subject.startswith(f"{c.subject}.") for c in state.clues)


def _construct(state: State, kind: Class, args: list[Any], kwargs: dict[str, Any]) -> Instance:
    instance = Instance(kind)
    initializer = members.attribute(state, instance, "__init__")
    if isinstance(initializer, Partial):
        call(state, initializer, args, kwargs)
    else:  # A dataclass, or something like one.
        fields = [
            n.target.id for n in kind.node.body if isinstance(n, ast.AnnAssign) and isinstance(n.target, ast.Name)
        ]
        instance.attributes.update(zip(fields, args, strict=False), **kwargs)
    return instance


def _initialize(state: State, seen: Any) -> None:
    """A mapped operator has only its arguments, since Airflow constructs it when it runs."""
    initializer = members.attribute(state, seen.kind, "__init__") if isinstance(seen, Instance) else None
    if not isinstance(initializer, Function):
        return
    assigned = (child for child in ast.walk(initializer.node) if isinstance(child, ast.Attribute))
    if any(isinstance(target.ctx, ast.Store) and target.attr not in seen.attributes for target in assigned):
        made, clues, quiet_unknowns = Instance(seen.kind), state.clues[:], state.quiet_unknowns[:]
        call(state, initializer, [made], {UNKNOWN if key == "**" else key: v for key, v in seen.attributes.items()})
        state.clues, state.quiet_unknowns = clues, quiet_unknowns
        seen.attributes = made.attributes | seen.attributes


def _call_function(state: State, function: Function, args: list[Any], kwargs: dict[str, Any]) -> Any:
    scope = Scope(function.scope.module, _parameters(function, args, kwargs), function.scope)
    dotted = _dotted_names(state, function, args)
    if entry := entry_for(state.knowledge.functions, dotted):
        fields = fields_of(entry, args[bool(function.owner) :], {**kwargs, **scope.names})
        state.clues += described_clues(entry, fields, state.knowledge.around, place_in(scope.names.values()))
        return DATA
    if len(state.frames) >= MAX_DEPTH:
        raise TooLongError
    if sum(frame.function.node is function.node for frame in state.frames) > 1:
        return DATA
    frame, clues_before = Frame(function, args[0] if args else None), len(state.clues)
    state.frames.append(frame)
    body = [ast.Return(function.node.body)] if isinstance(function.node, ast.Lambda) else function.node.body
    ending = statements.run(state, body, scope)
    state.frames.pop()
    if ending == "raise" and not frame.returned and len(state.clues) == clues_before:
        reason = f"it calls {dotted[0]}, which only raises an error as far as its source can be followed"
        state.clues.append(Unknown("not-followed", reason, "functions", dotted[0]))
    return frame.yielded or one_of([*frame.returned, *([None] if ending == "on" else [])])


def _dotted_names(state: State, function: Function, args: list[Any]) -> list[str]:
    name = getattr(function.node, "name", "<lambda>")
    receiver = args[0] if args and function.owner and state.knowledge.functions else None
    owners = [function.owner, *(members.lineage(state, receiver.kind) if isinstance(receiver, Instance) else ())]
    places = [(owner.scope.module, f"{owner.node.name}.{name}") for owner in owners if isinstance(owner, Class)]
    return [
        f"{module}.{inner}"
        for path, inner in places or [(function.scope.module, name)]
        for module in state.modules.names_of(path)
    ]


def _parameters(function: Function, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    signature = function.node.args
    ordered = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    names = [*ordered, *(kwonlyarg.arg for kwonlyarg in signature.kwonlyargs)]
    # With `**unknown` any parameter may have been given.
    defaults = {} if UNKNOWN in kwargs and kwargs[UNKNOWN] is not DATA else function.defaults
    bound = {name: kwargs.get(name, defaults.get(name, kwargs.get(UNKNOWN, ANYTHING))) for name in names}
    bound.update(zip(ordered, args, strict=False))
    if signature.vararg:
        bound[signature.vararg.arg] = args[len(ordered) :]
    if signature.kwarg:
        bound[signature.kwarg.arg] = {name: value for name, value in kwargs.items() if name not in names}
    return bound
