"""Environment variables and Airflow's Variables, as code reads them when it runs."""

import re
from collections.abc import Mapping
from typing import Any

from dbt_lineage_guard.code.values import ABSENT, DATA, Opaque, as_text, or_else, truth
from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import UNKNOWN

_NAMES_A_DATABASE_URL = re.compile(r"(db|database|pg|postgres|sql)\w*_(url|uri|dsn|conn\w*_str)|_dsn$", re.IGNORECASE)
_NAMES_A_DATABASE = re.compile(r"_(db_?name|database)$", re.IGNORECASE)


class Environment(dict[str, Any]):
    """`os.environ` or a copy of it. Production may set more than we were told of."""


def environment_of(known: Mapping[str, str]) -> Environment:
    return Environment({**known, UNKNOWN: DATA})


def connection_named(name: Any) -> Opaque | None:
    """A variable that holds a database's address stands for a connection, with its own name as the id."""
    return Opaque("data", Place(as_text(name))) if _NAMES_A_DATABASE_URL.search(as_text(name)) else None


def default_of(default: Any) -> Any:
    """An empty default usually means that production sets a value."""
    is_empty_document = isinstance(default, str) and "".join(default.split()) in ("{}", "[]", "null")
    return DATA if is_empty_document or truth(default) is False else default


def variable(environment: Mapping[str, Any], name: Any, default: Any = None) -> Any:
    name = as_text(name)
    if UNKNOWN in name:
        return DATA
    if connection := connection_named(name):
        return connection
    unset = default_of(default)
    if unset is DATA and _NAMES_A_DATABASE.search(name):
        unset = Opaque("data", Place(name))  # Until it has a value, its name at least keeps that database apart.
    return or_else(environment.get(name, ABSENT), unset)
