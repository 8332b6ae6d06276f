"""Python values as JSON. What is not plain data becomes an object with a "$" key that says what it is."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import functools
import inspect
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

from .sources import Sources, module_name
from .today import without_today

OPAQUE = {"$": "unknown"}
_MAX_DEPTH, _MAX_ITEMS, _MAX_VALUES = 8, 2000, 50_000
_NEVER_DATA = {"DAG", "TaskGroup", "AbstractOperator", "XComArg", "Logger", "ArgNotSet", "Stub", "_Environ"}


def class_names(kind: type) -> list[str]:
    return [f"{module_name(base.__module__)}.{base.__name__}" for base in kind.__mro__ if base is not object]


def _mapped_table(kind: type) -> dict[str, Any]:
    """A SQLAlchemy model that `type()` made has no source to read its table from."""
    table: Any = vars(kind).get("__table__")
    if type(table).__name__ != "Table":
        return {}
    return {"table": {"name": str(table.name), "schema": table.schema and str(table.schema)}}


class Encoder:
    def __init__(self, root: Path, sources: Sources, is_day_written: Callable[[str], bool]) -> None:
        self._root = re.compile(re.escape(str(root)) + r"(?![\w.-])") if root.name else None
        self._sources, self._is_day_written = sources, is_day_written
        self._budget = 0
        self._marks_tuples = False

    def encode(self, value: object) -> Any:
        self._budget = _MAX_VALUES
        return self._value(value, _MAX_DEPTH)

    def encode_globals(self, namespace: Mapping[str, Any]) -> dict[str, Any]:
        """Functions, classes and imports are left out: they are read from the source."""
        with self._for_python():
            encoded = {
                name: self.encode(value)
                for name, value in list(namespace.items())
                if not (name.startswith("__") or isinstance(value, (type, ModuleType)) or inspect.isroutine(value))
            }
        return {name: value for name, value in encoded.items() if value != OPAQUE}

    @contextmanager
    def _for_python(self) -> Iterator[None]:
        """For values that only the reader of Python sees. To it a tuple is no list."""
        before, self._marks_tuples = self._marks_tuples, True
        try:
            yield
        finally:
            self._marks_tuples = before

    def text(self, value: str) -> str:
        """Without the checkout's own path, so that an export is the same wherever it is made."""
        value = without_today(value.encode("utf-8", "replace").decode(), self._is_day_written)
        return self._root.sub(".", value) if self._root else value

    def _value(self, value: object, depth: int) -> Any:
        self._budget -= 1
        try:
            if isinstance(value, enum.Enum):
                value = value.value
            if value is None or isinstance(value, bool):
                return value
            if isinstance(value, (int, float)):
                return value if math.isfinite(value) and abs(value) < 2**63 else OPAQUE
            if isinstance(value, (str, PurePath)):
                return self.text(str.__str__(value) if isinstance(value, str) else os.fspath(value))
            if isinstance(value, datetime.timedelta):
                return {"$": "seconds", "value": value.total_seconds()}
            if isinstance(value, datetime.date):
                return {"$": "date"}
            return self._compound(value, depth - 1) if depth > 0 and self._budget > 0 else OPAQUE
        except Exception:  # Any attribute of a user's object may raise.
            return OPAQUE

    def _compound(self, value: Any, depth: int) -> Any:
        bases = {base.__name__ for base in type(value).__mro__}
        if type(value) is object or _NEVER_DATA & bases:
            return {"$": "pulled"} if "XComArg" in bases else OPAQUE
        if isinstance(value, Mapping):
            return self._members(value, depth) if len(value) <= _MAX_ITEMS and "$" not in value else OPAQUE
        if isinstance(value, (list, tuple, set, frozenset)) and not hasattr(value, "_fields"):
            items = value if isinstance(value, (list, tuple)) else sorted(value, key=str)
            encoded = [self._value(item, depth) for item in islice(items, _MAX_ITEMS)]
            encoded += [OPAQUE] * (len(value) > _MAX_ITEMS)
            return {"$": "tuple", "items": encoded} if self._marks_tuples and isinstance(value, tuple) else encoded
        if isinstance(value, functools.partial):
            parts = {"function": value.func, "args": value.args, "kwargs": value.keywords}
            return {"$": "partial", **self._members(parts, depth)}
        if isinstance(value, ModuleType):
            return {"$": "import", "name": value.__name__}
        if isinstance(value, type):
            kind = self.local_class(value) or {"$": "import", "name": class_names(value)[0]}
            return {**kind, **_mapped_table(value)}
        if inspect.ismethod(value):
            return {"$": "method", "owner": self._value(value.__self__, depth), "name": value.__name__}
        if type(value).__name__ == "_TaskDecorator":
            return self._value(value.function, depth)
        if inspect.isroutine(value) or "__wrapped__" in getattr(value, "__dict__", ()):
            with self._for_python():
                return self._decorated(value, depth)
        return self._object(value, depth)

    def _members(self, members: Mapping[Any, Any], depth: int) -> dict[str, Any]:
        return {self.text(str(key)): self._value(item, depth) for key, item in list(members.items())}

    def local_class(self, kind: type) -> dict[str, Any] | None:
        codes = [member.__code__ for member in vars(kind).values() if inspect.isfunction(member)]
        file = next((code.co_filename for code in codes if self._sources.is_local(code.co_filename)), None)
        with suppress(TypeError, OSError):
            file = file or inspect.getfile(kind)
        if file is None or not self._sources.is_local(file):
            return None
        return {"$": "class", "path": self._sources.want(file), "name": kind.__name__}

    def _decorated(self, value: Any, depth: int) -> dict[str, Any]:
        """The function as it is written, with the outermost wrapper that a decorator of the repository put round it."""
        function = inspect.unwrap(value)
        wrapper = inspect.unwrap(value, stop=self._is_local_function)
        encoded = self._function(function, depth)
        return encoded if wrapper is function else {**encoded, "wrapper": self._function(wrapper, depth)}

    def _is_local_function(self, value: Any) -> bool:
        return inspect.isfunction(value) and self._sources.is_local(value.__code__.co_filename)

    def _function(self, function: Any, depth: int) -> dict[str, Any]:
        code = getattr(function, "__code__", None)
        if code is None or not self._sources.is_local(code.co_filename):
            return {"$": "import", "name": f"{function.__module__}.{function.__qualname__}"}
        closure = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):  # noqa: B905
            with suppress(ValueError):
                closure[name] = cell.cell_contents
        parameters = inspect.signature(function, follow_wrapped=False).parameters
        defaults = {
            name: parameter.default
            for name, parameter in parameters.items()
            if parameter.default is not parameter.empty
        }
        return {
            "$": "function",
            "path": self._sources.want(code.co_filename, function.__globals__),
            "line": code.co_firstlineno,
            "name": code.co_name,
            "closure": self._members({name: item for name, item in closure.items() if item is not function}, depth),
            "defaults": self._members(defaults, depth),
        }

    def _object(self, value: Any, depth: int) -> dict[str, Any]:
        kind = type(value)
        if kind.__name__ == "LiteralValue":
            return {"$": "literal", "value": self._value(value.value, depth)}
        if kind.__module__.startswith("kubernetes"):
            return self._members({key: item for key, item in value.to_dict().items() if item is not None}, depth)
        if hasattr(value, "_asdict"):
            members = value._asdict()
        elif dataclasses.is_dataclass(value):
            members = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
        else:
            members = dict(getattr(value, "__dict__", {}))
        if kind.__name__ == "Connection":
            members = {key: item for key, item in members.items() if "extra" not in key}
        local = self.local_class(kind)
        if local is None:
            members = {key: item for key, item in members.items() if isinstance(item, str)}
        return {
            "$": "object",
            "class": local or {"$": "import", "name": class_names(kind)[0]},
            "attributes": self._members(members, depth),
        }
