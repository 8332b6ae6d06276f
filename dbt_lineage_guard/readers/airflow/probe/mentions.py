"""Lists the words that a task's code mentions, following it through the repository's own functions and classes."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dis import opname
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .paths import is_installed


class Mentions:
    def __init__(self, is_local: Callable[[str], bool]) -> None:
        self._is_local = is_local
        self._read: dict[Any, tuple[set[str], list[Any]]] = {}

    def of(self, *roots: Any) -> set[str]:
        """The names, arguments and texts in those functions and classes, and in all local code that they refer to."""
        words: set[str] = set()
        seen: set[Any] = set()
        pending = [code for root in roots for code in _functions_and_classes(root)]
        while pending:
            code = pending.pop()
            if code not in seen:
                seen.add(code)
                if code not in self._read:
                    self._read[code] = self._class(code) if isinstance(code, type) else self._function(code)
                own, further = self._read[code]
                words |= own
                pending += further
        return words

    def _class(self, kind: type) -> tuple[set[str], list[Any]]:
        own = (base for base in kind.__mro__ if not _is_airflows(base))
        members = (code for base in own for member in vars(base).values() for code in _functions(member))
        return {base.__name__ for base in kind.__mro__}, [code for code in members if self._is_local_function(code)]

    def _function(self, function: FunctionType) -> tuple[set[str], list[Any]]:
        words = set(_words(function.__code__))
        # What it has closed over is followed even in a library, where it may be a hook that a decorator has wrapped.
        held: list[Any] = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):
                held += _functions_and_classes(cell.cell_contents)
        values: list[Any] = []
        if self._is_local_function(function):
            names = {word for word in words if word.replace(".", "_").isidentifier()}
            values += [function.__globals__[name] for name in names & function.__globals__.keys()]
            imported = set(_names(function.__code__)) - function.__globals__.keys()
            values += [sys.modules[name] for name in imported & sys.modules.keys()]
            if "IMPORT_NAME" in _operations(function.__code__):
                words.update(word for name in imported - sys.modules.keys() for word in self._unloaded(name))
            for module in [value for value in values if isinstance(value, ModuleType)]:
                values += [vars(module)[name] for name in names & vars(module).keys()]
        further = (code for value in values for code in _functions_and_classes(value))
        return words, held + [code for code in further if isinstance(code, type) or self._is_local_function(code)]

    def _unloaded(self, name: str) -> Iterator[str]:
        """All the words of a module that is imported only when the task runs."""
        folders, file = sys.path, ""
        with suppress(Exception):
            for part in name.split("."):
                spec: Any = PathFinder.find_spec(part, folders)
                folders, file = list(spec.submodule_search_locations or ()), spec.origin or ""
            if self._is_local(file):
                yield from _words(compile(Path(file).read_bytes(), file, "exec"))

    def _is_local_function(self, function: FunctionType) -> bool:
        return self._is_local(function.__code__.co_filename)


def _is_airflows(kind: type) -> bool:
    """A repository's own folder may be called `airflow` too."""
    module = str(kind.__module__)
    return module.startswith("airflow.") and is_installed(getattr(sys.modules.get(module), "__file__", None) or "")


def _functions_and_classes(value: Any) -> Iterator[Any]:
    if isinstance(value, type):
        yield value
    elif type(value) in (dict, list, tuple):
        items = value.values() if isinstance(value, dict) else value
        yield from (code for item in items if callable(item) for code in _functions_and_classes(item))
    elif not isinstance(value, (ModuleType, str, int)) and value is not None:
        functions = list(_functions(value))
        yield from functions
        if inspect.ismethod(value):
            yield type(value.__self__)
        elif not functions and "airflow" not in type(value).__module__:
            yield type(value)


def _functions(value: Any) -> Iterator[FunctionType]:
    """The function itself, or those that a method, a partial or a decorator holds."""
    with suppress(Exception):  # Any attribute of a user's object may raise.
        if isinstance(value, functools.partial):
            yield from _functions(value.func)
        elif isinstance(value, (staticmethod, classmethod)) or inspect.ismethod(value):
            yield from _functions(value.__func__)
        elif isinstance(value, FunctionType) or "__wrapped__" in vars(value):
            yield from (part for part in (value, inspect.unwrap(value)) if isinstance(part, FunctionType))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _names(code: CodeType) -> Iterator[str]:
    return (name for part in _nested(code) for name in part.co_names)


def _operations(code: CodeType) -> set[str]:
    return {opname[operation] for part in _nested(code) for operation in part.co_code[::2]}


def _words(code: CodeType) -> Iterator[str]:
    for part in _nested(code):
        yield from (*part.co_names, *part.co_varnames)
        yield from (constant for constant in part.co_consts if isinstance(constant, str))
