"""Describes a loaded DAG and its tasks."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from .clocks import Clocks, core_timetable
from .date_functions import awaited_dates, run_query
from .mentions import Mentions
from .rendering import Renderer, parameters_of
from .sources import Sources
from .stand_ins import StandIns
from .traits import RUN_LOOK_UPS, AboutTheDag, day_if_past, traits_of
from .values import Encoder, class_names

_MAX_INSTANCES = 1024
_MAX_DATE_TESTS = 12
# The methods of ExternalTaskSensor that work out its dates.
_DATE_METHODS = ("_get_dttm_filter", "_handle_execution_date_fn")


class Describer:
    def __init__(self, sources: Sources, encoder: Encoder, stand_ins: StandIns, clocks: Clocks) -> None:
        self._sources, self._encoder, self._stand_ins, self._clocks = sources, encoder, stand_ins, clocks
        self._mentions = Mentions(sources.is_local)

    def dag(self, dag: Any, file: str) -> dict[str, Any]:
        # A SubDAG's schedule is nominal: only its operator starts it.
        clock = None if vars(dag).get("parent_dag") else self._clocks.key_of(dag)
        condition = _condition(
            getattr(dag.timetable, "asset_condition", None) or getattr(dag.timetable, "dataset_condition", None)
        )
        about = AboutTheDag(any(task.is_setup for task in dag.tasks), only_by_clock=bool(clock) and not condition)
        renderer = Renderer(dag, self._stand_ins, self._encoder)
        tasks = [self._task(task, file, renderer, clock, about) for _, task in sorted(dag.task_dict.items())]
        places = [task["location"] for task in tasks] or [{"path": self._sources.relative(file), "line": 1}]
        return {
            "id": dag.dag_id,
            "location": min(places, key=lambda place: place["line"]),
            "tasks": tasks,
            "groups": {
                name: sorted(task.task_id for task in group.iter_tasks())
                for name, group in sorted(dag.task_group_dict.items())
            },
            "clock": clock,
            "condition": condition,
            "partitioned": self._is_partitioned(dag),
            "ended": day_if_past(dag.end_date),
            "one_at_a_time": dag.max_active_tasks == 1,
        }

    def _is_partitioned(self, dag: Any) -> bool | None:
        """None if its tasks may give their asset events partition keys as they run."""
        timetable = core_timetable(dag.timetable)
        if getattr(timetable, "partitioned", False):
            return True
        emitting = (getattr(task, "python_callable", type(task)) for task in dag.tasks if task.outlets)
        sets_keys = getattr(timetable, "partitioned_at_runtime", False) or "add_partitions" in self._mentions.of(
            *emitting
        )
        return None if sets_keys else False

    def _task(self, task: Any, file: str, renderer: Renderer, clock: str | None, about: AboutTheDag) -> dict[str, Any]:
        is_mapped = hasattr(task, "partial_kwargs")
        kind = task.operator_class if is_mapped else type(task)
        instances, count = _mapped_instances(task) if is_mapped else ([_attributes(task)], 1)
        if "MappedTaskGroup" in (type(group).__name__ for group in _groups_around(task)):
            count = None
        renderer.unset_variables, renderer.pulls, renderer.cuts_dates = set(), [], False
        doubts: dict[str, str] = {}
        rendered = [way for instance in instances for way in self._on_any_date(instance, task, kind, renderer, doubts)]
        traits = traits_of(task, kind, instances[0], self._mentions, about)
        return {
            "id": task.task_id,
            "classes": class_names(kind),
            "location": self._location(task, file),
            "owner": str(task.owner or ""),
            "trigger_rule": str(getattr(task.trigger_rule, "value", task.trigger_rule)),
            "is_setup": bool(getattr(task, "is_setup", False)),
            "parents": sorted(task.upstream_task_ids),
            "instances": rendered,
            "instance_count": count,
            "inlets": [asset for inlet in task.inlets or () if (asset := _asset(inlet))],
            "outlets": [asset for outlet in task.outlets or () if (asset := _asset(outlet))],
            "unset_variables": sorted(renderer.unset_variables),
            "doubts": doubts,
            "pulls": renderer.pulls,
            "traits": traits | ({"cuts_dates": True} if renderer.cuts_dates else {}),
            **self._sensor_dates(task, instances[0], clock),
        }

    def _sensor_dates(self, task: Any, attributes: dict[str, Any], clock: str | None) -> dict[str, Any]:
        """What a sensor's own code says about the runs that it waits for."""
        function = attributes.get("execution_date_fn")
        code = [function]
        if self._overrides_dates(task):
            code.append(type(task))
            function = lambda _logical_date, context: task._get_dttm_filter(context)  # noqa: E731
        if not callable(function):
            return {}
        before, is_local = self._stand_ins.placeholders_given, self._sources.is_local
        found: dict[str, Any] = {}
        if not RUN_LOOK_UPS.isdisjoint(self._mentions.of(*code)):
            found["run_query"] = run_query(task, function, is_local)
        if not found.get("run_query"):
            found["awaited_dates"] = awaited_dates(task, function, self._clocks.compared_runs(clock), is_local)
        return found if self._stand_ins.placeholders_given == before else {}

    def _overrides_dates(self, task: Any) -> bool:
        methods = (getattr(type(task), name, None) for name in _DATE_METHODS)
        return any(
            inspect.isfunction(method) and self._sources.is_local(method.__code__.co_filename) for method in methods
        )

    def _on_any_date(
        self, attributes: dict[str, Any], task: Any, kind: type, renderer: Renderer, doubts: dict[str, str]
    ) -> list[dict[str, Any]]:
        """An instance for each way that its templates take, where that depends on the run's date."""
        renderer.date_tests, renderer.passing = 0, ()
        found = [self._instance(attributes, task, kind, renderer, doubts)]
        tests = tuple(range(min(renderer.date_tests, _MAX_DATE_TESTS)))
        for passing in (*((test,) for test in tests), *([tests] if len(tests) > 1 else [])):
            renderer.passing = passing
            found.append(self._instance(attributes, task, kind, renderer, doubts))
        return found

    def _instance(
        self, attributes: dict[str, Any], task: Any, kind: type, renderer: Renderer, doubts: dict[str, str]
    ) -> dict[str, Any]:
        own_classes = [found for base in kind.__mro__ if (found := self._own_class(base))]
        everything = {**_class_attributes(kind), **attributes}
        mapped_params = everything.get("params")
        params = {**parameters_of(task), **(mapped_params if isinstance(mapped_params, dict) else {})}
        if own_classes or "python_callable" in everything:
            everything["params"] = params
        with suppress(KeyError, TypeError):  # Cosmos keeps a whole manifest node here.
            everything["dbt_node_id"] = everything.pop("extra_context")["dbt_node_config"]["unique_id"]
        if own_classes and type(task) is kind and "external_dag_id" in everything:
            everything["only_sets_defaults"] = self._only_sets_defaults(kind)
        if hasattr(everything.get("subdag"), "dag_id"):
            everything["trigger_dag_id"] = everything["subdag"].dag_id
        if everything.get("execution_date_fn") or self._overrides_dates(task):
            everything["execution_date_fn"] = True  # It is called for its dates; its source is not needed.
        encoded: dict[str, Any] = {}
        for name, value in sorted(everything.items()):
            if value is None and not own_classes:
                continue
            encoded.update(self._encoder.encode({name: value}))
            if name in task.template_fields:
                renderer.doubt = None
                encoded[name] = renderer.render(encoded[name], task, params)
                doubts.update({name: renderer.doubt} if renderer.doubt else {})
        return {**encoded, "__class__": own_classes[0]} if own_classes else encoded

    def _own_class(self, kind: type) -> dict[str, Any] | None:
        return (
            None if kind.__module__.startswith(("airflow.", "cosmos.", "builtins")) else self._encoder.local_class(kind)
        )

    def _only_sets_defaults(self, kind: type) -> bool:
        """Whether the repository's classes among its bases override nothing but its constructor and its dates."""
        own = [base for base in kind.__mro__ if self._own_class(base)]
        inherited = {name for base in kind.__mro__ if base not in own for name in vars(base)}
        methods = {
            name
            for base in own
            for name, member in vars(base).items()
            if callable(member) or isinstance(member, property)
        }
        return methods & inherited <= {"__init__", *_DATE_METHODS}

    def _location(self, task: Any, file: str) -> dict[str, Any]:
        """The innermost frame in the DAG's own file, or else every task of a factory would point at the factory."""
        stack = self._stand_ins.made_at.get(id(task), (None, []))[1]
        local = [frame for frame in stack if self._sources.is_local(frame[0])]
        # One DAG file may import another, so the DAG's own is the innermost that is being imported.
        own_file = next((path for path, _, function in local if function == "<module>"), file)
        path, line, _ = next((frame for frame in local if frame[0] == own_file), (file, 1, ""))
        return {"path": self._sources.relative(path), "line": line}


