"""What a task was seen to do: in its code, before any name is completed or any SQL parsed, and in its runs."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.model.access import Days, Mode, WriteKind
from dbt_lineage_guard.model.dbt import DbtCommand, ServiceJob
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.unknowns import Unknown

# Only `work` has needs. A sensor guards what it queries; a test neither needs nor guards.
Role = Literal["work", "test", "sensor", "control"]

# When changes are committed: at the end of the session, of each script, or of each statement.
Commits = Literal["session", "script", "statement"]

# A database that lives only as long as its task.
SCRATCH_DATABASE = ":memory:"

_CLOSE_SECONDS = 600
_STALE_READS_IN_BRIEF = 30


class Place(Struct, frozen=True):
    """Where a statement runs, as far as the task says."""

    connection: str | None = None
    dialect: str | None = None
    database: str | None = None
    schema: str | None = None


class SqlUse(Struct, frozen=True, tag=True):
    text: str
    place: Place = Place()
    # Uses with different numbers run on separate connections, which share no temporary table and no setting.
    session: int = 0
    commits: Commits = "session"


class TableUse(Struct, frozen=True, tag=True):
    """A table, or a location such as `s3://bucket/prefix`, that code names outside SQL. `*` stands for any text."""

    name: str
    access: Literal["read", "write", "guard", "inspect"]
    place: Place = Place()
    exact: bool = False
    kind: WriteKind = "unknown"
    # None if the rows do not depend on the run's dates.
    days: Days | None = None
    session: int = 0


class Awaited(Struct, frozen=True, tag=True):
    """A job, a DAG or a table that a home-made sensor waits for."""

    target: str
    place: Place = Place()


class Removal(Struct, frozen=True, tag=True):
    """Files that it deletes, or moves away."""

    location: str


class TakenDefault(Struct, frozen=True, tag=True):
    """A Variable or environment variable that nobody supplied, whose default is part of a name."""

    name: str
    value: str


class UnsetVariable(Struct, frozen=True, tag=True):
    """One that nobody supplied, and that is named as if it held part of a table's name."""

    name: str
    # Where its value belongs, below `airflow`.
    section: Literal["env", "variables"]


class LeftRunning(Struct, frozen=True, tag=True):
    """A script ends while its work goes on in the background."""


class ShellCall(Struct, frozen=True, tag=True):
    """A shell script that is still to be read."""

    script: str
    environment: tuple[tuple[str, str], ...] = ()
    folder: str | None = None
    # Set in a container, and empty if its image is not named.
    image: str | None = None
    # Whether the script is only the arguments that the image's entry point is given.
    uses_entry_point: bool = False
    # Where the SQL of its clients belongs, if they do not say.
    place: Place = Place()
    # From $0 on.
    arguments: tuple[str, ...] = ()
    # The folder of the repository in which to look first for what it runs.
    source_folder: str | None = None


class PythonCall(Struct, frozen=True, tag=True):
    """A Python program that is still to be read. Words that only a run knows hold the UNKNOWN marker."""

    # The target is a path, `package.module`, `package.module:function`, or source text.
    kind: Literal["file", "module", "entry-point", "code"]
    target: str
    arguments: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    folder: str | None = None


class ProgramCall(Struct, frozen=True, tag=True):
    """A command that the shell reader does not know. The repository may define it."""

    name: str
    arguments: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    folder: str | None = None


# These are followed against the repository until none is left.
Call = ShellCall | PythonCall | ProgramCall
# Each kind is tagged, so that the cache can tell them apart.
Remark = TakenDefault | UnsetVariable | LeftRunning | Unknown
Clue = SqlUse | TableUse | DbtCommand | ServiceJob | Awaited | Removal | Remark | Call


class RemoteWork(Struct, frozen=True):
    """Work that runs in a service, by those of its names that are known before the run."""

    service: str
    names: tuple[str, ...] = ()


