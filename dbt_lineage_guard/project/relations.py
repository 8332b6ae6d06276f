"""Turns names into the relations that matter."""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.airflow import STAND_IN_DAY
from dbt_lineage_guard.model.evidence import SCRATCH_DATABASE
from dbt_lineage_guard.model.names import Name, Namespace, Relation, fold, is_catalog_table

_CATALOG_SCHEMAS = {"information_schema", "pg_catalog", "sys", "account_usage", "performance_schema"}
_STAND_IN_DATE = re.compile(r"(2001)[-_]?(0[12])[-_]?([0-3]\d)(?:t?\d{6})?(?!\d)", re.IGNORECASE)


def completed(names: Iterable[Name], namespace: Namespace) -> list[Relation]:
    """Leaves out what never needs a wait: the catalog, scratch databases and earlier days' shards."""
    relations = (_undated(namespace.complete(name)) for name in names if name and not _is_catalog(name))
    return [relation for relation in relations if relation and relation.database != SCRATCH_DATABASE]


def placed(access: Access, namespace: Namespace) -> Access | None:
    """A script's access, with its name completed. None for what `completed` leaves out."""
    return next((replace(access, relation=found) for found in completed([access.relation.spelling], namespace)), None)


def _is_catalog(name: Name) -> bool:
    if len(name) == 1:
        return is_catalog_table(name)
    in_catalog = _CATALOG_SCHEMAS.intersection(part.lower() for part in name[:-1]) or name[0].lower() == "system"
    return bool(in_catalog) or name[-1].lower().startswith(("__tables", "information_schema."))


def _undated(relation: Relation) -> Relation | None:
    """`events_{{ ds_nodash }}` was rendered for a stand-in day, which should not show."""
    date = _STAND_IN_DATE.search(relation.name)
    if date is None:
        return relation
    if "-".join(date.groups()) < STAND_IN_DAY:
        return None
    return Relation(relation.database, relation.schema, relation.name.replace(date[0], "{date}"))


def renamed(relation: Relation, renames: Mapping[str, str], dialect: str) -> Relation:
    """Each `*` on the right takes what a `*` on the left matched in the same part, or else the whole part."""
    for old, new in renames.items():
        patterns = (".*".join(map(re.escape, part.split("*"))).replace(".*", "(.*)") for part in old.split("."))
        parts = (relation.database, relation.schema)
        matches = [re.fullmatch(pattern, part, re.IGNORECASE) for pattern, part in zip(patterns, parts, strict=True)]
        if all(matches):
            database, schema = (_filled(p, m, dialect) for p, m in zip(new.split("."), matches, strict=True) if m)
            return Relation(database, schema, relation.name)
    return relation


def _filled(replacement: str, match: re.Match[str], dialect: str) -> str:
    first, *rest = (fold(piece, dialect) for piece in replacement.split("*"))
    taken = [*[match[0]] * len(rest), *match.groups()][-len(rest) :] if rest else []
    return first + "".join(value + piece for value, piece in zip(taken, rest, strict=True))
