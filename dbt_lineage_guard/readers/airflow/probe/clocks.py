"""Lists the runs of each timetable, and the dates that a sensor's own function waits for."""

from __future__ import annotations

import hashlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime, timedelta, timezone
from types import FrameType
from typing import Any

from .rendering import dates_of_run, parameters_of

DAY = 86_400
# The same as in dbt_lineage_guard.model.airflow. The margin holds the runs that a sensor may look back to.
WINDOW_START, WINDOW_END = 1_735_689_600, 1_769_904_000
_FIRST, _LAST = WINDOW_START - 70 * DAY, WINDOW_END + 70 * DAY
_SECONDS_FOR_A_TIMETABLE = _SECONDS_FOR_A_SENSOR = 10
_SENSOR_SAMPLES = 450
_ORDINARY_ERRORS = (GeneratorExit, ImportError, LookupError, StopIteration)

# (start, logical date)
Run = tuple[int, int]


class Clocks:
    def __init__(self) -> None:
        self.described: dict[str, dict[str, Any]] = {}
        self._runs: dict[str, list[Run]] = {}
        self._keys: dict[str, str] = {}

    def key_of(self, dag: Any) -> str | None:
        """None if no clock starts the DAG."""
        timetable = _core_timetable(dag.timetable)
        timetable = _core_timetable(getattr(timetable, "timetable", timetable))  # assets or a clock
        kinds = {kind.__name__ for kind in type(timetable).__mro__}
        if "_TrivialTimetable" in kinds and "ContinuousTimetable" not in kinds:
            return None
        identity = f"{type(timetable).__name__} {sorted(getattr(timetable, '__dict__', {}).items(), key=str)!r}"
        if identity not in self._keys:
            has_phase = not hasattr(timetable, "_delta") and "ContinuousTimetable" not in kinds
            runs: list[Run] = []
            with suppress(Exception):  # A timetable of the user's own may need the database.
                runs = _runs(timetable, kinds)
            clock = {
                "description": str(getattr(timetable, "summary", type(timetable).__name__)).strip(),
                "starts": _series([start for start, _ in runs]),
                "logical_dates": _series([logical for _, logical in runs]),
                "has_phase": has_phase,
                "cron": _cron_of(timetable),
            }
            key = self._keys[identity] = hashlib.sha256(json.dumps(clock).encode()).hexdigest()[:8]
            self.described[key], self._runs[key] = clock, runs if has_phase else []
        return self._keys[identity]

    def awaited_dates(
        self, sensor: Any, function: Any, clock: str | None, is_users: Callable[[str], bool]
    ) -> list[Any] | None:
        """None if the function cannot be run here, as when it queries Airflow's database."""
        from airflow.utils.operator_helpers import make_kwargs_callable

        runs = [run for run in self._runs.get(clock or "", ()) if WINDOW_START <= run[0] < WINDOW_END]
        # Spread over the window with a prime stride, so that every hour and weekday turns up.
        strides = (1, 11, 23, 47, 97, 263, 1319)
        stride = next((stride for stride in strides if len(runs) <= _SENSOR_SAMPLES * max(stride, 2)), strides[-1])
        deadline = time.monotonic() + _SECONDS_FOR_A_SENSOR
        found: list[Any] = []
        try:
            call = make_kwargs_callable(function)
            for start, logical in runs[::stride]:
                context = dates_of_run(_moment(logical), _moment(start))
                context.update(dag=sensor.dag, task=sensor, params=parameters_of(sensor))
                named = {key: value for key, value in context.items() if key not in ("logical_date", "execution_date")}
                with nullcontext() if found else _refusing_fallbacks(is_users):
                    wanted = call(context["logical_date"], context=context, **named)
                found.append([start, [_seconds(date) for date in (wanted if isinstance(wanted, list) else [wanted])]])
                if time.monotonic() > deadline:
                    return None
        except Exception:
            return None
        return found or None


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


