"""The table behind an asset's URI, when it names one."""

import re
from urllib.parse import unquote

from dbt_lineage_guard.model.airflow import Asset
from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import dialect_named

_FILE_BACKED = ("duckdb", "sqlite")


def table_of(asset: Asset) -> tuple[str, Place] | None:
    """`postgres://host/db/schema/table`, `bigquery://project/dataset/table`, and their dotted forms."""
    # OpenLineage's namespace for BigQuery, which Cosmos uses, is the bare word.
    scheme, _, rest = re.sub(r"^bigquery/", "bigquery://", asset.uri).partition("://")
    dialect = dialect_named(scheme.removeprefix("aws"))
    if asset.is_alias or not (dialect or scheme == "table"):
        return None
    host, *path = unquote(rest.partition("?")[0]).rstrip("/").split("/")
    if dialect in _FILE_BACKED:
        files = [index for index, part in enumerate(path) if part.endswith((".duckdb", ".db", ".sqlite"))]
        path = path[files[-1] + 1 :] if files else path
    if dialect == "bigquery" and host:
        path = [host, *path]
    parts = (path[-1].split(".") if path and "." in path[-1] else path)[-3:]
    return (".".join(parts), Place(dialect=dialect)) if parts else None


def with_separator(uri: str, separator: str) -> str:
    """The URI of the same table, with that between its database, schema and name."""
    table = table_of(Asset(uri=uri))
    name = table[0] if table else ""
    for spelling in (name, name.replace(".", "/")):
        if name and uri.endswith(spelling):
            return uri.removesuffix(spelling) + name.replace(".", separator)
    return uri
