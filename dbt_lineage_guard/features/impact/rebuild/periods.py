"""From days of data to the runs that touch them, and back."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone
from itertools import pairwise

from msgspec.structs import replace

from dbt_lineage_guard.features.impact.rebuild.results import Period
from dbt_lineage_guard.graphs.due_times import latest_tick
from dbt_lineage_guard.model.access import Days
from dbt_lineage_guard.model.airflow import Clock, times_of
from dbt_lineage_guard.model.runs import DAY, start_of

ALL_DAYS = Period()
_MOST_LISTED_DAYS = 800


def moved(day: date | None, days: int | None) -> date | None:
    try:
        return None if day is None or days is None else day + timedelta(days)
    except OverflowError:
        return None


def around(periods: Iterable[Period]) -> Period:
    """The shortest period that holds them all."""
    given = list(periods)
    firsts = [period.first for period in given if period.first]
    lasts = [period.last for period in given if period.last]
    return Period(min(firsts) if len(firsts) == len(given) else None, max(lasts) if len(lasts) == len(given) else None)


def onwards(period: Period) -> Period:
    return Period(period.first, None)


def runs_touching(days: Period, offsets: Days, clock: Clock | None) -> Period:
    """The logical days of the runs that touch any of some days, if each touches `offsets` from its own."""
    # A run that ended before the first wrong row existed cannot have read it, however far ahead it looks.
    ahead = days_until_due(clock) if offsets.last is None else offsets.last
    return Period(moved(days.first, -ahead), moved(days.last, None if offsets.first is None else -offsets.first))


def days_touched(runs: Period, offsets: Days) -> Period:
    return Period(moved(runs.first, offsets.first), moved(runs.last, offsets.last))


def days_until_due(clock: Clock | None) -> int:
    """The most days by which a run starts after the day of its logical date."""
    if clock is None or clock.starts == clock.logical_dates:
        return 0
    pairs = zip(times_of(clock.starts), times_of(clock.logical_dates), strict=True)
    return max((start // DAY - logical // DAY for start, logical in pairs), default=0)


def runs_at_most_daily(clock: Clock | None) -> bool:
    if clock is None or not clock.has_phase or not clock.starts:
        return False
    return all(earlier // DAY < later // DAY for earlier, later in pairwise(times_of(clock.logical_dates)))


def run_days(runs: Period, clock: Clock | None) -> list[date] | None:
    """The days in a period on which a run has its logical date. None if they cannot be listed."""
    if not (runs.first and runs.last and clock and clock.has_phase and clock.starts):
        return None
    if (runs.last - runs.first).days > _MOST_LISTED_DAYS:
        return None
    logical = replace(clock, starts=clock.logical_dates)
    days = (runs.first + timedelta(offset) for offset in range((runs.last - runs.first).days + 1))
    return [day for day in days if _day_of(latest_tick([logical], start_of(str(day)) + DAY - 1)) == day]


def _day_of(time: float | None) -> date | None:
    return None if time is None else datetime.fromtimestamp(time, timezone.utc).date()


def whole_batches(days: Period, batch_size: object) -> Period:
    """A monthly or yearly batch may give its rows any day in it."""
    if batch_size not in ("month", "year") or not (days.first and days.last):
        return days
    if batch_size == "year":
        return Period(days.first.replace(month=1, day=1), days.last.replace(month=12, day=31))
    in_next_month = moved(days.last.replace(day=28), 4)
    return Period(days.first.replace(day=1), in_next_month and moved(in_next_month, -in_next_month.day))


def period_text(period: Period) -> str:
    if period.first and period.last:
        return f"of {period.first}" if period.first == period.last else f"from {period.first} to {period.last}"
    if period.first:
        return f"from {period.first} on"
    return f"up to {period.last}" if period.last else "of all time"
