"""Which database each connection is. One that is not configured is taken to be the warehouse, and we say so."""

import json
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from urllib.parse import unquote

from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import DIALECTS, Namespace, Relation, dialect_named, is_unknown, parse_name
from dbt_lineage_guard.model.settings import Connection
from dbt_lineage_guard.project.relations import renamed

# One family's hooks and drivers are used to reach each other's engines.
_FAMILIES = ({"postgres", "redshift"}, {"databricks", "hive", "spark"}, {"athena", "presto", "trino"})


class Namespaces:
    def __init__(
        self,
        configured: Mapping[str, Connection],
        warehouses: Sequence[Namespace],
        places: Sequence[Place],
        environment: Mapping[str, str],
        renames: Mapping[str, str] | None = None,
    ) -> None:
        self._configured, self._environment = configured, environment
        self._hook_dialects = {
            place.connection: place.dialect for place in places if place.connection and place.dialect
        }
        self._places = list(dict.fromkeys(places))
        databases = [
            _namespace(dialect_named(connection.dialect or "") or "generic", connection.database, connection.schema)
            for connection in configured.values()
        ]
        is_one_database = len({(namespace.dialect, namespace.database) for namespace in databases}) == 1
        self._warehouses = list(warehouses) or (databases[:1] if is_one_database else [])
        self._has_dbt = bool(warehouses)
        self._other_names = {old: new for old, new in (renames or {}).items() if _is_another_name(old)}
        # Connection id -> what it was taken to be.
        self.assumed: dict[str, Namespace] = {}

    def of(self, place: Place) -> Namespace:
        name = None if is_unknown(place.connection or "") else place.connection
        known = (self._entry(name) or _from_environment(name, self._environment)) if name else None
        given = known or Connection()
        stated = dialect_named(given.dialect or "")
        hinted = place.dialect or self._hook_dialects.get(name or "") or _dialect_in(name or "")
        fitting = (warehouse for warehouse in self._warehouses if _are_related(stated or hinted, warehouse.dialect))
        warehouse = next(fitting, Namespace(stated or hinted or "generic"))
        dialect = stated or warehouse.dialect
        found = _namespace(dialect, place.database or given.database, place.schema or given.schema)
        # A connection's database is not SQL, so it may have capitals that folding has lost.
        is_the_warehouses = found.database.lower() in ("", warehouse.database.lower())
        namespace = Namespace(
            dialect, warehouse.database if is_the_warehouses else found.database, found.schema, found.later_schemas
        )
        if name and not known and not place.database:
            self.assumed[name] = namespace
        return namespace

    def _entry(self, name: str) -> Connection | None:
        """An id outranks a pattern, and a longer pattern a shorter one."""
        if name in self._configured:
            return self._configured[name]
        patterns = [pattern for pattern in self._configured if fnmatchcase(name, pattern)]
        return self._configured[max(patterns, key=len)] if patterns else None

    def connection_ids(self) -> list[str]:
        """Those that are listed, and those that tasks use and that were assumed or fit a pattern."""
        used = (place.connection for place in self._places if place.connection and self._entry(place.connection))
        return list(dict.fromkeys([*(name for name in self._configured if "*" not in name), *used, *self.assumed]))

    def in_use(self) -> list[Namespace]:
        """dbt's come first."""
        listed = [Place(name) for name in self._configured]
        places = [*([Place()] if self._has_dbt else []), *listed, *self._places]
        return list(dict.fromkeys([*map(self.of, places), *self._warehouses[1:]]))

    def usual_name(self, relation: Relation) -> Relation:
        """By `rename`, where a database or a table goes by two names."""
        if not self._other_names:
            return relation
        return renamed(relation, self._other_names, self._dialect_of(relation.database))

    def _dialect_of(self, database: str) -> str:
        listed = (
            dialect_named(entry.dialect or "") for entry in self._configured.values() if entry.database == database
        )
        return next(filter(None, listed), None) or next((found.dialect for found in self._warehouses), "generic")


def _is_another_name(old: str) -> bool:
    """Other renames, such as `*.dev_*`, turn dbt's target into production's, and are not meant for tasks."""
    database, schema, *table = old.split(".")
    return bool(table) or ("*" not in database and schema == "*")


def _namespace(dialect: str, database: str | None, schema: str | None) -> Namespace:
    if not DIALECTS[dialect].has_databases:
        database, schema = None, schema or database
    stored = [".".join(parse_name(part, dialect)) for part in (database or "", *(schema or "").split(","))]
    return Namespace(dialect, stored[0], stored[1] or DIALECTS[dialect].default_schema, tuple(stored[2:]))


def _are_related(dialect: str | None, other: str) -> bool:
    return dialect in (None, other) or any({dialect, other} <= family for family in _FAMILIES)


def _dialect_in(connection: str) -> str | None:
    """Only Airflow's own default ids, such as `mysql_default`, are sure to say what they are."""
    return dialect_named(connection.removesuffix("_default")) if connection.endswith("_default") else None


def _from_environment(name: str, environment: Mapping[str, str]) -> Connection | None:
    text = environment.get(f"AIRFLOW_CONN_{name.upper()}", "").strip()
    kind = database = None
    if url := re.match(r"([\w-]+)://[^/]*/?([^?/]*)", text):
        kind, database = url[1], unquote(url[2])
    elif text.startswith("{"):
        try:
            kind, database = (json.loads(text).get(key) for key in ("conn_type", "schema"))
        except ValueError:
            return None
    dialect = dialect_named(str(kind))
    # For other engines Airflow's `schema` field means other things.
    return (
        Connection(dialect=dialect, database=database) if dialect in ("mysql", "postgres", "redshift", "tsql") else None
    )
