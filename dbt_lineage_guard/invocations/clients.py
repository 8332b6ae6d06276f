"""Command-line database clients, and where each takes its SQL from."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dbt_lineage_guard.model.evidence import Clue, Gap, Place, SqlUse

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
    if not texts or _values(arguments, ("--destination_table",)):
        yield Gap(f"it runs {program} in a way that does not show all its tables")
    for text in texts:
        # psql's \copy is COPY; its other backslash commands move no data.
        lines = [line.replace("\\copy", "copy") for line in text.splitlines()]
        sql = "\n".join(line for line in lines if not line.lstrip().startswith("\\"))
        yield SqlUse(sql, Place(dialect=client.dialect))


def _values(arguments: Sequence[str], options: Sequence[str]) -> list[str]:
    following = [after for before, after in pairwise(arguments) if before in options]
    joined = [value for option, _, value in (a.partition("=") for a in arguments) if option in options and value]
    return following + joined
