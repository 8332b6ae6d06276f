"""The columns in an expression, and the equalities that a condition insists on."""

import re
from collections.abc import Iterator

from sqlglot import exp

from dbt_lineage_guard.code.sql.joins.keys import Ref, column_name
from dbt_lineage_guard.code.sql.parsing import parse
from dbt_lineage_guard.code.sql.tokens import UnreadableSqlError
from dbt_lineage_guard.model.names import is_unknown

_CONVERSIONS: dict[type, str] = {exp.Lower: "lower", exp.Upper: "upper", exp.Trim: "trim"}
_FIRST_LIMITS: dict[type, str] = {exp.EQ: "1", exp.LTE: "1", exp.LT: "2"}
_PLAIN_TYPE = re.compile(r"[\w ]+(\([\d, ]+\))?")


def name_of(identifier: exp.Expr, dialect: str) -> str:
    return column_name(identifier.name, dialect, quoted=bool(identifier.args.get("quoted")))


def offset_of(node: exp.Expr) -> int:
    """In the statement's text. sqlglot's own line numbers miss the line end in a broken `GROUP BY`."""
    identifier = node.find(exp.Identifier, bfs=False)
    return int(identifier.meta.get("start", 0)) if identifier else 0


def ref_of(node: exp.Expr, dialect: str) -> Ref | None:
    """The column whose values an expression passes on, perhaps in another type or case."""
    steps: list[str] = []
    is_exact = True
    while not isinstance(node, exp.Column):
        if isinstance(node, exp.Cast):
            # A type that a macro chooses is not known, and then the database's own conversion has to do.
            to = node.to.sql(None if dialect == "generic" else dialect)
            steps += [f"as {to}"] if _PLAIN_TYPE.fullmatch(to) and not is_unknown(to) else []
            is_exact &= not node.to.is_type("date")
        elif isinstance(node, (exp.Date, exp.TsOrDsToDate)) and len(list(node.iter_expressions())) == 1:
            steps.append("as DATE")
            is_exact = False
        elif type(node) in _CONVERSIONS and not node.expression:
            steps.append(_CONVERSIONS[type(node)])
        elif isinstance(node, (exp.Coalesce, exp.Nullif)):
            is_exact = False
        elif not isinstance(node, (exp.Paren, exp.Collate, exp.Alias)):
            return None
        if not isinstance(node.this, exp.Expr):
            return None
        node = node.this
    if not isinstance(node.this, exp.Identifier) or is_unknown(node.name):
        return None
    qualifier = ".".join(part.name for part in node.parts[:-1]).lower()
    return Ref(qualifier, name_of(node.this, dialect), tuple(reversed(steps)), is_exact)


def refs_in(node: exp.Expr, dialect: str) -> list[Ref]:
    """Its own columns, not those of its subqueries."""
    parts = node.walk(prune=lambda part: isinstance(part, exp.Query))
    return [ref for part in parts if isinstance(part, exp.Column) and (ref := ref_of(part, dialect))]


def ref_written(text: str, dialect: str) -> Ref | None:
    try:
        return ref_of(parse(text, dialect), dialect)
    except UnreadableSqlError:
        return None


def bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    """The parts that must all hold. A row compared with a row gives one part for each column."""
    for part in _operands(condition, exp.And):
        if isinstance(part, exp.EQ) and isinstance(part.this, exp.Tuple) and isinstance(part.expression, exp.Tuple):
            pairs = zip(part.this.expressions, part.expression.expressions, strict=False)
            yield from (exp.EQ(this=left.copy(), expression=right.copy()) for left, right in pairs)
        elif isinstance(part, exp.Or):
            yield from _common_to(part)
        else:
            yield part


def alternatives(condition: exp.Expr) -> list[exp.Expr]:
    return _operands(condition, exp.Or)


def _common_to(either: exp.Or) -> Iterator[exp.Expr]:
    """`a = b OR a IS NULL` still joins on a and b. What the branches do not share stays an OR."""
    branches = [list(conjuncts(branch)) for branch in alternatives(either)]
    first, *others = [parts for parts in branches if not all(isinstance(part, exp.Is) for part in parts)] or [[]]
    shared = [part for part in first if all(part in other for other in others)]
    yield from shared
    if len(shared) < len(first) or not shared:
        yield either


def _operands(node: exp.Expr, kind: type[exp.Connector]) -> list[exp.Expr]:
    found, pending = [], [node]
    while pending:
        node = bare(pending.pop())
        if isinstance(node, kind):
            pending += (node.expression, node.this)
        else:
            found.append(node)
    return found


def is_constant(node: exp.Expr) -> bool:
    return node.find(exp.Column, exp.Select) is None


def is_first(comparison: exp.Expr) -> bool:
    """Whether it keeps only what is numbered 1."""
    limit = _FIRST_LIMITS.get(type(comparison))
    return isinstance(comparison.expression, exp.Literal) and comparison.expression.name == limit


def pinned_by(part: exp.Expr, dialect: str) -> Ref | None:
    """The column that a condition holds to one value."""
    if isinstance(part, exp.EQ) and is_constant(part.this):
        ref = ref_of(part.expression, dialect)
    elif is_first(part) or (isinstance(part, exp.EQ) and is_constant(part.expression)):
        ref = ref_of(part.this, dialect)
    else:
        return None
    return ref if ref and ref.is_exact else None
