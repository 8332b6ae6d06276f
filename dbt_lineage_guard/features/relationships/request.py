"""What `relationships` is asked."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from dbt_lineage_guard.features.relationships.results import Export
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import DIALECTS, dialect_named


class Request(NamedTuple):
    queries: Sequence[str | Path]
    connection: str | None
    dialect: str | None
    read_dags: bool
    origin: bool
    tables: Sequence[str]
    references: str | None
    key_value: str | None
    path: tuple[str, str] | None
    verify: bool
    dry_run: bool
    export: Export | None


def refuse_contradictions(request: Request) -> None:
    if request.dialect and not dialect_named(request.dialect):
        raise InputError(f"unknown dialect {request.dialect!r}. The dialects are {', '.join(DIALECTS)}.")
    if request.export and request.export not in get_args(Export):
        raise InputError(f"unknown export {request.export!r}. They are {', '.join(get_args(Export))}.")
    if request.dry_run and (not request.verify or request.export):
        raise InputError("--dry-run shows the queries of --verify, as text or JSON")
    if request.key_value is not None and not request.references:
        raise InputError("--find needs --references, which names the table whose key it is")
    if sum(map(bool, (request.tables, request.references, request.path))) > 1:
        raise InputError("give only one of --table, --references and --path")
