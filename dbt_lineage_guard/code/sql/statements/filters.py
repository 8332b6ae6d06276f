"""Which rows a statement reads and gives: its equalities with literals, and its bounds on dates."""

import re
from collections.abc import Iterable, Sequence

from sqlglot import exp

from dbt_lineage_guard.code.sql.scopes import branches_of
from dbt_lineage_guard.code.sql.statements.dates import days_of, unconverted
from dbt_lineage_guard.code.sql.statements.effects import ColumnValues
from dbt_lineage_guard.model.access import Days, Slice, days_around
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.stand_in_dates import MAY_HOLD_A_DATE

# (qualifier, column) -> what a condition holds it to.
_Limits = dict[tuple[str, str], ColumnValues]

_COMPARISONS: dict[type, str] = {exp.EQ: "=", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
_TURNED_ROUND = str.maketrans("<>", "><")
# One time has many spellings, so two that differ may still be equal.
_A_TIME = re.compile(r"\d{4}-\d\d?-\d\d?[ T]|\d\d?/\d\d?/\d")
_PERIODS = re.compile("week|month|year|period", re.IGNORECASE)
_MOST_LITERALS = 100


def slice_of(columns: Iterable[ColumnValues]) -> Slice:
    return tuple(
        sorted({column.name: column.literals for column in columns if column.name and column.literals}.items())
    )


def days_in_columns(columns: Iterable[ColumnValues]) -> Days | None:
    """Nothing says which of several dates is the day of the data, so the span holds them all."""
    return days_around([column.days for column in columns if column.days])


def limits_on(source: exp.Expr) -> list[ColumnValues]:
    """What the statement around a table or a subquery holds its columns to."""
    clause = source.parent
    statement = clause.parent if isinstance(clause, (exp.From, exp.Join)) else clause
    if not isinstance(statement, (exp.Select, exp.Update, exp.Delete)) or source.alias_column_names:
        return []
    conditions = [where.this] if (where := statement.args.get("where")) else []
    if isinstance(clause, exp.Join) and clause.args.get("on") and clause.side in ("", "LEFT"):
        conditions.append(clause.args["on"])
    alias, is_alone = source.alias_or_name.lower(), _has_one_source(statement)
    # A bare column may be another table's. A slice on a column that this one lacks meets no other, but dates would.
    return [
        column if qualifier or is_alone else column._replace(days=None)
        for (qualifier, _), column in _all_of(map(_limits, conditions)).items()
        if qualifier in ("", alias) and not source.args.get("pivots")
    ]


def limits_in(condition: exp.Expr, alias: str) -> list[ColumnValues]:
    return [column for (qualifier, _), column in _limits(condition).items() if qualifier in ("", alias.lower())]


def _has_one_source(statement: exp.Expr) -> bool:
    others = ("joins", "using") if isinstance(statement, exp.Select) else ("joins", "using", "from_")
    return not any(map(statement.args.get, others))


def _limits(condition: exp.Expr) -> _Limits:
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        return _all_of(map(_limits, condition.flatten()))
    if isinstance(condition, exp.Or):
        branches = [_limits(branch) for branch in condition.flatten()]
        shared = (key for key in branches[0] if all(key in branch for branch in branches))
        return {key: either([branch[key] for branch in branches]) for key in shared}
    if isinstance(condition, exp.Between) and not condition.args.get("symmetric"):
        ends = ((">=", condition.args["low"]), ("<=", condition.args["high"]))
        return _all_of(_compared(condition.this, comparison, [end]) for comparison, end in ends)
    if isinstance(condition, exp.In) and 0 < len(condition.expressions) <= _MOST_LITERALS:
        return _compared(condition.this, "=", condition.expressions)
    if comparison := _COMPARISONS.get(type(condition)):
        left, right = condition.this, condition.expression
        return _compared(left, comparison, [right]) or _compared(right, comparison.translate(_TURNED_ROUND), [left])
    return {}


def _compared(side: exp.Expr, comparison: str, values: Sequence[exp.Expr]) -> _Limits:
    column = unconverted(side)
    if not isinstance(column, exp.Column):
        return {}
    is_a_period = bool(_PERIODS.search(column.name))
    found = either([value_of(value, comparison, is_a_period=is_a_period) for value in values])
    literals = found.literals if column is side else None
    name = column.name.lower()
    return {(column.table.lower(), name): ColumnValues(name, literals, found.days)} if literals or found.days else {}


def value_of(node: exp.Expr, comparison: str = "=", *, is_a_period: bool = False) -> ColumnValues:
    if days := days_of(node, comparison, is_a_period=is_a_period):
        return ColumnValues(days=days)
    while isinstance(node, (exp.Cast, exp.Paren)):
        node = node.this
    if comparison != "=" or not isinstance(node, (exp.Literal, exp.National)):
        return ColumnValues()
    # A word that starts with a colon or holds braces is a placeholder for a program to fill in.
    varies = is_unknown(node.name) or MAY_HOLD_A_DATE.search(node.name) or re.search(r"^:|[{%$&]", node.name)
    return ColumnValues() if varies or _A_TIME.match(node.name) else ColumnValues(literals=(node.name,))


def either(choices: Sequence[ColumnValues]) -> ColumnValues:
    literals = tuple(sorted({literal for choice in choices for literal in choice.literals or ()}))
    is_held = all(choice.literals for choice in choices) and len(literals) <= _MOST_LITERALS
    return ColumnValues(
        choices[0].name, literals if is_held else None, days_around([choice.days for choice in choices])
    )


def _all_of(parts: Iterable[_Limits]) -> _Limits:
    found: _Limits = {}
    for part in parts:
        for key, column in part.items():
            found[key] = _both(found[key], column) if key in found else column
    return found


def _both(first: ColumnValues, second: ColumnValues) -> ColumnValues:
    spans = [column.days for column in (first, second) if column.days]
    starts = [span.first for span in spans if span.first is not None]
    ends = [span.last for span in spans if span.last is not None]
    days = Days(max(starts, default=None), min(ends, default=None)) if spans else None
    return ColumnValues(first.name, first.literals or second.literals, days)


def columns_given(query: exp.Expr) -> tuple[tuple[ColumnValues, ...], bool]:
    """What is known about each column of a query's result, and whether they are all there, in order."""
    query = query.unnest()
    if isinstance(query, exp.Values):
        return _stacked([tuple(map(value_of, row.expressions or [row])) for row in query.expressions]), True
    if isinstance(query, exp.Union) and not query.args.get("by_name"):
        branches = [columns_given(branch) for branch in branches_of(query)]
        return (
            (_stacked([columns for columns, _ in branches]), True) if all(flag for _, flag in branches) else ((), False)
        )
    if not isinstance(query, exp.Select):
        return (), False
    limits = _limits(where.this) if (where := query.args.get("where")) else {}
    columns: list[ColumnValues] = []
    for item in query.expressions:
        if item.is_star:
            columns += _behind_star(item, limits) if _has_one_source(query) else []
        else:
            columns.append(_given(item.unalias(), item.alias.lower() or _column_name(item), limits))
    return tuple(columns), not any(item.is_star for item in query.expressions)


def _behind_star(item: exp.Expr, limits: _Limits) -> list[ColumnValues]:
    star = item.this if isinstance(item, exp.Column) else item
    return [] if any(star.args.values()) else list(limits.values())


def _column_name(item: exp.Expr) -> str:
    return item.name.lower() if isinstance(item, exp.Column) else ""


def _given(value: exp.Expr, name: str, limits: _Limits) -> ColumnValues:
    column = unconverted(value)
    if not isinstance(column, exp.Column):
        return value_of(value, is_a_period=bool(_PERIODS.search(name)))._replace(name=name)
    found = limits.get((column.table.lower(), column.name.lower()), ColumnValues())
    return ColumnValues(name, found.literals if column is value else None, found.days)


def _stacked(rows: Sequence[Sequence[ColumnValues]]) -> tuple[ColumnValues, ...]:
    return tuple(either(column) for column in zip(*rows, strict=False))