def _groups_around(task: Any) -> list[Any]:
    return list(task.iter_mapped_task_groups()) if hasattr(task, "iter_mapped_task_groups") else []


@lru_cache(maxsize=None)  # noqa: UP033
def _common_attributes() -> frozenset[str]:
    """What every operator has says nothing about its tables."""
    try:
        from airflow.sdk import BaseOperator
    except ImportError:
        from airflow.models.baseoperator import BaseOperator
    return frozenset([*vars(BaseOperator(task_id="plain")), *dir(BaseOperator), "dag", "task_group", "_dag", "_log"])


def _attributes(task: Any) -> dict[str, Any]:
    found = {name: value for name, value in vars(task).items() if name not in _common_attributes()}
    for name in (*task.template_fields, "base_cmd"):
        with suppress(Exception):
            found.setdefault(name, getattr(task, name))
    return found


@lru_cache(maxsize=None)  # noqa: UP033
def _class_attributes(kind: type) -> dict[str, Any]:
    return {
        name: value
        for base in reversed(kind.__mro__)
        for name, value in vars(base).items()
        if isinstance(value, (str, list)) and not name.startswith("_") and name not in _common_attributes()
    }


def _constructor_defaults(kind: type) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        with suppress(KeyError, TypeError, ValueError):
            parameters = inspect.signature(vars(base)["__init__"]).parameters
            defaults.update(
                {
                    name: parameter.default
                    for name, parameter in parameters.items()
                    if parameter.default is not parameter.empty
                }
            )
    return defaults


