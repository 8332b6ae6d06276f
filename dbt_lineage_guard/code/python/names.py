"""What a name stands for: a variable, a module's global, or a built-in."""

import ast
import builtins
from contextlib import suppress
from typing import Any

from dbt_lineage_guard.code.python.modules import Modules
from dbt_lineage_guard.code.python.statements import Executor
from dbt_lineage_guard.code.values import ANYTHING, Module, Opaque, Scope
from dbt_lineage_guard.model.evidence import Clue


class NameFinder(Executor):
    def __init__(self, modules: Modules) -> None:
        super().__init__(modules)
        self.clues: list[Clue] = []
        self._globals: dict[tuple[str, str], Any] = {}

    def look_up(self, name: str, scope: Scope) -> Any:
        inner: Scope | None = scope
        while inner:
            if name in inner.names:
                return inner.names[name]
            inner = inner.outer
        with suppress(KeyError):
            return self.module_global(scope.module, name)
        return Opaque(f"builtins.{name}" if hasattr(builtins, name) else f".{name}")

    def module_global(self, path: str, name: str) -> Any:
        """Raises KeyError if the module has no such name. Its top level is followed only as far as needed."""
        if (path, name) not in self._globals:
            self._globals[path, name] = NotImplemented  # in case it is defined in terms of itself
            self._globals[path, name] = self._find_global(path, name)
        if self._globals[path, name] is NotImplemented:
            raise KeyError(name)
        return self._globals[path, name]

    def _find_global(self, path: str, name: str) -> Any:
        if name == "__file__":
            return path
        binding = self.modules.binding(path, name)
        # A decorated function is read as written.
        if not isinstance(binding, (ast.FunctionDef, ast.AsyncFunctionDef)):
            with suppress(KeyError):
                return self.modules.seen_value(path, name)
        if binding is not None:
            scope, clues = Scope(path), len(self.clues)
            self.run([binding], scope)
            del self.clues[clues:]  # That ran when the module was imported, not in the task.
            return scope.names.get(name, ANYTHING)
        for statement in self.modules.star_imports(path):
            module = self.modules.imported(statement.module or "", path, statement.level)
            if isinstance(module, Module) and module.path:
                with suppress(KeyError):
                    return self.module_global(module.path, name)
        return NotImplemented
