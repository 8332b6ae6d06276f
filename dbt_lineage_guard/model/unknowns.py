"""What was not understood. Logic goes by its kind; the reason is only for people."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

UnknownKind = Literal[
    # Text that does not parse or render, which may be a mistake.
    "unreadable",
    # A value that only a real run has.
    "run-time",
    # A program, routine, operator or file whose source was not found or not followed.
    "not-followed",
    # What the job waits for, which no record of its tables can settle.
    "wait",
]


class Unknown(Struct, frozen=True, omit_defaults=True, tag=True):
    kind: UnknownKind
    cause: str
    # What a user could describe to settle it, as a configuration section and a key.
    section: Literal["operators", "functions", "jobs", "variables", "env"] = "jobs"
    subject: str = ""
    # The file, view or operator in which it lies, if that is not the task itself.
    place: str = ""
    # It is other work of a job that also runs dbt, so dbt's records do not show it.
    is_beside_dbt: bool = False
    # The words of the job's code, in lower case. One of them may name a table that it writes.
    words: frozenset[str] = frozenset()

    @property
    def lacks_a_value(self) -> bool:
        """Whether its subject is a Variable or an environment variable that nobody supplied."""
        return self.section in ("variables", "env")

    @property
    def reason(self) -> str:
        return f"in {self.place}, {self.cause}" if self.place else self.cause

    @property
    def is_about_tables(self) -> bool:
        return self.kind != "wait"

    def within(self, place: str) -> "Unknown":
        return replace(self, cause=self.reason, place=place)


UNKNOWN_TABLE_NAME = Unknown("run-time", "a table's name is only known at run time")
INCOMPLETE_VIEW = Unknown("run-time", "it reads tables that are only known at run time")
UNKNOWN_LOCATION = Unknown("run-time", "a file's location is only known at run time")
