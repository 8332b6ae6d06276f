"""What an attribute stands for, on the repository's own modules, classes and objects."""

import ast
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dbt_lineage_guard.code.python import plain_operations as plain
from dbt_lineage_guard.code.python.library_calls import Knowledge, call_library
from dbt_lineage_guard.code.python.modules import Modules
from dbt_lineage_guard.code.python.names import NameFinder
from dbt_lineage_guard.code.values import (
    ANYTHING,
    Class,
    Function,
    Instance,
    Module,
    Opaque,
    Partial,
    Scope,
    for_each_choice,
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


class MemberFinder(NameFinder):
    def __init__(self, modules: Modules, knowledge: Knowledge) -> None:
        super().__init__(modules)
        self.knowledge = knowledge
        self._lineages: dict[Class, list[Class | Opaque]] = {}

    def every_item(self, value: Any) -> list[Any]:
        if isinstance(value, Class):  # Only an enumeration can be looped over, and a member stands for its value.
            return [self.evaluate(node.value, value.scope) for node in value.node.body if isinstance(node, ast.Assign)]
        return super().every_item(value)

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Any:
        # Code that may hold None checks for it before it uses an attribute.
        owners = [option for option in options_of(self.evaluate(node.value, scope)) if option is not None]
        return for_each_choice(self.attribute, one_of(owners or [None]), node.attr)

    def attribute(self, owner: Any, name: str) -> Any:
        match owner:
            case Opaque(_, Place(_, "bigquery", str(project))) if name == "project":
                return project
            case Opaque(path, place, made_with):
                is_text = isinstance(made_with.get(name), str) and not place
                return made_with[name] if is_text else Opaque(f"{path}.{name}", place, made_with)
            case Module(_, path):
                with suppress(KeyError):
                    return self.module_global(path or "", name)
                return self.modules.submodule(owner, name)
            case Instance(kind, attributes):
                return attributes[name] if name in attributes else self._member(owner, self.lineage(kind), name)
            case Class():
                return self._member(owner, self.lineage(owner), name)
            case Super(receiver, after):
                return self._member(receiver, self.lineage(after)[1:], name)
            case Function():
                return owner if name == "function" else Opaque(f".{name}")
        return plain.plain_attribute(owner, name)

    def named_members(self, owner: Any = None, name: Any = None) -> Any:
        """What `getattr` finds in the repository's own code, or None."""
        names = options_of(name)
        if isinstance(owner, (Class, Instance, Module)) and all(isinstance(n, str) and is_certain(n) for n in names):
            found = [self.attribute(owner, name) for name in names]
            return None if any(isinstance(member, Opaque) for member in found) else one_of(found)
        return None

    def lineage(self, kind: Class) -> list[Class | Opaque]:
        if kind not in self._lineages:
            found = self._lineages[kind] = [kind]  # Noted first, in case a class is its own base.
            for base in (self.evaluate(node, kind.scope) for node in kind.node.bases):
                found += self.lineage(base)[:] if isinstance(base, Class) else [base] * isinstance(base, Opaque)
        return self._lineages[kind]

    def _member(self, receiver: Any, classes: list[Class | Opaque], name: str) -> Any:
        for kind in (base for base in classes if isinstance(base, Class)):
            for node in reversed(kind.node.body):
                if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name == name:
                    if not any(
                        isinstance(decorator, ast.Attribute) and decorator.attr == "setter"
                        for decorator in node.decorator_list
                    ):
                        return self._bound(receiver, kind, node)
                elif isinstance(node, ast.ClassDef) and node.name == name:
                    return self.modules.class_of(node, kind.scope)
                elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
                    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                    if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                        return self.evaluate(node.value, self._class_scope(kind, node))
        base = next((base.path for base in classes if isinstance(base, Opaque)), "")
        held = receiver.attributes if isinstance(receiver, Instance) else {}
        made = call_library(Opaque(base), [], held, self.knowledge).value if base.endswith("Hook") else ANYTHING
        return Opaque(f"{base}.{name}", place_in([made]), held)

    def _class_scope(self, kind: Class, upto: ast.stmt) -> Scope:
        """The class's earlier attributes that the value of a later one refers to."""
        scope = Scope(kind.scope.module, {}, kind.scope)
        used = {node.id for node in ast.walk(upto) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        for node in kind.node.body[: kind.node.body.index(upto)]:
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and node.targets[0].id in used:
                scope.names[node.targets[0].id] = self.evaluate(node.value, self._class_scope(kind, node))
        return scope

    def _bound(self, receiver: Any, kind: Class, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Any:
        function = self.function(node, kind.scope)
        function.owner = kind
        decorators = {
            getattr(decorator, "attr", None) or getattr(decorator, "id", None) for decorator in node.decorator_list
        }
        if "classmethod" in decorators:
            return Partial(function, (receiver.kind if isinstance(receiver, Instance) else receiver,))
        if "staticmethod" in decorators or not isinstance(receiver, Instance):
            return function
        is_property = decorators & {"property", "cached_property"}
        return self.call(function, [receiver], {}) if is_property else Partial(function, (receiver,))