class Correction(Struct, frozen=True):
    """What the user's entries say of a task, beside what was found in it."""

    # How many of the last clues are theirs.
    clue_count: int = 0
    # They name all that is read or written, so what was found of that does not count.
    replaces: tuple[Mode, ...] = ()
    # They stand for whatever was not understood.
    settles_unknowns: bool = False
    # For what was found.
    connection: str | None = None
    write_kind: WriteKind = "unknown"


class Evidence(Struct, frozen=True):
    role: Role = "work"
    clues: tuple[Clue, ...] = ()
    job: JobId = JobId("")
    # It returns as soon as its work has been started.
    only_starts: bool = False
    # The jobs whose started work is over once this one has succeeded.
    finishes: tuple[JobId, ...] = ()
    # The days that its command or arguments name, or None if they use none of its run's dates.
    days: Days | None = None
    correction: Correction = Correction()
    # What it runs elsewhere, and what it waits for there. `finishes` is worked out from these.
    work: tuple[RemoteWork, ...] = ()
    awaits: tuple[RemoteWork, ...] = ()
    # Its attributes, and the source of its callable, scripts and programs.
    code: tuple[str, ...] = ()

    @property
    def found(self) -> tuple[Clue, ...]:
        return self.clues[: len(self.clues) - self.correction.clue_count]

    @property
    def stated(self) -> tuple[Clue, ...]:
        return self.clues[len(self.clues) - self.correction.clue_count :]

    @property
    def sql(self) -> tuple[SqlUse, ...]:
        """Each script once, however often it is run."""
        return tuple(dict.fromkeys(clue for clue in self.clues if isinstance(clue, SqlUse)))


class Edge(Struct, frozen=True):
    """A job's use of a relation, and how that is known."""

    relation: str
    access: Literal["read", "write"]
    # Any of `static`, `openlineage` and `query-history`.
    sources: tuple[str, ...]
    # The day (UTC) of the latest record of it.
    last_seen: str | None = None


class Loader(Struct, frozen=True):
    """Who wrote a table outside any job: a warehouse's user, or an OpenLineage job."""

    name: str
    last_seen: str


class StaleRead(Struct, frozen=True):
    """One run of a reader. Times are ISO 8601, in UTC."""

    started: str
    run_id: str | None
    # The writer had not finished, or had failed; or a table that no job writes was older than it should be.
    cause: Literal["late", "failed", "old"]
    writer: str | None = None
    # When the data arrived, or for `old` when it last had.
    landed: str | None = None


class Record(Struct, frozen=True):
    """How an unmet need fared. A margin is how long before the read the data was there; below zero it was late."""

    runs: int
    stale_count: int
    # Oldest first. A finding and the observed file keep only the latest of them.
    stale: tuple[StaleRead, ...] = ()
    usual_margin_seconds: float | None = None
    smallest_margin_seconds: float | None = None
    # Runs of the reader for which the records do not say what its writer did.
    unjudged: int = 0
    # The days (UTC) of the first and the last run that was judged.
    first_day: str | None = None
    last_day: str | None = None

    def in_brief(self) -> "Record":
        return replace(self, stale=self.stale[-_STALE_READS_IN_BRIEF:])

    @property
    def is_close(self) -> bool:
        """Whether a race that was never lost came near to it."""
        smallest, usual = self.smallest_margin_seconds, self.usual_margin_seconds or 0
        return not self.stale_count and smallest is not None and smallest < max(_CLOSE_SECONDS, usual / 4)


def urgency(record: Record | None) -> tuple[int, float]:
    """For sorting: stale reads by their share, then close races, then needs with no record, then the rest."""
    if record is None or not record.runs:
        return 2, 0
    if record.stale_count:
        return 0, -record.stale_count / record.runs
    return 1 if record.is_close else 3, record.smallest_margin_seconds or 0


def without_repeats(clues: Iterable[Clue]) -> tuple[Clue, ...]:
    """SQL and tables may come again after something else, as when a loop makes and drops one staging table."""
    turns = enumerate(clue for clue, _ in groupby(clues))
    return tuple({turn if isinstance(clue, (SqlUse, TableUse)) else clue: clue for turn, clue in turns}.values())
