"""Which database each connection is. One that is not configured is taken to be the warehouse, and we say so."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import unquote

from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import DIALECTS, Namespace, dialect_named, is_unknown, parse_name
from dbt_lineage_guard.model.settings import Connection

# One family's hooks and drivers are used to reach each other's engines.
_FAMILIES = ({"postgres", "redshift"}, {"databricks", "hive", "spark"}, {"athena", "presto", "trino"})


class Namespaces:
    def __init__(
        self,
        configured: Mapping[str, Connection],
        warehouses: Sequence[Namespace],
        places: Iterable[Place],
        environment: Mapping[str, str],
    ) -> None:
        self._configured, self._environment = configured, environment
        self._hook_dialects = {
            place.connection: place.dialect for place in places if place.connection and place.dialect
        }
        self._warehouses = list(warehouses) or [
            _namespace(dialect_named(connection.dialect or "") or "generic", connection.database, connection.schema)
            for connection in configured.values()
            if len(configured) == 1
        ]
        # Connection id -> what it was taken to be.
        self.assumed: dict[str, Namespace] = {}

    def of(self, place: Place) -> Namespace:
        name = None if is_unknown(place.connection or "") else place.connection
        known = (self._configured.get(name) or _from_environment(name, self._environment)) if name else None
        given = known or Connection()
        stated = dialect_named(given.dialect or "")
        hinted = place.dialect or self._hook_dialects.get(name or "") or _dialect_in(name or "")
        fitting = (warehouse for warehouse in self._warehouses if _are_related(stated or hinted, warehouse.dialect))
        warehouse = next(fitting, Namespace(stated or hinted or "generic"))
        dialect = stated or warehouse.dialect
        found = _namespace(dialect, place.database or given.database, place.schema or given.schema)
        # A connection's database is not SQL, so it may have capitals that folding has lost.
        is_the_warehouses = found.database.lower() in ("", warehouse.database.lower())
        namespace = Namespace(dialect, warehouse.database if is_the_warehouses else found.database, found.schema)
        if name and not known and not place.database:
            self.assumed[name] = namespace
        return namespace


def _namespace(dialect: str, database: str | None, schema: str | None) -> Namespace:
    if not DIALECTS[dialect].has_databases:
        database, schema = None, schema or database
    stored = [".".join(parse_name(part or "", dialect)) for part in (database, schema)]
    return Namespace(dialect, stored[0], stored[1] or DIALECTS[dialect].default_schema)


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
