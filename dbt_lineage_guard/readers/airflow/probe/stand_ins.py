"""Replaces the parts of Airflow that need its database, and notes where each task is made."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import Any

from . import UNKNOWN

_NOT_GIVEN = object()


class UnsetText(str):
    """The value of a Variable that nobody supplied."""

    def __int__(self) -> int:
        return 1

    def __float__(self) -> float:
        return 1.0


class UnsetJson(UnsetText):
    def __getitem__(self, _key: Any) -> UnsetJson:
        return self

    def __iter__(self) -> Iterator[str]:
        yield self

    def get(self, _key: object, default: object = None) -> object:
        return self if default is None else default

    def items(self) -> list[tuple[UnsetJson, UnsetJson]]:
        return [(self, self)]

    def keys(self) -> list[UnsetJson]:
        return [self]

    values = keys


class StandIns:
    def __init__(self, variables: dict[str, Any]) -> None:
        self._variables = variables
        self.loading = ""
        self.unset_by_file: dict[str, set[str]] = {}
        self.placeholders_given = 0
        # (file, line) -> the environment variable that was asked for there and is not set.
        self.unset_environment: dict[tuple[str, int], str] = {}
        # id(task) -> the task, kept so that the id stays its own, and the stack that made it, innermost first.
        self.made_at: dict[int, tuple[object, list[tuple[str, int, str]]]] = {}

    def supplied(self, name: str, *, as_json: bool) -> Any:
        """Raises KeyError if neither the settings nor the environment has the Variable."""
        value = self._variables[name] if name in self._variables else os.environ[f"AIRFLOW_VAR_{name.upper()}"]
        if not as_json:
            return value if isinstance(value, str) else json.dumps(value)
        return json.loads(value) if isinstance(value, str) else value

    def install(self) -> None:
        self._watch_environment()
        for variable in _classes("Variable", "airflow.models.variable", "airflow.sdk"):
            variable.get = staticmethod(self._get_variable)
            variable.setdefault = staticmethod(lambda key, default, *_, **how: self._get_variable(key, default, **how))
            variable.set = variable.update = staticmethod(lambda *_args, **_kwargs: None)
        for connection in _classes("Connection", "airflow.models.connection", "airflow.sdk"):
            connection.get = connection.get_connection_from_secrets = classmethod(_get_connection)
        for dag in _classes("DAG", "airflow.sdk", "airflow.models.dag")[:1]:
            self._watch(dag)
        if datasets := sys.modules.get("airflow.datasets"):
            vars(datasets)["expand_alias_to_datasets"] = lambda *_args, **_kwargs: []

    def _get_variable(
        self, key: str, default: object = _NOT_GIVEN, deserialize_json: bool = False, **named: Any
    ) -> Any:
        with suppress(KeyError):
            return self.supplied(key, as_json=deserialize_json)
        default = named.get("default_var", default)
        if default is not _NOT_GIVEN:
            return default
        self.unset_by_file.setdefault(self.loading, set()).add(key)
        self.placeholders_given += 1
        return UnsetJson(UNKNOWN) if deserialize_json else UnsetText(UNKNOWN)

    def _watch_environment(self) -> None:
        kind: Any = type(os.environ)
        look_up = kind.__getitem__

        def noted(environment: object, name: str) -> Any:
            try:
                return look_up(environment, name)
            except KeyError:
                # The caller may have come through os.getenv and Mapping.get.
                if not name.startswith("AIRFLOW_VAR_"):
                    self.unset_environment.update({(file, line): name for file, line, _ in _stack(3)})
                raise

        kind.__getitem__ = noted

    def _watch(self, dag_class: Any) -> None:
        add_task, validate = dag_class.add_task, dag_class.validate

        def add_noted_task(dag: Any, task: Any) -> Any:
            self.made_at.setdefault(id(task), (task, _stack(1000)))
            return add_task(dag, task)

        def validate_for_any_executor(dag: Any) -> Any:
            for task in dag.tasks:
                if getattr(task, "executor", None):
                    task.executor = None
            return validate(dag)

        dag_class.add_task, dag_class.validate = add_noted_task, validate_for_any_executor


def _stack(depth: int) -> list[tuple[str, int, str]]:
    """The file, line and function of the callers of our caller, innermost first."""
    frame: FrameType | None = sys._getframe(2)
    stack: list[tuple[str, int, str]] = []
    while frame and len(stack) < depth:
        stack.append((frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))
        frame = frame.f_back
    return stack


def _classes(name: str, *modules: str) -> list[Any]:
    found = []
    for module in modules:
        with suppress(ImportError, AttributeError):
            found.append(getattr(import_module(module), name))
    return found


def _get_connection(connection_class: Any, /, conn_id: str, *_args: object, **_kwargs: object) -> Any:
    from airflow.models.connection import Connection

    given = os.environ.get(f"AIRFLOW_CONN_{conn_id.upper()}", "").strip()
    if given:
        return (
            Connection.from_json(given, conn_id=conn_id) if given[0] == "{" else Connection(conn_id=conn_id, uri=given)
        )
    texts = dict.fromkeys(("host", "schema", "login", "password"), UNKNOWN)
    return connection_class(conn_id=conn_id, conn_type="generic", port=1, extra="{}", **texts)
