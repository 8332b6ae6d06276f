"""The repository's classes and objects, and what an attribute of any value stands for."""

import ast
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from dbt_lineage_guard.code.python import (
    branches,
    built_ins,
    calls,
    connections,
    construction,
    containers,
    dates,
    django_calls,
    expressions,
    files,
    harmless,
    library_calls,
    names,
    operators,
    sqlalchemy_calls,
    statements,
    texts,
)
from dbt_lineage_guard.code.python.state import Jump, State
from dbt_lineage_guard.code.values import (
    ABSENT,
    ANYTHING,
    DATA,
    SCALARS,
    Class,
    Function,
    Imitation,
    Instance,
    Module,
    OneOf,
    Opaque,
    Partial,
    PlainMethod,
    Scope,
    Set,
    Stretch,
    Tuple,
    for_each_choice,
    is_only_unknown,
    may_be_absent,
    options_of,
    or_else,
    parts_of,
    present,
    truth,
)
from dbt_lineage_guard.model.names import UNKNOWN

# Bases that add no attribute.
_EMPTY_BASES = ("abc.ABC", "builtins.object", "typing.Generic", "typing.Protocol")
_MAX_LOST_OBJECTS = 50
_TYPES: dict[str, Any] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": bool,
    "dict": dict,
    "set": Set,
    "tuple": Tuple,
}


@dataclass(frozen=True)
class Super:
    receiver: Any
    after: Class


def make_class(state: State, node: ast.ClassDef, scope: Scope) -> Class:
    is_top_level = scope.outer is None and not state.flow.frames[-1].function
    kind = state.modules.class_of(node, scope.module) if is_top_level else Class(node, scope)
    _run_body(state, kind)
    return kind


def members_of(state: State, kind: Class) -> dict[str, Any]:
    if kind not in state.class_scopes:
        with state.unnoticed():
            _run_body(state, kind)
    return state.class_scopes[kind].names


def _run_body(state: State, kind: Class) -> None:
    if kind in state.class_scopes:
        return
    scope = state.class_scopes[kind] = Scope(kind.scope.module, {}, kind.scope, kind)
    with state.beforehand(), suppress(Jump):
        statements.run(state, kind.node.body, scope)
    if has_base(state, kind, "Enum"):
        scope.names.update({name: _member(name, scope.names.get(name, DATA)) for name in _assigned_in(kind)})


def _assigned_in(kind: Class) -> list[str]:
    targets = (node.targets[0] for node in kind.node.body if isinstance(node, ast.Assign))
    return [target.id for target in targets if isinstance(target, ast.Name) and not target.id.startswith("_")]


def _member(name: str, value: Any) -> Any:
    member = texts.Member(value if isinstance(value, str) else f"{UNKNOWN}" if isinstance(value, Opaque) else name)
    member.name, member.value = name, value
    return member


def lineage(state: State, kind: Class) -> list[Class | Opaque]:
    """The class and its bases, in the order in which an attribute is looked for."""
    if kind not in state.lineages:
        found = state.lineages[kind] = [kind]  # Noted first, in case a class is its own base.
        with state.beforehand(), state.unnoticed(), suppress(Jump):
            for base in [expressions.evaluate(state, node, kind.scope) for node in kind.node.bases]:
                if isinstance(base, Class):
                    found += lineage(state, base)[:]
                elif not (isinstance(base, Opaque) and base.path in _EMPTY_BASES):
                    found.append(base if isinstance(base, Opaque) else ANYTHING)
        found[:] = [base for index, base in enumerate(found) if base not in found[index + 1 :]]
    return state.lineages[kind]


def has_base(state: State, kind: Class, ending: str) -> bool:
    return any(isinstance(base, Opaque) and base.path.endswith(ending) for base in lineage(state, kind))


def inherited(state: State, bases: list[Class | Opaque], name: str) -> Any:
    found = (members_of(state, base) for base in bases if isinstance(base, Class))
    return next((present(members[name]) for members in found if name in members), ABSENT)


def defines(state: State, instance: Instance, name: str) -> bool:
    return name in instance.attributes or inherited(state, lineage(state, instance.kind), name) is not ABSENT


