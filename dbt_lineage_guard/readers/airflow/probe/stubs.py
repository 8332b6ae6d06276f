"""`stub_modules`: modules that import without being installed, and accept any use."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

from . import UNKNOWN

# The dotted names of the operators that stand in for those of stubbed modules.
OPERATORS: set[str] = set()


class StubbedTasksError(Exception):
    """A stand-in was asked to make a DAG or a group of tasks. Going on would leave them out unseen."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} makes DAGs or tasks, which its stand-in from `airflow.stub_modules` cannot")


@cache
def _member(owner: str, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    if name.endswith(("Operator", "Sensor")):
        return _operator(owner, name)
    return _StubClass(name, (Stub,), {"__module__": "stub", "__qualname__": f"{owner}.{name}"})


@cache
def _operator(module: str, name: str) -> Any:
    """A real operator that takes any argument, so that its task keeps its place in the DAG."""
    try:
        from airflow.sdk import BaseOperator
    except ImportError:
        from airflow.models.baseoperator import BaseOperator
    common = {*inspect.signature(BaseOperator.__init__).parameters, "default_args"}

    def initialize(self: Any, **kwargs: Any) -> None:
        BaseOperator.__init__(self, **{key: value for key, value in kwargs.items() if key in common})
        own = {key: value for key, value in kwargs.items() if key not in common and not key.startswith("_")}
        vars(self).update(own)
        self.template_fields = tuple({*self.template_fields, *own}.intersection(vars(self)))

    def partial(kind: Any, /, **fixed: Any) -> Any:
        return SimpleNamespace(
            expand=lambda **varied: kind(**fixed, **varied), expand_kwargs=lambda varied, **_: kind(**fixed, all=varied)
        )

    OPERATORS.add(f"{module}.{name}")
    members = {"__module__": module, "__init__": initialize, "partial": classmethod(partial)}
    return type(BaseOperator)(name, (BaseOperator,), members)


class _StubClass(type):
    def __getattr__(cls, name: str) -> Any:
        if cls.__module__ != "stub":
            raise AttributeError(name)
        return _member(cls.__qualname__, name)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls.__module__ == "stub" and "task_id" in kwargs:
            return _operator(*cls.__qualname__.rsplit(".", 1))(**kwargs)
        if cls.__module__ == "stub" and _makes_tasks(cls.__name__, args, kwargs):
            raise StubbedTasksError(cls.__qualname__)
        is_decorating = cls.__module__ == "stub" and len(args) == 1 and inspect.isfunction(args[0])
        return args[0] if is_decorating else super().__call__(*args, **kwargs)

    def __getitem__(cls, _key: object) -> Any:
        return cls

    def __or__(cls, _other: object) -> Any:
        return cls

    __ror__ = __or__

    def __str__(cls) -> str:
        return UNKNOWN

    def __iter__(cls) -> Iterator[Any]:
        return iter(())


class Stub(Exception, metaclass=_StubClass):  # noqa: N818
    """An exception, so that it may be caught as well as called and subclassed."""

    def __init__(self, *_args: object, **_kwargs: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name in ("update_relative", "set_upstream", "set_downstream"):
            raise StubbedTasksError(type(self).__qualname__)
        return _member(type(self).__qualname__, name)

    def __rshift__(self, _other: object) -> None:
        raise StubbedTasksError(type(self).__qualname__)

    __lshift__ = __rrshift__ = __rlshift__ = __rshift__

    def __add__(self, other: object) -> object:
        return UNKNOWN + other if isinstance(other, str) else self

    def __radd__(self, other: object) -> object:
        return other + UNKNOWN if isinstance(other, str) else self

    def __int__(self) -> int:
        return 1

    def __fspath__(self) -> str:
        return UNKNOWN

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
        return _member(self.__name__, name)


def _makes_tasks(name: str, args: Sequence[object], kwargs: dict[str, object]) -> bool:
    """A factory is named for it, or is given a DAG's id or the globals to put DAGs in."""
    has_globals = any(isinstance(given, dict) and "__builtins__" in given for given in (*args, *kwargs.values()))
    is_named_so = name.endswith(("Dag", "DAG", "TaskGroup", "TasksGroup", "_dag", "_dags"))
    return has_globals or is_named_so or ("dag_id" in kwargs and bool({"schedule", "schedule_interval"} & set(kwargs)))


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
    """Replaces the named modules even if they are installed, and their parents if they are not."""
    if names:
        sys.meta_path.insert(0, _Finder(names, parents=False))
        sys.meta_path.append(_Finder(names, parents=True))
