"""The tables of one query or data change, from sqlglot's syntax tree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from dbt_lineage_guard.code.sql.parsing import parse
from dbt_lineage_guard.code.sql.scopes import RECURSIVE_WITHOUT_KEYWORD
from dbt_lineage_guard.code.sql.statements.changed_tables import changed_tables, write_by
from dbt_lineage_guard.code.sql.statements.dates import moment_of
from dbt_lineage_guard.code.sql.statements.effects import Create, Effect, Read, Result, Write, dated, reads_in
from dbt_lineage_guard.code.sql.statements.filters import columns_given, days_in_columns, limits_on, slice_of
from dbt_lineage_guard.code.sql.statements.function_calls import FILE_READERS, call_effects, query_in
from dbt_lineage_guard.code.sql.statements.inserted_rows import with_rows
from dbt_lineage_guard.code.sql.statements.table_names import (
    common_table_name,
    locations_of,
    name_from_value,
    table_name,
)
from dbt_lineage_guard.code.sql.tokens import UnreadableSqlError
from dbt_lineage_guard.model.definitions import RoutineCall
from dbt_lineage_guard.model.names import UNKNOWN, Name
from dbt_lineage_guard.model.stand_in_dates import days_in
from dbt_lineage_guard.model.unknowns import Unknown

# Here `FROM orders o, o.items` walks an array of `o`, not a table in schema `o`.
_ALIASES_HOLD_ARRAYS = {"bigquery", "redshift"}
_CHANGES = (exp.Insert, exp.Update, exp.Delete, exp.Merge)
_CALLS = (exp.Anonymous, *FILE_READERS)
_LEAVES = {exp.Column, exp.Identifier, exp.Literal, exp.DataType, exp.TableAlias, exp.Lock}
_TELLING = (exp.Table, exp.TableFromRows, exp.In, exp.Into, exp.Dot, *_CALLS, *_CHANGES)
_RESHAPES_ROWS = ("with_", "joins", "laterals", "group", "having", "distinct", "qualify", "limit", "offset")


class _Visible(NamedTuple):
    """The names that mean something other than a stored table, at one place in a statement."""

    common_tables: frozenset[str] = frozenset()
    aliases: frozenset[str] = frozenset()


def query_effects(text: str, dialect: str, *, with_result: bool = True) -> list[Effect]:
    """Its Result takes time to work out, and only a statement that stores the rows needs it."""
    tree = parse(text, dialect, with_plain_columns=with_result)
    if not isinstance(tree, (exp.Query, exp.DML, exp.MultitableInserts, exp.Values, exp.Pivot)):
        raise UnreadableSqlError(f"it is not a {dialect} statement that we know")
    nodes = list(_telling_nodes(tree, dialect))
    changes = [(node, *changed_tables(node, dialect)) for node, _ in nodes if isinstance(node, _CHANGES)]
    into = next((node for node, _ in nodes if isinstance(node, exp.Into)), None)
    targets = {id(table) for _, named, meant in changes for table in (*named, *meant)} | {id(into and into.this)}
    effects = [
        effect for node, scope in nodes if id(node) not in targets for effect in _node_effects(node, scope, dialect)
    ]
    if days_in(text):
        effects = list(map(dated, effects))
    reads = reads_in(effects)
    effects += [_result(tree, reads)] if with_result else []
    if into is not None and isinstance(into.this, exp.Table) and (name := table_name(into.this, dialect)):
        days = with_rows(Write(name, "replace"), effects).days
        created = Create(name, "temporary" if into.args.get("temporary") else "table", reads, days=days)
        return [*(effect for effect in effects if isinstance(effect, (RoutineCall, Unknown))), created]
    for change, _, meant in changes:
        names = ((table, _changed_name(table, tree, reads, dialect)) for table in meant)
        writes = [_with_sources(write_by(change, table, name), reads) for table, name in names if name]
        if isinstance(change, (exp.Delete, exp.Update)) and isinstance(change.parent, exp.CTE):
            # The rest of the statement selects the rows that it returns.
            effects += [Read(w.name, w.slice, w.days) for w in writes if change.args.get("returning")]
        effects += writes
    return effects


def _node_effects(node: exp.Expr, scope: _Visible, dialect: str) -> list[Effect]:
    """What one node reads, apart from the nodes below it."""
    if isinstance(node, exp.Table):
        name = table_name(node, dialect)
        # A path that is quoted as a whole never starts at an alias.
        is_stored = name and (node.meta.get("quoted_table") or not _is_local(name, scope, dialect))
        return [_read(node, name)] if name and is_stored else list(map(Read, locations_of(node, dialect)))
    if isinstance(node, exp.Dot) and not isinstance(node.this, exp.Expr):
        return [Unknown("not-followed", "it has a name that is incomplete")]
    if isinstance(node, _CALLS):
        if inner := query_in(node):
            return query_effects(inner, dialect, with_result=False)
        return call_effects(node, dialect)
    if isinstance(node, exp.In) and dialect == "clickhouse":
        return [Read(name) for name in _bare_table(node.args.get("field"), scope, dialect)]
    if isinstance(node, exp.TableFromRows) and not isinstance(node.this, (exp.Func, exp.Dot)):
        return [Read(name_from_value(node.this, dialect))]
    return []


def _read(table: exp.Table, name: Name) -> Read:
    columns = limits_on(table)
    return Read(name, slice_of(columns), days_in_columns(columns), moment_of(table))


def _with_sources(write: Write, reads: Sequence[Read]) -> Write:
    """An insert that looks at its own target adds only the rows that are not there yet."""
    if "INSERT" not in write.verbs:
        return write
    kind = "merge" if write.kind == "append" and any(read.name == write.name for read in reads) else write.kind
    return write._replace(kind=kind, days=write.days or with_rows(write, reads).days)


def _result(tree: exp.Expr, reads: Sequence[Read]) -> Result:
    columns, is_in_order = columns_given(tree)
    return Result(columns, is_in_order, reads[0].name if len(reads) == 1 and _is_plain(tree.unnest()) else None)


def _is_plain(query: exp.Expr) -> bool:
    """Whether it gives some rows of one table, with columns under their own names."""
    if not isinstance(query, exp.Select) or any(map(query.args.get, _RESHAPES_ROWS)) or not query.args.get("from_"):
        return False
    source = query.args["from_"].this
    is_a_table = isinstance(source, exp.Table) and not source.args.get("pivots")
    return is_a_table and all(isinstance(item, (exp.Column, exp.Star)) for item in query.expressions)


def _telling_nodes(tree: exp.Expr, dialect: str) -> Iterator[tuple[exp.Expr, _Visible]]:
    """Every node that can name a table, parents first, with the names that are in scope there."""
    pending = [(tree, _Visible())]
    has_arrays = dialect in _ALIASES_HOLD_ARRAYS
    while pending:
        node, scope = pending.pop()
        clause = node.args.get("with_")
        if clause and isinstance(clause, exp.With):
            names = [common_table_name(table, dialect) for table in clause.expressions]
            for index, table in enumerate(clause.expressions):
                sees_itself = dialect in RECURSIVE_WITHOUT_KEYWORD and isinstance(table.this, exp.SetOperation)
                visible = names if clause.args.get("recursive") else names[: index + sees_itself]
                pending.append((table.this, _Visible(scope.common_tables.union(visible), scope.aliases)))
            scope = _Visible(scope.common_tables.union(names), scope.aliases)
        if has_arrays and isinstance(node, (exp.Select, exp.Update, exp.Delete, exp.Merge)):
            scope = scope._replace(aliases=scope.aliases.union(_aliases(node)))
        if has_arrays and isinstance(node, (exp.Subquery, exp.Table)):  # Nothing is qualified by its own alias.
            scope = scope._replace(aliases=scope.aliases - {node.alias_or_name.lower()})
        if isinstance(node, _TELLING):
            yield node, scope
        for child in node.iter_expressions():
            if child is not clause and type(child) not in _LEAVES:
                pending.append((child, scope))


def _aliases(select: exp.Expr) -> set[str]:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    items = [clause.this for clause in clauses if clause]
    names = {item.alias_or_name.lower() for item in items}
    changed = (select.args.get(key) for key in ("this", "using"))
    names.update(item.alias.lower() for item in changed if isinstance(item, exp.Expr) and item.alias)
    names.update(name.lower() for item in items if isinstance(item, exp.Unnest) for name in item.alias_column_names)
    # No alias comes before the first table, so none can be what qualifies it.
    return names - {item.db.lower() for item in items[:1] if isinstance(item, exp.Table)}


def _is_local(name: Name, scope: _Visible, dialect: str) -> bool:
    if len(name) > 1:
        return name[0].lower() in scope.aliases
    spelling = name[0].lower() if dialect in ("bigquery", "mysql") else name[0]
    return spelling in scope.common_tables or spelling.lower() == "dual"


def _bare_table(field: object, scope: _Visible, dialect: str) -> list[Name]:
    """ClickHouse's `x IN db.table`, which sqlglot reads as a column."""
    if not isinstance(field, exp.Column):
        return []
    name = tuple(part.name for part in field.parts)
    return [] if _is_local(name, scope, dialect) else [name]


def _changed_name(table: exp.Table, tree: exp.Expr, reads: Sequence[Read], dialect: str) -> Name | None:
    """T-SQL can change a table through a common table expression that selects from it."""
    name = table_name(table, dialect)
    common_tables = {common_table_name(cte, dialect) for cte in tree.find_all(exp.CTE)} if dialect == "tsql" else ()
    if name and len(name) == 1 and name[0] in common_tables:
        return reads[0].name if len({read.name for read in reads}) == 1 else (UNKNOWN,)
    return name
