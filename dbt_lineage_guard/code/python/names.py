"""What a name stands for: a variable, a module's global, an import or a built-in.

The probe has already loaded a callable's modules, so their globals have the values that it saw, and only definitions
are read from the source. A program's modules are run from the top, as Python would run them.
"""

import ast
import builtins
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from dbt_lineage_guard.code.python import branches, classes, statements
from dbt_lineage_guard.code.python.state import Jump, State
from dbt_lineage_guard.code.values import ABSENT, ANYTHING, Module, OneOf, Opaque, Scope, options_of, present
from dbt_lineage_guard.model.unknowns import Unknown

_BUILT_INS = {name: Opaque(f"builtins.{name}") for name in dir(builtins)} | {"exit": Opaque("sys.exit")}
_NEED_NO_RUN = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def look_up(state: State, name: str, scope: Scope) -> Any:
    inner: Scope | None = scope.borrowed.get(name, scope)
    while inner:
        if name in inner.names:
            value = inner.names[name]
            state.flow.reads[name, id(value)] = state.flow.time
            return present(value) if type(value) is OneOf else value
        inner = inner.outer
    found = _module_global(state, scope.module, name)
    return _BUILT_INS.get(name) or Opaque(f".{name}") if found is ABSENT else found


def module_scope(state: State, path: str) -> Scope:
    if path not in state.module_scopes:
        own = {"__file__": f"./{path}", "__name__": state.modules.names_of(path)[0], "__doc__": ANYTHING}
        state.module_scopes[path] = Scope(path, own)
    return state.module_scopes[path]


def module_attribute(state: State, module: Module, name: str) -> Any:
    found = _module_global(state, module.path, name) if module.path else ABSENT
    return _loaded(state, state.modules.submodule(module, name)) if found is ABSENT else found


def _module_global(state: State, path: str, name: str) -> Any:
    """ABSENT if the module has no such name."""
    known = module_scope(state, path).names
    if name in known:
        return present(known[name])
    if (path, name) in state.sought:  # It is not there, or is defined in terms of itself.
        return ABSENT
    state.sought.add((path, name))
    with state.beforehand(), state.unnoticed():
        found = _find_global(state, path, name)
    if found is not ABSENT:
        state.sought.discard((path, name))
        known[name] = found
        for snapshot in state.flow.snapshots:  # It had this value all along.
            for _, earlier in filter(None, [snapshot.saved.get(id(known))]):
                earlier[name] = found  # type: ignore[call-overload]
    return found


def _find_global(state: State, path: str, name: str) -> Any:
    binding = None if path in state.loaded else state.modules.binding(path, name)
    if not state.process.is_program and not isinstance(binding, (ast.FunctionDef, ast.AsyncFunctionDef)):
        with suppress(KeyError):
            return state.modules.seen_value(path, name)
    if binding is not None:
        scope = Scope(path)
        if isinstance(binding, _NEED_NO_RUN) or state.modules.was_seen(path):
            with suppress(Jump):
                statements.run(state, [binding], scope)
        else:
            scope = run_module(state, path)
        # Its functions look for globals in the module itself.
        found, scope.names = scope.names.get(name, ANYTHING), scope.names if path in state.loaded else {}
        return present(found)
    for statement in state.modules.star_imports(path):
        module = _imported(state, statement.module or "", path, statement.level)
        if (
            isinstance(module, Module)
            and module.path
            and (found := _module_global(state, module.path, name)) is not ABSENT
        ):
            return found
    return ABSENT


def run_module(state: State, path: str) -> Scope:
    """Runs its top level, once. A statement that seems to fail may lack a setting, so the rest is still run."""
    scope = module_scope(state, path)
    if path not in state.loaded:
        state.loaded.add(path)
        with state.beforehand():
            for statement in body_of(state, path):
                with suppress(Jump):
                    statements.run(state, [statement], scope)
                state.flow.assumed = {}
        state.sought -= {sought for sought in state.sought if sought[0] == path}
    return scope


def body_of(state: State, path: str) -> list[ast.stmt]:
    if (tree := state.modules.tree(path)) is None:
        state.clues.append(Unknown("unreadable", f"{path} could not be read as Python"))
    return tree.body if tree else []


def imported_by(state: State, node: ast.Import | ast.ImportFrom, importer: str) -> Iterator[tuple[str, Any]]:
    """The names that the statement binds, with their values."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            top = alias.name.partition(".")[0]
            module = _imported(state, alias.name, importer)
            yield (alias.asname, module) if alias.asname else (top, _imported(state, top, importer))
        else:
            module = _imported(state, node.module or "", importer, node.level)
            if alias.name != "*":
                yield alias.asname or alias.name, classes.attribute(state, module, alias.name)


def import_module(state: State, dotted: str) -> Module | Opaque:
    return _imported(state, dotted, state.calls[-1][1].module if state.calls else "")


def _imported(state: State, dotted: str, importer: str, level: int = 0) -> Module | Opaque:
    if level:
        return _loaded(state, state.modules.beside(dotted, importer, level))
    if state.process.is_program and "." in dotted:
        _imported(state, dotted.rpartition(".")[0], importer)  # Its package is run first.
    folders = [
        option for folder in state.process.search_path for option in options_of(folder) if isinstance(option, str)
    ]
    if state.process.is_program or (isinstance(module := state.modules.imported(dotted, importer), Opaque) and folders):
        module = state.modules.on_path(dotted, tuple(folders))
    if isinstance(module, Opaque) and state.flow.attempts and "ImportError" in state.flow.attempts[-1].catches:
        branches.may_fail(state)
    return _loaded(state, module)


def _loaded(state: State, module: Module | Opaque) -> Module | Opaque:
    if state.process.is_program and isinstance(module, Module) and module.path:
        run_module(state, module.path)
    return module
