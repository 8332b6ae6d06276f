"""Tells whether a day's rows in a query's result depend on that day's input alone."""

from sqlglot import exp

from dbt_lineage_guard.code.sql.trees import trees_of

_COMBINES_ROWS = (exp.Window, exp.Limit, exp.Fetch, exp.Except, exp.Intersect, exp.Pivot, exp.Qualify)
_MOVES_DATES = (
    *(exp.Interval, exp.DateAdd, exp.DateSub, exp.TsOrDsAdd, exp.TimestampAdd, exp.TimestampSub, exp.DatetimeAdd),
    *(exp.DatetimeSub, exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc, exp.LastDay, exp.AddMonths),
    *(exp.AtTimeZone, exp.ConvertTimezone, exp.Anonymous),
)
# These give numbers, so any date beside them is one that the rows were grouped by.
_TOTALS = (exp.Sum, exp.Count, exp.Avg)


def keeps_days_apart(script: str, dialect: str) -> bool:
    """False if a row may move to another day, or rows of different days may meet. In doubt it is false."""
    trees = list(trees_of(script, dialect))
    return bool(trees) and all(tree.root and not any(map(_mixes_days, tree.root.walk())) for tree in trees)


def _mixes_days(node: exp.Expr) -> bool:
    if isinstance(node, (exp.Join, *_COMBINES_ROWS, *_MOVES_DATES)):
        return True
    if isinstance(node, exp.AggFunc):
        return not isinstance(node, _TOTALS)
    if isinstance(node, (exp.Add, exp.Sub)):
        # `day + 1` is a date in several engines.
        return any(operand.is_int for operand in (node.left, node.right))
    if isinstance(node, exp.Distinct):
        return node.args.get("on") is not None
    if isinstance(node, exp.Subquery | exp.Exists):
        return not isinstance(node.parent, (exp.From, exp.Union, exp.Create, exp.Insert, exp.CTE))
    return False
