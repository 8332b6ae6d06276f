"""What a call means when its source is not in the repository."""

import datetime
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.descriptions import Surroundings, built_in, built_in_function, described_clues, entry_for
from dbt_lineage_guard.code.python.bigquery_references import reference_made_by
from dbt_lineage_guard.code.python.connections import place_opened_by, with_chosen_database
from dbt_lineage_guard.code.python.frames import frame_call, frame_from, saved_in, saves_unseen
from dbt_lineage_guard.code.python.plain_operations import PURE_FUNCTIONS, safely
from dbt_lineage_guard.code.python.sqlalchemy_calls import is_statement
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Opaque,
    Partial,
    Provider,
    as_text,
    for_each_choice,
    options_of,
)
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.evidence import Clue, Place, SqlUse
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.unknowns import Unknown

_LOOKS_LIKE_SQL = re.compile(
    r"(\s|--[^\n]*\n|/\*.*?\*/|\()*"
    r"(select\s.*\sfrom\s|with\s.*\sas\s*\(|insert\s+(into|overwrite)\s|update\s+\S+\s.*set\s|delete\s+from\s"
    r"|merge\s+into\s|(create|drop|alter|refresh)\s[\w\s]{0,30}(table|view)\s|truncate\s|copy\s.*\s(from|to)\s)",
    re.IGNORECASE | re.DOTALL,
)
# Names too common to be SQL by themselves: they count on a connection, or when given something like SQL.
_MAY_RUN_SQL = {"execute", "execute_query", "query", "run", "run_query", "sql", "command", "query_df", "copy"}
_ONLY_PRINTS = re.compile(r"\b(print|pprint|_?log|logger|logging|getLogger|structlog|warnings)\b|(Error|Exception)$")
_NAMES_A_DATABASE_URL = re.compile(r"(db|database|pg|postgres|sql)\w*_(url|uri|dsn|conn\w*_str)|_dsn$", re.IGNORECASE)
_NAMES_A_DATABASE = re.compile(r"_(db_?name|database)$", re.IGNORECASE)
_HARMLESS = re.compile(
    r"\b(apprise|discord|opsgenie|pagerduty|sentry_sdk|slack\w*|smtp|telegram)\.|^urllib\.parse|\.dbtRunner$"
    # Clients of one service that is no warehouse, and browsers.
    r"|^(anthropic|ckanapi|github|gspread|jira|notion_client|openai|playwright|pyairtable|selenium)\."
    r"|\.GoogleCloudSecretManagerHook\b|^(urllib3\.util|requests\.adapters)\."
    # These only describe a table or a job. What is done with them is a call on the client.
    r"|^google\.cloud\.bigquery\.(\w+\.)?(\w+(Config|Options|Partitioning)|SchemaField|Dataset|Table)$"
)
_ON_A_CONNECTION = re.compile(
    r"(begin|close|commit|connect\w*|cursor|dispose|execution_options|fetch\w*|get_(conn\w*|client|uri|cursor|hook)"
    r"|get_sqlalchemy_engine|raw_connection|rollback|sessionmaker|Session|set_\w+|transaction|inspect|has_table"
    r"|create_all|has_schema|flush|write_row|create_engine|Client|getOrCreate|\w+Hook|\w+Config"
    r"|(create|delete|get|update)_(dataset|table)|PgConnectionString|mogrify|get_snowpark_session|URL)"
)
_COMPUTE_ONLY = {
    *sys.stdlib_module_names,
    *(
        "data",
        "attr",
        "attrs",
        "bs4",
        "chardet",
        "cryptography",
        "slugify",
        "tabulate",
        "dateutil",
        "furl",
        "geopandas",
        "jinja2",
        "lxml",
        "numpy",
        "openpyxl",
    ),
    *("click", "humanize", "rich", "typer", "xlsxwriter", "xmltodict"),
    *("pandas", "pendulum", "polars", "pyarrow", "pydantic", "pytz", "shapely", "tqdm", "unidecode", "yaml"),
} - {"importlib", "runpy", "multiprocessing", "http", "urllib", "ftplib"}
# These keep and fetch files, as the transfer operators in operators.yml do, and touch no table.
_FILES_ONLY = re.compile(
    r"(adlfs|fsspec|ftplib|ftputil|gcsfs|imap_tools|imaplib|minio|py7zr|s3fs|smart_open|xmlschema)\."
    r"|google\.cloud\.(storage|secretmanager)|azure\.storage\.|botocore\.(client|config)\.Config|boto3\.s3\."
    r"|airflow\..*\.(GCS|S3|SFTP|FTP|Wasb|Imap)Hook\b|paramiko\.(?!.*(exec_command|invoke_shell))"
    r"|(requests|httpx)\.(?!.*\b(post|put|patch|delete|request|send|stream)\b)"
    r"|urllib\.request\.(urlretrieve|URLopener)"
)
# These may also ask a service to load something. A task that shows tables is taken to show them all.
_MOVE_FILES = {"airflow", "boto3", "botocore", "http", "httpx", "paramiko", "requests", "urllib", "urllib3", "zeep"}
_AIRFLOWS_OWN = re.compile(r"airflow\.(?!providers\.)(?!.*(Operator|Sensor|Hook))")
_ORDINARY_METHODS = {
    *(name for kind in (str, list, dict, set, datetime.datetime) for name in dir(kind)),
    *("xcom_pull", "xcom_push", "read", "write", "close", "json", "subtract", "to_date_string", "to_dict"),
}


