"""What a script's statements put into each column of the tables that they write."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from dbt_lineage_guard.code.sql.columns.mentions import LostColumn
from dbt_lineage_guard.code.sql.columns.names_in_scope import Scope
from dbt_lineage_guard.code.sql.columns.origins import Origins, Shape, Write, for_rows, shapeless, table_shape
from dbt_lineage_guard.code.sql.columns.queries import Shaper
from dbt_lineage_guard.code.sql.columns.shapes import stacked, with_names
from dbt_lineage_guard.code.sql.statements.table_names import table_name
from dbt_lineage_guard.code.sql.trees import trees_of
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.scripts import SqlText

ColumnsOf = Callable[[Relation], Sequence[str] | None]
_HOLDS_A_HIDDEN_QUERY = re.compile(
    r"(?im)(?:^|;)[ \t]*(?:do\s+(?:\$|language)|execute\s|(?:copy|unload)\s*\(|export\s)"
)


class ColumnWrites(NamedTuple):
    writes: list[Write]
    # False if a statement was not read, so that any input may reach any output.
    is_complete: bool


def column_writes(
    texts: Iterable[SqlText], lasting: Container[Relation], columns_of: ColumnsOf, lost: LostColumn | None = None
) -> ColumnWrites:
    """The texts run in order. A table that is not `lasting` only passes on what was put into it.

    The places that need a `lost` column are noted on it.
    """
    reader, writes, is_complete = _Statements(columns_of, lost), [], True
    for text in texts:
        is_complete &= not text.is_sketch and not _HOLDS_A_HIDDEN_QUERY.search(text.text)
        for tree in trees_of(text.text, text.dialect):
            if lost:
                lost.text, lost.first_line, lost.target = text, tree.line, None
            try:
                found = reader.writes_of(tree.root, text) if tree.root else None
            except RecursionError:
                found = None
            is_complete &= found is not None
            for write in found or ():
                if write.relation is None or write.relation in lasting:
                    writes.append(write)
                else:
                    reader.keep(write.relation, write)
    return ColumnWrites([*writes, *(Write(None, shape) for shape in reader.unread())], is_complete)


class _Statements:
    def __init__(self, columns_of: ColumnsOf, lost: LostColumn | None) -> None:
        self._columns_of, self._lost = columns_of, lost
        self._passing: dict[Relation, Shape] = {}
        self._read: set[Relation] = set()
        self._made: dict[Relation, Sequence[str]] = {}
        self._text: SqlText
        self._shaper: Shaper

    def keep(self, relation: Relation, write: Write) -> None:
        earlier = None if write.defines else self._passing.get(relation)
        self._passing[relation] = write.shape if earlier is None else stacked([earlier, write.shape])

    def unread(self) -> list[Shape]:
        """Such a table was probably renamed into place."""
        return [shape for relation, shape in self._passing.items() if relation not in self._read]

    def writes_of(self, root: exp.Expr, text: SqlText) -> list[Write] | None:
        self._text, self._shaper = text, Shaper(self._table, text.dialect, self._lost)
        if isinstance(root, (exp.Alter, exp.Command)):
            return []
        changing_ctes = any(not isinstance(cte.this, (exp.Query, exp.Values)) for cte in root.find_all(exp.CTE))
        if changing_ctes or not isinstance(root, (exp.Query, exp.DML, exp.Create)):
            return None
        if isinstance(root, exp.Query):
            into = root.args.get("into")
            relation = self._relation(into.this) if into else text.builds
            return [self._defined(relation, self._shaper.shape(root, Scope({})))]
        scope, target = self._shaper.scope_of(root, Scope({})), root.this
        table = target.this if isinstance(target, exp.Schema) else target
        listed = (
            [expression.name.lower() for expression in target.expressions] if isinstance(target, exp.Schema) else []
        )
        if isinstance(root, exp.Create):
            return self._created(root, self._relation(table), listed, scope)
        relation = self._relation(table)
        if isinstance(root, exp.Insert):
            shapes = self._inserted(root, table, listed or [name.lower() for name in table.alias_column_names], scope)
        else:
            shapes = self._changed(root, scope)
        writes = [Write(relation, shape) for shape in shapes]
        if (
            self._lost
            and relation
            and relation in self._lost.relations
            and self._lost.name in _assigned_names(root, listed)
        ):
            self._lost.named(root, self._lost.name, table_shape(relation, None).column(self._lost.name))
        return writes

    def _relation(self, table: exp.Expr | None) -> Relation | None:
        name = table_name(table, self._text.dialect) if isinstance(table, exp.Table) else None
        return self._text.relation_of(name) if name else None

    def _table(self, table: exp.Table) -> Shape:
        relation = self._relation(table)
        if relation is None:
            return Shape(is_open=True)
        self._read.add(relation)
        own = self._passing.get(relation)
        return table_shape(relation, self._columns(relation)) if own is None else own

    def _own_shape(self, table: exp.Table) -> Shape:
        relation = self._relation(table)
        return table_shape(relation, self._columns(relation)) if relation else Shape()

    def _columns(self, relation: Relation | None) -> Sequence[str] | None:
        return self._made.get(relation) or self._columns_of(relation) if relation else None

    def _defined(self, relation: Relation | None, shape: Shape) -> Write:
        if relation and not shape.is_open and not self._text.builds:
            self._made[relation] = shape.names
        return Write(relation, shape, defines=not self._text.is_sketch)

    def _created(self, create: exp.Create, relation: Relation | None, listed: list[str], scope: Scope) -> list[Write]:
        if create.kind not in ("TABLE", "VIEW") or relation is None:
            return []
        if isinstance(create.expression, (exp.Query, exp.Values)):
            if self._lost:
                self._lost.target = relation
            shape = self._shaper.shape(create.expression, scope)
            return [self._defined(relation, with_names(shape, listed))]
        if listed and not create.find(exp.LikeProperty):
            self._made[relation] = [
                expression.name.lower() for expression in create.this.expressions if _is_a_column(expression)
            ]
        return []

    def _inserted(self, insert: exp.Insert, table: exp.Table, listed: list[str], scope: Scope) -> Iterator[Shape]:
        if insert.expression is None:
            return
        shape = self._shaper.shape(insert.expression, scope)
        if self._lost and not insert.args.get("by_name"):
            self._lost.matched_by_position(insert.expression, [shape, Shape() if listed else self._own_shape(table)])
        placed = shape if insert.args.get("by_name") else self._placed(shape, table, listed)
        yield placed
        if conflict := insert.args.get("conflict"):
            keys = [column.name.lower() for key in conflict.args.get("conflict_keys") or () for column in key.walk()]
            chosen = frozenset().union(*map(placed.column, keys)) if keys else placed.values()
            both = Scope(scope.ctes, scope, [("excluded", placed), (table.alias_or_name.lower(), self._table(table))])
            chosen |= self._shaper.origins([conflict.args.get("where")], both)
            yield self._assigned(conflict.expressions, both)._replace(rows=for_rows(chosen))

    def _placed(self, shape: Shape, table: exp.Expr, listed: Sequence[str]) -> Shape:
        """Rows go in by position."""
        names = list(listed or self._columns(self._relation(table)) or ())
        if not names:
            return shapeless(shape.values())._replace(rows=shape.rows)
        return Shape(with_names(shape, names).columns[: len(names)], shape.rows)

    def _changed(self, change: exp.Expr, scope: Scope) -> Iterator[Shape]:
        """UPDATE, DELETE and MERGE."""
        rows = self._shaper.add_sources(change, scope)
        whens = change.args["whens"].expressions if change.args.get("whens") else []
        conditions = [change.args.get("where"), change.args.get("on"), *(when.args.get("condition") for when in whens)]
        rows |= for_rows(self._shaper.origins(conditions, scope))
        rows |= for_rows(scope.anything() if change.args.get("using_cond") else ())
        if isinstance(change, exp.Update):
            # It adds and removes no row, so its conditions decide only the columns that it sets.
            yield self._assigned(change.expressions, scope, rows)
            return
        yield Shape(rows=rows)
        for action in (when.args.get("then") for when in whens):
            values = action.expression if isinstance(action, exp.Insert) else None
            if isinstance(action, exp.Update) and action.expressions:
                yield self._assigned(action.expressions, scope)
            elif isinstance(values, exp.Tuple):
                row = Shape(tuple(("", self._shaper.origins([expression], scope)) for expression in values.expressions))
                listed = [expression.name.lower() for expression in action.this.expressions] if action.this else []
                yield self._placed(row, change.this, listed)
            elif isinstance(action, (exp.Insert, exp.Update)):
                yield shapeless(scope.anything())

    def _assigned(self, assignments: object, scope: Scope, chosen_by: Origins = frozenset()) -> Shape:
        if not isinstance(assignments, list) or not all(isinstance(assignment, exp.EQ) for assignment in assignments):
            return shapeless(scope.anything() | chosen_by)
        return Shape(
            tuple(
                (column.name.lower(), self._shaper.origins([assignment.expression], scope) | chosen_by)
                for assignment in assignments
                for column in assignment.this.find_all(exp.Column)
            )
        )


def _assigned_names(change: exp.Expr, listed: Sequence[str]) -> set[str]:
    """The columns of its target that an INSERT lists, or that an UPDATE or a MERGE sets."""
    assignments = (part for update in change.find_all(exp.Update) for part in update.expressions)
    inserted = (insert.this for insert in change.find_all(exp.Insert) if isinstance(insert.this, exp.Tuple))
    targets = [*(part.this for part in assignments if isinstance(part, exp.EQ)), *inserted]
    return {*listed, *(column.name.lower() for target in targets for column in target.find_all(exp.Column))}


def _is_a_column(definition: exp.Expr) -> bool:
    return isinstance(definition, (exp.ColumnDef, exp.Identifier))
