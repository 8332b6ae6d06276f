"""What an attribute stands for, on the repository's own modules, classes and objects."""

import ast
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dbt_lineage_guard.code.python import calls, expressions, names
from dbt_lineage_guard.code.python import plain_operations as plain
from dbt_lineage_guard.code.python.library_calls import call_library
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    ANYTHING,
    Class,
    Function,
    Instance,
    Module,
    Opaque,
    Partial,
    Scope,
    is_certain,
    one_of,
    options_of,
    place_in,
)
from dbt_lineage_guard.model.evidence import Place


@dataclass(frozen=True)
class Super:
    receiver: Any
    after: Class


def attribute(state: State, owner: Any, name: str) -> Any:
    match owner:
        case Opaque(_, Place(_, "bigquery", str(project))) if name == "project":
            return project
        case Opaque(path, place, made_with):
            is_text = isinstance(made_with.get(name), str) and not place
            return made_with[name] if is_text else Opaque(f"{path}.{name}", place, made_with)
        case Module(_, path):
            with suppress(KeyError):
                return names.module_global(state, path or "", name)
            return state.modules.submodule(owner, name)
        case Instance(kind, attributes):
            return attributes[name] if name in attributes else _member(state, owner, lineage(state, kind), name)
        case Class():
            return _member(state, owner, lineage(state, owner), name)
        case Super(receiver, after):
            return _member(state, receiver, lineage(state, after)[1:], name)
        case Function():
            return owner if name == "function" else Opaque(f".{name}")
    return plain.plain_attribute(owner, name)


def named_members(state: State, owner: Any = None, name: Any = None) -> Any:
    """What `getattr` finds in the repository's own code, or None."""
    wanted = options_of(name)
    if isinstance(owner, (Class, Instance, Module)) and all(isinstance(n, str) and is_certain(n) for n in wanted):
        found = [attribute(state, owner, name) for name in wanted]
        return None if any(isinstance(member, Opaque) for member in found) else one_of(found)
    return None


def lineage(state: State, kind: Class) -> list[Class | Opaque]:
    if kind not in state.lineages:
        found = state.lineages[kind] = [kind]  # Noted first, in case a class is its own base.
        for base in (expressions.evaluate(state, node, kind.scope) for node in kind.node.bases):
            found += lineage(state, base)[:] if isinstance(base, Class) else [base] * isinstance(base, Opaque)
    return state.lineages[kind]


def _member(state: State, receiver: Any, classes: list[Class | Opaque], name: str) -> Any:
    for kind in (base for base in classes if isinstance(base, Class)):
        for node in reversed(kind.node.body):
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name == name:
                if not any(
                    isinstance(decorator, ast.Attribute) and decorator.attr == "setter"
                    for decorator in node.decorator_list
                ):
                    return _bound(state, receiver, kind, node)
            elif isinstance(node, ast.ClassDef) and node.name == name:
                return state.modules.class_of(node, kind.scope)
            elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                    return expressions.evaluate(state, node.value, _class_scope(state, kind, node))
    base = next((base.path for base in classes if isinstance(base, Opaque)), "")
    held = receiver.attributes if isinstance(receiver, Instance) else {}
    made = call_library(Opaque(base), [], held, state.knowledge).value if base.endswith("Hook") else ANYTHING
    return Opaque(f"{base}.{name}", place_in([made]), held)


def _class_scope(state: State, kind: Class, upto: ast.stmt) -> Scope:
    """The class's earlier attributes that the value of a later one refers to."""
    scope = Scope(kind.scope.module, {}, kind.scope)
    used = {node.id for node in ast.walk(upto) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    for node in kind.node.body[: kind.node.body.index(upto)]:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and node.targets[0].id in used:
            scope.names[node.targets[0].id] = expressions.evaluate(state, node.value, _class_scope(state, kind, node))
    return scope


def _bound(state: State, receiver: Any, kind: Class, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Any:
    function = expressions.make_function(state, node, kind.scope)
    function.owner = kind
    decorators = {
        getattr(decorator, "attr", None) or getattr(decorator, "id", None) for decorator in node.decorator_list
    }
    if "classmethod" in decorators:
        return Partial(function, (receiver.kind if isinstance(receiver, Instance) else receiver,))
    if "staticmethod" in decorators or not isinstance(receiver, Instance):
        return function
    is_property = decorators & {"property", "cached_property"}
    return calls.call(state, function, [receiver], {}) if is_property else Partial(function, (receiver,))
