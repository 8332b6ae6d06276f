"""The repository's Python files: their syntax trees, their imports, and the values that the probe saw."""

import ast
import posixpath
import sys
import warnings
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Any

from dbt_lineage_guard.code.python.connections import place_of_call
from dbt_lineage_guard.code.python.probed_modules import ProbedModules, import_among
from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.code.values import (
    ANYTHING,
    Class,
    Function,
    Instance,
    Module,
    Opaque,
    Partial,
    Scope,
    Tuple,
)
from dbt_lineage_guard.model.export import DagExport

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Method(Partial):
    """A method that the probe saw bound: `function` is its name, and the only argument its object."""


class Modules:
    """Shared by all tasks of one DAG, so it holds nothing that reading a task could change."""

    def __init__(self, export: DagExport, files: Repository) -> None:
        self.probed = ProbedModules(export)
        self.files = files
        self._trees: dict[str, ast.Module | None] = {}
        self._bindings: dict[str, dict[str, ast.stmt]] = {}
        self._definitions: dict[str, dict[tuple[str, int | None], ast.AST]] = {}
        self._names: dict[str, list[str]] = {}
        self._classes: dict[ast.ClassDef, Class] = {}
        self._found: dict[tuple[str, tuple[str, ...]], Module | Opaque] = {}
        # What the reader has worked out once and may use for any task: entries and programs' clues.
        self.remembered: dict[tuple[str, Hashable], Any] = {}

    def names_of(self, path: str) -> list[str]:
        """Each dotted name by which a user might refer to the module."""
        if path not in self._names:
            loaded_as = [seen.name] if (seen := self.probed.at(path)) else []
            self._names[path] = [
                *loaded_as,
                *self.probed.names_of(path),
                path.removesuffix(".py").removesuffix("/__init__").replace("/", "."),
            ]
        return self._names[path]

    def add_source(self, name: str, source: str) -> None:
        """For code that lies in no file."""
        self._trees[name] = _parsed(source)

    def tree(self, path: str) -> ast.Module | None:
        """None if the file cannot be read, or its syntax is newer than our Python's."""
        if path not in self._trees:
            seen = self.probed.at(path)
            source = seen.source if seen else self.files.read(path)
            self._trees[path] = None if source is None else _parsed(source)
        return self._trees[path]

    def _statements(self, path: str) -> list[ast.stmt]:
        return tree.body if (tree := self.tree(path)) else []

    def was_seen(self, path: str) -> bool:
        return bool((seen := self.probed.at(path)) and seen.values)

    def seen_value(self, path: str, name: str) -> Any:
        """Raises KeyError if the probe did not see one."""
        values = seen.values if (seen := self.probed.at(path)) else {}
        return self.decode(values[name])

    def binding(self, path: str, name: str) -> ast.stmt | None:
        """The top-level statement that gives a name its value, or the `if` that chooses among several."""
        if path not in self._bindings:
            self._bindings[path] = {}
            for outer in self._statements(path):
                bound = [(name, statement) for statement in _top_level([outer]) for name in _names_bound(statement)]
                counts = Counter(name for name, _ in bound)
                is_choice = isinstance(outer, ast.If)
                self._bindings[path].update(
                    {name: outer if is_choice and counts[name] > 1 else inner for name, inner in bound}
                )
        return self._bindings[path].get(name)

    def star_imports(self, path: str) -> list[ast.ImportFrom]:
        key = ("star imports", path)
        if key not in self.remembered:
            imports = (
                statement for statement in _top_level(self._statements(path)) if isinstance(statement, ast.ImportFrom)
            )
            self.remembered[key] = [statement for statement in imports if statement.names[0].name == "*"]
        return list(self.remembered[key])

    def imported(self, dotted: str, importer: str = "") -> Module | Opaque:
        """The module as the probe found it. DAG bundles may each have their own of one name."""
        own = seen.import_names if (seen := self.probed.at(importer)) else {}
        found = import_among(own, dotted) or self.probed.import_of(dotted)
        if found is None:
            return Opaque(dotted)
        name, path = found
        if name == dotted:
            return self._module(dotted, path)
        depth = name.count(".") - dotted.count(".") + path.endswith("/__init__.py")
        return Module(dotted, None, posixpath.normpath(posixpath.join(path, *[".."] * depth)))

    def _module(self, dotted: str, path: str) -> Module:
        return Module(dotted, path, posixpath.dirname(path) or "." if path.endswith("__init__.py") else None)

    def on_path(self, dotted: str, folders: tuple[str, ...]) -> Module | Opaque:
        """The module as a program finds it: in one of the folders, or else in the only package of that name."""
        if (dotted, folders) not in self._found:
            top = dotted.partition(".")[0]
            packages = [path for path in self.files.named("__init__.py") if path.endswith(f"/{top}/__init__.py")]
            elsewhere = [posixpath.dirname(posixpath.dirname(path)) for path in packages if len(packages) == 1]
            # A folder that only shares its name with an installed package is no package itself.
            elsewhere = [folder for folder in elsewhere if not self._has(f"{folder}/__init__.py")]
            searched = folders if top in sys.stdlib_module_names else (*folders, *elsewhere)
            found = [self._at(dotted, posixpath.join(folder, *dotted.split("."))) for folder in searched]
            ranked = sorted(
                (module for module in found if isinstance(module, Module)), key=lambda module: not module.path
            )
            is_standard = top in sys.stdlib_module_names and not (ranked and ranked[0].path)
            self._found[dotted, folders] = ranked[0] if ranked and not is_standard else Opaque(dotted)
        return self._found[dotted, folders]

    def beside(self, dotted: str, importer: str, level: int) -> Module | Opaque:
        """What a relative import finds."""
        stem = posixpath.normpath(posixpath.join(importer, *[".."] * level, *dotted.split(".")))
        return self._at(stem.replace("/", "."), stem)

    def submodule(self, package: Module, name: str) -> Module | Opaque:
        dotted = f"{package.name}.{name}"
        found = self._at(dotted, f"{package.folder}/{name}") if package.folder else None
        return found if isinstance(found, Module) else self.imported(dotted)

    def _at(self, dotted: str, stem: str) -> Module | Opaque:
        stem = posixpath.normpath(stem)
        for path in map(posixpath.normpath, (f"{stem}/__init__.py", f"{stem}.py")):
            if self._has(path):
                return self._module(dotted, path)
        inside = (path for path in self.files.under(stem) if path.startswith(f"{stem}/"))
        is_folder = stem == "." or any(path.endswith(".py") for path in inside) or self.probed.has_python_under(stem)
        return Module(dotted, None, stem) if is_folder else Opaque(dotted)

    def _has(self, path: str) -> bool:
        return self.probed.has(path) or path in self.files.named(posixpath.basename(path))

    def class_of(self, node: ast.ClassDef, path: str) -> Class:
        return self._classes.setdefault(node, Class(node, Scope(path)))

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
            case {"$": "tuple", "items": list(items)}:
                return Tuple(items)
            case {"$": "function", "wrapper": Function() as wrapper}:
                return wrapper
            case {"$": "date" | "pulled" as what}:  # What comes by XCom is data.
                return Opaque(f"data.{what}")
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
                return Opaque(path, place_of_call(None, path, (), attributes), attributes)
            case {"$": "class" | "function", "path": str(path)}:
                return self._definition(path, members)
        return ANYTHING if "$" in members else members

    def _definition(self, path: str, seen: dict[str, Any]) -> Any:
        if path not in self._definitions:
            self._definitions[path] = dict(reversed(list(_definitions_in(self.tree(path) or ast.Module([], [])))))
        node = self._definitions[path].get((seen["name"], seen.get("line")))
        if isinstance(node, ast.ClassDef):
            return self.class_of(node, path)
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            return Function(node, Scope(path, seen["closure"]), seen["defaults"])
        if "table" in seen:
            return Opaque("sqlalchemy.Table", None, seen["table"])
        return Opaque(f"{path.removesuffix('.py').replace('/', '.')}.{seen['name']}")


@lru_cache(maxsize=2000)
def _parsed(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about the user's style.
            return ast.parse(source)
    except (MemoryError, RecursionError, SyntaxError, ValueError):
        return None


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
