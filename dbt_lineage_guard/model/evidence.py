"""What a task was seen to do, before any name is completed or any SQL parsed."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from dbt_lineage_guard.model.dbt import DbtCommand

# Only `work` has needs. A sensor guards what it queries; a test neither needs nor guards.
Role = Literal["work", "test", "sensor", "control"]

# A database that lives only as long as its task.
SCRATCH_DATABASE = ":memory:"


class Place(Struct, frozen=True):
    """Where a statement runs, as far as the task says."""

    connection: str | None = None
    dialect: str | None = None
    database: str | None = None
    schema: str | None = None


class SqlUse(Struct, frozen=True):
    text: str
    place: Place = Place()


class TableUse(Struct, frozen=True):
    name: str
    access: Literal["read", "write"]
    place: Place = Place()
    exact: bool = False


class Awaited(Struct, frozen=True):
    """A job, a DAG or a table that a home-made sensor waits for."""

    target: str
    place: Place = Place()


class Gap(Struct, frozen=True):
    """Something that may touch tables and was not understood."""

    reason: str
    # What a user could describe to close it, as a configuration section and a key.
    section: Literal["operators", "functions", "jobs", "variables"] = "jobs"
    subject: str = ""


Clue = SqlUse | TableUse | DbtCommand | Awaited | Gap


class Evidence(Struct, frozen=True):
    role: Role = "work"
    clues: tuple[Clue, ...] = ()


def distinct(clues: Iterable[Clue]) -> tuple[Clue, ...]:
    return tuple(dict.fromkeys(clues))
