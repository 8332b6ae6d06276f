"""Shapes put together: side by side, one below another, or under new names."""

from collections.abc import Iterable

from sqlglot import exp

from dbt_lineage_guard.code.sql.columns.origins import Rest, Shape, for_rows, unresolved


def side_by_side(shapes: Iterable[Shape]) -> Shape:
    parts = list(shapes)
    return Shape(
        tuple(column for part in parts for column in part.columns),
        frozenset().union(*(part.rows for part in parts)),
        any(part.is_open for part in parts),
        frozenset().union(*(part.rest for part in parts)),
    )


def stacked(shapes: list[Shape]) -> Shape:
    """The rows of all of them, with columns matched by name."""
    whole = side_by_side(shapes)
    names = dict.fromkeys(whole.names)
    return whole._replace(columns=tuple((n, frozenset().union(*(s.column(n) for s in shapes))) for n in names))


def with_names(shape: Shape, names: list[str]) -> Shape:
    """Its first columns take these names."""
    if shape.is_open:
        return shape._replace(columns=(*((name, unresolved(shape.values())) for name in names), *shape.columns))
    renamed = ((name, origins) for name, (_, origins) in zip(names, shape.columns, strict=False))
    return shape._replace(columns=(*renamed, *shape.columns[len(names) :]))


def combined(operation: exp.SetOperation, sides: list[Shape]) -> Shape:
    first, whole = sides[0], side_by_side(sides)
    compares_rows = operation.args.get("distinct") or not isinstance(operation, exp.Union)
    rows = whole.rows | for_rows(whole.values()) if compares_rows else whole.rows
    if not isinstance(operation, exp.Union):
        return first._replace(rows=rows)
    if operation.args.get("by_name"):
        return stacked(sides)._replace(rows=rows)
    in_step = [side for side in sides if not (side.is_open or first.is_open) and len(side.names) == len(first.names)]
    anywhere = frozenset().union(*(unresolved(side.values()) for side in sides[1:] if side not in in_step))
    columns = tuple(
        (name, own.union(anywhere, *(side.columns[index][1] for side in in_step)))
        for index, (name, own) in enumerate(first.columns)
    )
    return Shape(columns, rows, first.is_open, first.rest.union(map(Rest, anywhere if first.is_open else ())))
