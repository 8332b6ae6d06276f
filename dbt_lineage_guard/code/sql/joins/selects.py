"""Reduces a script's syntax trees to what they say about keys."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from sqlglot import exp

from dbt_lineage_guard.code.sql.joins.conditions import conjuncts, name_of, offset_of, ref_of, refs_in
from dbt_lineage_guard.code.sql.joins.constraints import constraints_of, listed_columns
from dbt_lineage_guard.code.sql.joins.keys import Output, Query, Ref, Select, Source, Star, Statement, Union
from dbt_lineage_guard.code.sql.joins.select_conditions import note_condition
from dbt_lineage_guard.code.sql.joins.select_outputs import note_outputs
from dbt_lineage_guard.code.sql.scopes import (
    branches_of,
    common_table_meant,
    common_tables,
    joined_items,
    using_columns,
)
from dbt_lineage_guard.code.sql.simplifying import simplified
from dbt_lineage_guard.code.sql.statements.table_names import table_name
from dbt_lineage_guard.code.sql.tokens import UnreadableSqlError, tokenize
from dbt_lineage_guard.code.sql.trees import trees_of
from dbt_lineage_guard.model.names import UNKNOWN, Name, Relation, is_unknown
from dbt_lineage_guard.model.scripts import SqlText

# A macro that we could not render, standing for whole clauses.
_UNKNOWN_LINE = re.compile(rf"^[ \t]*{UNKNOWN}[ \t]*$", re.MULTILINE)
_DBTS_SCRATCH = re.compile(r"__dbt_(tmp|backup)", re.IGNORECASE)
_SAYS_SOMETHING = re.compile(r"\b(select|from|using|key|references|unique)\b", re.IGNORECASE)
# Columns are traced by recursion, through at most this many queries that each select from the last.
_LONGEST_CHAIN = 80
_DROPS_ROWS = ("where", "group", "having", "qualify", "distinct", "limit", "offset")


class _Scope(NamedTuple):
    # Common table expressions, with the names that they give their columns.
    tables: Mapping[str, tuple[Query | None, tuple[str, ...]]] = {}
    # The query whose sources can be seen from here.
    outer: Select | None = None


def read_statements(text: SqlText) -> list[Statement]:
    script = text.text.lstrip("\ufeff")
    if not _SAYS_SOMETHING.search(script) and not script.lstrip().lower().startswith("create"):
        return []
    found = list(_Reader(text).statements(script))
    if any(statement.problem for statement in found):
        again = list(_Reader(text).statements(_simpler(script, text.dialect)))
        return min(found, again, key=lambda statements: sum(bool(statement.problem) for statement in statements))
    return found


def _simpler(script: str, dialect: str) -> str:
    """Without a driver's parameters or what else sqlglot may not know, and with every line where it was."""
    script = _UNKNOWN_LINE.sub("", script)
    pieces: list[str] = []
    position = 0
    try:
        for token in simplified(list(tokenize(script, dialect))):
            breaks = script.count("\n", position, token.start)
            pieces += ("\n" * breaks or " " * token.spaced, token.text)
            position = token.start + len(token.text)
    except UnreadableSqlError:
        return script
    return "".join(pieces)


