"""Statements that move rows between tables and files."""

from collections.abc import Iterator

from dbt_lineage_guard.code.sql.statements.changes import embedded_queries, query
from dbt_lineage_guard.code.sql.statements.effects import Create, Effect, Read, Write
from dbt_lineage_guard.code.sql.statements.spelled_names import is_location, name_at
from dbt_lineage_guard.code.sql.tokens import Tokens, closing, find, key_at, skip
from dbt_lineage_guard.model.unknowns import Unknown


def copy(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """COPY in its Postgres, Redshift, DuckDB, Snowflake and Databricks forms."""
    into = key_at(tokens, 1) == "INTO"
    start = 1 + into
    if key_at(tokens, start) == "(":
        yield from query(tokens[start + 1 : closing(tokens, start)], dialect)
    elif key_at(tokens, start) == "FROM":
        yield Unknown("not-followed", "it copies a whole database")
    elif into and is_location(tokens, start):
        source = find(tokens, "FROM") + 1
        if key_at(tokens, source) == "(":
            yield from embedded_queries(tokens[source:], dialect)
        else:
            yield Read(name_at(tokens, source, dialect)[0])
    else:
        name, end = name_at(tokens, start, dialect)
        exports = key_at(tokens, find(tokens, "FROM", "TO", start=end)) == "TO"
        yield Read(name) if exports else Write(name, "append")


def load(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """LOAD DATA fills a table from files; DuckDB's LOAD only loads an extension."""
    if key_at(tokens, 1) in ("DATA", "XML"):
        position = skip(tokens, find(tokens, "INTO", "OVERWRITE"), "INTO", "OVERWRITE", "TABLE")
        name = name_at(tokens, skip(tokens, position, "TEMP", "TEMPORARY", "TABLE"), dialect)[0]
        yield (
            Create(name, "temporary")
            if key_at(tokens, position) in ("TEMP", "TEMPORARY")
            else Write(name, "replace" if find(tokens, "OVERWRITE") < len(tokens) else "append")
        )
