"""Collects the source of the repository's modules that a task can reach. Nothing is imported for this."""

from __future__ import annotations

import ast
import json
import os
import re
import sys
import tokenize
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from .paths import is_installed

_MAX_FILE_BYTES = 10_000_000


def module_name(name: str) -> str:
    """Airflow loads a DAG file under a made-up name that ends in the file's own."""
    return re.sub(r"^unusual_prefix_[0-9a-f]+_", "", name)


class Sources:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._wanted: dict[str, Mapping[str, Any] | None] = {}
        self._is_local: dict[str, bool] = {}

    def relative(self, file: str) -> str:
        return Path(os.path.relpath(file, self.root)).as_posix()

    def is_local(self, file: str) -> bool:
        if file not in self._is_local:
            self._is_local[file] = os.path.isabs(file) and file.endswith(".py") and not is_installed(file)
        return self._is_local[file]

    def want(self, file: str, namespace: Mapping[str, Any] | None = None) -> str:
        self._wanted[file] = self._wanted.get(file) or namespace
        return self.relative(file)

    def collect(self, encode: Callable[[Mapping[str, Any]], dict[str, Any]], folders: list[Path]) -> dict[str, Any]:
        modules: dict[str, Any] = {}
        import_names: dict[str, str] = {}
        while pending := [file for file in self._wanted if self.relative(file) not in modules]:
            for file in pending:
                source = _python_source(file)
                for name, found in self._imports(source, file):
                    path = self.want(found)
                    import_names.update({name: path} if name else {})
                namespace = self._wanted[file] or _namespace_of(file)
                imported_as = (name for name, path in import_names.items() if path == self.relative(file))
                name = module_name(namespace.get("__name__") or next(imported_as, Path(file).stem))
                modules[self.relative(file)] = {"name": name, "source": source, "values": encode(namespace)}
        return {
            "modules": dict(sorted(modules.items())),
            "import_names": dict(sorted(import_names.items())),
            "files": {self.relative(str(file)): text for folder in folders for file, text in _scripts_in(folder)},
        }

    def _imports(self, source: str, file: str) -> Iterator[tuple[str, str]]:
        """(dotted name, file) for every import, even inside a function. A relative one has no name."""
        try:
            nodes = list(ast.walk(ast.parse(source)))
        except (SyntaxError, ValueError, RecursionError):
            return
        for node in nodes:
            if isinstance(node, ast.Import):
                names, base = [alias.name for alias in node.names], None
            elif isinstance(node, ast.ImportFrom):
                names = [f"{node.module or ''}.{alias.name}".strip(".") for alias in node.names]
                base = Path(file).parents[min(node.level, len(Path(file).parents)) - 1] if node.level else None
            else:
                continue
            for name in names:
                for dotted, found in _files_along(name.split("."), base):
                    if self.is_local(found):
                        yield "" if base else dotted, found


def _namespace_of(file: str) -> Mapping[str, Any]:
    """The latest modules come first: in a forked process, each of Airflow's that is looked at has to be copied."""
    namespaces = (getattr(sys.modules.get(name), "__dict__", {}) for name in reversed(list(sys.modules)))
    return next((namespace for namespace in namespaces if namespace.get("__file__") == file), {})


def _files_along(parts: list[str], base: Path | None) -> Iterator[tuple[str, str]]:
    if base and (base / "__init__.py").is_file():
        yield "", str(base / "__init__.py")
    search = [str(base)] if base else sys.path
    for count in range(1, len(parts) + 1):
        dotted = ".".join(parts[:count])
        known = None if base else getattr(sys.modules.get(dotted), "__dict__", None)
        if known is not None:
            file, inside = known.get("__file__"), known.get("__path__")
        elif spec := PathFinder.find_spec(parts[count - 1], search):
            file = spec.origin
            inside = (
                [os.path.join(folder, parts[count - 1]) for folder in search]
                if file is None
                else spec.submodule_search_locations
            )
        else:
            return
        if isinstance(file, str):
            yield dotted, file
        search = [str(folder) for folder in inside or ()]


def _python_source(file: str) -> str:
    with suppress(OSError, SyntaxError, UnicodeDecodeError), tokenize.open(file) as stream:
        return stream.read()
    return ""


def _scripts_in(root: Path) -> Iterator[tuple[Path, str]]:
    for folder, folders, names in os.walk(root):
        if "dbt_project.yml" in names or "pyvenv.cfg" in names:
            folders.clear()
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")) and name != "node_modules")
        for file in (Path(folder, name) for name in sorted(names) if name.lower().endswith((".sql", ".sh"))):
            with suppress(OSError):
                if file.is_file() and file.stat().st_size <= _MAX_FILE_BYTES:
                    data = file.read_bytes()
                    yield file, data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n")
