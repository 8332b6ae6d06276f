"""What a statement reads its rows from, whichever clause its dialect puts that in."""

from sqlglot import exp


def joined_items(node: exp.Expr) -> list[tuple[exp.Expr, exp.Expr | None]]:
    """Everything that a statement reads rows from, in order, each with the clause that joins it."""
    heads: list[tuple[exp.Expr, exp.Expr | None]] = []
    if isinstance(node, exp.Merge):
        heads.append((node.args["using"], node))
    elif isinstance(node, exp.Delete):
        heads += [(item, None) for item in node.args.get("using") or ()]
    heads += [(node.args["from_"].this, None)] if node.args.get("from_") else []
    heads += [(join.this, join) for join in node.args.get("joins") or ()]
    heads += [(lateral, None) for lateral in node.args.get("laterals") or ()]
    found = [nested for item, join in heads for nested in _flattened(item, join)]
    # `UPDATE f ... FROM fares f` names its target by an alias.
    if isinstance(target := node.this, exp.Table) and not any(
        item.alias_or_name.lower() == target.alias_or_name.lower() and not target.db for item, _ in found
    ):
        found[:0] = _flattened(target, None)
    return found


def _flattened(item: exp.Expr, join: exp.Expr | None) -> list[tuple[exp.Expr, exp.Expr | None]]:
    joins = item.args.get("joins") or ()
    inside = item.this if isinstance(item, exp.Subquery) and not item.alias else None
    if isinstance(inside, exp.Table) or (isinstance(inside, exp.Subquery) and inside.args.get("joins")):
        found = _flattened(inside, None)  # Joins in parentheses.
        found[0] = (found[0][0], join)
    else:
        found = [(item, join)]
    return found + [nested for inner in joins for nested in _flattened(inner.this, inner)]


def using_columns(join: exp.Expr) -> list[exp.Expr]:
    return list(join.args.get("using") or ()) if isinstance(join, exp.Join) else []
