"""Reads a function of the repository that makes an ExternalTaskSensor, to learn how to call it."""

import ast
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from dbt_lineage_guard.features.fixes.changes import SensorTarget
from dbt_lineage_guard.features.fixes.edits.python_files import Function, callee_name, keyword_value
from dbt_lineage_guard.model.runs import DAY

_TARGETS = ("external_task_id", "external_task_ids", "external_task_group_id")


class SensorHelper(NamedTuple):
    name: str
    # What it is imported from. None if only the file that defines it can use it.
    module: str | None
    function: Function | None = None
    # The sensor's argument -> the function's parameter that gives it.
    parameters: Mapping[str, str] = {}
    # The sensor's arguments that the function decides by itself.
    fixed: Mapping[str, ast.expr] = {}
    # For a parameter that is a number: the keyword of timedelta that it goes to.
    delta_unit: str | None = None
    # It hands any other argument on to the sensor.
    passes_on: bool = True

    def parameter_for(self, argument: str) -> str | None:
        if argument in self.parameters or argument in self.fixed:
            return self.parameters.get(argument)
        return argument if self.passes_on else None

    def usual(self, argument: str) -> ast.expr | None:
        """What the sensor gets if the caller says nothing."""
        defaults = self.function.defaults if self.function else {}
        value = self.fixed.get(argument) or defaults.get(self.parameters.get(argument, ""))
        return None if isinstance(value, ast.Constant) and value.value is None else value

    @property
    def finds_its_own_dates(self) -> bool:
        return "execution_date_fn" in self.fixed

    def can_wait_for(self, target: SensorTarget) -> bool:
        wanted = _TARGETS[len(target.tasks) > 1] if target.tasks else _TARGETS[2] if target.group else None
        if any(self.usual(argument) for argument in _TARGETS if argument != wanted):
            return False
        usual = self.usual(wanted) if wanted else None
        is_as_usual = isinstance(usual, ast.Constant) and usual.value in (*target.tasks, target.group)
        if wanted and not is_as_usual and not self.parameter_for(wanted):
            return False
        required = (
            {name for name, default in self.function.defaults.items() if default is None} if self.function else ()
        )
        given = {
            self.parameter_for(name)
            for name in ("task_id", "dag", "external_dag_id", "execution_delta", wanted)
            if name
        }
        return given.issuperset(required) and self._takes_its_dates(target) and self._can_accept_skips(target)

    def _takes_its_dates(self, target: SensorTarget) -> bool:
        dates = target.dates
        if self.finds_its_own_dates:
            # Any way of finding the latest run agrees where that is one of the last day.
            return dates.is_latest and not dates.latest_of and 0 <= dates.delta_seconds < DAY
        if dates.lead_seconds and not self.parameter_for("timeout") and self.usual("timeout"):
            return False
        if dates.latest_of:
            return bool(self.parameter_for("execution_date_fn")) and not self.usual("execution_delta")
        return bool(self.parameter_for("execution_delta")) or not (
            dates.delta_seconds or "execution_delta" in self.fixed
        )

    def _can_accept_skips(self, target: SensorTarget) -> bool:
        if not target.may_skip or self.has_state("allowed_states", "skipped"):
            return True
        stopping = [name for name in ("failed_states", "skipped_states") if self.has_state(name, "skipped")]
        return all(map(self.parameter_for, ("allowed_states", *stopping)))

    def has_state(self, argument: str, state: str) -> bool:
        usual = self.usual(argument)
        return usual is not None and state in ast.unparse(usual).lower()

    def delta_as_given(self, seconds: int) -> str | None:
        """The number for its own parameter, if it takes no timedelta."""
        return f"{seconds / timedelta(**{self.delta_unit: 1}).total_seconds():.10g}" if self.delta_unit else None

    def task_id(self, target: SensorTarget, wanted: str) -> str | None:
        """The id that it gives the sensor, or None if that cannot be told."""
        if "task_id" not in self.fixed:
            return wanted if self.parameter_for("task_id") else None
        only_task = target.tasks[0] if len(target.tasks) == 1 else None
        given = {"external_dag_id": target.dag, "external_task_id": only_task, "external_task_group_id": target.group}
        values = {self.parameters[name]: value for name, value in given.items() if name in self.parameters}
        return _text_of(self.fixed["task_id"], values)


def helper_in(function: Function, module: str | None) -> SensorHelper | None:
    """None unless the function makes a sensor on a DAG that its caller names."""
    calls = (node for node in function.own_nodes() if isinstance(node, ast.Call))
    sensors = [call for call in calls if keyword_value(call, "external_dag_id") and "Sensor" in callee_name(call)]
    if not sensors:
        return None
    call, names = max(sensors, key=lambda call: call.lineno), function.defaults
    assigned = _assigned_once(function)
    parameters: dict[str, str] = {}
    fixed: dict[str, ast.expr] = {}
    delta_unit = None
    for argument, written in ((keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg):
        is_a_local = isinstance(written, ast.Name) and written.id not in names
        value = assigned.get(ast.unparse(written), written) if is_a_local else written
        match value:
            case ast.Name(name) | ast.BoolOp(ast.Or(), [ast.Name(name), _]) if name in names:
                parameters[argument] = name
            case ast.Call(_, [], [ast.keyword(unit, ast.Name(name))]) if (
                argument == "execution_delta" and name in names and _is_a_timedelta(value)
            ):
                parameters[argument], delta_unit = name, unit
            case _:
                fixed[argument] = value
    rest = function.node.args.kwarg
    passes_on = any(rest and not keyword.arg and ast.unparse(keyword.value) == rest.arg for keyword in call.keywords)
    helper = SensorHelper(function.node.name, module, function, parameters, fixed, delta_unit, passes_on)
    return helper if "external_dag_id" in parameters else None


def _is_a_timedelta(call: ast.Call) -> bool:
    units = ("weeks", "days", "hours", "minutes", "seconds")
    return callee_name(call) in ("timedelta", "duration") and call.keywords[0].arg in units


def _assigned_once(function: Function) -> dict[str, ast.expr]:
    values: dict[str, list[ast.expr]] = {}
    for node in function.own_nodes():
        if isinstance(node, ast.Assign):
            values.setdefault(ast.unparse(node.targets[0]), []).append(node.value)
    return {name: found[0] for name, found in values.items() if len(found) == 1}


def _text_of(node: ast.expr, values: Mapping[str, str | None]) -> str | None:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Name(name):
            return values.get(name)
        case ast.FormattedValue(value, -1, None):
            return _text_of(value, values)
        case ast.BoolOp(ast.Or(), [ast.Name(name), other]) if name in values:
            return values[name] or _text_of(other, values)
        case ast.Call(ast.Attribute(value, "replace"), [ast.Constant(str(old)), ast.Constant(str(new))]):
            whole = _text_of(value, values)
            return whole and whole.replace(old, new)
        case ast.JoinedStr(parts):
            return _joined(parts, values)
        case ast.BinOp(left, ast.Add(), right):
            return _joined([left, right], values)
    return None


def _joined(parts: list[ast.expr], values: Mapping[str, str | None]) -> str | None:
    texts = [_text_of(part, values) for part in parts]
    return None if None in texts else "".join(filter(None, texts))
