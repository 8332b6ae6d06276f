"""SQLAlchemy's statements, which name tables through objects rather than in SQL."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from dbt_lineage_guard.code.values import Class, Instance, Opaque, as_text, options_of
from dbt_lineage_guard.model.evidence import Place, TableUse
from dbt_lineage_guard.model.names import UNKNOWN

_WRITES = {
    *("insert", "update", "delete", "add", "add_all", "merge"),
    *("bulk_insert_mappings", "bulk_save_objects", "bulk_update_mappings"),
}
_READS = {"select", "query", "join", "outerjoin", "select_from", "get"}
_STATEMENTS = {"select", "insert", "update", "delete", "CreateSchema"}


def is_statement(value: Any) -> bool:
    """Its tables were noted when it was built, so running it adds nothing."""
    path = value.path.split(".") if isinstance(value, Opaque) else [""]
    return path[0] == "sqlalchemy" and not _STATEMENTS.isdisjoint(path)


def table_uses(callee: Opaque, args: Sequence[Any], attribute: Callable[[Any, str], Any]) -> Iterator[TableUse]:
    name = callee.path.rpartition(".")[2]
    if name not in _WRITES | _READS or not (callee.path.startswith("sqlalchemy") or callee.place):
        return
    given = [
        option for arg in args for part in (arg if isinstance(arg, list) else [arg]) for option in options_of(part)
    ]
    if callee.path.endswith(f".Table.{name}"):
        given.append(Opaque("sqlalchemy.Table", None, callee.made_with))
    for table in filter(None, (_table_of(value, attribute) for value in given)):
        yield TableUse(table, "write" if name in _WRITES else "read", callee.place or Place(), exact=True)


def _table_of(value: Any, attribute: Callable[[Any, str], Any]) -> str | None:
    if isinstance(value, Opaque) and value.path.startswith("sqlalchemy") and value.path.endswith(".Table"):
        name, schema = value.made_with.get("name", value.made_with.get("0", UNKNOWN)), value.made_with.get("schema")
        metadata = value.made_with.get("metadata", value.made_with.get("1"))
        schema = schema or _schema_of(metadata)
    elif isinstance(value, (Class, Instance)):
        name, options = attribute(value, "__tablename__"), attribute(value, "__table_args__")
        options = options[-1] if isinstance(options, list) and options else options
        schema = options.get("schema") if isinstance(options, dict) else None
        schema = schema or _schema_of(attribute(value, "metadata"))
    else:
        return None
    return ".".join(as_text(part) for part in (schema, name) if part)


def _schema_of(metadata: Any) -> Any:
    is_metadata = isinstance(metadata, Opaque) and metadata.path.endswith(".MetaData")
    return metadata.made_with.get("schema") if is_metadata else None
