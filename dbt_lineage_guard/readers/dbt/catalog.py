"""catalog.json: the columns that the warehouse reported for each node."""

from pathlib import Path

from msgspec import Struct

from dbt_lineage_guard.readers.dbt.artifacts import read_artifact


class _Column(Struct, kw_only=True):
    type: str = ""
    index: int = 0


class _Table(Struct):
    columns: dict[str, _Column]


class _Catalog(Struct):
    nodes: dict[str, _Table]
    sources: dict[str, _Table] = {}


def read_catalog(path: Path) -> dict[str, tuple[str, ...]]:
    """Node id -> its columns, in order. BigQuery also lists the fields of a struct, which are left out."""
    catalog = read_artifact(path, _Catalog, "catalog.json")
    return {
        key: tuple(
            name
            for name in sorted(table.columns, key=lambda name: table.columns[name].index)
            if "." not in name or name.partition(".")[0] not in table.columns
        )
        for key, table in (catalog.nodes | catalog.sources).items()
        if table.columns
    }


def read_column_types(path: Path, node: str) -> dict[str, str]:
    """Each column of one node, in lower case, with its type."""
    catalog = read_artifact(path, _Catalog, "catalog.json")
    table = (catalog.nodes | catalog.sources).get(node)
    return {name.lower(): column.type for name, column in table.columns.items()} if table else {}
