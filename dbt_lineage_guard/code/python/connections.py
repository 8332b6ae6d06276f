"""Which database a hook, client or engine talks to."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dbt_lineage_guard.code.values import as_text, is_certain, place_in
from dbt_lineage_guard.model.evidence import SCRATCH_DATABASE, Place
from dbt_lineage_guard.model.names import dialect_named, is_unknown, search_path_in

# A word in a library's dotted name -> its dialect, and the connection id that its hook has by default.
_ENGINES = {
    "redshift": ("redshift", "redshift_default"),
    "postgres": ("postgres", "postgres_default"),
    "psycopg": ("postgres", None),
    "pgconnection": ("postgres", None),
    "snowflake": ("snowflake", "snowflake_default"),
    "bigquery": ("bigquery", "google_cloud_default"),
    "databricks": ("databricks", "databricks_default"),
    "duckdb": ("duckdb", "duckdb_default"),
    "mysql": ("mysql", "mysql_default"),
    "mssql": ("tsql", "mssql_default"),
    "trino": ("trino", "trino_default"),
    "sqlite": ("sqlite", "sqlite_default"),
    "oracle": ("oracle", "oracle_default"),
    "clickhouse": ("clickhouse", "clickhouse_default"),
    "athena": ("athena", "aws_default"),
    "pyspark": ("spark", None),
}
_ANY_DATABASE = re.compile(r"\b(DbApiHook|JdbcHook|OdbcHook|get_hook|get_connection\w*|Connection\.get)$")
# No job needs to wait for the tables of Airflow itself.
AIRFLOWS_DATABASE = Place(None, "generic", SCRATCH_DATABASE)
_OPENS_AIRFLOWS_DATABASE = re.compile(r"airflow\.[\w.]*\b(create_session|settings\.Session)")
_OPENS_A_CONNECTION = re.compile(
    r"\b(connect|Client|get_client|create_engine|getOrCreate|PgConnectionString|URL|URL\.create)$"
)
_CHOOSES_A_DATABASE = re.compile(
    r"(\b(connect|Client|create_engine|execute_query|execute_statement|get_client|get_sqlalchemy_engine|URL|URL\.create)|Hook)$"
)


def place_of_call(held: Place | None, path: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Place | None:
    """Where a library call works. `held` is the connection of the object whose method it is."""
    return _with_chosen_database(held or _place_opened_by(path, args, kwargs), path, args, kwargs)


def _place_opened_by(path: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Place | None:
    """The connection that a library call opens or passes on."""
    dialect, default_id = next((engine for word, engine in _ENGINES.items() if word in path.lower()), (None, None))
    if _OPENS_AIRFLOWS_DATABASE.fullmatch(path):
        return AIRFLOWS_DATABASE
    held = place_in([*args, *kwargs.values()])
    first = args[0] if args else None
    database = _text(next((kwargs[key] for key in ("database", "dbname", "catalog", "project") if key in kwargs), None))
    if _ANY_DATABASE.search(path) or (dialect and path.endswith("Hook")):
        given = next((value for key, value in kwargs.items() if key.endswith("conn_id") and "aws" not in key), first)
        # PostgresHook's `schema` is an old name for the database.
        schema = _text(kwargs.get("schema"))
        database, schema = (database or schema, None) if dialect in ("postgres", "mysql") else (database, schema)
        return Place(default_id if given is None else as_text(given), dialect, database, schema)
    if held and dialect and not held.dialect:
        return replace(held, dialect=dialect)
    if path.startswith("gdaltools.") and (named := re.match(r"PG:.*?dbname=['\"]?([\w-]+)", as_text(first))):
        return Place(None, "postgres", _text(named[1]))
    if held or not _OPENS_A_CONNECTION.search(path):
        return held
    if dialect in ("duckdb", "sqlite"):
        file = as_text(first or kwargs.get("database") or SCRATCH_DATABASE)
        return Place(None, dialect, None if is_unknown(file) else posixpath.splitext(posixpath.basename(file))[0])
    url = re.match(r"(\w+)[\w+]*://[^/]*/([\w-]*)", as_text(first))
    if url and (dialect or url[1] not in ("http", "https")):  # Any web service has a `Client`.
        return Place(None, dialect_named(url[1]) or dialect, _text(url[2]))
    return Place(None, dialect, database) if dialect or path.endswith("create_engine") else None


def _with_chosen_database(
    place: Place | None, path: str, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Place | None:
    """With the database and schema that a call chooses, which outrank those of the connection that it was given."""
    if place is None or not _CHOOSES_A_DATABASE.search(path):
        return place
    address = as_text(args[0]) if args and "execute" not in path else ""
    options = [as_text(kwargs.get(key)) for key in ("options", "connect_args", "engine_kwargs")]
    schema = search_path_in(" ".join([address, *options]))
    if place.dialect == "snowflake" and (named := re.match(r"snowflake://[^/]*/[^/?]+/([\w-]+)", address)):
        schema = named[1]
    if place.dialect in ("databricks", "snowflake", "trino"):
        schema = _text(kwargs.get("schema")) or schema
    keys = ("database", "dbname", "catalog", "project", "project_id")
    database = (
        None if place.dialect in ("duckdb", "sqlite") else next(filter(None, map(_text, map(kwargs.get, keys))), None)
    )
    return replace(place, database=database or place.database, schema=schema or place.schema)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value and is_certain(value) else None
