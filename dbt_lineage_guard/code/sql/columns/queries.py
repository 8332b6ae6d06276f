"""The shape of a query: which input columns feed each of its columns, and which choose its rows.

sqlglot's own lineage needs every table's columns, follows one column at a time and leaves out filters and joins.
"""

from collections.abc import Callable, Iterable, Iterator

from sqlglot import exp

from dbt_lineage_guard.code.sql.columns.mentions import LostColumn
from dbt_lineage_guard.code.sql.columns.names_in_scope import Scope
from dbt_lineage_guard.code.sql.columns.origins import Origin, Origins, Rest, Shape, for_rows, shapeless, summarised
from dbt_lineage_guard.code.sql.columns.shapes import combined, side_by_side, with_names
from dbt_lineage_guard.code.sql.scopes import branches_of, common_table_meant, common_tables, joined_items
from dbt_lineage_guard.model.names import is_unknown

# Parts of an expression that choose the rows that it is computed over.
_CHOOSERS = {(exp.Window, "partition_by"), (exp.Window, "order"), (exp.Filter, "expression")}
_SUMMARIES = (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.Sum, exp.Avg, exp.Predicate)
_FILTERS = ("where", "having", "qualify", "connect", "prewhere", "limit", "offset")
# These change no value and choose no row, but fail without their columns.
_ONLY_SORT = ("order", "sort", "cluster", "distribute")
_MOST_RECURSIONS = 20


