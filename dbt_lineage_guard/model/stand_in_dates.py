"""Finds the run's dates in text that was rendered for STAND_IN_DAY."""

import re
from datetime import date, datetime, timedelta

from dbt_lineage_guard.model.access import ANY_DAYS, Days, days_around
from dbt_lineage_guard.model.airflow import STAND_IN_DAY
from dbt_lineage_guard.model.names import DATE

_MIDNIGHT = datetime.fromisoformat(STAND_IN_DAY)
# The stand-in's logical date has this time of day, which no one writes by hand.
LOGICAL_TIME = timedelta(hours=4, minutes=5, seconds=6)
# A date further off may well be a constant, such as 2000-01-01.
_NEAR = timedelta(days=95)
_TIME = r"(?:[T_ -]?(\d\d)[:_-]?(\d\d)(?:[:_-]?(\d\d)(?:\.\d+)?)?|[T_]?(\d\d))?(?:Z|\+00(?::?00)?| UTC)?"
_TIMESTAMP = re.compile(rf"(?<!\d)(200[01])[-_/.]?([01]\d)[-_/.]?([0-3]\d){_TIME}(?!\d)", re.IGNORECASE)
_FOLDERS = re.compile(r"(?<!\d)(200[01])/(\w+=)?([01]?\d)(?:/(\w+=)?([0-3]?\d)(?:/(\w+=)?(0?[45]))?)?(?!\d)")
_MONTH = re.compile(r"(?<!\d)2001[-_]?0[12](?!\d)|(?<=year=)2001(?!\d)", re.IGNORECASE)
_HOUR_FOLDER = re.compile(r"(?<=\{date\}/)((?:hour|hr|h)=)?0[45](?=/|$)")
MAY_HOLD_A_DATE = re.compile(r"2001|2000[-_/.]?1[012]")
# A template that cuts its date to a week, a month or a year gives these days, as a fixed offset also does.
# Each has the first and the last day that it may then mean in other runs.
CUT_DATES = {-2: (-30, 0), -3: (-31, -1), -5: (-6, 0), -12: (-13, -7), -33: (-365, 0), 25: (0, 30), 26: (1, 31)}
# Ends a SQL literal that is known to be a fixed offset.
EXACT = " exactly"
_LITERAL = re.compile(r"(?<=['\"])200[01][\d:. T+Z-]+(?=['\"])")


def with_exact_dates(sql: str) -> str:
    """For the SQL of a task that cuts no date: marks the literals that could be taken for cut ones."""

    def marked(literal: re.Match[str]) -> str:
        offset = offset_of(literal[0])
        return literal[0] + EXACT if offset is not None and offset.days in CUT_DATES else literal[0]

    return _LITERAL.sub(marked, sql)


def offset_of(text: str) -> timedelta | None:
    """How long after the stand-in day's midnight a rendered date or timestamp is. None for any other text."""
    found = _TIMESTAMP.fullmatch(text.strip())
    return _offset(found) if found else None


def _offset(found: re.Match[str]) -> timedelta | None:
    year, month, day, hour, minute, second, bare_hour = (int(part or 0) for part in found.groups())
    try:
        offset = datetime(year, month, day) - _MIDNIGHT
    except ValueError:
        return None
    return offset + timedelta(hours=hour or bare_hour, minutes=minute, seconds=second) if abs(offset) <= _NEAR else None


def days_in(text: str) -> Days | None:
    """From the first to the last of the run's dates that a text names. None if it names none."""
    return undated(text)[1]


def undated(text: str) -> tuple[str, Days | None]:
    """A name or a path with `{date}` for each date of the run, and the days that those are."""
    if not MAY_HOLD_A_DATE.search(text):
        return text, None
    spans: list[Days] = []

    def for_folders(found: re.Match[str]) -> str:
        year, month_key, month, day_key, day, hour_key, hour = found.groups()
        try:
            offset = date(int(year), int(month), int(day or 1)) - _MIDNIGHT.date()
        except ValueError:
            return found[0]
        if abs(offset) > _NEAR:
            return found[0]
        spans.append(Days(offset.days, offset.days) if day else ANY_DAYS)
        parts = ((None, year), (month_key, month), (day_key, day), (hour_key, hour))
        return "/".join(f"{key or ''}{DATE}" for key, value in parts if value)

    def for_timestamp(found: re.Match[str]) -> str:
        if (offset := _offset(found)) is None:
            return found[0]
        # Digits that are no time of the stand-in day are part of the name, as in `part_20010203_07`.
        is_a_time = offset.seconds // 3600 in (0, 4, 5) or found[6] is not None or "t" in found[0].lower()
        day = (date(int(found[1]), int(found[2]), int(found[3])) - _MIDNIGHT.date()).days
        spans.append(Days(day, day))
        return DATE if is_a_time else DATE + found.string[found.end(3) : found.end()]

    text = _TIMESTAMP.sub(for_timestamp, _FOLDERS.sub(for_folders, text))
    text, months = _MONTH.subn(DATE, _HOUR_FOLDER.sub(rf"\1{DATE}", text))
    return text, days_around(spans) or (ANY_DAYS if months else None)
