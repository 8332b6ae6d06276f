"""Works out which days a SQL expression means, counted from the run's logical date."""

import re
from typing import Literal, NamedTuple

from sqlglot import exp

from dbt_lineage_guard.model.access import Days, Moment
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.stand_in_dates import CUT_DATES, EXACT, LOGICAL_TIME, offset_of

_DAY = 86_400
# The least and the most seconds in each unit.
_UNITS = {
    **dict.fromkeys(("SECOND", "SEC", "S", "SS"), (1, 1)),
    **dict.fromkeys(("MINUTE", "MIN", "MI"), (60, 60)),
    **dict.fromkeys(("HOUR", "H", "HH"), (3600, 3600)),
    **dict.fromkeys(("DAY", "D", "DD"), (_DAY, _DAY)),
    **dict.fromkeys(("WEEK", "ISOWEEK", "W", "WK"), (7 * _DAY, 7 * _DAY)),
    **dict.fromkeys(("MONTH", "MON", "MM"), (28 * _DAY, 31 * _DAY)),
    "QUARTER": (89 * _DAY, 92 * _DAY),
    **dict.fromkeys(("YEAR", "Y", "YY"), (365 * _DAY, 366 * _DAY)),
}
_CONVERSIONS = (
    *(exp.Paren, exp.Cast, exp.Timestamp, exp.Datetime, exp.StrToDate, exp.StrToTime, exp.DateStrToDate),
    *(exp.TsOrDsToTimestamp, exp.TsOrDsToDatetime, exp.TimeStrToTime, exp.FromISO8601Timestamp),
)
_TO_A_DAY = (exp.Date, exp.TsOrDsToDate)
_NAMED_CONVERSIONS = {"todate", "todatetime", "to_date", "to_timestamp", "to_timestamp_ntz", "from_iso8601_date"}
_ADDITIONS = (exp.DateAdd, exp.TsOrDsAdd, exp.TimestampAdd, exp.DatetimeAdd, exp.TimeAdd)
_SUBTRACTIONS = (exp.DateSub, exp.TimestampSub, exp.DatetimeSub, exp.TimeSub)
_TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_AMOUNT = re.compile(r"([-+]?\d+)\s*([a-z]+)", re.IGNORECASE)
_LONGEST_EXPRESSION = 30


class Instant(NamedTuple):
    """A time of which the earliest and the latest are known, in seconds. Months differ in length."""

    since: Literal["day", "logical-date", "now"]
    earliest: int
    latest: int


def days_of(node: exp.Expr, comparison: str = "=", *, is_a_period: bool = False) -> Days | None:
    """The days that a column has, if it compares so with the expression. None if that is no date of the run."""
    instant = _instant(node, may_be_cut=is_a_period or comparison != "=")
    if instant is None or instant.since == "now":
        return None
    first, last = instant.earliest // _DAY, (instant.latest - (comparison == "<")) // _DAY
    return Days(None if "<" in comparison else first, None if ">" in comparison else last)


def moment_of(table: exp.Table) -> Moment | None:
    """When a table is read as of, if that is in the past and can be told."""
    version, when = table.args.get("version"), table.args.get("when")
    if version and version.text("kind").upper() == "AS OF":
        kind, value = version.name.upper(), version.expression
    elif when and not table.args.get("changes"):
        kind, value = when.text("kind").upper(), when.expression
    else:
        return None
    if kind == "OFFSET":
        seconds = _number(value)
        return None if seconds is None else Moment("now", seconds)
    if instant := _instant(value, may_be_cut=False) if kind != "VERSION" else None:
        return Moment(instant.since, instant.latest)
    literal = unconverted(value)
    return Moment("fixed") if isinstance(literal, exp.Literal) and not is_unknown(literal.name) else None


def unconverted(node: exp.Expr) -> exp.Expr:
    """Without the casts and truncations that leave a date on its day."""
    while (inner := _converted_value(node)) or (isinstance(node, _TRUNCATIONS) and _unit(node) == _UNITS["DAY"]):
        node = inner or node.this
    return node