def attribute(state: State, owner: Any, name: str) -> Any:
    match owner:
        case Opaque():
            return library_calls.library_attribute(state, owner, name)
        case Instance(kind, attributes):
            found = attributes.get(name, ABSENT)
            if not may_be_absent(found):
                return found
            if found is not ABSENT and inherited(state, lineage(state, kind), name) is ABSENT:
                return present(found)
            return or_else(found, _class_member(state, owner, lineage(state, kind), name))
        case Module():
            return names.module_attribute(state, owner, name)
        case Class():
            return _class_member(state, owner, lineage(state, owner), name)
        case Super(receiver, after):
            bases = lineage(state, receiver.kind if isinstance(receiver, Instance) else after)
            bases = bases if after in bases else lineage(state, after)
            return _class_member(state, receiver, bases[bases.index(after) + 1 :], name)
        case Function():
            return _function_attribute(owner, name)
        case texts.Member() if name in ("name", "value"):
            return getattr(owner, name)
        case str():
            return files.path_attribute(owner, name)
        case list() | dict():
            return PlainMethod(owner, name)
        case None | int() | float():
            return Opaque(f"data.{name}")
    return dates.date_attribute(owner, name) if isinstance(owner, SCALARS) else Opaque(f".{name}")


def _function_attribute(function: Function, name: str) -> Any:
    if name in ("setter", "deleter"):
        return Imitation(lambda args, _: replace(function, setter=args[0]) if args and name == "setter" else function)
    own = {"function": function, "__wrapped__": function, "__name__": getattr(function.node, "name", "<lambda>")}
    return present(function.attributes.get(name, own.get(name, Opaque(f".{name}"))))


def _class_member(state: State, receiver: Any, bases: list[Class | Opaque], name: str) -> Any:
    kind = receiver.kind if isinstance(receiver, Instance) else receiver
    if (found := inherited(state, bases, name)) is not ABSENT:
        column = sqlalchemy_calls.column_of(state, receiver, found)
        return (
            column
            or django_calls.own_manager(state, receiver, name, found)
            or for_each_choice(_bound, state, receiver, found)
        )
    if name in ("__class__", "__name__", "__dict__") and isinstance(kind, Class):
        return {"__class__": kind, "__name__": kind.node.name}.get(name, getattr(receiver, "attributes", ANYTHING))
    if isinstance(receiver, Instance) and not name.startswith("__") and defines(state, receiver, "__getattr__"):
        return calls.call(state, attribute(state, receiver, "__getattr__"), [name], {})
    if model_member := django_calls.model_member(state, receiver, name):
        return model_member
    if name in ("model_validate", "parse_obj") and isinstance(receiver, Class):
        return Imitation(
            lambda args, _: construction.construct(state, receiver, [], built_ins.mapping(state, *args[:1]))
        )
    if name in ("model_dump", "_asdict") and isinstance(receiver, Instance):
        return Imitation(lambda *_: state.new(dict(receiver.attributes)))
    if isinstance(receiver, Class) and not name.startswith("__"):
        lose_sight_of(state, receiver)  # A library's class method may make one.
    if name == "start" and any(
        isinstance(base, Opaque) and base.path.endswith((".Thread", ".Process")) for base in bases
    ):
        return attribute(state, receiver, "run")
    base = next((base.path for base in bases if isinstance(base, Opaque)), "")
    held = receiver.attributes if isinstance(receiver, Instance) else {}
    if name == "__init__":  # A library's base class keeps its arguments as attributes.
        return Imitation(lambda _, given: _keep_arguments(state, held, given))
    place = connections.place_of_call(None, base, [], held) if base.endswith("Hook") else None
    return Opaque(f"{base}.{name}", place, held)


def _keep_arguments(state: State, attributes: dict[str, Any], given: dict[str, Any]) -> None:
    for name, value in given.items():
        if name != UNKNOWN:
            state.store(attributes, name, value)


def _bound(state: State, receiver: Any, member: Any) -> Any:
    if not isinstance(member, Function) or member.binding == "staticmethod":
        return member
    if member.binding == "classmethod":
        return Partial(member, (receiver.kind if isinstance(receiver, Instance) else receiver,))
    if not isinstance(receiver, Instance):
        return member
    return calls.call(state, member, [receiver], {}) if member.binding == "property" else Partial(member, (receiver,))


