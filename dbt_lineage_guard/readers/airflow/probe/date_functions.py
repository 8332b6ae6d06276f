"""Runs the code that gives a sensor its dates."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from types import FrameType
from typing import Any

from .clocks import Run, moment, seconds
from .rendering import dates_of_run, parameters_of
from .run_queries import run_query_of

_SECONDS_FOR_A_SENSOR = 10
_SAMPLES = 450
_ORDINARY_ERRORS = (GeneratorExit, ImportError, LookupError, StopIteration)


def awaited_dates(sensor: Any, function: Any, runs: list[Run], is_users: Callable[[str], bool]) -> list[Any] | None:
    """For a spread of the runs, each one's start and the dates that it waits for. None if that needs a real run."""
    # A prime stride makes every hour and weekday turn up.
    strides = (1, 11, 23, 47, 97, 263, 1319)
    stride = next((stride for stride in strides if len(runs) <= _SAMPLES * max(stride, 2)), strides[-1])
    deadline = time.monotonic() + _SECONDS_FOR_A_SENSOR
    found: list[Any] = []
    try:
        ask = _asking(sensor, function)
        for start, logical in runs[::stride]:
            with nullcontext() if found else _refusing_fallbacks(is_users):
                found.append([start, ask(logical, start)])
            if time.monotonic() > deadline:
                return None
    except Exception:
        return None
    return found or None


def run_query(sensor: Any, function: Any, is_users: Callable[[str], bool]) -> dict[str, Any] | None:
    """How it picks the latest run from the database. Only Airflow 2 lets a task do that."""
    import airflow

    try:
        ask = _asking(sensor, function)

        def ask_strictly(logical: float, start: float) -> list[int]:
            with _refusing_fallbacks(is_users):
                return ask(logical, start)

        return run_query_of(sensor.external_dag_id, ask_strictly) if airflow.__version__.startswith("2") else None
    except Exception:
        return None


def _asking(sensor: Any, function: Any) -> Callable[[float, float], list[int]]:
    from airflow.utils.operator_helpers import make_kwargs_callable

    call = make_kwargs_callable(function)

    def ask(logical: float, start: float) -> list[int]:
        context = dates_of_run(moment(logical), moment(start))
        context.update(dag=sensor.dag, task=sensor, params=parameters_of(sensor))
        named = {key: value for key, value in context.items() if key not in ("logical_date", "execution_date")}
        wanted = call(context["logical_date"], context=context, **named)
        return [seconds(date) for date in (wanted if isinstance(wanted, list) else [wanted])]

    return ask


@contextmanager
def _refusing_fallbacks(is_users: Callable[[str], bool]) -> Iterator[None]:
    """Raises an error that the user's code caught: what it answers instead is not what production would."""
    caught: list[BaseException] = []

    def trace(frame: FrameType, event: str, detail: Any) -> Any:
        if event == "exception" and not isinstance(detail[1], _ORDINARY_ERRORS):
            caught.append(detail[1])
        return trace if event != "call" or is_users(frame.f_code.co_filename) else None

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(earlier)
    if caught:
        raise RuntimeError from caught[0]
