"""Tells an engine's own functions from those of the user, which may touch any table."""

import re

from sqlglot import exp

from dbt_lineage_guard.model.unknowns import Unknown

_RUNS_TEXT = {"dblink", "dblink_exec", "openquery", "query", "query_table", "result_scan", "to_query"}
_BUILT_IN_SCHEMAS = {"information_schema", "ml", "net", "pg_catalog", "safe", "sys", "system"}
_POSTGRES = re.compile(
    r"(pg|jsonb?|regexp|string|array|generate|current|st|h3|ts|txid|set|to|make|system)_.*|system\$.*"
    r"|(set|next|curr)val|unnest|now|version|sleep|s?each|clock_timestamp|getdate"
)
_SPARK = re.compile(
    r"(read|ai|sql|json|variant|cloud)_.*|(pos)?explode.*|inline.*|range|stack|identifier|stream|event_log|collations"
)
# The engines in which a user's function is called without its schema, and their own functions that return rows.
_RETURN_ROWS = {
    "databricks": _SPARK,
    "duckdb": re.compile(
        r"(read|duckdb|pragma|parquet|iceberg|ducklake|json|st|generate|sniff|tpc\w+)_.*|.*_(scan|query|execute).*"
        r"|range|glob|unnest|repeat.*|summary|histogram.*"
    ),
    "postgres": _POSTGRES,
    "redshift": _POSTGRES,
    "snowflake": re.compile(
        r"flatten|generator|.*split_to_table|infer_schema|validate|directory|identifier|system\$.*"
    ),
    "spark": _SPARK,
}


def hidden_by(call: object, dialect: str, schema: str = "", *, gives_rows: bool = True) -> list[Unknown]:
    """For a call that stands where rows, or else side effects, are expected."""
    if isinstance(call, exp.Dot):
        owner = call.this.expression if isinstance(call.this, exp.Dot) else call.this
        if not isinstance(owner, exp.Expr):
            return [Unknown("not-followed", "it calls a function whose name is incomplete")]
        schema, call = owner.name, call.expression
    if not isinstance(call, exp.Anonymous) or schema.lower() in _BUILT_IN_SCHEMAS:
        return []
    name = call.name.lower()
    if dialect == "tsql" and name == "nodes":  # A method of an XML column.
        return []
    own = _RETURN_ROWS.get(dialect) if gives_rows or dialect in ("postgres", "redshift") else None
    if schema or name in _RUNS_TEXT or (own and not own.fullmatch(name)):
        return [
            Unknown(
                "not-followed", f"it calls {schema + '.' if schema else ''}{call.name}(), which may touch any table"
            )
        ]
    return []
