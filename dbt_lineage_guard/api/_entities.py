"""Entity relationships."""

from collections.abc import Sequence
from pathlib import Path

from dbt_lineage_guard.api._loading import workspace_of
from dbt_lineage_guard.features.relationships.results import Export, Relationship, RelationshipsResult
from dbt_lineage_guard.system.programs import Progress, quiet

__all__ = ["Relationship", "RelationshipsResult", "relationships"]


def relationships(
    folder: str | Path = ".",
    *,
    queries: Sequence[str | Path] = (),
    connection: str | None = None,
    dialect: str | None = None,
    read_dags: bool = True,
    origin: bool = False,
    tables: Sequence[str] = (),
    references: str | None = None,
    find: str | None = None,
    path: tuple[str, str] | None = None,
    verify: bool = False,
    dry_run: bool = False,
    export: Export | None = None,
    airflow_python: str | None = None,
    use_cache: bool = True,
    progress: Progress = quiet,
) -> RelationshipsResult:
    """The keys that tables are joined on. `queries` are files, folders or patterns, relative to the folder.

    Only `verify` connects to the warehouse. The answer to `references`, `path` or `export` is under that name.
    With `references`, `find` is a value of the key, for which each table gets the query that finds its rows.
    """
    from dbt_lineage_guard.features.relationships import steps
    from dbt_lineage_guard.features.relationships.request import Request
    from dbt_lineage_guard.project.load import LoadOptions

    request = Request(
        queries, connection, dialect, read_dags, origin, tables, references, find, path, verify, dry_run, export
    )
    return steps.relationships(workspace_of(folder), request, LoadOptions(airflow_python, use_cache, progress))
