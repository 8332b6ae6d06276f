"""When a DAG's runs are due on any date, from the run times that were listed for one year."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import date, datetime, timezone

from dbt_lineage_guard.model.airflow import WINDOW_END, WINDOW_START, Clock
from dbt_lineage_guard.model.runs import DAY, RunDates

_LISTED_YEAR = datetime.fromtimestamp(WINDOW_START, timezone.utc).year


def latest_tick(clocks: Iterable[Clock], time: float) -> float | None:
    """The last time, up to `time`, at which one of the clocks struck."""
    ticks = []
    for clock in (clock for clock in clocks if clock.has_phase):
        shift = _shift(clock, time)
        if index := bisect_right(clock.starts, time - shift, key=lambda part: part[0]):
            first, step, count = clock.starts[index - 1]
            ticks.append(shift + first + (step and step * min(count - 1, (time - shift - first) // step)))
    return max(ticks, default=None)


def due_time(clock: Clock | None, dates: RunDates) -> float | None:
    """Under data intervals, a run is due when the interval that starts at its logical date ends."""
    logical = dates.logical_date
    if dates.due or logical is None or clock is None or not clock.starts or clock.starts == clock.logical_dates:
        return dates.due or logical
    if not clock.has_phase:
        return logical + clock.starts[0][1]
    shift = _shift(clock, logical)
    index = bisect_right(clock.starts, logical - shift, key=lambda part: part[0])
    for first, step, count in clock.starts[max(index - 1, 0) : index + 1]:
        passed = 0 if logical - shift < first else (logical - shift - first) // step + 1 if step else count
        if passed < count:
            return shift + first + step * passed
    return logical


def _shift(clock: Clock, time: float) -> int:
    """How far back the same day lies in the listed year: by its date for a monthly clock, else by its weekday."""
    if clock.is_finite or WINDOW_START <= time < WINDOW_END:
        return 0
    day = datetime.fromtimestamp(time, timezone.utc).date()
    days = (day - date(_LISTED_YEAR, day.month, 28 if (day.month, day.day) == (2, 29) else day.day)).days
    if not clock.cron and len(clock.starts) == 1 and (interval := clock.starts[0][1]):
        return interval * (days * DAY // interval)
    follows_dates = clock.cron and clock.cron[1].split()[2:3] not in (["*"], ["?"])
    return DAY * (days if follows_dates else 7 * round(days / 7))
