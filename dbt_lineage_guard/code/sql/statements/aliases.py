"""DDL for what stands for a table or for files: partitions, streams, synonyms, stages, external tables and pipes."""

from collections.abc import Iterator
from itertools import pairwise

from dbt_lineage_guard.code.sql.statements.effects import Effect, Read, Write
from dbt_lineage_guard.code.sql.statements.file_transfers import copy
from dbt_lineage_guard.code.sql.statements.spelled_names import locations_after, name_at, names_at
from dbt_lineage_guard.code.sql.tokens import (
    Tokens,
    closing,
    comma_separated,
    find,
    key_at,
    outermost,
    skip,
    string_value,
)
from dbt_lineage_guard.model.definitions import Alias, Files, PartitionKey, Server, Stage
from dbt_lineage_guard.model.names import Name, names_a_location

_LOCATION_OPTIONS = ("LOCATION", "EXTERNAL_LOCATION", "URIS", "PATH")


def about_table(name: Name, options: Tokens, dialect: str) -> Iterator[Effect]:
    """What the text between a new table's name and its query says about where its rows are."""
    for index in outermost(options):
        words = tuple(token.key for token in options[index : index + 3])
        if words[:2] == ("PARTITION", "OF"):
            yield partition(name, name_at(options, index + 2, dialect)[0], options[index:])
        elif words[:2] == ("INHERITS", "("):
            yield Alias(name, names_at(options, index + 2, dialect)[0], is_partition=True)
        elif words == ("PARTITION", "BY", "LIST") and key_at(options, index + 5) == ")":
            yield PartitionKey(name, options[index + 4].text.strip('"').lower())
        elif words[0] == "SERVER":
            schema = _option(options[index:], "SCHEMA_NAME") or "".join(name[-2:-1])
            table = (schema, _option(options[index:], "TABLE_NAME") or name[-1])
            yield Alias(name, table, server=name_at(options, index + 1, dialect)[0][-1])
    after_columns = closing(options, 0) if key_at(options, 0) == "(" else 0
    if locations := locations_after(options[after_columns:], _LOCATION_OPTIONS, dialect):
        yield Files(name, locations)


def partition(name: Name, parent: Name, bounds: Tokens) -> Alias:
    start = find(bounds, "IN") + 1
    items = comma_separated(bounds[start + 1 : closing(bounds, start)]) if key_at(bounds, start) == "(" else []
    literals = [item[0] for item in items if len(item) == 1 and (item[0].kind == "string" or item[0].text.isdigit())]
    values = tuple(string_value(token) if token.kind == "string" else token.text for token in literals)
    return Alias(name, parent, is_partition=True, values=values if len(values) == len(items) else ())


def other_object(tokens: Tokens, dialect: str) -> Iterator[Effect]:
    """CREATE STREAM, SYNONYM, STAGE, PIPE or SERVER."""
    position = skip(tokens, 1, "OR", "REPLACE", "ALTER", "PUBLIC", "TEMP", "TEMPORARY", "EDITIONABLE")
    kind = key_at(tokens, position)
    if kind not in ("STREAM", "SYNONYM", "STAGE", "PIPE", "SERVER"):
        return
    name, end = name_at(tokens, position + 1, dialect)
    if kind == "STREAM" and (source := find(tokens, "TABLE", "VIEW", "CLONE", start=end)) < len(tokens):
        yield Alias(name, name_at(tokens, source + 1, dialect)[0])
    elif kind == "SYNONYM":
        yield Alias(name, name_at(tokens, end + 1, dialect)[0])
    elif kind == "STAGE":
        yield from (Stage(name, location) for location in locations_after(tokens, ("URL",), dialect))
    elif kind == "SERVER" and (database := _option(tokens, "DBNAME")):
        yield Server(name, database)
    elif kind == "PIPE" and (start := find(tokens, "COPY")) < len(tokens):
        effects = list(copy(tokens[start:], dialect))
        sources = tuple(read.name for read in effects if isinstance(read, Read) and names_a_location(read.name))
        yield from (Files(write.name, sources) for write in effects if isinstance(write, Write) and sources)


def _option(tokens: Tokens, key: str) -> str | None:
    """From `OPTIONS (key 'value')`."""
    values = (value for token, value in pairwise(tokens) if token.key == key)
    return next((string_value(value) for value in values if value.kind == "string"), None)