class _Reader:
    def __init__(self, text: SqlText) -> None:
        self._dialect, self._relation_of = text.dialect, cache(text.relation_of)
        self._temporary: dict[Name, Query | None] = {}
        self._selects: list[Select] = []
        self._line_starts: list[int] = []
        self._start = 0
        self._depths: dict[Query | Relation | None, int] = {}

    def statements(self, script: str) -> Iterator[Statement]:
        self._line_starts = [match.end() for match in re.finditer(r"^[ \t]*", script, re.MULTILINE)]
        for tree in trees_of(script, self._dialect):
            self._selects, self._start = [], self._line_starts[tree.line - 1]
            try:
                yield self._statement(tree.root, tree.line) if tree.root else Statement(tree.line, problem=tree.problem)
            except RecursionError:
                yield Statement(tree.line, problem=f"its queries build on each other more than {_LONGEST_CHAIN} deep")

    def _statement(self, tree: exp.Expr, line: int) -> Statement:
        if not isinstance(tree, (exp.Create, exp.Alter)):
            query = self._query(tree, _Scope())
            if isinstance(tree, (exp.Insert, exp.Merge)):
                added = _added_rows(query if isinstance(tree, exp.Insert) else None, self._listed(tree.this))
                return Statement(line, added, tuple(self._selects), self._stored(tree.this))
            into = tree.args.get("into")
            defines = self._defined(into.this, query, bool(into.args.get("temporary"))) if into else None
            return Statement(line, query, tuple(self._selects), defines)
        query = self._query(tree.expression, self._with_tables(tree, _Scope())) if tree.expression else None
        if query and (names := self._listed(tree.this)):
            query = Select([Source("", query, names)], [Output(name, Ref("", name)) for name in names])
        defines = self._defined(tree.this, query, tree.find(exp.TemporaryProperty) is not None)
        if query:
            return Statement(line, query, tuple(self._selects), defines)
        columns = listed_columns(tree, defines, self._dialect) if defines and isinstance(tree, exp.Create) else None
        return Statement(line, constraints=tuple(constraints_of(tree, self._stored, self._dialect)), columns=columns)

    def _listed(self, target: exp.Expr) -> tuple[str, ...]:
        columns = target.expressions if isinstance(target, exp.Schema) else ()
        return tuple(
            name_of(column.this if isinstance(column, exp.ColumnDef) else column, self._dialect) for column in columns
        )

    def _line(self, node: exp.Expr) -> int:
        return bisect_right(self._line_starts, self._start + offset_of(node))

    def _name(self, node: exp.Expr) -> Name | None:
        table = node.this if isinstance(node, exp.Schema) else node
        return table_name(table, self._dialect) if isinstance(table, exp.Table) else None

    def _stored(self, node: exp.Expr) -> Relation | None:
        name = self._name(node)
        is_stored = (
            name
            and name not in self._temporary
            and not any(map(is_unknown, name))
            and not _DBTS_SCRATCH.search(name[-1])
        )
        return self._relation_of(name) if name and is_stored else None

    def _defined(self, node: exp.Expr, query: Query | None, is_temporary: bool) -> Relation | None:
        """Later statements look through a temporary table as they would through a common table expression."""
        name = self._name(node)
        if name and (is_temporary or name[-1].startswith("#")):
            self._temporary[name] = query
        return self._stored(node)

    def _with_tables(self, node: exp.Expr, scope: _Scope) -> _Scope:
        if not node.args.get("with_"):
            return scope
        tables = dict(scope.tables)
        scope = scope._replace(tables=tables)
        for name, definition, start in common_tables(node, self._dialect):
            renames = self._renames(definition)
            first = self._query(start or definition.this, scope)
            tables[name] = (first, renames)
            if start:  # The rows that it already has are like those that it started from.
                later = self._query(definition.this.expression, scope)
                tables[name] = (Union([first, later]) if first and later else None, renames)
        return scope

    def _renames(self, node: exp.Expr) -> tuple[str, ...]:
        alias = node.args.get("alias")
        return (
            tuple(name_of(column, self._dialect) for column in alias.columns)
            if isinstance(alias, exp.TableAlias)
            else ()
        )

    def _query(self, node: exp.Expr, scope: _Scope) -> Query | None:
        scope = self._with_tables(node, scope)
        if isinstance(node, (exp.Subquery, exp.Paren)):
            return self._query(node.this, scope)
        if isinstance(node, exp.Insert):
            return self._query(node.expression, scope) if node.expression else None
        if not isinstance(node, (exp.SetOperation, exp.Select, exp.Update, exp.Delete, exp.Merge)):
            return None
        query = self._union(node, scope) if isinstance(node, exp.SetOperation) else self._select(node, scope)
        below = query.branches if isinstance(query, Union) else (source.rows for source in query.sources)
        self._depths[query] = 1 + max((self._depths.get(branch, 0) for branch in below), default=0)
        if self._depths[query] > _LONGEST_CHAIN:
            raise RecursionError
        return query

    def _union(self, node: exp.SetOperation, scope: _Scope) -> Union:
        queries = [self._query(branch, scope) or Select() for branch in branches_of(node)]
        # The later branches of INTERSECT and EXCEPT only take rows away.
        branches = queries if isinstance(node, exp.Union) else queries[:1]
        return Union(branches, bool(node.args.get("distinct")), bool(node.args.get("by_name")))

    def _select(self, node: exp.Expr, scope: _Scope) -> Select:
        select = Select(outer=scope.outer, is_grouped=bool(node.args.get("group")))
        conditions: list[tuple[exp.Expr, int | None]] = []
        for item, join in joined_items(node):
            select.sources.append(self._source(item, join, scope, select))
            if join and join.args.get("on"):
                conditions.append((join.args["on"], len(select.sources) - 1))
        conditions += [(node.args["where"].this, None)] if node.args.get("where") else []
        inner = self._survey(node, scope, select)
        for condition, joined in conditions:
            for part in conjuncts(condition):
                note_condition(part, self._line(part), joined, select, inner, self._dialect)
        if isinstance(node, exp.Select):
            note_outputs(node, select, self._dialect)
        is_filtered = any(map(node.args.get, _DROPS_ROWS))
        select.keeps_rows = not is_filtered and all(source.side == "LEFT" for source in select.sources[1:])
        self._selects.append(select)
        return select

    def _source(self, item: exp.Expr, join: exp.Expr | None, scope: _Scope, select: Select) -> Source:
        rows: Relation | Query | None = None
        alias, renames = item.alias_or_name.lower(), self._renames(item)
        if isinstance(item, exp.Table) and (name := self._name(item)):
            if common := common_table_meant(item, scope.tables):
                rows, given = common
                renames = renames or given
            elif not self._is_array_of_a_source(name, select):
                rows = self._temporary.get(name) or self._stored(item)
            alias = item.alias.lower() or ".".join(name).lower().lstrip("#")
        elif isinstance(item, (exp.Subquery, exp.Lateral)):
            rows = self._query(item.this, scope._replace(outer=select) if isinstance(item, exp.Lateral) else scope)
            alias = alias or item.this.alias.lower()
        if item.args.get("pivots"):
            rows = None
        if join is None:
            return Source(alias, rows, renames)
        using = [column.this if isinstance(column, exp.Column) else column for column in using_columns(join)]
        line = self._line(using[0] if using else item)
        side = join.text("kind").upper() if join.text("kind").upper() in ("SEMI", "ANTI") else join.text("side").upper()
        names = tuple(name_of(column, self._dialect) for column in using)
        return Source(alias, rows, renames, side, names, join.text("method").upper() == "NATURAL", line)

    def _is_array_of_a_source(self, name: Name, select: Select) -> bool:
        is_possible = len(name) > 1 and self._dialect in ("bigquery", "redshift")
        return is_possible and any(source.alias == name[0].lower() for source in select.sources)

    def _survey(self, node: exp.Expr, scope: _Scope, select: Select) -> dict[int, Query]:
        """Notes the columns and sums in its own expressions, and reads their subqueries, which it returns by id."""
        inner: dict[int, Query] = {}
        mentions: dict[Ref, None] = {}
        joins = [join for _, join in joined_items(node) if join]
        parts = (node.args.get(key) for key in ("where", "group", "having", "qualify", "whens"))
        pending = [*node.expressions, *filter(None, parts), *filter(None, (join.args.get("on") for join in joins))]
        while pending:
            part = pending.pop()
            if isinstance(part, exp.Column):
                mentions.update({ref: None} if (ref := ref_of(part, self._dialect)) else {})
            elif isinstance(part, (exp.Select, exp.SetOperation)):
                if query := self._query(part, scope._replace(outer=select)):
                    inner[id(part)] = query
            elif not isinstance(part, exp.Lambda):
                if isinstance(part, (exp.Sum, exp.Avg)) and not isinstance(part.this, exp.Distinct):
                    summed = list(refs_in(part, self._dialect))
                    select.summed += summed
                    select.summed_alone += (
                        summed if len(set(summed)) == 1 and not isinstance(part.parent, exp.Window) else []
                    )
                pending += part.iter_expressions()
        select.mentions = tuple(mentions)
        return inner


def _added_rows(query: Query | None, columns: tuple[str, ...]) -> Select:
    """They join those that the table has, so nothing is unique, and it may have other columns too."""
    sources = [Source("added", query, columns), Source("rest", None)]
    outputs = [Output(name, Ref("added", name)) for name in columns]
    return Select(sources, outputs, [Star("rest" if columns else "")], multiplies_rows=True, keeps_rows=False)
