"""Notes on a Select what each of its conditions says about keys."""

from collections.abc import Mapping

from sqlglot import exp

from dbt_lineage_guard.code.sql.joins.conditions import alternatives, bare, conjuncts, pinned_by, ref_of, refs_in
from dbt_lineage_guard.code.sql.joins.keys import Equality, Membership, Query, Select


def note_condition(
    part: exp.Expr, line: int, joined: int | None, select: Select, inner: Mapping[int, Query], dialect: str
) -> None:
    """`joined` is the position of the source whose ON holds it, and `inner` has its subqueries by id."""
    if _membership(part, line, select, inner, dialect):
        return
    if equality := _equality(part, line, joined, dialect):
        select.equalities.append(equality)
        return
    if branches := _branches(part):
        found = ((_equality(conjunct, line, joined, dialect) for conjunct in conjuncts(branch)) for branch in branches)
        select.choices.append([list(filter(None, equalities)) for equalities in found])
    pinned = pinned_by(part, dialect)
    if pinned and (joined is None or pinned.qualifier == select.sources[joined].alias):
        select.pinned.append(pinned)
    if isinstance(part, exp.Or):
        for branch in alternatives(part):
            _membership(branch, line, select, inner, dialect)
    refs = refs_in(part, dialect)
    if isinstance(part, (exp.Func, exp.ArrayOverlaps)) and not isinstance(part, exp.Connector) and len(refs) > 1:
        select.tested_together.append(tuple(refs))
    select.compared += refs if len(refs) > 1 or joined is not None else []


def _equality(part: exp.Expr, line: int, joined: int | None, dialect: str) -> Equality | None:
    if not isinstance(part, (exp.EQ, exp.NullSafeEQ)):
        return None
    left, right = (ref_of(side, dialect) for side in (part.this, part.expression))
    return Equality(left, right, "where" if joined is None else "on", line, joined) if left and right else None


def _branches(part: exp.Expr) -> list[exp.Expr]:
    """`a IN (b, c)` is `a = b OR a = c`."""
    if isinstance(part, exp.In) and all(item.find(exp.Column) for item in part.expressions):
        return [exp.EQ(this=part.this.copy(), expression=item.copy()) for item in part.expressions]
    return alternatives(part) if isinstance(part, exp.Or) else []


def _membership(part: exp.Expr, line: int, select: Select, inner: Mapping[int, Query], dialect: str) -> bool:
    part = bare(part.this) if isinstance(part, exp.Not) else part
    if not isinstance(part, (exp.In, exp.EQ)):
        return False
    listing = part.args.get("query") or part.expression
    form = "in" if isinstance(part, exp.In) or isinstance(listing, exp.Any) else "subquery"
    while isinstance(listing, (exp.Subquery, exp.Any, exp.Paren)):
        listing = listing.this
    if id(listing) not in inner:
        return False
    columns = part.this.expressions if isinstance(part.this, exp.Tuple) else [part.this]
    refs = tuple(ref_of(column, dialect) for column in columns)
    select.memberships.append(Membership(refs, inner[id(listing)], form, line))
    return True