def _converted_value(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Anonymous) and node.name.lower() in _NAMED_CONVERSIONS:
        return next(iter(node.expressions), None)
    is_conversion = isinstance(node, (*_CONVERSIONS, *_TO_A_DAY)) and isinstance(node.this, exp.Expr)
    return node.this if is_conversion else None


def _instant(node: exp.Expr | None, *, may_be_cut: bool, depth: int = 0) -> Instant | None:
    if node is None or depth > _LONGEST_EXPRESSION:
        return None
    if isinstance(node, exp.Literal):
        return _literal(node.name, may_be_cut=may_be_cut)
    if isinstance(node, exp.CurrentTimestamp):
        return Instant("now", 0, 0)
    converted = _converted_value(node)
    operand = converted or node.this
    base = _instant(operand, may_be_cut=may_be_cut, depth=depth + 1) if isinstance(operand, exp.Expr) else None
    if base is None:
        return None
    if isinstance(node, _TO_A_DAY) or (isinstance(node, exp.Cast) and node.is_type("date")):
        return _truncated(base, _UNITS["DAY"])
    if converted:
        return base
    if isinstance(node, _TRUNCATIONS):
        return _truncated(base, _unit(node))
    shift = _shift(node)
    return Instant(base.since, base.earliest + min(shift), base.latest + max(shift)) if shift else None


def _literal(text: str, *, may_be_cut: bool) -> Instant | None:
    offset = offset_of(text.removesuffix(EXACT))
    if offset is None:
        return None
    if offset.seconds % 60 == LOGICAL_TIME.seconds % 60:
        seconds = int((offset - LOGICAL_TIME).total_seconds())
        return Instant("logical-date", seconds, seconds)
    first = last = offset.days
    if may_be_cut and not text.endswith(EXACT):
        first, last = CUT_DATES.get(offset.days, (first, last))
    return Instant("day", first * _DAY + offset.seconds, last * _DAY + offset.seconds)


def _truncated(instant: Instant, unit: tuple[int, int] | None) -> Instant | None:
    if unit is None or instant.since == "now":
        return None
    if unit[1] < _DAY:
        return instant
    earliest, latest = (seconds - seconds % _DAY for seconds in (instant.earliest, instant.latest))
    return Instant("day", earliest - unit[1] + _DAY, latest)


def _shift(node: exp.Expr) -> list[int]:
    """The seconds that it may add. Nothing if it is no addition, or its amount is not known."""
    if not isinstance(node, (exp.Add, exp.Sub, exp.AddMonths, *_ADDITIONS, *_SUBTRACTIONS)):
        return []
    amount, unit = node.expression, _UNITS["MONTH"] if isinstance(node, exp.AddMonths) else _unit(node)
    if isinstance(amount, exp.Interval):
        if spelled := _AMOUNT.fullmatch(amount.name.strip()):
            amount, unit = exp.Literal.number(spelled[1]), _unit_named(spelled[2])
        else:
            amount, unit = amount.this, _unit(amount) if amount.unit else None
    count = _number(amount)
    sign = -1 if isinstance(node, (exp.Sub, *_SUBTRACTIONS)) else 1
    return [sign * count * seconds for seconds in unit] if unit and count is not None else []


def _unit(node: exp.Expr) -> tuple[int, int] | None:
    unit = node.args.get("unit")
    return _unit_named("WEEK" if isinstance(unit, exp.WeekStart) else unit.name if unit else "DAY")


def _unit_named(name: str) -> tuple[int, int] | None:
    return _UNITS.get(name.upper()) or _UNITS.get(name.upper().removesuffix("S"))


def _number(node: exp.Expr | None) -> int | None:
    if isinstance(node, exp.Literal):
        return int(node.name) if re.fullmatch(r"[-+]?\d{1,12}", node.name) else None
    if isinstance(node, (exp.Neg, exp.Paren)):
        inner = _number(node.this)
        return -inner if inner and isinstance(node, exp.Neg) else inner
    if isinstance(node, exp.Mul) and not isinstance(node.this, exp.Mul):
        left, right = _number(node.this), _number(node.expression)
        return None if left is None or right is None else left * right
    return None
