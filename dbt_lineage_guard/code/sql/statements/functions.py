"""Tells an engine's own functions from those of the user, which may touch any table."""

import re
from typing import Literal

from dbt_lineage_guard.model.definitions import RoutineCall
from dbt_lineage_guard.model.names import Name
from dbt_lineage_guard.model.unknowns import Unknown

# Where a call stands: in the place of a table, as the whole of a SELECT without one, or inside an expression.
Position = Literal["table", "statement", "expression"]

_RUNS_TEXT = {"dblink", "dblink_exec", "openquery", "query", "query_table", "result_scan", "to_query"}
_BUILT_IN_SCHEMAS = {"information_schema", "ml", "net", "pg_catalog", "safe", "sys", "system"}
_POSTGRES = re.compile(
    r"(pg|jsonb?|regexp|string|array|generate|current|st|h3|ts|txid|set|to|make|system)_.*|system\$.*"
    r"|(set|next|curr)val|unnest|now|version|sleep|s?each|clock_timestamp|getdate"
    r"|(sh)?(obj|col)_description|format|quote_\w+|has_\w+_privilege"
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
# In other engines a function inside an expression cannot read a table, or hardly ever does.
_SCALARS_READ_TABLES = {"mysql", "oracle", "postgres", "snowflake", "tsql"}
# The schemas of an engine's packages and of extensions, and T-SQL's methods, which look like a schema's functions.
_PACKAGES = re.compile(r"(dbms|utl|sdo|apex)_\w+|cortex|extensions|topology|postgis")
_METHODS = re.compile(r"nodes|value|query|exist|st[a-z]+|tostring|get(level|ancestor|descendant)|isdescendantof")
_EXTENSIONS = re.compile(r"(uuid|gen|ll|earth|hll|pgp)_.*|(word_)?similarity|unaccent|levenshtein|digest|crypt|hstore")


def call_of(name: Name, position: Position, dialect: str, argument_count: int | None = None) -> list[RoutineCall]:
    """Nothing for what is surely the engine's own."""
    schema, function = "".join(name[-2:-1]).lower(), name[-1].lower()
    if schema in _BUILT_IN_SCHEMAS or (
        dialect == "tsql" and schema not in ("", "dbo") and _METHODS.fullmatch(function)
    ):
        return []
    is_the_users = function in _RUNS_TEXT or _is_the_users(schema, function, position, dialect)
    shown = ".".join(name[-2:])
    missing = Unknown("not-followed", f"it calls {shown}(), which may touch any table", "functions", shown)
    return [RoutineCall(name, missing if is_the_users else None, argument_count)]


def _is_the_users(schema: str, function: str, position: Position, dialect: str) -> bool:
    if position == "expression":
        is_known = _PACKAGES.fullmatch(schema) or _POSTGRES.fullmatch(function) or _EXTENSIONS.fullmatch(function)
        return bool(schema) and dialect in _SCALARS_READ_TABLES and not is_known
    own = _RETURN_ROWS.get(dialect) if position == "table" or dialect in ("postgres", "redshift") else None
    return bool(schema) or bool(own and not own.fullmatch(function))
