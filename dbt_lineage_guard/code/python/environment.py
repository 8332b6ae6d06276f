"""Environment variables and Airflow's Variables, as code reads them when it runs."""

import re
from collections.abc import Mapping
from typing import Any

from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import ABSENT, DATA, Opaque, as_text, is_certain, may_be_absent, or_else, truth
from dbt_lineage_guard.model.evidence import Place, UnsetVariable
from dbt_lineage_guard.model.names import UNKNOWN

_NAMES_A_DATABASE_URL = re.compile(r"(db|database|pg|postgres|sql)\w*_(url|uri|dsn|conn\w*_str)|_dsn$", re.IGNORECASE)
_NAMES_A_DATABASE = re.compile(r"_(db_?name|database)$", re.IGNORECASE)
_NAMES_PART_OF_A_TABLE = re.compile(r"(dataset|schema|table)(_id|_name)?$", re.IGNORECASE)
_NAMES_A_LOCATION = re.compile(r"(path|uri|location|file)$", re.IGNORECASE)
_OVERRIDDEN = re.compile(
    r"\{\}|\[\]|null|true|false|yes|no|on|off|dev|development|local|test|testing|ci|qa|uat|sandbox", re.IGNORECASE
)
# A setting without a value here, which may be a URL in an object store.
A_LOCATION = Opaque("data.location")


class Environment(dict[str, Any]):
    """`os.environ` or a copy of it. Production may set more than we were told of."""


def environment_of(known: Mapping[str, str]) -> Environment:
    return Environment({**known, UNKNOWN: DATA})


def connection_named(name: Any) -> Opaque | None:
    """A variable that holds a database's address stands for a connection, with its own name as the id."""
    return Opaque("data", Place(as_text(name))) if _NAMES_A_DATABASE_URL.search(as_text(name)) else None


def when_unset(state: State, unset: UnsetVariable, default: Any) -> Any:
    """The default, unless production most likely sets a value: it is empty, a switch, or another stage's name."""
    is_overridden = isinstance(default, (str, bool)) and _OVERRIDDEN.fullmatch("".join(str(default).split()))
    if default is DATA or is_overridden or truth(default) is False:
        if _NAMES_PART_OF_A_TABLE.search(unset.name):
            state.unset_name_parts[unset] = None
        return A_LOCATION if _NAMES_A_LOCATION.search(unset.name) else DATA
    if isinstance(default, str) and is_certain(default):
        state.taken_defaults[unset.name] = default
    return default


def variable(state: State, environment: Mapping[str, Any], name: Any, default: Any = None) -> Any:
    name = as_text(name)
    if UNKNOWN in name:
        return DATA
    if connection := connection_named(name):
        return connection
    value = environment.get(name, ABSENT)
    if not may_be_absent(value):
        return value
    unset = when_unset(state, UnsetVariable(name, "env"), default)
    if unset is DATA and _NAMES_A_DATABASE.search(name):
        unset = Opaque("data", Place(name))  # Until it has a value, its name at least keeps that database apart.
    return or_else(value, unset)
