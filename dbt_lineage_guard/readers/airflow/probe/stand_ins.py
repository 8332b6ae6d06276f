"""Stands in for Variables, connections and the rest of Airflow's database, and notes where each task is made."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

from . import UNKNOWN
from .assumptions import Assumptions, callers, direct_caller, is_importing_a_library, nearest_caller
from .stages import NAMES_A_STAGE
from .stubs import Stub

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


class UnsetExtras(dict[str, Any]):
    """The extras of a connection that nobody supplied. Hooks see none, and the repository's code gets placeholders."""

    def __missing__(self, _key: str) -> UnsetJson:
        return UnsetJson(UNKNOWN)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if default is None and direct_caller() else super().get(key, default)


class StandIns:
    def __init__(self, request: dict[str, Any], assumptions: Assumptions) -> None:
        self._variables, self.assumptions = request["variables"], assumptions
        self._sensitive, self._not_secret = re.compile(request["sensitive_names"]), set(request["not_secret"])
        self.placeholders_given = 0
        # The variables with a name such as STAGE that the code read, and what it got.
        self.stage: dict[str, str] = {}
        # id(task) -> the task, kept so that the id stays its own, and the stack that made it, innermost first.
        self.made_at: dict[int, tuple[object, list[tuple[str, int, str]]]] = {}

    def supplied(self, name: str, *, as_json: bool) -> Any:
        """Raises KeyError if neither the settings nor the environment has the Variable."""
        value = self._variables[name] if name in self._variables else os.environ[f"AIRFLOW_VAR_{name.upper()}"]
        self._note_stage(name, value)
        if not as_json:
            return value if isinstance(value, str) else json.dumps(value)
        return json.loads(value) if isinstance(value, str) else value

    def is_secret(self, name: str) -> bool:
        """Whether a template must not get this Variable's value."""
        return bool(self._sensitive.search(name)) and self._not_secret.isdisjoint((name, f"AIRFLOW_VAR_{name.upper()}"))

    def took_default(self, name: str, default: object) -> object:
        self.assumptions.note("variable", name, nearest_caller(), str(default))
        self._note_stage(name, default)
        return default

    def install(self) -> None:
        self._watch_environment()
        _let_placeholders_be_json()
        for variable in _classes("Variable", "airflow.models.variable", "airflow.sdk"):
            variable.get = staticmethod(self._get_variable)
            variable.setdefault = staticmethod(lambda key, default, *_, **how: self._get_variable(key, default, **how))
            variable.set = variable.update = staticmethod(lambda *_args, **_kwargs: None)
        for connection in _classes("Connection", "airflow.models.connection", "airflow.sdk"):
            self._replace_connections(connection)
        for dag in _classes("DAG", "airflow.sdk", "airflow.models.dag")[:1]:
            self._watch(dag)
        if datasets := sys.modules.get("airflow.datasets"):
            vars(datasets)["expand_alias_to_datasets"] = lambda *_args, **_kwargs: []
        if sys.modules["airflow"].__version__.startswith("2."):
            for operator in _classes("SubDagOperator", "airflow.operators.subdag"):
                operator._validate_pool = lambda *_args, **_kwargs: None

    def _get_variable(
        self, key: str, default: object = _NOT_GIVEN, deserialize_json: bool = False, **named: Any
    ) -> Any:
        self.assumptions.note_effect()
        with suppress(KeyError):
            return self.supplied(key, as_json=deserialize_json)
        default = named.get("default_var", default)
        if default is not _NOT_GIVEN:
            return self.took_default(key, default)
        self.assumptions.note("variable", key, nearest_caller(), is_placeholder=True)
        self.placeholders_given += 1
        return UnsetJson(UNKNOWN) if deserialize_json else UnsetText(UNKNOWN)

    def _note_stage(self, name: str, value: object) -> None:
        if NAMES_A_STAGE.search(name) and isinstance(value, str):
            self.stage.setdefault(name, value)

    def _replace_connections(self, connection_class: Any) -> None:
        def get(kind: Any, /, conn_id: str, *_args: object, **_kwargs: object) -> Any:
            self.assumptions.note_effect()
            if given := os.environ.get(f"AIRFLOW_CONN_{conn_id.upper()}", "").strip():
                return _supplied_connection(conn_id, given)
            self.assumptions.note("connection", conn_id, nearest_caller(), is_placeholder=True)
            texts = dict.fromkeys(("host", "schema", "login", "password"), UNKNOWN)
            return kind(conn_id=conn_id, conn_type="generic", port=1, extra="{}", **texts)

        real_extras = connection_class.extra_dejson.fget
        connection_class.get = connection_class.get_connection_from_secrets = classmethod(get)
        connection_class.extra_dejson = property(
            lambda connection: UnsetExtras() if connection.host == UNKNOWN else real_extras(connection)
        )

    def _watch_environment(self) -> None:
        kind: Any = type(os.environ)
        look_up, store = kind.__getitem__, kind.__setitem__
        set_by_dags: set[str] = set()

        def stored(environment: object, name: str, value: str) -> None:
            set_by_dags.update([] if is_importing_a_library() else [name])
            store(environment, name, value)

        def noted(environment: object, name: str) -> Any:
            try:
                value = look_up(environment, name)
            except KeyError:
                self._note_unset(name)
                raise
            if name in set_by_dags and next(callers()).f_code.co_name not in ("__iter__", "copy"):
                self.assumptions.note_effect()
            if value == UNKNOWN:
                self._note_unset(name, is_placeholder=True)
                return UnsetText(UNKNOWN)
            if NAMES_A_STAGE.search(str(name)) and direct_caller():
                self._note_stage(name, value)
            return value

        kind.__getitem__, kind.__setitem__ = noted, stored

    def _note_unset(self, name: str, *, is_placeholder: bool = False) -> None:
        if not isinstance(name, str) or name.startswith(("AIRFLOW_VAR_", "AIRFLOW_CONN_")):
            return
        if place := direct_caller():
            frame = next(callers())
            default = frame.f_locals.get("default") if frame.f_code.co_name in ("get", "setdefault") else None
            default = None if is_placeholder else default
            self.assumptions.note("environment", name, place, default, is_placeholder=is_placeholder)
            self.assumptions.unset_at[place] = name
            self._note_stage(name, default or "")

    def _watch(self, dag_class: Any) -> None:
        add_task, validate = dag_class.add_task, dag_class.validate

        def add_noted_task(dag: Any, task: Any) -> Any:
            stack = [(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name) for frame in callers()]
            self.made_at.setdefault(id(task), (task, stack))
            self.assumptions.note_effect()
            return add_task(dag, task)

        def validate_for_any_executor(dag: Any) -> Any:
            for task in dag.tasks:
                if getattr(task, "executor", None):
                    task.executor = None
            return validate(dag)

        dag_class.add_task, dag_class.validate = add_noted_task, validate_for_any_executor


def _let_placeholders_be_json() -> None:
    loads = json.loads

    def loads_or_placeholder(s: Any, **options: Any) -> Any:
        return UnsetJson(UNKNOWN) if isinstance(s, (UnsetText, Stub)) else loads(s, **options)

    json.loads = loads_or_placeholder


def _classes(name: str, *modules: str) -> list[Any]:
    found = []
    for module in modules:
        with suppress(ImportError, AttributeError):
            found.append(getattr(import_module(module), name))
    return found


def _supplied_connection(conn_id: str, given: str) -> Any:
    from airflow.models.connection import Connection

    return Connection.from_json(given, conn_id=conn_id) if given[0] == "{" else Connection(conn_id=conn_id, uri=given)