def set_attribute(state: State, owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, Instance):
        member = inherited(state, lineage(state, owner.kind), name)
        if isinstance(member, Function) and member.setter:
            calls.call(state, member.setter, [owner, value], {})
        else:
            state.store(owner.attributes, name, value)
    elif isinstance(owner, Class):
        state.store(members_of(state, owner), name, value)
    elif isinstance(owner, Function):
        state.store(owner.attributes, name, value)
    elif isinstance(owner, Module) and owner.path:
        names.module_attribute(state, owner, name)  # So that it has its first value on every way.
        state.store(names.module_scope(state, owner.path).names, name, value)
    elif isinstance(owner, str) and name == "external_data_configuration":
        state.store(state.external_data, owner, value)
    elif isinstance(owner, Opaque):
        library_calls.set_library_attribute(state, owner, name, value)


def lose_sight_of(state: State, value: Any) -> None:
    """Notes the objects in a value that a library takes, since what it gives back may be one of them."""
    for part in islice(parts_of(value), _MAX_LOST_OBJECTS):
        if isinstance(part, (OneOf, Stretch)):
            lose_sight_of(state, list(part.options) if isinstance(part, OneOf) else part.items)
        elif isinstance(part, (Class, Instance)):
            bases = lineage(state, part.kind if isinstance(part, Instance) else part)
            bodies = (node for base in bases if isinstance(base, Class) for node in base.node.body)
            methods = {node.name for node in bodies if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))}
            state.lost_methods |= methods - harmless.ORDINARY_METHODS


def iterated(state: State, value: Class | Instance) -> Any:
    if isinstance(value, Class):
        return (
            [members_of(state, value)[name] for name in _assigned_in(value)]
            if has_base(state, value, "Enum")
            else ANYTHING
        )
    if defines(state, value, "__iter__"):
        return calls.call(state, attribute(state, value, "__iter__"), [], {})
    is_tuple = has_base(state, value.kind, "NamedTuple")
    return (
        Tuple(attribute(state, value, name) for name in construction.fields_of(state, value.kind))
        if is_tuple
        else ANYTHING
    )


def item_of(state: State, instance: Instance, key: Any) -> Any:
    if defines(state, instance, "__getitem__"):
        return calls.call(state, attribute(state, instance, "__getitem__"), [key], {})
    return operators.item(iterated(state, instance), key)


def printed(state: State, value: Any) -> Any:
    """The value, with what `__str__` gives in place of an object that has one."""
    if not any(isinstance(option, Instance) for option in options_of(value)):
        return value

    def text_of(option: Any) -> Any:
        has_text = isinstance(option, Instance) and defines(state, option, "__str__")
        return calls.call(state, attribute(state, option, "__str__"), [], {}) if has_text else option

    return branches.for_each_option(state, value, text_of)


def truth_of(state: State, value: Any) -> Any:
    """True, False or DATA."""
    if isinstance(value, Instance) and (defines(state, value, "__bool__") or defines(state, value, "__len__")):
        return DATA
    holds = True if type(value) is containers.Iterator else truth(value)
    return DATA if holds is None else holds


def is_instance(state: State, value: Any, kind: Any) -> Any:
    if isinstance(kind, list):
        answers = [is_instance(state, value, option) for option in kind]
        return True in answers or (DATA in answers and DATA)
    if isinstance(value, (Opaque, texts.Member)) or is_only_unknown(value):
        return DATA
    if isinstance(kind, Class):
        return (
            kind in lineage(state, value.kind)
            if isinstance(value, Instance)
            else has_base(state, kind, "Enum") and DATA
        )
    name = kind.path.removeprefix("builtins.") if isinstance(kind, Opaque) else ""
    if not isinstance(value, (*SCALARS, list, dict)):
        return DATA
    if name == "list" or (name == "tuple" and isinstance(value, list)):
        is_plain_list = isinstance(value, list) and not isinstance(value, (Tuple, Set, containers.Iterator))
        return is_plain_list if name == "list" else type(value) is Tuple
    return isinstance(value, _TYPES[name]) if name in _TYPES else DATA
