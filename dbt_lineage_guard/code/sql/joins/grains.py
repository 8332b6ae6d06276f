"""What makes a query's rows unique: GROUP BY, DISTINCT, and the first row of each partition."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp

from dbt_lineage_guard.code.sql.joins.conditions import bare, conjuncts, is_constant, is_first, ref_of
from dbt_lineage_guard.code.sql.joins.keys import Grain, Ref

# A select list without its stars: each item's name and expression.
Items = Sequence[tuple[str, exp.Expr]]
_RETURNS_ROWS = re.compile(
    r"_(elements|each|object_keys|to_table|matches|recordset)|^(st_dump|st_subdivide|arrayjoin)", re.I
)
_SUBTOTALS = (exp.Rollup, exp.Cube, exp.GroupingSets)


def grains_of(select: exp.Expr, items: Items, dialect: str) -> Iterator[Grain]:
    group, distinct, qualify = (select.args.get(key) for key in ("group", "distinct", "qualify"))
    has_star = len(items) < len(select.expressions)
    found: list[tuple[Iterable[exp.Expr], str]] = []
    if group and group.args.get("all") and not has_star:
        found.append(([item for _, item in items if not item.find(exp.AggFunc, exp.Window)], "GROUP BY"))
    elif group and group.expressions and not group.find(*_SUBTOTALS):
        found.append((group.expressions, "GROUP BY"))
    if distinct and distinct.args.get("on"):
        found.append((distinct.args["on"].expressions or [distinct.args["on"]], "DISTINCT ON"))
    elif distinct and not has_star:
        found.append(([item for _, item in items if not is_constant(item)], "DISTINCT"))
    for part in conjuncts(qualify.this) if qualify else ():
        if is_first(part) and _is_numbering(part.this):
            found.append((part.this.args["partition_by"], "row_number()"))
    for expressions, reason in found:
        if parts := _parts(expressions, items, dialect):
            yield Grain(parts, reason)
    for name, item in items:
        if _is_numbering(item) and (parts := _parts(item.args["partition_by"], items, dialect)):
            yield Grain((*parts, name), "row_number()")
    if not group and any(_is_total(item) for _, item in items):
        yield Grain((), "a total")


def multiplies_rows(items: Items) -> bool:
    parts = (part for _, item in items for part in item.walk(prune=lambda node: isinstance(node, exp.Query)))
    return any(
        isinstance(part, (exp.Explode, exp.Unnest, exp.GenerateSeries, exp.Inline))
        or (isinstance(part, exp.Anonymous) and _RETURNS_ROWS.search(part.name))
        for part in parts
    )


def _is_total(item: exp.Expr) -> bool:
    return item.find(exp.AggFunc) is not None and item.find(exp.Window, exp.Select) is None


def _is_numbering(node: exp.Expr) -> bool:
    return isinstance(node, exp.Window) and isinstance(node.this, exp.RowNumber) and bool(node.args.get("partition_by"))


def _parts(expressions: Iterable[exp.Expr], items: Items, dialect: str) -> tuple[str | Ref, ...]:
    """Nothing, if one of them is neither a column nor in the select list."""
    parts: list[str | Ref] = []
    for expression in map(bare, expressions):
        if isinstance(expression, exp.Literal) and expression.name.isdecimal():
            if not 0 < int(expression.name) <= len(items):
                return ()
            name, item = items[int(expression.name) - 1]
            parts += [] if is_constant(item) and not item.find(exp.AggFunc) else [name]
        elif named := next((name for name, item in items if item == expression), None):
            parts.append(named)
        elif ref := ref_of(expression, dialect):
            parts.append(ref)
        else:
            return ()
    return tuple(parts)
