"""Lists the runs of each timetable."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from itertools import islice
from typing import Any

DAY = 86_400
# The same as in dbt_lineage_guard.model.airflow. The margin holds the runs that a sensor may look back to.
WINDOW_START, WINDOW_END = 1_735_689_600, 1_769_904_000
_FIRST, _LAST = WINDOW_START - 70 * DAY, WINDOW_END + 70 * DAY
_SECONDS_FOR_A_TIMETABLE = 10
_MOST_LATER_RUNS = 400

# (start, logical date)
Run = tuple[int, int]


class Clocks:
    def __init__(self) -> None:
        self.described: dict[str, dict[str, Any]] = {}
        # By what a timetable is made of, and for an interval also its phase.
        self._keys: dict[str, str] = {}

    def key_of(self, dag: Any) -> str | None:
        """The key of the DAG's clock in `described`, or None if no clock starts it."""
        timetable = core_timetable(dag.timetable)
        timetable = core_timetable(getattr(timetable, "timetable", timetable))  # assets or a clock
        kinds = {kind.__name__ for kind in type(timetable).__mro__}
        if "_TrivialTimetable" in kinds and "ContinuousTimetable" not in kinds:
            return None
        phase = _phase(dag, timetable)
        settings = sorted(getattr(timetable, "__dict__", {}).items(), key=str)
        identity = f"{type(timetable).__module__}.{type(timetable).__name__} {settings!r} {phase}"
        if identity not in self._keys:
            clock = _described(timetable, kinds, phase)
            key = self._keys[identity] = hashlib.sha256(json.dumps(clock).encode()).hexdigest()[:8]
            self.described[key] = clock
        return self._keys[identity]

    def compared_runs(self, key: str | None) -> list[Run]:
        """The runs over which a sensor's dates are compared."""
        clock = self.described.get(key or "")
        if not clock or not clock["has_phase"]:
            return []
        runs = zip(_times(clock["starts"]), _times(clock["logical_dates"]))  # noqa: B905
        return [run for run in runs if clock.get("is_finite") or WINDOW_START <= run[0] < WINDOW_END]

    def take_in(self, other: Clocks) -> None:
        """Saves listing again the timetables of Airflow's own that another process has listed."""
        for identity, key in other._keys.items():
            if identity.startswith("airflow.") and " at 0x" not in identity:
                self._keys[identity], self.described[key] = key, other.described[key]


def _described(timetable: Any, kinds: set[str], phase: int | None) -> dict[str, Any]:
    runs: list[Run] = []
    is_finite = "EventsTimetable" in kinds
    with suppress(Exception):  # A timetable of the user's own may need the database.
        if is_finite:
            runs = [(date, date) for date in sorted(set(map(seconds, timetable.event_dates)))]
        else:
            runs = _runs(timetable, kinds, phase)
        if not any(WINDOW_START <= start < WINDOW_END for start, _ in runs) and not is_finite:
            runs, is_finite = list(islice(_asked_one_by_one(timetable, None), _MOST_LATER_RUNS)), True
    return {
        "description": str(getattr(timetable, "summary", type(timetable).__name__)).strip(),
        "starts": _series([start for start, _ in runs]),
        "logical_dates": _series([logical for _, logical in runs]),
        "has_phase": phase is not None or not (hasattr(timetable, "_delta") or "ContinuousTimetable" in kinds),
        "cron": _cron_of(timetable),
        **({"is_finite": True} if is_finite else {}),
    }


def _phase(dag: Any, timetable: Any) -> int | None:
    """For an interval such as timedelta(hours=6): the seconds by which its runs lie after those counted from 1970.

    With catchup they are counted from start_date. Without it, data intervals are counted from 1970 or from
    start_date, whichever gave the later first run, and other runs from whenever the DAG was first scheduled.
    """
    delta = getattr(timetable, "_delta", None)
    start = min(filter(None, [dag.start_date, *(task.start_date for task in dag.tasks)]), default=None)
    # A start_date with microseconds was computed from the clock.
    if not isinstance(delta, timedelta) or delta < timedelta(minutes=1) or start is None or start.microsecond:
        return None
    phase = seconds(start) % int(delta.total_seconds())
    return phase if dag.catchup or (phase == 0 and type(timetable).__name__ == "DeltaDataIntervalTimetable") else None


def core_timetable(timetable: Any) -> Any:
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