class Knowledge(NamedTuple):
    """Everything outside a task's own source that reading it depends on."""

    operators: Mapping[str, Description]
    functions: Mapping[str, Description]
    variables: Mapping[str, Any]
    around: Surroundings


class Outcome(NamedTuple):
    value: Any
    clues: Sequence[Clue] = ()
    # A call that counts as an unknown only if the task shows no table at all.
    quiet_unknown: Unknown | None = None


def fields_of(entry: Description, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return {**{str(i): arg for i, arg in enumerate(args)}, **dict(zip(entry.args, args, strict=False)), **kwargs}


def call_library(callee: Opaque, args: list[Any], kwargs: dict[str, Any], knowledge: Knowledge) -> Outcome:
    path, given = callee.path, [*args, *kwargs.values()]
    name, short_name = path.rpartition(".")[2], ".".join(path.split(".")[-2:])
    place = with_chosen_database(
        callee.place or saved_in(callee) or place_opened_by(path, args, kwargs), path, args, kwargs
    )
    # The class of an object that we cannot trace is unknown, so a method's own name has to do.
    by_method = [key for key in knowledge.functions if key.endswith(f".{name}") and key.split(".")[-2][:1].isupper()]
    if entry := entry_for(knowledge.functions, [path, *by_method]) or built_in_function(path):
        return _described(entry, path, args, kwargs, place, knowledge)
    if (made := frame_call(callee) or reference_made_by(callee, args, kwargs)) is not None:
        return Outcome(made)
    if short_name in PURE_FUNCTIONS and not (name == "str" and place):
        return Outcome(_compute(short_name, args, kwargs))
    if (value := _look_up(short_name, args, kwargs, knowledge)) is not NotImplemented:
        return Outcome(value)
    if _ONLY_PRINTS.search(path):
        return Outcome(Opaque(path))
    if path.startswith("gdaltools.ogr2ogr"):
        return Outcome(Opaque(path))
    if name == "execute" and (entry := _operator_entry(path, knowledge)):
        return Outcome(DATA, described_clues(entry, callee.made_with, knowledge.around))
    if re.search("(Operator|Sensor)$", name):
        return Outcome(Opaque(path, None, kwargs))
    if args and is_statement(args[0]):
        return Outcome(DATA)
    if not _HARMLESS.search(path) and (statements := _statements(name, given, is_on_a_connection=bool(callee.place))):
        uses = [SqlUse(text, place or Place()) for text in statements]
        return Outcome(frame_from(name, place), [*uses, *_destination(given, place, knowledge)])
    # An object keeps what it was made with; what a function returns is something else.
    made_with = fields_of(Description(), args, kwargs) if name[:1].isupper() else {}
    if path.endswith("HttpHook.run") and str(callee.made_with.get("method")).upper() in ("GET", "HEAD"):
        return Outcome(DATA)
    if path.endswith("HttpHook") or (path in ("boto3.client", "boto3.resource") and args[:1] == ["s3"]):
        return Outcome(Opaque("boto3.s3" if path.startswith("boto3") else path, None, made_with))
    return _unexplained(callee, Opaque(path, place, made_with), name)


def _described(
    entry: Description, path: str, args: list[Any], kwargs: dict[str, Any], place: Place | None, knowledge: Knowledge
) -> Outcome:
    name, given = path.rpartition(".")[2], [*args, *kwargs.values()]
    if path.startswith("gdaltools.") and name != "set_sql" and not place and given and isinstance(given[0], str):
        return Outcome(DATA)  # Its "table" is a layer of a file.
    if name in ("read_sql", "read_gbq") and args and re.fullmatch(r"[\w.-]+", as_text(args[0])):
        entry = replace(entry, sql=None, reads="{0}")  # These also take a table's name.
    if name in ("table", "save_as_table") and args and isinstance(args[0], list):
        args = [".".join(map(as_text, args[0])), *args[1:]]  # Snowpark also takes a name in parts.
    clues = described_clues(entry, fields_of(entry, args, kwargs), knowledge.around, place)
    return Outcome(frame_from(name, place), [*clues, *_destination(given, place, knowledge)])


def _destination(given: list[Any], place: Place | None, knowledge: Knowledge) -> list[Clue]:
    """BigQuery saves a query's rows where its job's configuration says."""
    configurations = (value for value in given if isinstance(value, Opaque) and value.path.endswith("QueryJobConfig"))
    entry = Description(writes="{destination?}", dialect="bigquery")
    return [
        clue
        for configuration in configurations
        for clue in described_clues(entry, configuration.made_with, knowledge.around, place)
    ]


def _compute(name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    return for_each_choice(lambda *chosen: safely(PURE_FUNCTIONS[name], *chosen, **kwargs), *args)


def _look_up(name: str, args: list[Any], kwargs: dict[str, Any], knowledge: Knowledge) -> Any:
    """Calls whose answer is in the configuration or the repository."""
    first = args[0] if args else next(iter(kwargs.values()), None)
    default = args[1] if len(args) > 1 else kwargs.get("default", kwargs.get("default_var", DATA))
    # An empty default usually means that production sets a value.
    default = default or DATA
    if name in ("os.getenv", "environ.get", "Variable.get") and _NAMES_A_DATABASE_URL.search(as_text(first)):
        return Opaque("data", Place(as_text(first)))  # Its name serves as the id of a connection.
    if name in ("os.getenv", "environ.get"):
        # Until it has a value, the name of a database's variable at least keeps that database apart.
        unset = Opaque("data", Place(as_text(first))) if _NAMES_A_DATABASE.search(as_text(first)) else DATA
        return knowledge.around.environment.get(as_text(first), unset if default is DATA else default)
    if name == "Variable.get":
        value = knowledge.variables.get(as_text(first), default)
        is_json_text = isinstance(value, str) and kwargs.get("deserialize_json")
        return _compute("json.loads", [value], {}) if is_json_text else value
    if name in ("builtins.open", "io.open", "Environment.get_template"):
        return for_each_choice(lambda path: knowledge.around.lookup(as_text(path)) or DATA, first)
    if name == "functools.partial" and args:
        return Partial(first, tuple(args[1:]), kwargs)
    if name in ("providers.Factory", "providers.Singleton", "providers.Callable", "providers.Resource"):
        return Provider(first, tuple(args[1:]), {key: value for key, value in kwargs.items() if key != "provides"})
    return NotImplemented


def _operator_entry(path: str, knowledge: Knowledge) -> Description | None:
    kind = [path.rpartition(".")[0]]
    return entry_for(knowledge.operators, kind) or entry_for(built_in("operators"), kind)


def _statements(name: str, given: list[Any], *, is_on_a_connection: bool) -> list[str]:
    def texts(value: Any) -> list[str]:
        items = [item for option in options_of(value) for item in (option if isinstance(option, list) else [option])]
        return [as_text(option) for item in items for option in options_of(item)]

    first = texts(given[0]) if given else []
    if first and name in _MAY_RUN_SQL and (is_on_a_connection or any(map(_LOOKS_LIKE_SQL.match, first))):
        return first
    if name == "execute" and first == [UNKNOWN]:
        return first
    if name in _ORDINARY_METHODS:
        return []
    return [text for value in given if isinstance(value, str) for text in texts(value) if _LOOKS_LIKE_SQL.match(text)]


def _unexplained(callee: Opaque, result: Opaque, name: str) -> Outcome:
    package = callee.path.partition(".")[0]
    unknown = Unknown(
        "not-followed",
        f"it calls {callee.path.strip('.') or 'a function'}, whose tables cannot be seen",
        "functions",
        callee.path.strip("."),
    )
    if (result.place or package == "sqlalchemy") and _ON_A_CONNECTION.fullmatch(name):
        return Outcome(DATA if name.startswith(("fetch", "mogrify")) else result)
    if callee.path.endswith("PgConnectionString.encode") and result.place and result.place.database:
        return Outcome(f"PG:dbname={result.place.database}")  # It is on its way into a command line.
    if callee.path in ("builtins.eval", "builtins.exec", "builtins.__import__"):
        return Outcome(ANYTHING, [unknown])
    if saves_unseen(callee):
        return Outcome(DATA, [Unknown("not-followed", f"it calls {name} on a data frame, whose tables cannot be seen")])
    if _HARMLESS.search(callee.path) or _FILES_ONLY.match(callee.path) or is_statement(result):
        return Outcome(result)
    if package in _COMPUTE_ONLY or name in _ORDINARY_METHODS or _AIRFLOWS_OWN.match(callee.path):
        return Outcome(result if result.place or package != "builtins" else DATA)
    if package in _MOVE_FILES and (not callee.place or "ssh" in callee.path):
        return Outcome(result, quiet_unknown=Unknown("not-followed", f"it shows no table, but uses {callee.path}"))
    # Making an object does little; using it will be noticed.
    return Outcome(result, quiet_unknown=unknown) if name[:1].isupper() else Outcome(result, [unknown])
