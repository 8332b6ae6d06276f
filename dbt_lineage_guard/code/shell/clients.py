"""Command-line database clients, and where each takes its SQL from."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from dbt_lineage_guard.model.evidence import Clue, Place, SqlUse, TableUse
from dbt_lineage_guard.model.names import is_unknown, search_path_in
from dbt_lineage_guard.model.unknowns import Unknown

# Returns the text of a repository file that a path ends in, or None.
FileLookup = Callable[[str], str | None]


class Client(NamedTuple):
    dialect: str
    text_options: tuple[str, ...] = ()
    file_options: tuple[str, ...] = ()
    database_options: tuple[str, ...] = ()
    schema_options: tuple[str, ...] = ()


CLIENTS = {
    "bq": Client("bigquery", (), (), ("--project_id",), ("--dataset_id",)),
    "clickhouse-client": Client("clickhouse", ("-q", "--query"), ("--queries-file",), ("-d", "--database")),
    "duckdb": Client("duckdb", ("-c", "-s"), ("-f",)),
    "mysql": Client("mysql", ("-e", "--execute"), (), ("-D", "--database")),
    "psql": Client("postgres", ("-c", "--command"), ("-f", "--file"), ("-d", "--dbname")),
    "snow": Client("snowflake", ("-q", "--query"), ("-f", "--filename"), ("--database", "--dbname"), ("--schema",)),
    "snowsql": Client("snowflake", ("-q", "--query"), ("-f", "--filename"), ("-d", "--dbname"), ("-s", "--schemaname")),
    "spark-sql": Client("spark", ("-e",), ("-f",), ("--database",)),
    "sqlcmd": Client("tsql", ("-Q", "-q"), ("-i",), ("-d",)),
    "trino": Client("trino", ("--execute",), ("-f", "--file"), ("--catalog",), ("--schema",)),
}
# A database that is given as a URL, a connection string or a file.
_DATABASE = re.compile(r"(?:\w+://[^/]*/|(?:.* )?dbname=)([\w-]+)(?:[? ].*)?|(?:\S*/)?([\w-]+)\.(?:duck)?db")
_BQ_TABLE = re.compile(r"([\w-]+[:.])?\w+\.(?!(csv|jsonl?|avro|parquet|orc|gz)$)\w+(\$\w+)?")
_BQ_VERBS: dict[str, tuple[Literal["read", "write"], ...]] = {
    "load": ("write",),
    "extract": ("read",),
    "cp": ("read", "write"),
}


def client_clues(
    program: str, arguments: Sequence[str], given: str | None, lookup: FileLookup, variables: Mapping[str, str]
) -> Iterator[Clue]:
    client = CLIENTS[program]
    if program == "psql":  # -Atc is -At -c.
        arguments = [re.sub(r"^-[AaEeqtXx1]+(?=[cf]$)", "-", argument) for argument in arguments]
    place = _place(client, arguments, variables)
    texts = [*_values(arguments, client.text_options), *([given] if given else [])]
    if program in ("bq", "duckdb"):
        texts += [argument for argument in arguments if " " in argument.strip() and not argument.startswith("-")]
    for path in _values(arguments, client.file_options):
        if (text := lookup(path)) is None:
            yield Unknown("not-followed", f"{program} runs {path}, which was not found")
        else:
            texts.append(text)
    tables = list(_bq_tables(arguments, place)) if program == "bq" else []
    if not texts and not tables:
        yield Unknown("not-followed", f"it runs {program} in a way that does not show all its tables")
    yield from (SqlUse(text, place) for text in texts)
    yield from tables


def _place(client: Client, arguments: Sequence[str], variables: Mapping[str, str]) -> Place:
    def plain(names: Iterable[str]) -> str | None:
        return next((name for name in names if re.fullmatch(r"[\w-]+", name) and not is_unknown(name)), None)

    given = _values(arguments, client.database_options)
    takes_an_address = client.dialect in ("duckdb", "postgres")
    addresses = filter(None, map(_DATABASE.fullmatch, [*given, *arguments] if takes_an_address else ()))
    database = plain([*given, *(match[1] or match[2] for match in addresses)])
    if client.dialect == "postgres":
        addresses_and_options = [
            *(argument for argument in arguments if "options=" in argument),
            variables.get("PGOPTIONS", ""),
        ]
        schema = search_path_in(" ".join(addresses_and_options))
        return Place(None, "postgres", database or plain([variables.get("PGDATABASE", "")]), schema)
    return Place(None, client.dialect, database, plain(_values(arguments, client.schema_options)))


def _bq_tables(arguments: Sequence[str], place: Place) -> Iterator[TableUse]:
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
