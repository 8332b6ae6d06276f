"""Whether two texts are the same query."""

from sqlglot import exp

from dbt_lineage_guard.code.sql.parsing import parse
from dbt_lineage_guard.code.sql.tokens import UnreadableSqlError
from dbt_lineage_guard.model.names import Namespace, fold


def is_the_same_query(first: str, second: str, namespace: Namespace) -> bool:
    """True if they differ only in layout, and in how fully they name their tables. False if that cannot be shown."""
    if first.strip() == second.strip():
        return True
    try:
        return _in_full(first, namespace) == _in_full(second, namespace)
    except UnreadableSqlError:
        return False


def _in_full(query: str, namespace: Namespace) -> str:
    tree, dialect = parse(query, namespace.dialect), namespace.dialect
    common_tables = {common.alias.lower() for common in tree.find_all(exp.CTE)}
    for table in list(tree.find_all(exp.Table)):
        is_named = bool(table.parts) and all(isinstance(part, exp.Identifier) for part in table.parts)
        # A bare name may mean the common table expression, so it is not taken for the stored table.
        if is_named and (table.db or table.name.lower() not in common_tables):
            name = tuple(fold(part.name, dialect, quoted=bool(part.args.get("quoted"))) for part in table.parts)
            relation = namespace.complete(name)
            for key, part in (("catalog", relation.database), ("db", relation.schema), ("this", relation.name)):
                table.set(key, exp.to_identifier(part, quoted=True))
    return tree.sql(comments=False)