def _core_timetable(timetable: Any) -> Any:
    with suppress(Exception):
        from airflow.serialization.encoders import coerce_to_core_timetable

        return timetable if hasattr(timetable, "next_dagrun_info") else coerce_to_core_timetable(timetable)
    return timetable


def _cron_of(timetable: Any) -> list[str] | None:
    name = type(timetable).__name__
    zone = getattr(getattr(timetable, "_timezone", None), "name", None)
    is_plain = name in ("CronDataIntervalTimetable", "CronTriggerTimetable") and not getattr(
        timetable, "_interval", None
    )
    return [name, timetable._expression.strip(), zone] if is_plain and zone else None


def _moment(seconds: float) -> Any:
    import pendulum

    return pendulum.from_timestamp(seconds)


def _seconds(date: datetime) -> int:
    return int((date if date.tzinfo else date.replace(tzinfo=timezone.utc)).timestamp())


def _runs(timetable: Any, kinds: set[str]) -> list[Run]:
    name, delta = type(timetable).__name__, getattr(timetable, "_delta", None)
    if "ContinuousTimetable" in kinds or isinstance(delta, timedelta):
        return [(start, start) for start in range(_FIRST, _LAST, max(60, int(delta.total_seconds()) if delta else 0))]
    if name == "CronDataIntervalTimetable":
        ticks = [_seconds(timetable._get_prev(_moment(_FIRST))), *_cron_ticks(timetable)]
        return list(zip(ticks[1:], ticks))  # noqa: B905
    if name == "CronTriggerTimetable" and isinstance(timetable._interval, timedelta):
        interval = int(timetable._interval.total_seconds())
        return [(tick, tick - interval) for tick in _cron_ticks(timetable)]
    return list(_asked_one_by_one(timetable))


def _cron_ticks(timetable: Any) -> Iterator[int]:
    """Airflow needs 0.1 ms or more for a tick, so it is asked for each day's first and for one whole day.

    Every day that a cron expression matches has the same times, unless the clocks change around it.
    """
    usual: list[int] | None = None
    tick = _seconds(timetable._get_next(_moment(_FIRST - 1)))
    is_first_day = True
    while tick < _LAST:
        local = _moment(tick).in_timezone(timetable._timezone)
        end_of_day = _seconds(local.start_of("day").add(days=1))
        is_steady = local.subtract(days=1).utcoffset() == local.add(days=1).utcoffset() and not is_first_day
        if is_steady and usual is not None:
            day = [tick + offset for offset in usual]
            tick = _seconds(timetable._get_next(_moment(day[-1])))
        else:
            day = [tick]
            while day[-1] < (tick := _seconds(timetable._get_next(_moment(day[-1])))) < end_of_day:
                day.append(tick)
            usual = [run - day[0] for run in day] if is_steady else usual
        if tick <= day[-1]:
            raise ValueError("the timetable does not move forward")
        is_first_day = False
        yield from (run for run in day if run < _LAST)


def _asked_one_by_one(timetable: Any) -> Iterator[Run]:
    from airflow.timetables.base import TimeRestriction

    span, last = TimeRestriction(_moment(_FIRST), _moment(_LAST), True), None
    deadline = time.monotonic() + _SECONDS_FOR_A_TIMETABLE
    while info := timetable.next_dagrun_info(last_automated_data_interval=last, restriction=span):
        if time.monotonic() > deadline:
            raise TimeoutError
        if _seconds(info.run_after) >= _LAST:
            return
        last = info.data_interval
        yield _seconds(info.run_after), _seconds(info.logical_date)


def _series(times: list[int]) -> list[list[int]]:
    series: list[list[int]] = []
    for moment in times:
        last = series[-1] if series else None
        if last and last[2] == 1:
            last[1:] = [moment - last[0], 2]
        elif last and moment == last[0] + last[1] * last[2]:
            last[2] += 1
        else:
            series.append([moment, 0, 1])
    return series
