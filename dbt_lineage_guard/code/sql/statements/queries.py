"""The tables of one query or data change, from sqlglot's syntax tree."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from dbt_lineage_guard.code.sql.parsing import parse as parse
from dbt_lineage_guard.code.sql.statements.effects import Create, Effect, Transfer
from dbt_lineage_guard.code.sql.statements.spelled_names import name_in
from dbt_lineage_guard.code.sql.statements.table_functions import hidden_by
from dbt_lineage_guard.code.sql.tokens import UnreadableSqlError
from dbt_lineage_guard.model.names import UNKNOWN, Name, fold, parse_name
from dbt_lineage_guard.model.unknowns import Unknown

_RECURSIVE_WITHOUT_KEYWORD = {"oracle", "snowflake", "sqlite", "tsql"}
# Here `FROM orders o, o.items` walks an array of `o`, not a table in schema `o`.
_ALIASES_HOLD_ARRAYS = {"bigquery", "redshift"}
# Functions whose first argument is a table's name, or a query, as text.
_TAKE_A_NAME = {"query_table", "table_changes"}
_TAKE_A_QUERY = {"crosstab", "query", "to_query"}
_LEAVES = (exp.Column, exp.Identifier, exp.Literal, exp.DataType, exp.TableAlias, exp.Lock)


class _Scope(NamedTuple):
    common_tables: frozenset[str] = frozenset()
    aliases: frozenset[str] = frozenset()


def query_effects(text: str, dialect: str) -> list[Effect]:
    tree = parse(text, dialect)
    if not isinstance(tree, (exp.Query, exp.DML, exp.MultitableInserts, exp.Values, exp.Pivot)):
        raise UnreadableSqlError(f"it is not a {dialect} statement that we know")
    targets: dict[int, exp.Table] = {}
    passed_over: set[int] = set()
    sources: list[Name] = []
    effects: list[Effect] = []
    into: exp.Into | None = None
    for node, scope in _walk(tree, dialect):
        if isinstance(node, (exp.Insert, exp.Update, exp.Delete, exp.Merge)):
            named, meant = _changed_tables(node, dialect)
            passed_over.update(map(id, named))
            targets.update((id(table), table) for table in meant)
        elif isinstance(node, exp.Into):
            into = node
            passed_over.add(id(node.this))
        elif isinstance(node, exp.In) and dialect == "clickhouse":
            sources += _bare_table(node.args.get("field"), scope, dialect)
        elif isinstance(node, exp.TableFromRows) and not isinstance(node.this, (exp.Func, exp.Dot)):
            sources.append(_name_from_value(node.this, dialect))
        elif isinstance(node, (exp.TableFromRows, exp.Lateral)) and not node.args.get("view"):
            effects += _function_effects(node.this, dialect)
        elif isinstance(node, exp.Table) and id(node) not in targets and id(node) not in passed_over:
            name = table_name(node, dialect)
            # A path that is quoted as a whole never starts at an alias.
            if name and (node.meta.get("quoted_table") or not _is_local(name, scope, dialect)):
                sources.append(name)
            effects += _function_effects(node.this, dialect, schema=node.db)
    sources += [name for effect in effects if isinstance(effect, Transfer) for name in effect.sources]
    effects = [effect for effect in effects if not isinstance(effect, Transfer)]
    if isinstance(tree, exp.Select) and not sources:
        # `SELECT refresh_everything()` is how some databases call a procedure.
        effects += [gap for item in tree.expressions for gap in hidden_by(item.unalias(), dialect, gives_rows=False)]
    written = tuple(name for table in targets.values() if (name := _changed_name(table, tree, sources, dialect)))
    if into is not None and isinstance(into.this, exp.Table) and (name := table_name(into.this, dialect)):
        return [*effects, Create(name, "temporary" if into.args.get("temporary") else "table", tuple(sources))]
    return [*effects, Transfer(tuple(sources), written)]


def _walk(tree: exp.Expr, dialect: str) -> Iterator[tuple[exp.Expr, _Scope]]:
    """Every node that can hold a table, parents first, with the names that are in scope there."""
    pending = [(tree, _Scope())]
    while pending:
        node, scope = pending.pop()
        clause = node.args.get("with_")
        if isinstance(clause, exp.With):
            names = [_common_table_name(table, dialect) for table in clause.expressions]
            for index, table in enumerate(clause.expressions):
                sees_itself = dialect in _RECURSIVE_WITHOUT_KEYWORD and isinstance(table.this, exp.SetOperation)
                visible = names if clause.args.get("recursive") else names[: index + sees_itself]
                pending.append((table.this, scope._replace(common_tables=scope.common_tables.union(visible))))
            scope = scope._replace(common_tables=scope.common_tables.union(names))
        if dialect in _ALIASES_HOLD_ARRAYS and isinstance(node, (exp.Select, exp.Update, exp.Delete, exp.Merge)):
            scope = scope._replace(aliases=scope.aliases.union(_aliases(node)))
        if scope.aliases and isinstance(node, (exp.Subquery, exp.Table)):  # Nothing is qualified by its own alias.
            scope = scope._replace(aliases=scope.aliases - {node.alias_or_name.lower()})
        yield node, scope
        pending += [
            (child, scope)
            for child in node.iter_expressions()
            if child is not clause and not isinstance(child, _LEAVES)
        ]


def _common_table_name(table: exp.CTE, dialect: str) -> str:
    identifier = table.args["alias"].this
    if dialect in ("bigquery", "mysql") or not isinstance(identifier, exp.Identifier):
        return table.alias.lower()
    return fold(identifier.name, dialect, quoted=identifier.quoted)


def _aliases(select: exp.Expr) -> set[str]:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    items = [clause.this for clause in clauses if clause]
    names = {item.alias_or_name.lower() for item in items}
    changed = (select.args.get(key) for key in ("this", "using"))
    names.update(item.alias.lower() for item in changed if isinstance(item, exp.Expr) and item.alias)
    names.update(name.lower() for item in items if isinstance(item, exp.Unnest) for name in item.alias_column_names)
    # No alias comes before the first table, so none can be what qualifies it.
    return names - {item.db.lower() for item in items[:1] if isinstance(item, exp.Table)}


def _is_local(name: Name, scope: _Scope, dialect: str) -> bool:
    if len(name) > 1:
        return name[0].lower() in scope.aliases
    spelling = name[0].lower() if dialect in ("bigquery", "mysql") else name[0]
    return spelling in scope.common_tables or spelling.lower() == "dual"


def table_name(table: exp.Table, dialect: str) -> Name | None:
    """None for what is no relation: a function, a file, a stage or a table variable."""
    head = table.this
    if isinstance(head, exp.DynamicIdentifier) or (
        isinstance(head, exp.Anonymous) and head.name.upper() == "IDENTIFIER"
    ):
        return _name_from_value(head.expressions[0] if head.expressions else head.this, dialect)
    if isinstance(head, exp.Placeholder) or (isinstance(head, exp.Parameter) and dialect != "tsql"):
        return (UNKNOWN,)
    if not isinstance(head, (exp.Identifier, exp.Dot)) or _is_file(table, dialect):
        return None
    parts = table.parts
    if not all(isinstance(part, exp.Identifier) for part in parts):
        return (UNKNOWN,) if any(isinstance(part, (exp.Parameter, exp.Placeholder)) for part in parts) else None
    name = tuple(fold(part.name, dialect, quoted=bool(part.args.get("quoted"))) for part in parts)
    if dialect == "bigquery":
        return parse_name(".".join(name), dialect) or (UNKNOWN,)
    if dialect in ("athena", "presto", "trino"):  # "orders$partitions" describes orders.
        name = (*name[:-1], name[-1].partition("$")[0] or name[-1])
    if head.args.get("temporary") or head.args.get("global_"):
        return ("#" + name[-1].lstrip("#"),)
    return (name[0], "", name[1]) if table.catalog and not table.db else name


def _is_file(table: exp.Table, dialect: str) -> bool:
    if dialect == "duckdb":
        return bool(re.search(r"/|\.(csv|tsv|txt|parquet|(nd)?jsonl?|gz|zst|xlsx)$", table.name, re.IGNORECASE))
    return dialect in ("databricks", "spark") and "/" in table.name


def _name_from_value(value: exp.Expr, dialect: str) -> Name:
    return (parse_name(value.name, dialect) if isinstance(value, exp.Literal) else ()) or (UNKNOWN,)


def _bare_table(field: object, scope: _Scope, dialect: str) -> list[Name]:
    """ClickHouse's `x IN db.table`, which sqlglot reads as a column."""
    if not isinstance(field, exp.Column):
        return []
    name = tuple(part.name for part in field.parts)
    return [] if _is_local(name, scope, dialect) else [name]


