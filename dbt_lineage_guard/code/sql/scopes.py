"""What a statement can see: its common table expressions, the items that it joins, and a union's branches.

sqlglot.optimizer.scope does not serve. It leaves out the target of an UPDATE or MERGE, and takes three kinds of
common table for stored ones: `a` for `WITH A`, one that recurses without the keyword, and one that deletes.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

from sqlglot import exp

from dbt_lineage_guard.model.dbt import EPHEMERAL_PREFIX

RECURSIVE_WITHOUT_KEYWORD = {"oracle", "snowflake", "sqlite", "tsql"}

_Known = TypeVar("_Known")


class CommonTable(NamedTuple):
    # In lower case.
    name: str
    definition: exp.CTE
    # If it selects from itself, the branch that gives its first rows.
    start: exp.Expr | None


def common_tables(statement: exp.Expr, dialect: str) -> Iterator[CommonTable]:
    """In order, without the ephemeral models that dbt pasted in, which are read in their own right."""
    clause = statement.args.get("with_")
    if not isinstance(clause, exp.With):
        return
    may_recurse = clause.args.get("recursive") or dialect in RECURSIVE_WITHOUT_KEYWORD
    for definition in clause.expressions:
        name, body = definition.alias.lower(), definition.this
        if not name.startswith(EPHEMERAL_PREFIX):
            recurses = may_recurse and isinstance(body, exp.SetOperation) and _selects_from(body, name)
            yield CommonTable(name, definition, _start_of(body, name) if recurses else None)


def _start_of(body: exp.Expr, name: str) -> exp.Expr:
    while isinstance(body, exp.SetOperation) and _selects_from(body, name):
        body = body.this
    return body


def _selects_from(query: exp.Expr, name: str) -> bool:
    return any(table.name.lower() == name and not table.db for table in query.find_all(exp.Table))


def common_table_meant(table: exp.Table, visible: Mapping[str, _Known]) -> _Known | None:
    """What is known of the common table that a name stands for. None if it is a stored table's name."""
    return None if table.db or table.catalog else visible.get(table.name.lower())


def branches_of(operation: exp.Expr) -> list[exp.Expr]:
    """A long chain of one kind of UNION is a deep tree, so it is flattened without recursion."""
    branches, node = [operation.expression], operation.this
    while type(node) is type(operation) and _options(node) == _options(operation) and not node.args.get("with_"):
        branches.append(node.expression)
        node = node.this
    return [node, *reversed(branches)]


def _options(operation: exp.Expr) -> tuple[bool, ...]:
    return tuple(bool(operation.args.get(name)) for name in ("distinct", "by_name", "limit"))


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
