"""Dates. A run's own are real dates near STAND_IN_DAY, so whole days and their arithmetic come out as text.

Nothing else may be concluded from them: a comparison, a weekday or a part such as the year is unknown.
"""

import datetime
import re
from collections.abc import Callable
from typing import Any

from dbt_lineage_guard.code.values import DATA, PlainMethod, is_certain, parts_of
from dbt_lineage_guard.model.airflow import STAND_IN_DAY

_UTC = datetime.timezone.utc
# The same moments for which the probe renders templates.
_LOGICAL = datetime.datetime.fromisoformat(f"{STAND_IN_DAY}T04:05:06").replace(tzinfo=_UTC)
_START = _LOGICAL + datetime.timedelta(hours=1)
_YEARS = range(_LOGICAL.year - 3, _LOGICAL.year + 2)
_DAY = re.compile(rf"(?:{'|'.join(map(str, _YEARS))})[-/_]?[01]\d[-/_]?[0-3]\d")
_MOMENT = re.compile(rf"{_DAY.pattern}([T _][\d:.+Z-]*)?")
_UNITS = {"weeks", "days", "hours", "minutes", "seconds", "milliseconds", "microseconds"}
_WITHIN_A_DAY = {"hour", "minute", "second", "microsecond", "tzinfo"}
_PENDULUM_TOKENS = {"YYYY": "%Y", "MM": "%m", "DD": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}
_PENDULUM_TEXTS = {"to_date_string": "%Y-%m-%d", "to_datetime_string": "%Y-%m-%d %H:%M:%S"}
_KEEP_THE_DAY = {"astimezone", "in_timezone", "in_tz", "naive", "to_pydatetime"}
_ERRORS = (ArithmeticError, AttributeError, TypeError, ValueError)


def dates_in_context() -> dict[str, Any]:
    """The dates that Airflow hands a callable."""
    day = datetime.timedelta(days=1)
    named = {
        "": _LOGICAL,
        "prev_": _LOGICAL - day,
        "yesterday_": _LOGICAL - day,
        "next_": _START,
        "tomorrow_": _LOGICAL + day,
    }
    return {
        **{f"{prefix}ds": f"{date:%Y-%m-%d}" for prefix, date in named.items()},
        **{f"{prefix}ds_nodash": f"{date:%Y%m%d}" for prefix, date in named.items()},
        **dict.fromkeys(("logical_date", "execution_date", "data_interval_start"), _LOGICAL),
        **dict.fromkeys(("data_interval_end", "next_execution_date"), _START),
        "prev_execution_date": _LOGICAL - day,
        "ts": _LOGICAL.isoformat(),
        "ts_nodash": f"{_LOGICAL:%Y%m%dT%H%M%S}",
        "ts_nodash_with_tz": f"{_LOGICAL:%Y%m%dT%H%M%S%z}",
    }


def is_of_the_run(value: Any) -> bool:
    """Whether it is, or holds, a date that stands for one of the run's."""
    if isinstance(value, str):
        return bool(_MOMENT.fullmatch(value))
    if isinstance(value, (list, dict)):
        return any(map(is_of_the_run, parts_of(value)))
    return isinstance(value, datetime.date) and value.year in _YEARS


def unless_cut(text: str, result: Any) -> Any:
    """The result of cutting or rewriting text, unless that has taken one of the run's dates apart."""
    if not is_of_the_run(text):
        return result
    if isinstance(result, list):
        return type(result)(unless_cut(text, piece) for piece in result)
    return result if isinstance(result, str) and _DAY.search(result) else DATA


def text_of(date: datetime.date, pattern: str) -> Any:
    names_the_day = "%F" in pattern or all(code in pattern for code in ("%Y", "%m", "%d"))
    return _tried(date.strftime, pattern) if names_the_day or not is_of_the_run(date) else DATA


