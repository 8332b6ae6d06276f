"""What one statement does. A script is a sequence of these."""

from typing import Literal, NamedTuple

from dbt_lineage_guard.model.names import Name
from dbt_lineage_guard.model.unknowns import Unknown


class Transfer(NamedTuple):
    """Rows move from `sources` into `targets`; either may be empty."""

    sources: tuple[Name, ...] = ()
    targets: tuple[Name, ...] = ()
    # The targets are filled by the queries that they were defined with.
    refreshes: bool = False


class Create(NamedTuple):
    name: Name
    kind: Literal["table", "empty", "temporary", "view"]
    sources: tuple[Name, ...] = ()
    complete: bool = True
    # It keeps its query, to be refreshed with.
    materialized: bool = False


class Load(NamedTuple):
    """A library fills the table, and may have made it."""

    name: Name


class Drop(NamedTuple):
    name: Name


class Rename(NamedTuple):
    old: Name
    new: Name


class Swap(NamedTuple):
    first: Name
    second: Name


class Use(NamedTuple):
    database: str | None = None
    schema: str | None = None


class ResetSchema(NamedTuple):
    """Bare names lead to the connection's own schema again."""


class Nested(NamedTuple):
    """A script inside a string, as in DO or EXECUTE IMMEDIATE."""

    script: str
    procedural: bool = False


Effect = Transfer | Create | Load | Drop | Rename | Swap | Use | ResetSchema | Nested | Unknown