def moment(timestamp: float) -> Any:
    import pendulum

    return pendulum.from_timestamp(timestamp)


def seconds(date: datetime) -> int:
    return int((date if date.tzinfo else date.replace(tzinfo=timezone.utc)).timestamp())


def _runs(timetable: Any, kinds: set[str], phase: int | None) -> list[Run]:
    name, delta = type(timetable).__name__, getattr(timetable, "_delta", None)
    if isinstance(delta, timedelta) and phase is not None:
        step, interval = (int(span.total_seconds()) for span in (delta, getattr(timetable, "_interval", delta)))
        return [(start, start - interval) for start in range(_FIRST - (_FIRST - phase) % step, _LAST, step)]
    if "CronPartitionTimetable" in kinds:
        return [(tick, tick) for tick in _cron_ticks(timetable)]
    if "ContinuousTimetable" in kinds or isinstance(delta, timedelta):
        return [(start, start) for start in range(_FIRST, _LAST, max(60, int(delta.total_seconds()) if delta else 0))]
    if name == "CronDataIntervalTimetable":
        ticks = [seconds(timetable._get_prev(moment(_FIRST))), *_cron_ticks(timetable)]
        return list(zip(ticks[1:], ticks))  # noqa: B905
    if name == "CronTriggerTimetable" and isinstance(timetable._interval, timedelta):
        interval = int(timetable._interval.total_seconds())
        return [(tick, tick - interval) for tick in _cron_ticks(timetable)]
    return list(_asked_one_by_one(timetable, _LAST))


def _cron_ticks(timetable: Any) -> Iterator[int]:
    """Airflow needs 0.1 ms or more for a tick, so it is asked for each day's first and for one whole day.

    Every day that a cron expression matches has the same times, unless the clocks change around it.
    """
    if getattr(timetable._timezone, "name", None) == "UTC" and timetable._expression.split()[2:] == ["*"] * 3:
        yield from _ticks_of_every_day(timetable)
        return
    usual: list[int] | None = None
    tick = seconds(timetable._get_next(moment(_FIRST - 1)))
    is_first_day = True
    while tick < _LAST:
        local = moment(tick).in_timezone(timetable._timezone)
        end_of_day = seconds(local.start_of("day").add(days=1))
        is_steady = local.subtract(days=1).utcoffset() == local.add(days=1).utcoffset() and not is_first_day
        if is_steady and usual is not None:
            day = [tick + offset for offset in usual]
            tick = seconds(timetable._get_next(moment(day[-1])))
        else:
            day = [tick]
            while day[-1] < (tick := seconds(timetable._get_next(moment(day[-1])))) < end_of_day:
                day.append(tick)
            usual = [run - day[0] for run in day] if is_steady else usual
        if tick <= day[-1]:
            raise ValueError("the timetable does not move forward")
        is_first_day = False
        yield from (run for run in day if run < _LAST)


def _ticks_of_every_day(timetable: Any) -> list[int]:
    first_day = [seconds(timetable._get_next(moment(_FIRST - 1)))]
    while first_day[-1] < (tick := seconds(timetable._get_next(moment(first_day[-1])))) < _FIRST + DAY:
        first_day.append(tick)
    return [tick + shift for shift in range(0, _LAST - _FIRST, DAY) for tick in first_day]


def _asked_one_by_one(timetable: Any, until: int | None) -> Iterator[Run]:
    from airflow.timetables.base import TimeRestriction

    span, last = TimeRestriction(moment(_FIRST), moment(until) if until else None, True), None
    deadline = time.monotonic() + _SECONDS_FOR_A_TIMETABLE
    while info := timetable.next_dagrun_info(last_automated_data_interval=last, restriction=span):
        if time.monotonic() > deadline:
            raise TimeoutError
        if until and seconds(info.run_after) >= until:
            return
        last = info.data_interval
        yield seconds(info.run_after), seconds(info.logical_date)


def _series(times: list[int]) -> list[list[int]]:
    series: list[list[int]] = []
    for when in times:
        last = series[-1] if series else None
        if last and last[2] == 1:
            last[1:] = [when - last[0], 2]
        elif last and when == last[0] + last[1] * last[2]:
            last[2] += 1
        else:
            series.append([when, 0, 1])
    return series


def _times(series: list[list[int]]) -> list[int]:
    return [first + step * index for first, step, count in series for index in range(count)]