def _mapped_instances(task: Any) -> tuple[list[dict[str, Any]], int | None]:
    """A mapped operator is never constructed here, so its arguments stand for its attributes."""
    fixed = {**_constructor_defaults(task.operator_class), **task.partial_kwargs}
    fixed = {name: value for name, value in fixed.items() if name not in _common_attributes()}
    is_taskflow = hasattr(task, "op_kwargs_expand_input")
    expansions, count = _expansions((task.op_kwargs_expand_input if is_taskflow else task.expand_input).value)
    if not is_taskflow:
        return [{**fixed, **expansion} for expansion in expansions], count
    fixed["python_callable"] = task.python_callable
    return [{**fixed, "op_kwargs": {**(fixed.get("op_kwargs") or {}), **expansion}} for expansion in expansions], count


def _expansions(given: Any) -> tuple[list[dict[str, Any]], int | None]:
    def listed(values: Any) -> list[Any] | None:
        return (
            list(values.items())
            if isinstance(values, Mapping)
            else list(values)
            if isinstance(values, (list, tuple))
            else None
        )

    if isinstance(given, Mapping):
        choices = [listed(values) for values in given.values()]
        combinations = itertools.product(*([object()] if choice is None else choice for choice in choices))
        found = [dict(zip(given, values)) for values in itertools.islice(combinations, _MAX_INSTANCES)]  # noqa: B905
        return found or [dict.fromkeys(given, object())], None if any(choice is None for choice in choices) else len(
            found
        )
    if isinstance(given, (list, tuple)) and given and all(isinstance(instance, Mapping) for instance in given):
        return [dict(instance) for instance in given[:_MAX_INSTANCES]], len(given)
    return [{"**": object()}], None


def _asset(item: Any) -> dict[str, Any] | None:
    kind = type(item).__name__
    name, uri = (text if isinstance(text := getattr(item, key, ""), str) else "" for key in ("name", "uri"))
    if kind == "Table" and hasattr(item, "database"):
        uri = f"table://{getattr(item, 'cluster', '')}/{item.database}.{name}"
    elif isinstance(getattr(item, "namespace", None), str):
        uri = f"{item.namespace}{'/' if '://' in item.namespace else '://'}{name}"
    return {"name": name, "uri": uri, "is_alias": "Alias" in kind} if name or uri else None


def _condition(condition: Any) -> dict[str, Any] | None:
    kind = type(condition).__name__
    if condition is None or kind.startswith("_Null"):
        return None
    if "Alias" in kind or not hasattr(condition, "objects"):
        return {"kind": "asset", "asset": _asset(condition), "is_watched": bool(getattr(condition, "watchers", None))}
    return {"kind": "any" if kind.endswith("Any") else "all", "parts": [_condition(part) for part in condition.objects]}