def _function_effects(call: object, dialect: str, schema: str = "") -> list[Effect]:
    """Of a function that stands where a table could."""
    if isinstance(call, exp.Anonymous) and call.expressions and not schema:
        name, first = call.name.lower(), call.expressions[0]
        if name in _TAKE_A_NAME and isinstance(first, exp.Literal):
            return [Transfer(sources=(name_in(first.name, dialect),))]
        if name in _TAKE_A_QUERY and isinstance(first, (exp.Literal, exp.RawString, exp.Heredoc)):
            return query_effects(first.name, dialect)
        if name == "exclude_columns":
            return [Unknown("not-followed", "it passes a table to exclude_columns()")]
    return list(hidden_by(call, dialect, schema))


def _changed_tables(change: exp.Expr, dialect: str) -> tuple[list[exp.Table], list[exp.Table]]:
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


def _changed_name(table: exp.Table, tree: exp.Expr, sources: list[Name], dialect: str) -> Name | None:
    """T-SQL can change a table through a common table expression that selects from it."""
    name = table_name(table, dialect)
    common_tables = {_common_table_name(cte, dialect) for cte in tree.find_all(exp.CTE)} if dialect == "tsql" else ()
    if name and len(name) == 1 and name[0] in common_tables:
        return sources[0] if len(set(sources)) == 1 else (UNKNOWN,)
    return name