class Shaper:
    def __init__(
        self, shape_of_table: Callable[[exp.Table], Shape], dialect: str, lost: LostColumn | None = None
    ) -> None:
        self._shape_of_table, self._dialect, self._lost = shape_of_table, dialect, lost

    def shape(self, query: exp.Expr, outer: Scope) -> Shape:
        scope = self.scope_of(query, outer)
        if isinstance(query, exp.Select):
            return self._select(query, scope)
        if isinstance(query, exp.SetOperation):
            branches = [self.shape(branch, scope) for branch in branches_of(query)]
            if self._lost and not query.args.get("by_name"):
                self._lost.matched_by_position(query, branches)
            return self._limited(query, combined(query, branches), scope)
        if isinstance(query, (exp.Subquery, exp.Paren)):
            return self._limited(query, self.shape(query.this, scope), scope)
        if isinstance(query, exp.Table):
            return self._source(query, scope)
        if isinstance(query, exp.Values) and query.expressions:
            by_position = zip(*(row.expressions or [row] for row in query.expressions), strict=False)
            return Shape(tuple(("", self.origins(column, scope)) for column in by_position))
        return self._unread(query, scope)

    def scope_of(self, statement: exp.Expr, outer: Scope) -> Scope:
        """A new scope, which has the statement's CTEs."""
        ctes = dict(outer.ctes)
        for name, definition, start in common_tables(statement, self._dialect):
            scope = Scope(ctes, outer)
            ctes[name] = _renamed(self.shape(start or definition.this, scope), definition)
            for _ in range(_MOST_RECURSIONS if start else 0):
                before, ctes[name] = ctes[name], _renamed(self.shape(definition.this, scope), definition)
                if before == ctes[name]:
                    break
        return Scope(ctes, outer)

    def origins(self, expressions: Iterable[exp.Expr | None], scope: Scope) -> Origins:
        found: set[Origin] = set()
        pending = [(expression, False, False) for expression in expressions if isinstance(expression, exp.Expr)]
        for node, chooses, is_summary in pending:
            own = self._own_origins(node, scope)
            if own is None:
                is_summary |= isinstance(node, _SUMMARIES)
                for child in node.iter_expressions():
                    pending.append((child, chooses or (type(node), child.arg_key) in _CHOOSERS, is_summary))
            else:
                found |= for_rows(own) if chooses else summarised(own) if is_summary else own
        return frozenset(found)

    def add_sources(self, statement: exp.Expr, scope: Scope) -> Origins:
        """Adds a statement's tables and joins to the scope, and gives what decides their rows."""
        rows: set[Origin] = set()
        conditions: list[exp.Expr | None] = []
        for source, join in joined_items(statement):
            alias = source.alias or (source.this.alias if isinstance(source, exp.Lateral) else source.name)
            scope.sources.append((alias.lower(), self._source(source, scope)))
            rows |= scope.sources[-1][1].rows
            if isinstance(join, exp.Join):
                rows |= self._shared_keys(join, scope)
                conditions += (join.args.get("on"), join.args.get("match_condition"))
        return for_rows(self.origins(conditions, scope)) | rows

    def _own_origins(self, node: exp.Expr, scope: Scope) -> Origins | None:
        if isinstance(node, (exp.Select, exp.SetOperation)):
            shape = self.shape(node, scope)
            return shape.rows if isinstance(node.parent, exp.Exists) else shape.everything()
        if isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star):
            counts_rows = isinstance(node.parent, exp.Count)
            return frozenset() if counts_rows else self._star(node, scope).values()
        if isinstance(node, exp.Column):
            parts = [part.name.lower() for part in node.parts]
            origins = scope.resolve(parts)
            # The parts after a column's name are a struct's fields.
            self._named(node, self._lost.name if self._lost and self._lost.name in parts else "", origins)
            return origins
        return scope.anything() if isinstance(node, (exp.Columns, exp.PositionalColumn)) else None

    def _named(self, node: exp.Expr, name: str, origins: Origins) -> None:
        if self._lost:
            self._lost.named(node, name, origins)

    def _source(self, source: exp.Expr, scope: Scope) -> Shape:
        inner = source.this if isinstance(source, exp.Lateral) else source
        if isinstance(inner, exp.Table) and isinstance(inner.this, (exp.Identifier, exp.Dot)):
            cte = common_table_meant(inner, scope.ctes)
            shape = self._shape_of_table(inner) if cte is None else cte
        elif isinstance(inner, (exp.Subquery, exp.Values)):
            shape = self.shape(inner, scope)
        else:  # UNNEST, or a function that gives rows.
            parts = (child for child in inner.iter_expressions() if child.arg_key not in ("alias", "joins"))
            origins = self.origins(parts, scope)
            columns = tuple((name.lower(), origins) for name in source.alias_column_names)
            return Shape(columns, for_rows(origins), True, frozenset(map(Rest, origins)))
        if pivots := inner.args.get("pivots"):
            if self._lost:
                self.origins(pivots, Scope(scope.ctes, None, [("", shape)]))
            return shapeless(shape.everything())
        return _renamed(_renamed(shape, inner), source)

    def _shared_keys(self, join: exp.Join, scope: Scope) -> Origins:
        """The columns of USING or of a natural join."""
        shapes = [shape for _, shape in scope.sources]
        keys: Origins = frozenset()
        for name in (column.name.lower() for column in join.args.get("using") or ()):
            both = shapes[-1].column(name) | Scope({}, None, scope.sources[:-1]).resolve([name])
            self._named(join, name, both)
            keys |= both
        return for_rows(keys | scope.anything() if join.method == "NATURAL" else keys)

    def _select(self, select: exp.Select, scope: Scope) -> Shape:
        clauses = select.args
        rows = self.add_sources(select, scope)
        if clauses.get("match") or clauses.get("kind"):  # MATCH_RECOGNIZE, or SELECT AS STRUCT.
            return shapeless(rows | scope.anything())
        parts = [self._projection(expression, select, scope) for expression in select.expressions]
        shape = side_by_side(parts)
        rows |= shape.rows | for_rows(self._choosers(select, parts, scope))
        if self._lost:
            self.origins([*map(clauses.get, _ONLY_SORT), *(clauses.get("windows") or ())], scope)
        return shape._replace(rows=rows)

    def _projection(self, projection: exp.Expr, select: exp.Select, scope: Scope) -> Shape:
        if isinstance(projection, exp.Star) or (isinstance(projection, exp.Column) and projection.is_star):
            return self._star(projection, scope)
        origins, name = self.origins([projection], scope), _output_name(projection)
        if select.args.get("windows") and projection.find(exp.Window):
            origins |= for_rows(self.origins(select.args["windows"], scope))
        multiplies = projection.find(exp.Explode, exp.Unnest, exp.GenerateSeries, exp.Anonymous)
        rows = for_rows(origins) if multiplies and _gives_rows(multiplies, select) else frozenset()
        if is_unknown(name) or projection.is_star or projection.find(exp.Columns):
            return shapeless(origins)._replace(rows=rows)
        if isinstance(projection, exp.Alias):
            scope.aliases[name] = origins
        return Shape(((name, origins),), rows)

    def _star(self, node: exp.Expr, scope: Scope) -> Shape:
        star = node.this if isinstance(node, exp.Column) else node
        if isinstance(node, exp.Column):
            source = scope.source(node.table.lower())
            if source is None:  # A struct's fields.
                return shapeless(scope.resolve([part.name.lower() for part in node.parts[:-1]] or [node.table]))
            shape = source
        else:
            shape = _merging_duplicates(side_by_side(shape for _, shape in scope.sources), node.parent_select)
        changed = {
            modifier.alias.lower(): self.origins([modifier], scope) for modifier in star.args.get("replace") or ()
        }
        new_names = {modifier.this.name.lower(): modifier.alias.lower() for modifier in star.args.get("rename") or ()}
        left_out = {modifier.name.lower() for modifier in star.args.get("except_") or ()}
        for name in (*changed, *new_names, *left_out):
            self._named(star, name, shape.column(name))
        columns = [*shape.columns, *((n, shape.column(n)) for n in (*changed, *new_names) if n not in shape.names)]
        return Shape(
            tuple((new_names.get(n, n), changed.get(n, origins)) for n, origins in columns if n not in left_out),
            is_open=shape.is_open or bool(star.args.get("ilike")),
            rest=frozenset(
                Rest(remainder.origin, remainder.excluded.union(left_out, new_names)) for remainder in shape.rest
            ),
        )

    def _choosers(self, select: exp.Select, parts: list[Shape], scope: Scope) -> Iterator[Origin]:
        clauses, shape = select.args, side_by_side(parts)
        yield from self.origins(map(clauses.get, _FILTERS), scope)
        group, distinct = clauses.get("group"), clauses.get("distinct")
        keys = list(group.iter_expressions()) if group else []
        picks_one = distinct and distinct.args.get("on")
        keys += (picks_one.expressions or [picks_one]) if picks_one else []
        keys += _order_keys(select) if picks_one or clauses.get("limit") or clauses.get("offset") else []
        for key in keys:
            yield from _at_position(key, shape) if key.is_int else self.origins([key], scope)
        if distinct and not picks_one:
            yield from shape.values()
        if group and group.args.get("all"):
            plain = (
                part
                for output, part in zip(select.expressions, parts, strict=True)
                if not isinstance(output.unalias(), exp.AggFunc)
            )
            yield from side_by_side(plain).values()

    def _limited(self, query: exp.Expr, shape: Shape, scope: Scope) -> Shape:
        if not query.args.get("limit") and not query.args.get("offset"):
            return shape
        own = Scope(scope.ctes, scope, [("", shape)])
        keys = (_at_position(key, shape) if key.is_int else self.origins([key], own) for key in _order_keys(query))
        return shape._replace(rows=shape.rows.union(*map(for_rows, keys)))

    def _unread(self, query: exp.Expr, scope: Scope) -> Shape:
        tables = (table for table in query.find_all(exp.Table) if isinstance(table.this, exp.Identifier))
        return shapeless(origin for table in tables for origin in self._source(table, scope).everything())