def _tried(compute: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    try:
        return compute(*args, **kwargs) if is_certain([list(args), kwargs]) else DATA
    except _ERRORS:
        return DATA


def date_attribute(value: Any, name: str) -> Any:
    if name in ("year", "month", "day", "hour", "minute", "days", "seconds", "day_of_week", "tzinfo"):
        return DATA if is_of_the_run(value) else getattr(value, name, DATA)
    return PlainMethod(value, name)


def call_date_method(date: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """The methods of `datetime`, and the commonest of pendulum's."""
    if not isinstance(date, datetime.date):
        return date.total_seconds() if name == "total_seconds" and isinstance(date, datetime.timedelta) else DATA
    match name, args:
        case "strftime", [str(pattern)]:
            return text_of(date, pattern)
        case "format", [str(pattern)] if not re.search("[A-SU-Za-z]", re.sub("|".join(_PENDULUM_TOKENS), "", pattern)):
            return text_of(date, re.sub("|".join(_PENDULUM_TOKENS), lambda token: _PENDULUM_TOKENS[token[0]], pattern))
        case "isoformat" | "to_iso8601_string" | "to_rfc3339_string", _:
            return _tried(date.isoformat, *args, **kwargs)
        case "date", []:
            return datetime.date(date.year, date.month, date.day)
        case "add" | "subtract", []:
            shift = _shift(**kwargs)
            return DATA if shift is DATA else _tried(date.__add__, shift if name == "add" else -shift)
        case "replace" | "set", [] if kwargs.keys() <= _WITHIN_A_DAY or not is_of_the_run(date):
            return _tried(date.replace, **{key: value for key, value in kwargs.items() if key != "tzinfo"})
        case "start_of", ["day"] if isinstance(date, datetime.datetime):
            return date.replace(hour=0, minute=0, second=0)
        case "end_of", ["day"] if isinstance(date, datetime.datetime):
            return date.replace(hour=23, minute=59, second=59)
    if name in _PENDULUM_TEXTS:
        return text_of(date, _PENDULUM_TEXTS[name])
    return date if name in _KEEP_THE_DAY and is_of_the_run(date) else DATA


def _shift(*args: Any, **units: Any) -> Any:
    """Months and years differ in length, so a shift by them is no fixed number of days."""
    return _tried(datetime.timedelta, *args, **units) if units.keys() <= _UNITS else DATA


def _parsed(text: Any, *_args: Any, **_options: Any) -> Any:
    if isinstance(text, str) and re.fullmatch(r"\d{8}", text):
        return _tried(datetime.datetime.strptime, text, "%Y%m%d")
    if isinstance(text, str):
        return _tried(datetime.datetime.fromisoformat, text.replace("Z", "+00:00"))
    return text if isinstance(text, datetime.date) else DATA


def _moved(day: Any, days: Any) -> Any:
    date, shift = _parsed(day), _shift(days)
    return DATA if date is DATA or shift is DATA else _tried(lambda: f"{date + shift:%Y-%m-%d}")


def _reformatted(day: Any, old: Any, new: Any) -> Any:
    date = _tried(datetime.datetime.strptime, day, old)
    return text_of(date, new) if date is not DATA and isinstance(new, str) else DATA


# Keyed by the end of a function's dotted name.
DATE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("datetime.timedelta", "pendulum.duration", "pandas.Timedelta", "macros.timedelta"), _shift),
    **dict.fromkeys(("datetime.fromisoformat", "pendulum.parse", "parser.parse", "parser.isoparse"), _parsed),
    **dict.fromkeys(("pendulum.instance", "pandas.Timestamp", "pandas.to_datetime"), _parsed),
    "relativedelta.relativedelta": lambda *args, **units: DATA if args else _shift(**units),
    "datetime.date": lambda *args, **kwargs: _tried(datetime.date, *args, **kwargs),
    "datetime.datetime": lambda *args, tzinfo=None, **kwargs: _tried(datetime.datetime, *args, **kwargs),
    "date.fromisoformat": lambda text: _tried(datetime.date.fromisoformat, text),
    "datetime.strptime": lambda text, pattern: _tried(datetime.datetime.strptime, text, pattern),
    "datetime.strftime": lambda date, pattern: call_date_method(date, "strftime", [pattern], {}),
    "macros.ds_add": _moved,
    "macros.ds_format": _reformatted,
}
