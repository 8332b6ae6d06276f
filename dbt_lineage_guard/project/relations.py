"""Turns names into the relations that matter."""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.evidence import SCRATCH_DATABASE
from dbt_lineage_guard.model.names import (
    Name,
    Namespace,
    Relation,
    fold,
    is_catalog_table,
    is_unknown,
    names_a_location,
)
from dbt_lineage_guard.model.stand_in_dates import days_in, undated

_CATALOG_SCHEMAS = {"information_schema", "pg_catalog", "sys", "account_usage", "performance_schema"}


def completed(names: Iterable[Name], namespace: Namespace) -> list[Relation]:
    """Leaves out what never needs a wait: the engine's own tables, and scratch databases."""
    relations = (namespace.complete(name) for name in names if name and not _is_catalog(name))
    return [undated_relation(relation) for relation in relations if relation.database != SCRATCH_DATABASE]


def placed(access: Access, namespace: Namespace) -> Access | None:
    """A script's access, with its name completed. None for what `completed` leaves out, and for an unknown name."""
    relation = next(iter(completed([access.relation.spelling], namespace)), None)
    if relation is None or is_unknown(str(relation)):
        return None
    return replace(access, relation=relation, days=days_in(access.relation.name) or access.days)


def undated_relation(relation: Relation) -> Relation:
    """`events_{{ ds_nodash }}` was rendered for a stand-in day, which should not show."""
    name, days = undated(relation.name)
    return Relation(relation.database, relation.schema, name) if days else relation


def _is_catalog(name: Name) -> bool:
    if names_a_location(name):
        return False
    if len(name) == 1:
        return is_catalog_table(name)
    in_catalog = _CATALOG_SCHEMAS.intersection(part.lower() for part in name[:-1]) or name[0].lower() == "system"
    return bool(in_catalog) or name[-1].lower().startswith(("__tables", "information_schema."))


def renamed(relation: Relation, renames: Mapping[str, str], dialect: str) -> Relation:
    """Each `*` on the right takes what a `*` on the left matched in the same part, or else the whole part."""
    if relation.is_location:
        return relation
    parts = (relation.database, relation.schema, relation.name)
    for old, new in renames.items():
        patterns = (".*".join(map(re.escape, part.split("*"))).replace(".*", "(.*)") for part in old.split("."))
        matches = [re.fullmatch(pattern, part, re.IGNORECASE) for pattern, part in zip(patterns, parts, strict=False)]
        if all(matches):
            filled = [
                _filled(part, match, dialect) for part, match in zip(new.split("."), matches, strict=True) if match
            ]
            return Relation(*filled, *parts[len(filled) :])
    return relation


def _filled(replacement: str, match: re.Match[str], dialect: str) -> str:
    first, *rest = (fold(piece, dialect) for piece in replacement.split("*"))
    taken = [*[match[0]] * len(rest), *match.groups()][-len(rest) :] if rest else []
    return first + "".join(value + piece for value, piece in zip(taken, rest, strict=True))
