"""Which tables an INSERT, UPDATE, DELETE or MERGE changes, and how."""

from sqlglot import exp

from dbt_lineage_guard.code.sql.statements.effects import ColumnValues, Write
from dbt_lineage_guard.code.sql.statements.filters import (
    columns_given,
    days_in_columns,
    limits_in,
    limits_on,
    slice_of,
)
from dbt_lineage_guard.model.access import WriteKind
from dbt_lineage_guard.model.definitions import Verb
from dbt_lineage_guard.model.names import Name, is_unknown


def write_by(change: exp.Expr, table: exp.Table, name: Name) -> Write:
    if isinstance(change, exp.Merge):
        return _merge(change, table, name)
    if isinstance(change, exp.Insert):
        return _insert(change, name)
    columns = limits_on(table)
    if isinstance(change, exp.Update):
        # Rows may leave the slice through a column that is set.
        assigned = {column.name.lower() for item in change.expressions for column in item.find_all(exp.Column)}
        kept = [column for column in columns if column.name not in assigned]
        return Write(name, "amend", ("UPDATE",), slice_of(kept), days_in_columns(kept))
    kind: WriteKind = "empty" if _deletes_every_row(change) else "amend"
    return Write(name, kind, ("DELETE",), slice_of(columns), days_in_columns(columns))


def _deletes_every_row(delete: exp.Expr) -> bool:
    # A clause that is only known at run time is parsed as the alias.
    if (
        any(map(delete.args.get, ("using", "limit")))
        or delete.find(exp.Join)
        or is_unknown(delete.this.alias if delete.this else "")
    ):
        return False
    condition = delete.args["where"].this.unnest() if delete.args.get("where") else exp.true()
    is_tautology = isinstance(condition, exp.EQ) and condition.this == condition.expression
    return condition == exp.true() or (is_tautology and isinstance(condition.this, exp.Literal))


def _insert(insert: exp.Expr, name: Name) -> Write:
    """One inside a WITH clause, or after one."""
    given, is_in_order = columns_given(insert.expression) if insert.expression else ((), False)
    columns: list[ColumnValues] = list(given)
    if isinstance(insert.this, exp.Schema):
        listed = (column.name.lower() if is_in_order else "" for column in insert.this.expressions)
        columns = [column._replace(name=own) for own, column in zip(listed, given, strict=False)]
    write = Write(name, "append", slice=slice_of(columns), days=days_in_columns(columns))
    if insert.args.get("overwrite"):
        return write._replace(kind="merge") if insert.find(exp.Partition) else write._replace(kind="replace", slice=())
    if any(map(insert.args.get, ("conflict", "alternative", "ignore"))):
        return write._replace(kind="merge", verbs=("INSERT", "UPDATE"))
    return write


def _merge(merge: exp.Merge, table: exp.Table, name: Name) -> Write:
    whens = merge.args["whens"].expressions if merge.args.get("whens") else []
    verbs = tuple(dict.fromkeys(_verb(when.args["then"]) for when in whens if when.args.get("then")))
    on = merge.args.get("on")
    # Rows that the source lacks are outside the condition, and still changed.
    is_confined = on and not any(when.args.get("source") for when in whens)
    columns = limits_in(on, table.alias_or_name) if on and is_confined else []
    return Write(name, "merge" if "INSERT" in verbs else "amend", verbs, slice_of(columns), days_in_columns(columns))


def _verb(action: exp.Expr) -> Verb:
    if isinstance(action, exp.Insert):
        return "INSERT"
    return "DELETE" if action.name.upper() == "DELETE" else "UPDATE"


def changed_tables(change: exp.Expr, dialect: str) -> tuple[list[exp.Table], list[exp.Table]]:
    """The tables that a change names as its target, and the ones that those names stand for."""
    head = change.this.this if isinstance(change.this, exp.Schema) else change.this
    named = [table for table in change.args.get("tables") or [head] if isinstance(table, exp.Table)]
    if not isinstance(change, (exp.Update, exp.Delete)):
        return named, named
    if isinstance(change, exp.Update) and (assigned := _assigned_tables(change)):
        return assigned, assigned
    # `UPDATE f ... FROM fares f` and `DELETE c FROM carts c` name their target by its alias.
    clauses = [change.args.get("from_"), head, *(change.args.get("using") or ())]
    candidates = [
        table
        for clause in clauses
        if isinstance(clause, exp.Expr)
        for table in clause.walk(prune=lambda node: isinstance(node, exp.Subquery))
        if isinstance(table, exp.Table) and not any(table is target for target in named)
    ]

    by_short_name = dialect == "tsql" or bool(change.args.get("tables"))

    def meant(target: exp.Table) -> exp.Table:
        same = (
            table
            for table in candidates
            if not target.alias
            and target.name.lower() == table.alias_or_name.lower()
            and target.db.lower() in ("", table.db.lower())
            and (bool(table.alias) or bool(target.db) == bool(table.db) or by_short_name)
        )
        return next(same, target)

    return named, [meant(target) for target in named]


def _assigned_tables(update: exp.Update) -> list[exp.Table]:
    """MySQL's `UPDATE a JOIN b SET b.x = ...` changes the tables whose columns it sets."""
    head = update.this
    joined = [join.this for join in head.args.get("joins") or ()] if head else []
    if not joined:
        return []
    owners = {
        expression.this.table or head.alias_or_name
        for expression in update.expressions
        if isinstance(expression.this, exp.Column)
    }
    return [table for table in (head, *joined) if isinstance(table, exp.Table) and table.alias_or_name in owners]
