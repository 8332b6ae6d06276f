"""Reduces a script's syntax trees to what they say about keys."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from sqlglot import exp

from dbt_lineage_guard.model.dbt import EPHEMERAL_PREFIX
from dbt_lineage_guard.model.names import UNKNOWN, Name, Relation, is_unknown
from dbt_lineage_guard.model.scripts import SqlText
from dbt_lineage_guard.model.selects import (
    Equality,
    Membership,
    Output,
    Query,
    Ref,
    Select,
    Source,
    Star,
    Statement,
    Union,
)
from dbt_lineage_guard.sql.conditions import (
    alternatives,
    bare,
    conjuncts,
    name_of,
    offset_of,
    pinned_by,
    ref_of,
)
from dbt_lineage_guard.sql.constraints import constraints_of, listed_columns
from dbt_lineage_guard.sql.grains import grains_of, multiplies_rows
from dbt_lineage_guard.sql.queries import table_name
from dbt_lineage_guard.sql.simplifying import simplified
from dbt_lineage_guard.sql.tokens import UnreadableSqlError, tokenize
from dbt_lineage_guard.sql.trees import trees_of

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
    if any(each.problem for each in found):
        again = list(_Reader(text).statements(_simpler(script, text.dialect)))
        return min(found, again, key=lambda statements: sum(bool(each.problem) for each in statements))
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
        return tuple(name_of(each.this if isinstance(each, exp.ColumnDef) else each, self._dialect) for each in columns)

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
        clause = node.args.get("with_")
        if not isinstance(clause, exp.With):
            return scope
        tables = dict(scope.tables)
        scope = scope._replace(tables=tables)
        may_recurse = clause.args.get("recursive") or self._dialect in ("snowflake", "tsql")
        for table in clause.expressions:
            name, renames, body = table.alias.lower(), self._renames(table), table.this
            if name.startswith(EPHEMERAL_PREFIX):
                continue  # dbt pasted in a model that is read in its own right.
            if isinstance(body, exp.Union) and may_recurse and _selects_from(body.expression, name):
                # The rows that it already has are like those that it started from.
                start = self._query(body.this, scope)
                tables[name] = (start, renames)
                step = self._query(body.expression, scope)
                tables[name] = (Union([start, step]) if start and step else None, renames)
            else:
                tables[name] = (self._query(body, scope), renames)
        return scope

    def _renames(self, node: exp.Expr) -> tuple[str, ...]:
        alias = node.args.get("alias")
        return (
            tuple(name_of(each, self._dialect) for each in alias.columns) if isinstance(alias, exp.TableAlias) else ()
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
        self._depths[query] = 1 + max((self._depths.get(each, 0) for each in below), default=0)
        if self._depths[query] > _LONGEST_CHAIN:
            raise RecursionError
        return query

    def _union(self, node: exp.SetOperation, scope: _Scope) -> Union:
        """Generated SQL chains hundreds of branches, so this does not recurse."""
        parts, first = [], node
        while True:
            parts.append((first.expression, isinstance(first, exp.Union)))
            if not isinstance(first.this, exp.SetOperation) or first.this.args.get("with_"):
                break
            first = first.this
        read = [(self._query(part, scope), gives_rows) for part, gives_rows in [(first.this, True), *reversed(parts)]]
        branches = [query or Select() for query, gives_rows in read if gives_rows]
        return Union(branches, bool(node.args.get("distinct")), bool(node.args.get("by_name")))

    def _select(self, node: exp.Expr, scope: _Scope) -> Select:
        select = Select(outer=scope.outer, is_grouped=bool(node.args.get("group")))
        conditions: list[tuple[exp.Expr, int | None]] = []
        for item, join in _joined_items(node):
            select.sources.append(self._source(item, join, scope, select))
            if join and join.args.get("on"):
                conditions.append((join.args["on"], len(select.sources) - 1))
        conditions += [(node.args["where"].this, None)] if node.args.get("where") else []
        inner = self._survey(node, scope, select)
        for condition, joined in conditions:
            for part in conjuncts(condition):
                self._condition(part, joined, select, inner)
        if isinstance(node, exp.Select):
            self._outputs(node, select)
        is_filtered = any(map(node.args.get, _DROPS_ROWS))
        select.keeps_rows = not is_filtered and all(source.side == "LEFT" for source in select.sources[1:])
        self._selects.append(select)
        return select

    def _source(self, item: exp.Expr, join: exp.Expr | None, scope: _Scope, select: Select) -> Source:
        rows: Relation | Query | None = None
        alias, renames = item.alias_or_name.lower(), self._renames(item)
        if isinstance(item, exp.Table) and (name := self._name(item)):
            if len(name) == 1 and name[0].lower() in scope.tables:
                rows, given = scope.tables[name[0].lower()]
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
        using = [each.this if isinstance(each, exp.Column) else each for each in _using_columns(join)]
        line = self._line(using[0] if using else item)
        side = join.text("kind").upper() if join.text("kind").upper() in ("SEMI", "ANTI") else join.text("side").upper()
        names = tuple(name_of(each, self._dialect) for each in using)
        return Source(alias, rows, renames, side, names, join.text("method").upper() == "NATURAL", line)

    def _is_array_of_a_source(self, name: Name, select: Select) -> bool:
        is_possible = len(name) > 1 and self._dialect in ("bigquery", "redshift")
        return is_possible and any(source.alias == name[0].lower() for source in select.sources)

    def _survey(self, node: exp.Expr, scope: _Scope, select: Select) -> dict[int, Query]:
        """Notes the columns and sums in its own expressions, and reads their subqueries, which it returns by id."""
        inner: dict[int, Query] = {}
        mentions: dict[Ref, None] = {}
        joins = [join for _, join in _joined_items(node) if join]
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
                    select.summed += self._refs_in(part)
                pending += part.iter_expressions()
        select.mentions = tuple(mentions)
        return inner

    def _refs_in(self, node: exp.Expr) -> list[Ref]:
        parts = node.walk(prune=lambda part: isinstance(part, exp.Query))
        return [ref for part in parts if isinstance(part, exp.Column) and (ref := ref_of(part, self._dialect))]

    def _condition(self, part: exp.Expr, joined: int | None, select: Select, inner: Mapping[int, Query]) -> None:
        line = self._line(part)
        if self._membership(part, line, select, inner):
            return
        if isinstance(part, (exp.EQ, exp.NullSafeEQ)):
            left, right = (ref_of(side, self._dialect) for side in (part.this, part.expression))
            if left and right:
                select.equalities.append(Equality(left, right, "where" if joined is None else "on", line, joined))
                return
        pinned = pinned_by(part, self._dialect)
        if pinned and (joined is None or pinned.qualifier == select.sources[joined].alias):
            select.pinned.append(pinned)
        if isinstance(part, exp.Or):
            for branch in alternatives(part):
                self._membership(branch, line, select, inner)
        refs = self._refs_in(part)
        if isinstance(part, (exp.Func, exp.ArrayOverlaps)) and not isinstance(part, exp.Connector) and len(refs) > 1:
            select.tested_together.append(tuple(refs))
        select.compared += refs if len(refs) > 1 or joined is not None else []

    def _membership(self, part: exp.Expr, line: int, select: Select, inner: Mapping[int, Query]) -> bool:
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
        refs = tuple(ref_of(column, self._dialect) for column in columns)
        select.memberships.append(Membership(refs, inner[id(listing)], form, line))
        return True

    def _outputs(self, node: exp.Select, select: Select) -> None:
        items = []
        for position, item in enumerate(node.expressions):
            star = item.this if isinstance(item, exp.Column) else item
            if isinstance(star, exp.Star):
                changed = [*(star.args.get("replace") or ()), *(star.args.get("rename") or ())]
                items += [(self._output_name(each, position), each.this) for each in changed]
                gone = [*(star.args.get("except_") or ()), *(each.this for each in star.args.get("rename") or ())]
                without = frozenset(self._output_name(each, position) for each in gone)
                select.stars.append(Star(item.text("table").lower(), without))
            elif isinstance(item, exp.Column) and item.name.lower() == UNKNOWN:
                select.stars.append(Star(item.text("table").lower()))  # As from dbt_utils.star().
            else:
                items.append((self._output_name(item, position), item.unalias()))
        select.outputs = [self._output(name, item) for name, item in items]
        select.multiplies_rows = multiplies_rows(items)
        select.grains = list(grains_of(node, items, self._dialect))
        for part in conjuncts(node.args["qualify"].this) if node.args.get("qualify") else ():
            select.pinned += filter(None, [pinned_by(part, self._dialect)])

    def _output(self, name: str, item: exp.Expr) -> Output:
        ref = ref_of(item, self._dialect)
        value = item.this if isinstance(item, exp.Cast) else item
        if isinstance(value, exp.Literal) and not is_unknown(value.name):
            return Output(name, None, label=value.name)
        return Output(name, ref, () if ref or item.find(exp.AggFunc, exp.Window) else tuple(self._refs_in(item)))

    def _output_name(self, item: exp.Expr, position: int) -> str:
        while isinstance(item, (exp.Cast, exp.Paren)):
            item = item.this
        name = item.args.get("alias") or (item.this if isinstance(item, exp.Column) else None)
        return name_of(name, self._dialect) if isinstance(name, exp.Identifier) else f"?{position}"


def _added_rows(query: Query | None, columns: tuple[str, ...]) -> Select:
    """They join those that the table has, so nothing is unique, and it may have other columns too."""
    sources = [Source("added", query, columns), Source("rest", None)]
    outputs = [Output(name, Ref("added", name)) for name in columns]
    return Select(sources, outputs, [Star("rest" if columns else "")], multiplies_rows=True, keeps_rows=False)


def _selects_from(query: exp.Expr, name: str) -> bool:
    return any(table.name.lower() == name and not table.db for table in query.find_all(exp.Table))


def _joined_items(node: exp.Expr) -> list[tuple[exp.Expr, exp.Expr | None]]:
    """Everything that a statement reads rows from, in order, each with the clause that joins it."""
    heads: list[tuple[exp.Expr, exp.Expr | None]] = []
    if isinstance(node, exp.Merge):
        heads.append((node.args["using"], node))
    elif isinstance(node, exp.Delete):
        heads += [(item, None) for item in node.args.get("using") or ()]
    heads += [(node.args["from_"].this, None)] if node.args.get("from_") else []
    heads += [(join.this, join) for join in node.args.get("joins") or ()]
    heads += [(lateral, None) for lateral in node.args.get("laterals") or ()]
    found = [each for item, join in heads for each in _flattened(item, join)]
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
    return found + [each for inner in joins for each in _flattened(inner.this, inner)]


def _using_columns(join: exp.Expr) -> list[exp.Expr]:
    return list(join.args.get("using") or ()) if isinstance(join, exp.Join) else []
