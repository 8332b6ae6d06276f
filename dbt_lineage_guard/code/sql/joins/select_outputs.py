"""Notes on a Select the columns that it gives, and which of them tell its rows apart."""

from sqlglot import exp

from dbt_lineage_guard.code.sql.joins.conditions import conjuncts, name_of, pinned_by, ref_of, refs_in
from dbt_lineage_guard.code.sql.joins.grains import grains_of, multiplies_rows
from dbt_lineage_guard.code.sql.joins.keys import Output, Select, Star
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown


def note_outputs(node: exp.Select, select: Select, dialect: str) -> None:
    items = []
    for position, item in enumerate(node.expressions):
        star = item.this if isinstance(item, exp.Column) else item
        if isinstance(star, exp.Star):
            changed = [*(star.args.get("replace") or ()), *(star.args.get("rename") or ())]
            items += [(_output_name(modifier, position, dialect), modifier.this) for modifier in changed]
            gone = [*(star.args.get("except_") or ()), *(modifier.this for modifier in star.args.get("rename") or ())]
            without = frozenset(_output_name(modifier, position, dialect) for modifier in gone)
            select.stars.append(Star(item.text("table").lower(), without))
        elif isinstance(item, exp.Column) and item.name.lower() == UNKNOWN:
            select.stars.append(Star(item.text("table").lower()))  # As from dbt_utils.star().
        else:
            items.append((_output_name(item, position, dialect), item.unalias()))
    select.outputs = [_output(name, item, dialect) for name, item in items]
    select.multiplies_rows = multiplies_rows(items)
    select.grains = list(grains_of(node, items, dialect))
    for part in conjuncts(node.args["qualify"].this) if node.args.get("qualify") else ():
        select.pinned += filter(None, [pinned_by(part, dialect)])


def _output(name: str, item: exp.Expr, dialect: str) -> Output:
    ref = ref_of(item, dialect)
    value = item.this if isinstance(item, exp.Cast) else item
    if isinstance(value, exp.Literal) and not is_unknown(value.name):
        return Output(name, None, label=value.name)
    return Output(name, ref, () if ref or item.find(exp.AggFunc, exp.Window) else tuple(refs_in(item, dialect)))


def _output_name(item: exp.Expr, position: int, dialect: str) -> str:
    while isinstance(item, (exp.Cast, exp.Paren)):
        item = item.this
    name = item.args.get("alias") or (item.this if isinstance(item, exp.Column) else None)
    return name_of(name, dialect) if isinstance(name, exp.Identifier) else f"?{position}"
