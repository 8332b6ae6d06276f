"""Which of the pipeline's relations a run record means."""

import re
from collections.abc import Iterable
from functools import lru_cache

from dbt_lineage_guard.model.names import DIALECTS, Name, Namespace, Relation, fold
from dbt_lineage_guard.model.pipeline import Pipeline
from dbt_lineage_guard.project.relations import completed

# dbt builds a table under another name, and then swaps it in.
_DBT_DRAFT = re.compile(r"__dbt_(tmp|backup)\w*$", re.IGNORECASE)
_DATE = re.compile(r"(?<!\d)20\d\d[-_]?(0[1-9]|1[0-2])[-_]?[0-3]\d(t?\d{6})?(?!\d)", re.IGNORECASE)
# Some producers name the catalog that others leave out.
_DEFAULT_CATALOGS = ("awsdatacatalog", "spark_catalog", "hive_metastore")


class RecordedNames:
    def __init__(self, pipeline: Pipeline) -> None:
        written = (relation for job in pipeline.jobs.values() for relation in job.writes)
        self._known = {*pipeline.tables, *pipeline.views, *written}
        self._by_lower_case = {_lower(relation): relation for relation in sorted(self._known)}
        self._relation = lru_cache(maxsize=20_000)(self._find)

    def relations(self, names: Iterable[Name], namespace: Namespace, *, is_folded: bool) -> list[Relation]:
        """`is_folded` is for names out of SQL, whose letter case is the database's. A producer's may be as typed."""
        return list(filter(None, (self._relation(name, namespace, is_folded) for name in names)))

    def _find(self, name: Name, namespace: Namespace, is_folded: bool) -> Relation | None:
        if not DIALECTS[namespace.dialect].has_databases:
            name = name[-2:]
        for found in completed([(*name[:-1], _DBT_DRAFT.sub("", name[-1]))], namespace):
            # Without this, a table that is named after its day would be a new one on each.
            undated = Relation(found.database, found.schema, _DATE.sub("{date}", found.name))
            if known := self._known_as(found, namespace) or self._known_as(undated, namespace):
                return known
            if _DBT_DRAFT.search(name[-1]):
                return None
            database = "" if undated.database.lower() in _DEFAULT_CATALOGS else undated.database
            parts = (database, undated.schema, undated.name)
            folded = (fold(part, namespace.dialect, quoted=is_folded).replace("{DATE}", "{date}") for part in parts)
            return Relation(*folded)
        return None

    def _known_as(self, relation: Relation, namespace: Namespace) -> Relation | None:
        """Code whose connection is not configured has names with no database, and perhaps no schema."""
        database, schema, name = _lower(relation)
        spellings = [(database, schema, name), ("", schema, name)]
        if database in ("", *_DEFAULT_CATALOGS):
            spellings += [(catalog, schema, name) for catalog in _DEFAULT_CATALOGS]
        if schema == DIALECTS[namespace.dialect].default_schema.lower():
            spellings.append(("", "", name))
        matches = (self._by_lower_case.get(spelling) for spelling in spellings)
        return relation if relation in self._known else next(filter(None, matches), None)


def _lower(relation: Relation) -> tuple[str, str, str]:
    return relation.database.lower(), relation.schema.lower(), relation.name.lower()
