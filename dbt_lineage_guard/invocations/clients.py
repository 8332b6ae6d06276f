"""Command-line database clients, and where each takes its SQL from."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from dbt_lineage_guard.model.evidence import Clue, Gap, Place, SqlUse, TableUse

# Returns the text of a repository file that a path ends in, or None.
FileLookup = Callable[[str], str | None]


class Client(NamedTuple):
    dialect: str
    text_options: tuple[str, ...] = ()
    file_options: tuple[str, ...] = ()


CLIENTS = {
    "bq": Client("bigquery"),
    "clickhouse-client": Client("clickhouse", ("-q", "--query"), ("--queries-file",)),
    "duckdb": Client("duckdb", ("-c", "-s"), ("-f",)),
    "mysql": Client("mysql", ("-e", "--execute")),
    "psql": Client("postgres", ("-c", "--command"), ("-f", "--file")),
    "snowsql": Client("snowflake", ("-q", "--query"), ("-f", "--filename")),
    "spark-sql": Client("spark", ("-e",), ("-f",)),
    "sqlcmd": Client("tsql", ("-Q", "-q"), ("-i",)),
    "trino": Client("trino", ("--execute",), ("-f", "--file")),
}
_BQ_TABLE = re.compile(r"([\w-]+[:.])?\w+\.(?!(csv|jsonl?|avro|parquet|orc|gz)$)\w+(\$\w+)?")
_BQ_VERBS: dict[str, tuple[Literal["read", "write"], ...]] = {
    "load": ("write",),
    "extract": ("read",),
    "cp": ("read", "write"),
}


def client_clues(program: str, arguments: Sequence[str], given: str | None, lookup: FileLookup) -> Iterator[Clue]:
    client = CLIENTS[program]
    texts = [*_values(arguments, client.text_options), *([given] if given else [])]
    if program in ("bq", "duckdb"):
        texts += [argument for argument in arguments if " " in argument.strip() and not argument.startswith("-")]
    for path in _values(arguments, client.file_options):
        if (text := lookup(path)) is None:
            yield Gap(f"{program} runs {path}, which was not found")
        else:
            texts.append(text)
    tables = list(_bq_tables(arguments)) if program == "bq" else []
    if not texts and not tables:
        yield Gap(f"it runs {program} in a way that does not show all its tables")
    yield from (SqlUse(text, Place(dialect=client.dialect)) for text in texts)
    yield from tables


def _bq_tables(arguments: Sequence[str]) -> Iterator[TableUse]:
    place = Place(dialect="bigquery")
    yield from (TableUse(name, "write", place) for name in _values(arguments, ("--destination_table",)))
    # The value of an option may look like a table too, so each verb must have exactly as many as it takes.
    names = [argument for argument in arguments if _BQ_TABLE.fullmatch(argument)]
    for verb, accesses in _BQ_VERBS.items():
        if verb in arguments and len(names) == len(accesses):
            yield from (TableUse(name, access, place) for name, access in zip(names, accesses, strict=True))


def _values(arguments: Sequence[str], options: Sequence[str]) -> list[str]:
    following = [after for before, after in pairwise(arguments) if before in options]
    joined = [value for option, _, value in (a.partition("=") for a in arguments) if option in options and value]
    return following + joined
