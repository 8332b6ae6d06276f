"""`stub_modules`: modules that import without being installed, and accept any use."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import UNKNOWN


def _member(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return _StubClass(name, (Stub,), {"__module__": "stub"})


class _StubClass(type):
    def __getattr__(cls, name: str) -> Any:
        if cls.__module__ != "stub":
            raise AttributeError(name)
        return _member(name)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        is_decorating = cls.__module__ == "stub" and len(args) == 1 and inspect.isfunction(args[0])
        return args[0] if is_decorating else super().__call__(*args, **kwargs)

    def __getitem__(cls, _key: object) -> Any:
        return cls

    def __or__(cls, _other: object) -> Any:
        return cls

    __ror__ = __or__

    def __str__(cls) -> str:
        return UNKNOWN


class Stub(Exception, metaclass=_StubClass):  # noqa: N818
    """An exception, so that it may be caught as well as called and subclassed."""

    def __init__(self, *_args: object, **_kwargs: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return _member(name)

    def __call__(self, *args: Any, **_kwargs: object) -> Any:
        return args[0] if len(args) == 1 and callable(args[0]) else self

    def __getitem__(self, _key: object) -> Stub:
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __enter__(self) -> Stub:
        return self

    def __exit__(self, *_details: object) -> None:
        pass

    def __str__(self) -> str:
        return UNKNOWN


class _StubModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return _member(name)


class _Finder:
    def __init__(self, wanted: Sequence[str], *, parents: bool) -> None:
        self._wanted, self._parents = wanted, parents

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        pairs = ((f"{stub}.", f"{name}.") for stub in self._wanted)
        if any(stub.startswith(asked) if self._parents else asked.startswith(stub) for stub, asked in pairs):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StubModule(spec.name)

    def exec_module(self, _module: ModuleType) -> None:
        pass


def install(names: Sequence[str]) -> None:
    """A named module is replaced even if it is installed; its parents only if they are not."""
    if names:
        sys.meta_path.insert(0, _Finder(names, parents=False))
        sys.meta_path.append(_Finder(names, parents=True))
