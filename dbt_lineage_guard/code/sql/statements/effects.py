"""What one statement does. A script is a sequence of these."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.model.access import ANY_DAYS, Days, Moment, Slice, WriteKind
from dbt_lineage_guard.model.definitions import Alias, Definition, RoutineCall, Verb
from dbt_lineage_guard.model.names import Name
from dbt_lineage_guard.model.unknowns import Unknown


class Read(NamedTuple):
    name: Name
    slice: Slice = ()
    days: Days | None = None
    as_of: Moment | None = None


class Write(NamedTuple):
    """One statement's change to a table. What the job does to it in all follows from all of them."""

    name: Name
    kind: WriteKind
    # What the database does to rows, which is what triggers go by.
    verbs: tuple[Verb, ...] = ("INSERT",)
    slice: Slice = ()
    days: Days | None = None
    commits_early: bool = False


class ColumnValues(NamedTuple):
    """What is known about the values of one column."""

    name: str = ""
    literals: tuple[str, ...] | None = None
    days: Days | None = None


class Result(NamedTuple):
    """The rows that a query gives, for the statement that stores them."""

    columns: tuple[ColumnValues, ...] = ()
    # False if a star hides the columns' positions.
    is_in_order: bool = True
    # The table whose rows they are, if it neither joins nor groups.
    rows_of: Name | None = None


class Create(NamedTuple):
    name: Name
    kind: Literal["table", "empty", "temporary", "view"]
    sources: tuple[Read, ...] = ()
    complete: bool = True
    # It keeps its query, to be refreshed with.
    materialized: bool = False
    # What becomes of one that has the name already.
    if_exists: Literal["fail", "keep", "replace"] = "fail"
    days: Days | None = None
    is_plain: bool = False
    # The functions that a view's query calls.
    calls: tuple[RoutineCall, ...] = ()


class Load(NamedTuple):
    """A library fills the table, and may have made it."""

    write: Write
    # False for an operator's table, of which it is not known when in the task it is filled.
    is_in_order: bool = True


class Refresh(NamedTuple):
    """The table is filled by the query that it was defined with."""

    name: Name


class Attach(NamedTuple):
    """In a job it hands a loaded table's rows to the parent. In a file of DDL it defines a partition."""

    partition: Alias


class Drop(NamedTuple):
    name: Name


class DropCode(NamedTuple):
    """DROP FUNCTION, PROCEDURE or TRIGGER."""

    name: Name
    is_trigger: bool
    table: str | None = None


class Rename(NamedTuple):
    old: Name
    new: Name


class Swap(NamedTuple):
    first: Name
    second: Name


class Use(NamedTuple):
    database: str | None = None
    # Where a bare name is looked for, in order.
    schemas: tuple[str, ...] = ()


class AttachDatabase(NamedTuple):
    """Names that start with the alias are in that database, and by default in that schema."""

    alias: str
    database: str
    schema: str


class ResetSchema(NamedTuple):
    """Bare names lead to the connection's own schema again."""


class Connect(NamedTuple):
    """A script starts, on the connection with that number."""

    session: int
    schemas: tuple[str, ...]
    commits: Literal["session", "script", "statement"]


class Step(NamedTuple):
    """A statement starts, and may fail."""

    is_conditional: bool = False


class Transaction(NamedTuple):
    action: Literal["begin", "commit", "rollback", "savepoint"]
    savepoint: str = ""


class Nested(NamedTuple):
    """A script inside a string, as in DO or EXECUTE IMMEDIATE."""

    script: str
    procedural: bool = False
    # It was put together from parts, so if it does not parse, that is no mistake in the source.
    is_built: bool = False


TableEffect = Read | Write | Result | Create | Load | Refresh | Attach | Drop | Rename | Swap
SessionEffect = Use | AttachDatabase | ResetSchema | Connect | Step | Transaction
Effect = TableEffect | SessionEffect | Definition | DropCode | RoutineCall | Nested | Unknown


def dated(effect: Effect) -> Effect:
    """For a statement with a date of the run, which may choose rows in ways that are not followed."""
    if isinstance(effect, Read):
        return effect._replace(days=effect.days or ANY_DAYS)
    return replace(effect, is_dated=True) if isinstance(effect, RoutineCall) else effect


def reads_in(effects: Iterable[Effect]) -> tuple[Read, ...]:
    return tuple(effect for effect in effects if isinstance(effect, Read))


def result_in(effects: Iterable[Effect]) -> Result:
    return next((effect for effect in effects if isinstance(effect, Result)), Result())