def _output_name(projection: exp.Expr) -> str:
    """PostgreSQL names a cast after its column."""
    while isinstance(projection, (exp.Cast, exp.Paren)):
        projection = projection.this
    return projection.output_name.lower() if isinstance(projection, (exp.Alias, exp.Column, exp.Dot)) else ""


def _gives_rows(call: exp.Expr, select: exp.Select) -> bool:
    """A function in the select list that turns one row into many."""
    known = ("_elements", "_elements_text", "_each", "_each_text", "_to_table", "_keys", "_matches", "st_dump")
    return call.parent_select is select and (not isinstance(call, exp.Anonymous) or call.name.lower().endswith(known))


def _order_keys(query: exp.Expr) -> list[exp.Expr]:
    order = query.args.get("order")
    keys = [expression.this for expression in order.expressions] if order else []
    return [exp.Literal.number(0) if key.name.upper() == "ALL" else key for key in keys]


def _at_position(number: exp.Expr, shape: Shape) -> Origins:
    """Past what is known, any column may be meant."""
    index = int(number.name) - 1
    return shape.columns[index][1] if not shape.is_open and 0 <= index < len(shape.columns) else shape.values()


def _merging_duplicates(shape: Shape, select: exp.Select | None) -> Shape:
    """`*` shows the key of a USING join once. Engines differ on where, so positions are no longer known."""
    joins = select.args.get("joins") or () if select else ()
    if not any(join.args.get("using") or join.method == "NATURAL" for join in joins):
        return shape
    return shape._replace(columns=tuple((n, shape.column(n)) for n in dict.fromkeys(shape.names)), is_open=True)


def _renamed(shape: Shape, source: exp.Expr) -> Shape:
    names = [name.lower() for name in source.alias_column_names]
    return with_names(shape, names) if names else shape
