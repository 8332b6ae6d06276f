"""Names as SQL text. Every one is quoted, so that no name can be taken for syntax."""

import re

from sqlglot import Dialect, exp

from dbt_lineage_guard.code.sql.joins.keys import Conversion, Side, column_name
from dbt_lineage_guard.model.names import Relation

# sqlglot has no list for PostgreSQL or Snowflake, and these two cover theirs.
_RESERVED = {
    word for name in ("duckdb", "redshift") for word in Dialect.get_or_raise(name).generator_class.RESERVED_KEYWORDS
}


def quoted(name: str, dialect: str) -> str:
    return exp.Identifier(this=name, quoted=True).sql(None if dialect == "generic" else dialect)


def needs_quotes(column: str, dialect: str) -> bool:
    """For YAML that people will keep, where quotes around every name would be noise."""
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", column, re.ASCII) and column_name(column.lower(), dialect) == column
    return not is_plain or column.lower() in _RESERVED


def relation_sql(relation: Relation, dialect: str) -> str:
    return ".".join(quoted(part, dialect) for part in (relation.database, relation.schema, relation.name) if part)


def converted(column: str, conversion: Conversion) -> str:
    for step in conversion:
        column = f"cast({column} {step})" if step.startswith("as ") else f"{step}({column})"
    return column


def columns_sql(alias: str, side: Side, dialect: str) -> list[str]:
    pairs = zip(side.key.columns, side.conversions, strict=True)
    return [converted(f"{alias}.{quoted(column, dialect)}", conversion) for column, conversion in pairs]


def equality_sql(one: tuple[str, Side], other: tuple[str, Side], dialect: str) -> str:
    """Each side comes with its table's alias."""
    pairs = zip(columns_sql(*one, dialect), columns_sql(*other, dialect), strict=True)
    return " and ".join(f"{left} = {right}" for left, right in pairs)
