"""The tables of an OpenLineage event: its datasets by OpenLineage's naming rules, corrected by its SQL."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dbt_lineage_guard.model.names import DATE, Name, dialect_named
from dbt_lineage_guard.model.runs import FILES, Dataset, Touched
from dbt_lineage_guard.model.scripts import ScriptLineage
from dbt_lineage_guard.model.storage import location_named
from dbt_lineage_guard.readers.runs.statements import temporary_tables

# Schemes of namespaces that are not a dialect's own name.
_SCHEMES = {"awsathena": "athena", "arn": "athena", "unitycatalog": "databricks", "crate": "generic"}
_SCHEMES |= dict.fromkeys(("db2", "oceanbase", "teradata", "vertica", "hana", "exasol"), "generic")
_QUERY = re.compile(r"(?:[\s(]|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*(?:select|with|from)\b", re.IGNORECASE)
_PART = re.compile(r'"([^"]+)"|([^."`]+)')

_DAY = r"20\d\d([-_]?)[01]\d\1[0-3]\d(T[\d:_.+-]+Z?)?"
_DATED_FOLDERS = re.compile(r"(?<![^/])(\w+=)?20\d\d/(\w+=)?[01]?\d(?:/(\w+=)?([0-3]?\d))?(?![^/])")


def files_named(namespace: str, name: str) -> Dataset | None:
    """A location in an object store, with `{date}` for its dates, so that it is the same one every day."""
    path = _DATED_FOLDERS.sub(_undated_folders, re.sub(rf"(?<!\d){_DAY}(?!\d)", DATE, name.lstrip("/")))
    is_a_store = "://" in namespace and not namespace.lower().startswith("file:")
    location = location_named(f"{namespace.rstrip('/')}/{path}") if is_a_store else None
    return Dataset(FILES, (location.database, location.name)) if location else None


def _undated_folders(found: re.Match[str]) -> str:
    keys = found.groups()[: 3 if found[4] else 2]
    return "/".join(f"{key or ''}{DATE}" for key in keys)


def table_named(namespace: str, name: str) -> Dataset | None:
    """None for a file, a topic or anything else that is no table. The name keeps its letter case."""
    scheme = re.split(r"[:+]", namespace.lower().removeprefix("jdbc:"))[0]
    dialect = _SCHEMES.get(scheme) or dialect_named(scheme)
    if scheme == "arn":
        name = name.removeprefix("table/").replace("/", ".") if ":glue:" in namespace else ""
    parts = tuple(quoted or bare for quoted, bare in _PART.findall(name))
    return Dataset(dialect, parts) if dialect and parts and "/" not in name else None


def names_of(dataset: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Its namespace and name, and then those that it links to: Spark names a table by its folder."""
    yield str(field(dataset, "namespace")), str(field(dataset, "name") or "")
    links = field(dataset, "facets", "symlinks", "identifiers")
    for link in links if isinstance(links, list) else ():
        yield str(field(link, "namespace")), str(field(link, "name") or "")


def field(value: Any, *keys: str) -> Any:
    """Producers fill facets as they like, so a missing or misshapen one is None."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def corrected(listed: Touched, sql: str, script: ScriptLineage) -> Touched:
    """Producers list a new view, an empty table or a temporary one as written, and what a view selects as read."""
    datasets = (*listed.inputs, *listed.outputs)
    words = set(re.findall(r"[\w$]+", sql.lower()))

    def placed(names: Iterable[Name]) -> tuple[Dataset, ...]:
        return tuple(_placed(name, datasets) for name in names)

    def beyond_the_sql(some: Sequence[Dataset]) -> list[Dataset]:
        return [
            dataset
            for dataset in some
            if script.unknown or dataset.dialect == FILES or dataset.name[-1].lower() not in words
        ]

    # dbt gives only a model's select, which may well name the model or a source of the same name.
    outputs = listed.outputs if _QUERY.match(sql) and not script.writes else beyond_the_sql(listed.outputs)
    # SQL that we cannot parse leaves no doubt if the producer could.
    doubts = (unknown.reason for unknown in script.unknown if not (datasets and unknown.kind == "unreadable"))
    return Touched(
        tuple(sorted({*placed(script.reads), *beyond_the_sql(listed.inputs)})),
        tuple(sorted({*placed(script.writes), *outputs})),
        tuple(placed((view.name, *view.reads)) for view in script.views),
        temporary_tables(sql),
        has_sql=True,
        doubt=listed.doubt or next(doubts, None),
    )


def _placed(name: Name, datasets: Sequence[Dataset]) -> Dataset:
    """The SQL has the right letter case, and the producer knows the database and the schema."""
    ending = [part.lower() for part in name]
    for dataset in datasets:
        if [part.lower() for part in dataset.name[-len(name) :]] == ending:
            return Dataset(dataset.dialect, (*dataset.name[: -len(name)], *name))
    return Dataset("", name)
