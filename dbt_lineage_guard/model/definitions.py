"""What DDL defines besides tables and views. None of these holds rows; each stands for other things."""

from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.names import Name
from dbt_lineage_guard.model.unknowns import Unknown

Verb = Literal["INSERT", "UPDATE", "DELETE", "TRUNCATE"]


class Routine(Struct, frozen=True, tag=True):
    """A function or a procedure."""

    name: Name
    # None if it is in a language that may run any SQL.
    body: str | None
    # Its parameters as written, which tell overloads apart.
    parameters: tuple[str, ...] = ()
    # Its own search path. Without one it has its caller's.
    schemas: tuple[str, ...] = ()


class TableTrigger(Struct, frozen=True, tag=True):
    # Of the table.
    name: Name
    trigger: str
    verbs: tuple[Verb, ...]
    body: str
    # What its body calls the changed rows.
    row_tables: tuple[str, ...] = ()


class Alias(Struct, frozen=True, tag=True):
    """Another name for the rows of a table: a synonym, a stream, a foreign table or a partition."""

    name: Name
    table: Name
    is_partition: bool = False
    # The values of a list partition.
    values: tuple[str, ...] = ()
    # The foreign server, which says in which database the table is.
    server: str | None = None


class PartitionKey(Struct, frozen=True, tag=True):
    name: Name
    column: str


class Server(Struct, frozen=True, tag=True):
    name: Name
    database: str


class Files(Struct, frozen=True, tag=True):
    """The files of an external table, or those that a pipe loads into a table."""

    name: Name
    locations: tuple[Name, ...]


class Stage(Struct, frozen=True, tag=True):
    name: Name
    location: Name


Definition = Routine | TableTrigger | Alias | PartitionKey | Server | Files | Stage


class RoutineCall(Struct, frozen=True):
    name: Name
    # What to report if no definition is found. None if it may well be one of the engine's own functions.
    if_missing: Unknown | None = None
    argument_count: int | None = None
    # It is given a date of the run.
    is_dated: bool = False
