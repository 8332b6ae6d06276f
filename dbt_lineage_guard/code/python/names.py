"""What a name stands for: a variable, a module's global, or a built-in."""

import ast
import builtins
from contextlib import suppress
from typing import Any

from dbt_lineage_guard.code.python import statements
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import ANYTHING, Module, Opaque, Scope


def look_up(state: State, name: str, scope: Scope) -> Any:
    inner: Scope | None = scope
    while inner:
        if name in inner.names:
            return inner.names[name]
        inner = inner.outer
    with suppress(KeyError):
        return module_global(state, scope.module, name)
    return Opaque(f"builtins.{name}" if hasattr(builtins, name) else f".{name}")


def module_global(state: State, path: str, name: str) -> Any:
    """Raises KeyError if the module has no such name. Its top level is followed only as far as needed."""
    if (path, name) not in state.globals:
        state.globals[path, name] = NotImplemented  # in case it is defined in terms of itself
        state.globals[path, name] = _find_global(state, path, name)
    if state.globals[path, name] is NotImplemented:
        raise KeyError(name)
    return state.globals[path, name]


def _find_global(state: State, path: str, name: str) -> Any:
    if name == "__file__":
        return path
    binding = state.modules.binding(path, name)
    # A decorated function is read as written.
    if not isinstance(binding, (ast.FunctionDef, ast.AsyncFunctionDef)):
        with suppress(KeyError):
            return state.modules.seen_value(path, name)
    if binding is not None:
        scope, clues = Scope(path), len(state.clues)
        statements.run(state, [binding], scope)
        del state.clues[clues:]  # That ran when the module was imported, not in the task.
        return scope.names.get(name, ANYTHING)
    for statement in state.modules.star_imports(path):
        module = state.modules.imported(statement.module or "", path, statement.level)
        if isinstance(module, Module) and module.path:
            with suppress(KeyError):
                return module_global(state, module.path, name)
    return NotImplemented
