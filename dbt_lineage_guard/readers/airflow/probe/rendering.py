"""Renders a task's templates as a scheduled run would, marking what only a real run can know."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from . import UNKNOWN
from .stand_ins import StandIns
from .values import Encoder

_NO_DEFAULT = object()
# They differ in their weekday, their day of the month and the length of the month before.
_STAND_IN, _ANOTHER_DAY = date(2001, 2, 3), date(2001, 3, 20)
_DAY = re.compile(r"(?<!\d)(200[01])[-_/.]?([01]\d)[-_/.]?([0-3]\d)")
_RUN_TIME_NAMES = (
    *("ti", "task_instance", "conn", "conf", "inlet_events", "outlet_events", "map_index_template"),
    *("triggering_asset_events", "triggering_dataset_events"),
    *("prev_data_interval_start_success", "prev_data_interval_end_success", "prev_start_date_success"),
    *("prev_end_date_success", "prev_execution_date_success"),
)
_DATE_NAME = re.compile(r"(\w+_)?(ds|ts)(_nodash\w*)?|(\w+_)?(logical|execution)_date|data_interval_(start|end)")
# A tag that holds nothing but one pull from a named task, as TaskFlow also writes them.
_PULL = re.compile(
    r"""\{\{\s*(?:ti|task_instance)\.xcom_pull\(((?:\s*(?:\w+\s*=\s*)?(?:'[\w.-]+'|"[\w.-]+")(?:\s*,)?)+)\s*\)\s*\}\}"""
)


def dates_of_run(logical: Any, start: Any) -> dict[str, Any]:
    """The part of Airflow's template context that follows from a run's logical date and start."""
    day = timedelta(days=1)
    dates = {
        "": logical,
        "prev_": logical - day,
        "yesterday_": logical - day,
        "next_": start,
        "tomorrow_": logical + day,
    }
    run = SimpleNamespace(
        conf={},
        run_id="scheduled",
        run_type="scheduled",
        external_trigger=False,
        **dict.fromkeys(("logical_date", "execution_date", "data_interval_start"), logical),
        **dict.fromkeys(("run_after", "start_date", "data_interval_end"), start),
    )
    return {
        **{f"{prefix}ds": date.strftime("%Y-%m-%d") for prefix, date in dates.items()},
        **{f"{prefix}ds_nodash": date.strftime("%Y%m%d") for prefix, date in dates.items()},
        **{key: value for key, value in vars(run).items() if key not in ("conf", "run_type", "external_trigger")},
        "prev_execution_date": logical - day,
        "next_execution_date": start,
        "ts": logical.isoformat(),
        "ts_nodash": logical.strftime("%Y%m%dT%H%M%S"),
        "ts_nodash_with_tz": logical.strftime("%Y%m%dT%H%M%S%z"),
        "dag_run": run,
    }


def parameters_of(task: Any) -> dict[str, Any]:
    """Not by `dump`, which validates each of them again, and so can take longer than all else."""
    given = (pair for params in (task.dag.params, task.params) for pair in (params or {}).items())
    return {name: _value_of(param) for name, param in given}


def _value_of(param: Any) -> Any:
    if not hasattr(param, "has_value"):
        return param
    return param.value if param.has_value else None


class Renderer:
    """Renders the attributes of one DAG's tasks."""

    def __init__(self, dag: Any, stand_ins: StandIns, encoder: Encoder) -> None:
        self._dag, self._stand_ins, self._encoder = dag, stand_ins, encoder
        self._environment: Any = None
        self.unset_variables: set[str] = set()
        self.doubt: str | None = None
        self.pulls: list[tuple[str, str]] = []
        # The most conditions on the run's date that a template had, and which of them are to hold.
        self.date_tests = 0
        self.passing: tuple[int, ...] = ()
        self.cuts_dates = False

    def render(self, value: Any, task: Any, params: dict[str, Any]) -> Any:
        """An encoded value with each text in it rendered."""
        if isinstance(value, list):
            return [self.render(item, task, params) for item in value]
        if isinstance(value, dict):
            return value if "$" in value else {key: self.render(item, task, params) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        names_a_file = value.endswith(tuple(task.template_ext)) and "\n" not in value
        if not names_a_file and "{{" not in value and "{%" not in value and "{#" not in value:
            return value
        try:
            environment = self._jinja()
            source = environment.loader.get_source(environment, value)[0] if names_a_file else value
            tree = environment.parse(_PULL.sub(self._mark_pull, source))
            self._decide_date_tests(tree)
            text = self._text_of(tree, self._context(task, params, _STAND_IN))
            if any(offsets := _offsets_in(text, _STAND_IN)):
                on_another_day = self._text_of(tree, self._context(task, params, _ANOTHER_DAY))
                self.cuts_dates |= _offsets_in(on_another_day, _ANOTHER_DAY) != offsets
            return self._encoder.text(text.replace("\ufeff", ""))
        except Exception as error:  # Macros are the user's code.
            missing = type(error).__name__ == "TemplateNotFound"
            self.doubt = f"the template file {error} was not found" if missing else f"a template failed ({error})"
            return UNKNOWN

    def _text_of(self, tree: Any, context: dict[str, Any]) -> str:
        try:
            tree.set_environment(self._jinja())
            return str(self._jinja().from_string(tree).render(context))
        except Exception:
            return self._sparing_the_rest(tree, context)

    def _sparing_the_rest(self, tree: Any, context: dict[str, Any]) -> str:
        """Renders a template in which something fails, so that only the values that depend on it are unknown."""
        environment = self._jinja().overlay()
        environment.cache = None
        run_time = _RunTime(self._note_guess)

        def spared(function: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(function)
            def attempt(*args: Any, **kwargs: Any) -> Any:
                try:
                    return function(*args, **kwargs)
                except Exception:  # Macros are the user's code.
                    return run_time

            return attempt

        environment.filters = {name: spared(function) for name, function in environment.filters.items()}
        environment.intercepted_binops = frozenset(environment.default_binop_table)
        for name in ("call", "call_binop", "getattr", "getitem"):
            setattr(environment, name, spared(getattr(environment, name)))
        tree.set_environment(environment)
        return str(environment.from_string(tree).render(context))

    def _decide_date_tests(self, tree: Any) -> None:
        """One date would take one branch of `{% if logical_date.day == 1 %}`, and hide the other."""
        from jinja2 import nodes

        dated: set[str] = set()

        def uses_a_date(part: Any) -> bool:
            names = (
                variable.name for variable in (part, *part.find_all(nodes.Name)) if isinstance(variable, nodes.Name)
            )
            return any(name in dated or _DATE_NAME.fullmatch(name) for name in names)

        for assignment in tree.find_all(nodes.Assign):
            if uses_a_date(assignment.node) and isinstance(assignment.target, nodes.Name):
                dated.add(assignment.target.name)
        branches = [condition for condition in tree.find_all((nodes.If, nodes.CondExpr)) if uses_a_date(condition.test)]
        for index, branch in enumerate(branches):
            branch.test = nodes.Const(index in self.passing, lineno=branch.lineno)
        self.date_tests = max(self.date_tests, len(branches))

    def _mark_pull(self, tag: re.Match[str]) -> str:
        """Still an unknown value, but one that our side can fill in if the other task's source shows it."""
        arguments = re.findall(r"""(?:(\w+)\s*=\s*)?['"](.+?)['"]""", tag[1])
        given = {name or place: text for place, (name, text) in enumerate(arguments)}
        task = given.pop("task_ids", None) or given.pop(0, None)
        key = given.pop("key", "return_value")
        if given.pop("dag_id", self._dag.dag_id) != self._dag.dag_id or given or not task:
            return tag[0]
        self.pulls.append((task, key))
        return f"{UNKNOWN}xcom{len(self.pulls) - 1}_"

    def _jinja(self) -> Any:
        if self._environment is None:
            from jinja2 import ChainableUndefined

            class Marked(ChainableUndefined):
                def __str__(self) -> str:
                    return UNKNOWN

                def __call__(self, *_args: object, **_kwargs: object) -> Any:
                    return self

            self._environment = self._dag.get_template_env(force_sandboxed=True).overlay(undefined=Marked)
            self._environment.policies = {**self._environment.policies, "json.dumps_kwargs": {"default": str}}
        return self._environment

    def _context(self, task: Any, params: dict[str, Any], day: date) -> dict[str, Any]:
        import pendulum

        logical = pendulum.datetime(day.year, day.month, day.day, 4, 5, 6)
        run_time = _RunTime(self._note_guess)
        known = {"dag_id": task.dag_id, "task_id": task.task_id, "try_number": 1}
        return {
            **dict.fromkeys(_RUN_TIME_NAMES, run_time),
            **dict.fromkeys(("ti", "task_instance"), _Lookup(lambda name, *_: known.get(name, run_time))),
            **dates_of_run(logical, logical + timedelta(hours=1)),
            "dag": self._dag,
            "task": task,
            "macros": _Lookup(_macro),
            "params": copy.deepcopy(params),
            "test_mode": False,
            "var": {
                "value": _Lookup(lambda name, default: self._variable(name, default, as_json=False)),
                "json": _Lookup(lambda name, default: self._variable(name, default, as_json=True)),
            },
        }

    def _variable(self, name: str, default: object, *, as_json: bool) -> Any:
        if self._stand_ins.is_secret(name):
            return _RunTime(self._note_guess)
        with suppress(KeyError):
            return self._stand_ins.supplied(name, as_json=as_json)
        if default is not _NO_DEFAULT:
            return self._stand_ins.took_default(name, default)
        self.unset_variables.add(name)
        return _RunTime(self._note_guess)

    def _note_guess(self) -> None:
        self.doubt = "a template branches on a value that is only known at run time"


def _offsets_in(text: str, day: date) -> list[int]:
    """How many days from the given one each date near it is."""
    offsets = []
    for parts in _DAY.findall(text):
        with suppress(ValueError):
            offsets.append((date(*map(int, parts)) - day).days)
    return [offset for offset in offsets if abs(offset) <= 95]


def _macro(name: str, _default: object) -> Any:
    for module in ("airflow.sdk.execution_time.macros", "airflow.macros"):
        with suppress(ImportError):
            macros = import_module(module)
            if not hasattr(macros, name):
                with suppress(Exception):
                    import_module("airflow.plugins_manager").integrate_macros_plugins()
            return getattr(macros, name, None) or _RunTime(lambda: None)
    return None


class _Lookup:
    def __init__(self, find: Callable[[str, object], Any]) -> None:
        self._find = find

    def get(self, name: str, default: object = _NO_DEFAULT) -> Any:
        return self._find(name, default)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._find(name, _NO_DEFAULT)

    __getitem__ = __getattr__


class _RunTime:
    def __init__(self, note_guess: Callable[[], None]) -> None:
        self._note_guess = note_guess

    def __getattr__(self, name: str) -> _RunTime:
        if name.startswith(("_", "jinja_")) or name in ("unsafe_callable", "alters_data"):
            raise AttributeError(name)
        return self

    def __call__(self, *_args: object, **_kwargs: object) -> _RunTime:
        return self

    __getitem__ = __sub__ = __rsub__ = __mul__ = __call__

    def __add__(self, other: object) -> object:
        return UNKNOWN + other if isinstance(other, str) else self

    def __radd__(self, other: object) -> object:
        return other + UNKNOWN if isinstance(other, str) else self

    def __bool__(self) -> bool:
        self._note_guess()
        return True

    def __eq__(self, _other: object) -> bool:
        self._note_guess()
        return False

    def __hash__(self) -> int:
        return 0

    def __iter__(self) -> Iterator[_RunTime]:
        yield self

    def __str__(self) -> str:
        return UNKNOWN

    __repr__ = __str__
