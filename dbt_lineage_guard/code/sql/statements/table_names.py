"""The name that a table in a syntax tree stands for."""

import re

from sqlglot import exp

from dbt_lineage_guard.code.sql.statements.spelled_names import locations_in
from dbt_lineage_guard.model.names import UNKNOWN, Name, fold, parse_name

_DUCKDB_FILE = re.compile(r"/|\.(csv|tsv|txt|parquet|(nd)?jsonl?|gz|zst|xlsx)$", re.IGNORECASE)


def table_name(table: exp.Table, dialect: str) -> Name | None:
    """None for what is no relation: a function, a file, a stage or a table variable."""
    head = table.this
    if _is_identifier_call(head):
        return name_from_value(head.expressions[0] if head.expressions else head.this, dialect)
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


def _is_identifier_call(node: object) -> bool:
    """`IDENTIFIER(...)`, for which only the later releases of sqlglot have a class."""
    is_plain_call = isinstance(node, exp.Anonymous) and node.name.upper() == "IDENTIFIER"
    return is_plain_call or type(node).__name__ == "DynamicIdentifier"


def locations_of(table: exp.Table, dialect: str) -> tuple[Name, ...]:
    """The file or the stage that stands in the place of a table."""
    is_a_path = isinstance(table.this, (exp.Var, exp.Literal)) or (
        isinstance(table.this, exp.Identifier) and _is_file(table, dialect)
    )
    return locations_in(table.name, dialect) if is_a_path else ()


def _is_file(table: exp.Table, dialect: str) -> bool:
    if dialect == "duckdb":
        return bool(_DUCKDB_FILE.search(table.name))
    return dialect in ("databricks", "spark") and "/" in table.name


def name_from_value(value: exp.Expr, dialect: str) -> Name:
    return (parse_name(value.name, dialect) if isinstance(value, exp.Literal) else ()) or (UNKNOWN,)


def common_table_name(table: exp.CTE, dialect: str) -> str:
    identifier = table.args["alias"].this
    if dialect in ("bigquery", "mysql") or not isinstance(identifier, exp.Identifier):
        return table.alias.lower()
    return fold(identifier.name, dialect, quoted=identifier.quoted)
