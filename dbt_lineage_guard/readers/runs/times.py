"""Times as exports and spreadsheets spell them. A date that could be two days is never guessed."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Literal

import msgspec
from dateutil import parser, tz

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.runs import DAY
from dbt_lineage_guard.model.settings import CONFIG_NAME, Runs

Order = Literal["day-first", "month-first"]
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_YEAR_LAST = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
_ZONE_NAME = re.compile(r"\s*\b(?![AP]M$)([A-Z]{1,5}|[A-Za-z]+/[A-Za-z_/-]+)$")
_NAMED_OFFSET = re.compile(r"\b(?:UTC|GMT)(?=[+-]\d)")
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)
_LATEST = 4_102_444_800  # the year 2100


class Times:
    def __init__(self, settings: Runs, all_values: Callable[[], Iterable[object]] = tuple) -> None:
        """`all_values` gives the file's other dates, which may show whether the day or the month comes first."""
        self._zone = tz.gettz(settings.timezone) or timezone.utc
        self._order: Order | None = settings.date_order
        self._all_values = all_values

    def read(self, value: object, where: str) -> float | None:
        """None for an empty value. ValueError for one that is no time."""
        if value is None:
            return None
        try:
            moment = msgspec.convert(value, datetime)
        except msgspec.ValidationError:
            try:
                moment = self._spelled(str(value), where)
            except (OverflowError, OSError) as error:
                raise ValueError(value) from error
        if not 2000 <= moment.year < 2100:
            raise ValueError(value)
        return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).timestamp()

    def _spelled(self, text: str, where: str) -> datetime:
        text = " ".join(text.lstrip("'").split())
        if _NUMBER.fullmatch(text) and not re.fullmatch(r"20\d{6}(\d{6})?", text):
            return _from_number(float(text.replace(",", ".")))
        if date := _YEAR_LAST.match(text):
            first, second, year = int(date[1]), int(date[3]), int(date[4])
            is_day_first = first > 12 or (second <= 12 and (first == second or self._is_day_first(date, where)))
            day, month = (first, second) if is_day_first else (second, first)
            text = f"{year if year > 99 else 2000 + year}-{month:02}-{day:02}{text[date.end() :]}"
        elif not re.search(r"\d{4}|\d[- ][A-Za-z]{3,}[- ]\d\d", text):
            raise ValueError(text)
        name = _ZONE_NAME.search(text)
        bare = _NAMED_OFFSET.sub("", text[: name.start()] if name else text)
        # A part that is missing would be taken from the default, so two defaults must agree.
        moment, again = (parser.parse(bare, default=datetime(2000 + n, n, n)) for n in (1, 2))
        if moment != again:
            raise ValueError(text)
        return moment.replace(tzinfo=self._zone_named(name[1], moment, where)) if name and not moment.tzinfo else moment

    def _is_day_first(self, date: re.Match[str], where: str) -> bool:
        if self._order is None and date[2] == ".":
            return True
        if self._order is None:
            others = filter(None, (_YEAR_LAST.match(str(value)) for value in self._all_values()))
            telling = {int(other[1]) > 12 for other in others if max(int(other[1]), int(other[3])) > 12}
            if len(telling) != 1:
                raise InputError(
                    f"{where}: the date {date[0]} is ambiguous: the day or the month could come first. Set "
                    f"`runs.date_order` in {CONFIG_NAME} to day-first or month-first, or export dates as YYYY-MM-DD."
                )
            self._order = "day-first" if telling.pop() else "month-first"
        return self._order == "day-first"

    def _zone_named(self, name: str, moment: datetime, where: str) -> tzinfo:
        if name in ("UTC", "GMT", "Z"):
            return timezone.utc
        if "/" in name and (zone := tz.gettz(name)):
            return zone
        # Several zones share an abbreviation such as CST, so it must be one of the configured zone's.
        for local in (moment.replace(tzinfo=self._zone, fold=fold) for fold in (0, 1)):
            if local.tzname() == name:
                return timezone(local.utcoffset() or timedelta())
        raise InputError(
            f"{where}: the time zone {name} is ambiguous. Set `runs.timezone` in {CONFIG_NAME} to its full name, "
            f"such as Europe/Berlin, or export times in UTC."
        )


def _from_number(number: float) -> datetime:
    """A spreadsheet's count of days, or seconds, milliseconds, microseconds or nanoseconds since 1970."""
    if number < 100_000:
        return _SPREADSHEET_DAY_ZERO + timedelta(milliseconds=round(number * DAY * 1000))
    while number >= _LATEST:
        if number == float("inf"):
            raise ValueError(number)
        number /= 1000
    return datetime.fromtimestamp(number, timezone.utc)
