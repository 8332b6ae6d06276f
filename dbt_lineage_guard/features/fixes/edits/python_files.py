"""The repository's Python as syntax trees, and where a name that one file uses is defined."""

import ast
import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from dbt_lineage_guard.features.fixes.edits.source_text import Import, NoSafeEditError, SourceText

# A package may hand a name on from one of its modules, but not for ever.
_MOST_IMPORTS = 4


class Function(NamedTuple):
    path: str
    node: ast.FunctionDef

    @property
    def positional(self) -> list[str]:
        return [argument.arg for argument in (*self.node.args.posonlyargs, *self.node.args.args)]

    @property
    def defaults(self) -> dict[str, ast.expr | None]:
        """Each named parameter, with its default if it has one."""
        arguments = self.node.args
        ordered = [None] * (len(self.positional) - len(arguments.defaults)) + list[ast.expr | None](arguments.defaults)
        by_keyword = zip((argument.arg for argument in arguments.kwonlyargs), arguments.kw_defaults, strict=True)
        return dict(zip(self.positional, ordered, strict=True)) | dict(by_keyword)

    @property
    def returns_something(self) -> bool:
        return any(isinstance(node, ast.Return) and node.value for node in self.own_nodes())

    def takes(self, name: str) -> bool:
        return bool(self.node.args.kwarg) or name in self.defaults

    def own_nodes(self) -> Iterator[ast.AST]:
        """Without those of the functions inside it."""
        pending: list[ast.AST] = list(self.node.body)
        for node in pending:
            if not isinstance(node, (ast.FunctionDef, ast.Lambda, ast.ClassDef)):
                yield node
                pending += ast.iter_child_nodes(node)


class PythonFiles:
    def __init__(
        self, read: Callable[[str], bytes | None], folders: Sequence[str], import_names: Mapping[str, str]
    ) -> None:
        """`folders` are those that modules are imported from, beyond the ones in `import_names`."""
        self._read, self._folders, self._import_names = read, folders, import_names
        self._parsed = lru_cache(maxsize=64)(self._parse)

    def _parse(self, path: str) -> SourceText:
        data = self._read(path) if path.endswith(".py") else None
        if data is None:
            raise NoSafeEditError(f"{path} is not here to be edited")
        return SourceText(data)

    def source(self, path: str) -> SourceText:
        """A copy with no edits."""
        return self._parsed(path).unedited()

    def tree(self, path: str) -> ast.Module:
        """Empty for a file that cannot be read."""
        try:
            return self._parsed(path).tree
        except NoSafeEditError:
            return ast.Module([], [])

    def import_of(self, name: str, path: str) -> Import | None:
        """How the file imports a name, if another file can do the same."""
        for statement in self.tree(path).body:
            for node in ast.walk(statement) if isinstance(statement, ast.Try) else [statement]:
                if not isinstance(node, (ast.Import, ast.ImportFrom)) or (
                    isinstance(node, ast.ImportFrom) and node.level
                ):
                    continue
                if any(alias.name == name and not alias.asname for alias in node.names):
                    return getattr(node, "module", ""), name
        return None

    def function_called(self, callee: ast.expr, path: str) -> Function | None:
        if isinstance(callee, ast.Name):
            return self._function_in(path, callee.id, 0)
        if isinstance(callee, ast.Attribute) and (module := self.module_named(callee.value, path)):
            return self.function_of(module, callee.attr)
        return None

    def module_named(self, node: ast.expr, path: str) -> str | None:
        """The module that an expression such as `helpers` or `common.sensors` stands for."""
        imported = self.import_of(ast.unparse(node), path)
        return ".".join(filter(None, imported)) if imported else None

    def function_of(self, module: str, name: str, imports: int = 0) -> Function | None:
        below = module.replace(".", "/")
        guesses = (f"{folder}/{below}{end}" for folder in self._folders for end in (".py", "/__init__.py"))
        paths = (*filter(None, [self._import_names.get(module)]), *map(posixpath.normpath, guesses))
        path = next((path for path in paths if self._read(path) is not None), None)
        return self._function_in(path, name, imports) if path and imports < _MOST_IMPORTS else None

    def _function_in(self, path: str, name: str, imports: int) -> Function | None:
        for statement in self.tree(path).body:
            if isinstance(statement, ast.FunctionDef) and statement.name == name:
                return Function(path, statement)
        imported = self.import_of(name, path)
        return self.function_of(imported[0], name, imports + 1) if imported and imported[0] else None


def callee_name(node: ast.expr) -> str:
    """The name that is called; for `f.override(...)(...)` or `f.expand(...)`, still `f`."""
    while isinstance(node, ast.Call) or (
        isinstance(node, ast.Attribute) and node.attr in ("override", "partial", "expand")
    ):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def keyword_value(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def holds(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def texts_in(node: ast.AST) -> set[str]:
    return {part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str)}
