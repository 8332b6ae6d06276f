"""The repository's Python files: their syntax trees, their imports, and the values that the probe saw."""

import ast
import posixpath
from collections.abc import Iterator
from typing import Any

from dbt_lineage_guard.code.python.connections import place_opened_by
from dbt_lineage_guard.code.values import ANYTHING, DATA, Class, Function, Instance, Module, Opaque, Partial, Scope
from dbt_lineage_guard.model.export import DagExport

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Method(Partial):
    """A method that the probe saw bound: `function` is its name, and the only argument its object."""


class Modules:
    def __init__(self, export: DagExport) -> None:
        self._export = export
        self._trees: dict[str, ast.Module] = {}
        self._bindings: dict[str, dict[str, ast.stmt]] = {}
        self._definitions: dict[str, dict[tuple[str, int | None], ast.AST]] = {}
        self._names: dict[str, list[str]] = {}
        self._classes: dict[ast.ClassDef, Class] = {}

    def name_of(self, path: str) -> str:
        return self._export.modules[path].name

    def names_of(self, path: str) -> list[str]:
        """Each dotted name by which a user might refer to the module."""
        if path not in self._names:
            imported = [name for name, file in self._export.import_names.items() if file == path]
            self._names[path] = [self.name_of(path), *imported, path.removesuffix(".py").replace("/", ".")]
        return self._names[path]

    def _tree(self, path: str) -> ast.Module:
        if path not in self._trees:
            try:
                self._trees[path] = ast.parse(self._export.modules[path].source)
            except (KeyError, RecursionError, SyntaxError, ValueError):
                self._trees[path] = ast.Module([], [])
        return self._trees[path]

    def seen_value(self, path: str, name: str) -> Any:
        """Raises KeyError if the probe did not see one."""
        return self.decode(self._export.modules[path].values[name])

    def binding(self, path: str, name: str) -> ast.stmt | None:
        """The top-level statement that gives a name its value."""
        if path not in self._bindings:
            statements = _top_level(self._tree(path).body)
            self._bindings[path] = {bound: statement for statement in statements for bound in _names_bound(statement)}
        return self._bindings[path].get(name)

    def star_imports(self, path: str) -> list[ast.ImportFrom]:
        imports = (
            statement for statement in _top_level(self._tree(path).body) if isinstance(statement, ast.ImportFrom)
        )
        return [statement for statement in imports if statement.names[0].name == "*"]

    def imported(self, dotted: str, importer: str | None = None, level: int = 0) -> Module | Opaque:
        if level and importer:
            folder = posixpath.normpath(posixpath.join(importer, *[".."] * level))
            return self._at(posixpath.normpath(posixpath.join(folder, *dotted.split("."))))
        if dotted in self._export.import_names:
            return Module(dotted, self._export.import_names[dotted])
        is_folder = any(name.startswith(f"{dotted}.") for name in self._export.import_names)
        return Module(dotted, None) if is_folder else Opaque(dotted)

    def submodule(self, package: Module, name: str) -> Module | Opaque:
        if package.name.startswith("/"):
            return self._at(posixpath.normpath(f"{package.name[1:]}/{name}"))
        return self.imported(f"{package.name}.{name}")

    def _at(self, stem: str) -> Module | Opaque:
        """A relative import has only a place, which we write as its name after a slash."""
        files = (f"{stem}.py", f"{stem}/__init__.py")
        path = next((file for file in map(posixpath.normpath, files) if file in self._export.modules), None)
        is_folder = stem == "." or any(file.startswith(f"{stem}/") for file in self._export.modules)
        return Module(f"/{stem}", path) if path or is_folder else Opaque(stem.replace("/", "."))

    def class_of(self, node: ast.ClassDef, scope: Scope) -> Class:
        return self._classes.setdefault(node, Class(node, scope))

    def decode(self, encoded: Any) -> Any:
        """A value from the probe's JSON."""
        if isinstance(encoded, list):
            return [self.decode(item) for item in encoded]
        if not isinstance(encoded, dict):
            return encoded
        members = {key: self.decode(item) for key, item in encoded.items()}
        match members:
            case {"$": "literal" | "seconds", "value": value}:
                return value
            case {"$": "date"}:
                return DATA
            case {"$": "import", "table": dict(table)}:
                return Opaque("sqlalchemy.Table", None, table)
            case {"$": "import", "name": str(name)}:
                return self.imported(name)
            case {"$": "partial", "function": function, "args": list(args), "kwargs": dict(kwargs)}:
                return Partial(function, tuple(args), kwargs)
            case {"$": "method", "owner": owner, "name": name}:
                return Method(name, (owner,))
            case {"$": "object", "class": Class() as kind, "attributes": dict(attributes)}:
                return Instance(kind, attributes)
            case {"$": "object", "class": Opaque(path), "attributes": dict(attributes)}:
                return Opaque(path, place_opened_by(path, (), attributes), attributes)
            case {"$": "class" | "function", "path": str(path)}:
                return self._definition(path, members)
        return ANYTHING if "$" in members else members

    def _definition(self, path: str, seen: dict[str, Any]) -> Any:
        if path not in self._definitions:
            self._definitions[path] = dict(reversed(list(_definitions_in(self._tree(path)))))
        node = self._definitions[path].get((seen["name"], seen.get("line")))
        if isinstance(node, ast.ClassDef):
            return self.class_of(node, Scope(path))
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            return Function(node, Scope(path, seen["closure"]), seen["defaults"])
        if "table" in seen:
            return Opaque("sqlalchemy.Table", None, seen["table"])
        return Opaque(f"{path.removesuffix('.py').replace('/', '.')}.{seen['name']}")


def _definitions_in(tree: ast.Module) -> Iterator[tuple[tuple[str, int | None], ast.AST]]:
    """A class is known by its name; a function by its name and its first line, which may be a decorator's."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            yield (node.name, None), node
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            first_line = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            yield (getattr(node, "name", "<lambda>"), first_line), node


def _top_level(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Also those under `with`, `if` and `try`, with a `try` outranking its fallbacks."""
    for statement in statements:
        yield statement
        if not isinstance(statement, _DEFINITIONS):
            fallbacks = [inner for handler in getattr(statement, "handlers", []) for inner in handler.body]
            yield from _top_level([*fallbacks, *getattr(statement, "orelse", []), *getattr(statement, "body", [])])


def _names_bound(statement: ast.stmt) -> list[str]:
    if isinstance(statement, _DEFINITIONS):
        return [statement.name]
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    if isinstance(statement, ast.AnnAssign) and statement.value:
        targets = [statement.target]
    names = (node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name))
    return [node.id for node in names if isinstance(node.ctx, ast.Store)]
