"""Python's built-in functions that look at objects and scopes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dbt_lineage_guard.code.python import (
    branches,
    classes,
    container_methods,
    names,
)
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    ABSENT,
    ANYTHING,
    DATA,
    Class,
    Function,
    Instance,
    Module,
    Opaque,
    as_text,
    for_each_choice,
    is_certain,
    may_be_absent,
)
from dbt_lineage_guard.model.names import UNKNOWN


def _has_attribute(state: State, owner: Any, name: Any) -> Any:
    if not is_certain(name) or not isinstance(owner, (Class, Instance, Module)):
        return DATA
    if isinstance(owner, Instance) and name in owner.attributes:
        return DATA if may_be_absent(owner.attributes[name]) else True
    found = classes.attribute(state, owner, name)
    is_missing = isinstance(found, Opaque) and found.path.endswith(f".{name}")
    # A base class of a library may have it, and so may an object that the probe saw only in part.
    return (found.path != f".{name}" and not isinstance(owner, Module) and DATA) if is_missing else True


def _get_attribute(state: State, owner: Any, name: Any, default: Any = ABSENT, /) -> Any:
    def one(chosen: Any, wanted: Any) -> Any:
        if not (isinstance(wanted, str) and is_certain(wanted)):
            return ANYTHING
        exists = True if default is ABSENT else _has_attribute(state, chosen, wanted)
        if chosen in (ANYTHING, DATA):
            return ANYTHING
        return branches.branch(state, exists, lambda: classes.attribute(state, chosen, wanted), lambda: default)

    return for_each_choice(one, owner, name)


def _set_attribute(state: State, owner: Any, name: Any, value: Any, /) -> None:
    def one(chosen: Any, wanted: Any) -> None:
        if is_certain(wanted):
            classes.set_attribute(state, chosen, wanted, value)
        elif isinstance(chosen, Instance):
            container_methods.set_item(state, chosen.attributes, wanted, value)

    branches.for_each_option(state, owner, lambda chosen: branches.for_each_option(state, name, partial(one, chosen)))


def _super(state: State, /, *given: Any) -> Any:
    if len(given) == 2 and isinstance(given[0], Class):
        return classes.Super(given[1], given[0])
    frame = state.flow.frames[-1]
    owner = frame.function.owner if frame.function else None
    return classes.Super(next(iter(frame.arguments.values()), None), owner) if owner else ANYTHING


def _variables(state: State, owner: Any = None, /) -> Any:
    if owner is None:
        return state.new(dict(state.calls[-1][1].names)) if state.calls else DATA
    return owner.attributes if isinstance(owner, Instance) else DATA


def _globals(state: State, /) -> Any:
    path = state.calls[-1][1].module if state.calls else ""
    return names.module_scope(state, path).names if path in state.loaded else {UNKNOWN: ANYTHING}


def _text(state: State, value: Any = "", /, *_encoding: Any) -> Any:
    # A connection's address still stands for the connection.
    return for_each_choice(
        lambda o: o if isinstance(o, Opaque) and o.place else as_text(o), classes.printed(state, value)
    )


def _callable(_state: State, value: Any, /) -> Any:
    return for_each_choice(lambda o: isinstance(o, Function) or (not is_certain(o) and DATA), value)


def _type(_state: State, value: Any, /) -> Any:
    return value.kind if isinstance(value, Instance) else DATA


IMITATIONS: dict[str, Callable[..., Any]] = {
    "builtins.bool": lambda state, value=False, /: for_each_choice(classes.truth_of, state, value),
    "builtins.callable": _callable,
    "builtins.getattr": _get_attribute,
    "builtins.globals": _globals,
    "builtins.hasattr": lambda state, owner, name, /: for_each_choice(_has_attribute, state, owner, name),
    "builtins.isinstance": lambda state, value, kind, /: for_each_choice(classes.is_instance, state, value, kind),
    "builtins.locals": _variables,
    "builtins.setattr": _set_attribute,
    "builtins.str": _text,
    "builtins.super": _super,
    "builtins.type": _type,
    "builtins.vars": _variables,
    "object.__setattr__": _set_attribute,
}
