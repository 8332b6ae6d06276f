"""Command-line database clients, and where each takes its SQL from."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dbt_lineage_guard.code.shell.processes import Options, Process, read_options
from dbt_lineage_guard.code.sql_files import sql_in
from dbt_lineage_guard.model.access import WriteKind
from dbt_lineage_guard.model.evidence import Clue, Commits, Place, SqlUse, TableUse
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown, search_path_in
from dbt_lineage_guard.model.unknowns import Unknown


class Client(NamedTuple):
    """Each field but the first lists options, with spaces between."""

    dialect: str
    text: str = ""
    file: str = ""
    database: str = ""
    schema: str = ""
    # Those that set a variable for its SQL, and any others that take a value.
    variable: str = ""
    others: str = ""


CLIENTS = {
    "bq": Client(
        "bigquery",
        database="--project_id",
        schema="--dataset_id",
        others="--destination_table --schema --source_format --destination_format --location --format --parameter -n "
        "--max_rows --field_delimiter -F --skip_leading_rows --time_partitioning_field --time_partitioning_type "
        "--clustering_fields --compression --label --job_id --max_bad_records --schema_update_option --view",
    ),
    "clickhouse-client": Client("clickhouse", "-q --query", "--queries-file", "-d --database", others="-h -u"),
    "duckdb": Client("duckdb", "-c -s -cmd", "-f -init", others="-separator -nullvalue"),
    "mysql": Client("mysql", "-e --execute", "", "-D --database", others="-h -u -P -S --host --user --port"),
    "psql": Client(
        "postgres",
        "-c --command",
        "-f --file",
        "-d --dbname",
        variable="-v --set --variable",
        others="-h --host -p --port -U --username -o --output -F -P -R -L -T",
    ),
    "snow": Client(
        "snowflake", "-q --query", "-f --filename", "--database --dbname", "--schema", "-D --variable", "-c"
    ),
    "snowsql": Client(
        "snowflake",
        "-q --query",
        "-f --filename",
        "-d --dbname",
        "-s --schemaname",
        "-D --variable",
        "-a -c -o -r -u -w",
    ),
    "spark-sql": Client("spark", "-e", "-f -i", "--database", variable="-d --define --hivevar"),
    "sqlcmd": Client("tsql", "-Q -q", "-i", "-d", variable="-v", others="-S -U -P -o -s -h"),
    "trino": Client("trino", "--execute", "-f --file", "--catalog", "--schema"),
}
# A database that is given as a URL, a connection string or a file.
_DATABASE = re.compile(r"(?:\w+://[^/]*/|(?:.* )?dbname=)([\w-]+)(?:[? ].*)?|(?:\S*/)?([\w-]+)\.(?:duck)?db")
# How each client refers to a variable.
_VARIABLES = {
    "postgres": r"""(?<!:):(['"]?)(\w+)\1""",
    "snowflake": r"(?:&\{?|<% *)()(\w+)(?:\}| *%>)?",
    "spark": r"\$\{(?:hivevar:)?()(\w+)\}",
    "tsql": r"\$\(()(\w+)\)",
}
_BQ_WITHOUT_ROWS = ("head", "ls", "mk", "show", "update", "version", "wait")


def client_clues(process: Process) -> Iterator[Clue]:
    client = CLIENTS[process.name]
    words = process.arguments
    if process.name == "mysql":  # Its password follows -p with no space.
        words = tuple(word for word in words if not word.startswith("-p"))
    elif process.name == "duckdb":  # Its flags are words after one dash.
        words = tuple(word for word in words if not re.fullmatch(r"-[a-z]{3,}", word) or word in " ".join(client))
    options = read_options(words, " ".join(client[1:]).split())
    place = _place(client, options, process.environment)
    if process.name == "bq":
        yield from _bq_clues(options, place, process)
        return
    # Each run of a client is a connection of its own.
    session = zlib.crc32(repr((words, process.input)).encode(errors="replace")) or 1
    is_one_transaction = process.name == "psql" and bool(options.values("-1", "--single-transaction"))
    for script in _scripts(client, options, process):
        if isinstance(script, Unknown):
            yield script
        else:
            yield SqlUse(script[0], place, session, "session" if is_one_transaction else script[1])


def _scripts(client: Client, options: Options, process: Process) -> Iterator[tuple[str, Commits] | Unknown]:
    sources = [pair for pair in options.given if pair[0] in f"{client.text} {client.file}".split()]
    if process.name == "duckdb":
        sources += [("-c", word) for word in options.positional[1:]]
    variables = dict(value.partition("=")[::2] for value in options.values(*client.variable.split()))
    for option, value in sources or [("", "-")]:
        is_inline = option in client.text.split()
        text = value if is_inline else process.read(value)
        if text is None and option:
            yield Unknown("not-followed", f"{process.name} runs {value}, which was not found")
        elif text is None:
            yield Unknown("not-followed", f"it runs {process.name} in a way that does not show all its tables")
        elif is_inline and client.dialect == "postgres":
            yield text, "script"
        else:
            yield from ((_with_variables(script, client, variables), "statement") for script in sql_in(text))


def _with_variables(text: str, client: Client, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        quote, name = found.groups()
        return quote + variables[name] + quote if name in variables else found[0]

    return re.sub(_VARIABLES[client.dialect], value, text) if variables else text


def _place(client: Client, options: Options, environment: Mapping[str, str]) -> Place:
    def plain(names: Iterable[str]) -> str | None:
        return next((name for name in names if re.fullmatch(r"[\w-]+", name) and not is_unknown(name)), None)

    given = options.values(*client.database.split())
    if client.dialect in ("duckdb", "mysql", "postgres"):
        given += options.positional[:1]
    addresses = filter(None, map(_DATABASE.fullmatch, given))
    database = plain([*given, *(found[1] or found[2] for found in addresses)])
    if client.dialect == "postgres":
        schema = search_path_in(" ".join([*given, environment.get("PGOPTIONS", "")]))
        return Place(None, "postgres", database or plain([environment.get("PGDATABASE", "")]), schema)
    return Place(None, client.dialect, database, plain(options.values(*client.schema.split())))


def _bq_clues(options: Options, place: Place, process: Process) -> Iterator[Clue]:
    verb, *names = options.positional or [""]
    match verb, names:
        case "query", _:
            yield from (SqlUse(text, place) for text in sql_in(" ".join(names) or process.input or UNKNOWN))
            kind = _bq_kind(options, "replace")
            yield from (TableUse(name, "write", place, kind=kind) for name in options.values("--destination_table"))
        case "load", [table, sources, *_] if "." in table or place.schema:
            yield from _in_buckets(sources.split(","), place, is_written=False)
            yield TableUse(table, "write", place, kind=_bq_kind(options, "append"))
        case "extract", [table, targets]:
            yield TableUse(table, "read", place)
            yield from _in_buckets(targets.split(","), place, is_written=True)
        case "cp", [sources, table]:
            yield from (TableUse(source, "read", place) for source in sources.split(","))
            yield TableUse(table, "write", place, kind=_bq_kind(options, "replace"))
        case _ if verb not in _BQ_WITHOUT_ROWS or options.values("--view"):
            yield Unknown("not-followed", "it runs bq in a way that does not show all its tables")


def _bq_kind(options: Options, usual: WriteKind) -> WriteKind:
    def is_on(*flags: str) -> bool:
        return options.last(*flags) in ("", "true", "True")

    return "replace" if is_on("--replace") else "append" if is_on("--append_table", "-a") else usual


def _in_buckets(paths: Sequence[str], place: Place, *, is_written: bool) -> list[TableUse]:
    return [TableUse(path, "write" if is_written else "read", place) for path in paths if path.startswith("gs://")]
