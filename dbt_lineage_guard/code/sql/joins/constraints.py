"""The keys that CREATE TABLE, CREATE UNIQUE INDEX and ALTER TABLE declare."""

from collections.abc import Callable, Iterable, Iterator

from sqlglot import exp

from dbt_lineage_guard.code.sql.joins.conditions import name_of
from dbt_lineage_guard.code.sql.joins.keys import Constraint, Key
from dbt_lineage_guard.model.names import Relation

# The others accept a foreign key and never check it.
_ENFORCING = {"duckdb", "mysql", "oracle", "postgres", "tsql"}

RelationOf = Callable[[exp.Expr], Relation | None]


def enforces_keys(dialect: str) -> bool:
    return dialect in _ENFORCING


def listed_columns(tree: exp.Create, relation: Relation, dialect: str) -> Key | None:
    items = tree.this.expressions if isinstance(tree.this, exp.Schema) else ()
    columns = tuple(name_of(item.this, dialect) for item in items if isinstance(item, exp.ColumnDef))
    return Key(relation, columns) if columns else None


def constraints_of(tree: exp.Create | exp.Alter, relation_of: RelationOf, dialect: str) -> Iterator[Constraint]:
    if isinstance(tree.this, exp.Index):
        details, relation = tree.this.args.get("params"), relation_of(tree.this.args.get("table") or tree)
        columns = _names(details.args.get("columns") or (), dialect) if details else ()
        if relation and columns and tree.args.get("unique") and details and not details.args.get("where"):
            yield Constraint(Key(relation, columns))
        return
    relation = relation_of(tree.this)
    kinds = (exp.PrimaryKey, exp.PrimaryKeyColumnConstraint, exp.UniqueColumnConstraint, exp.Reference)
    for node in tree.find_all(*kinds, bfs=False):
        columns = _names(_constrained(node), dialect)
        if not relation or not columns:
            continue
        if not isinstance(node, exp.Reference):
            yield Constraint(Key(relation, columns), is_primary=not isinstance(node, exp.UniqueColumnConstraint))
        elif target := relation_of(node.this):
            is_waived = "NOT ENFORCED" in map(str, node.args.get("options") or ()) or tree.args.get("not_valid")
            referred = Key(target, _names(node.this.expressions, dialect))
            yield Constraint(Key(relation, columns), referred, is_enforced=enforces_keys(dialect) and not is_waived)


def _constrained(node: exp.Expr) -> list[exp.Expr]:
    if column := node.find_ancestor(exp.ColumnDef):
        return [column.this]
    listing = (
        node.parent if isinstance(node, exp.Reference) else node.this if isinstance(node.this, exp.Schema) else node
    )
    return listing.expressions if listing else []


def _names(items: Iterable[exp.Expr], dialect: str) -> tuple[str, ...]:
    """Nothing, if one of them is an expression."""
    names = []
    for item in items:
        while isinstance(item, (exp.Ordered, exp.Column)):
            item = item.this
        if not isinstance(item, exp.Identifier):
            return ()
        names.append(name_of(item, dialect))
    return tuple(names)
