"""Statements that move rows between tables and files."""

import re
from collections.abc import Iterable, Iterator

from dbt_lineage_guard.code.sql.statements.changes import embedded_queries, query
from dbt_lineage_guard.code.sql.statements.effects import Create, Effect, Nested, Read, Write
from dbt_lineage_guard.code.sql.statements.spelled_names import (
    is_location,
    location_texts_at,
    locations_after,
    locations_at,
    locations_in,
    name_at,
    strings_at,
)
from dbt_lineage_guard.code.sql.tokens import Tokens, UnreadableSqlError, closing, find, key_at, skip, string_value
from dbt_lineage_guard.model.access import WriteKind
from dbt_lineage_guard.model.names import Name
from dbt_lineage_guard.model.unknowns import Unknown

# There a path is the start of the files' keys, not a whole folder or file.
_PATHS_ARE_PREFIXES = {"redshift", "snowflake"}
# They skip the files that they have loaded before.
_REMEMBER_LOADS = {"databricks", "snowflake"}


def copy(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """COPY in its Postgres, Redshift, DuckDB, Snowflake and Databricks forms."""
    into = key_at(tokens, 1) == "INTO"
    start = 1 + into
    if key_at(tokens, start) == "(":
        yield from query(tokens[start + 1 : closing(tokens, start)], dialect)
        yield from _written(_files_at(tokens, closing(tokens, start) + 2, dialect))
    elif key_at(tokens, start) == "FROM":
        yield Unknown("not-followed", "it copies a whole database")
    elif into and is_location(tokens, start):
        source = find(tokens, "FROM") + 1
        if key_at(tokens, source) == "(":
            yield from embedded_queries(tokens[source:], dialect)
        else:
            yield Read(name_at(tokens, source, dialect)[0])
        yield from _written(_files_at(tokens, start, dialect))
    else:
        name, end = name_at(tokens, start, dialect)
        direction = find(tokens, "FROM", "TO", start=end)
        if key_at(tokens, direction) == "TO":
            yield Read(name)
            yield from _written(_files_at(tokens, direction + 1, dialect))
        else:
            yield from map(Read, _loaded_files(tokens, direction + 1, dialect))
            yield Write(name, _kind(tokens, dialect))


def _kind(tokens: Tokens, dialect: str) -> WriteKind:
    is_forced = any(token.text.strip("'").upper() == "FORCE" for token in tokens)
    return "merge" if dialect in _REMEMBER_LOADS and not is_forced else "append"


def _loaded_files(tokens: Tokens, start: int, dialect: str) -> list[Name]:
    if key_at(tokens, start) == "(":  # A query over the files.
        start = find(tokens, "FROM", start=start + 1) + 1
    listed = strings_at(tokens, find(tokens, "FILES") + 1)
    folders = [text.rstrip("/") for text in location_texts_at(tokens, start)]
    is_at_the_top = not any("/" in folder.rpartition("://")[2] for folder in folders)
    # A pattern is matched against the whole path, so only at the top does it say where the files are.
    if dialect == "snowflake" and not listed and is_at_the_top:
        listed = list(filter(None, map(_as_wildcards, strings_at(tokens, find(tokens, "PATTERN") + 1))))
    if not listed:
        return _files_at(tokens, start, dialect)
    return [name for folder in folders for file in listed for name in locations_in(f"{folder}/{file}", dialect)]


def _as_wildcards(pattern: str) -> str | None:
    """A path that takes in all that a regular expression matches. None if it has groups or alternatives."""
    if re.search(r"[|(]", pattern):
        return None
    pieces = re.findall(r"(\[[^]]*\]|\\.|.)([*+?]|\{[\d,]*\})?", pattern.removeprefix("^").removesuffix("$"))
    literals = {"[.]": ".", "\\.": "."}
    plain = (
        "*" if repeats else literals.get(piece) or (piece if re.fullmatch(r"[\w/=-]", piece) else "*")
        for piece, repeats in pieces
    )
    return "".join(plain)


def _files_at(tokens: Tokens, start: int, dialect: str) -> list[Name]:
    return list(locations_at(tokens, start, dialect, is_prefix=dialect in _PATHS_ARE_PREFIXES))


def _written(files: Iterable[Name]) -> list[Write]:
    return [Write(name, "unknown", ()) for name in files]


def load(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """LOAD DATA fills a table from files; DuckDB's LOAD only loads an extension."""
    if key_at(tokens, 1) not in ("DATA", "XML"):
        return
    position = skip(tokens, find(tokens, "INTO", "OVERWRITE"), "INTO", "OVERWRITE", "TABLE")
    name, end = name_at(tokens, skip(tokens, position, "TEMP", "TEMPORARY", "TABLE"), dialect)
    yield from map(Read, locations_after(tokens, ("URIS", "INPATH", "INFILE"), dialect))
    words = {token.key for token in tokens[:position]}
    if key_at(tokens, position) in ("TEMP", "TEMPORARY"):
        yield Create(name, "temporary")
    elif "OVERWRITE" in words and key_at(tokens, skip(tokens, end, "OVERWRITE")) not in ("PARTITION", "PARTITIONS"):
        yield Write(name, "replace")
    else:
        yield Write(name, "merge" if words & {"OVERWRITE", "REPLACE", "IGNORE"} else "append")


def unload(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """Redshift has the query in a string, and Athena does not."""
    body = next((token for token in tokens if token.kind == "string"), None)
    if key_at(tokens, 2) in ("SELECT", "WITH"):
        yield from embedded_queries(tokens, dialect)
    elif body is None:
        raise UnreadableSqlError("UNLOAD has no body")
    else:
        yield Nested(string_value(body))
    yield from _written(_files_at(tokens, find(tokens, "TO") + 1, dialect))


def export(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """BigQuery's EXPORT DATA."""
    yield from embedded_queries(tokens, dialect)
    yield from _written(locations_after(tokens[: find(tokens, "AS")], ("URI",), dialect))


def put_or_get(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """Snowflake's `PUT file stage` and `GET stage folder`."""
    ends = [index for index in range(1, len(tokens)) if is_location(tokens, index) or tokens[index].kind == "location"]
    if dialect == "snowflake" and len(ends) > 1:
        yield from map(Read, locations_at(tokens, ends[0], dialect))
        yield from _written(locations_at(tokens, ends[1], dialect))
