"""An entry under `operators`, `functions` or `jobs`."""

from typing import Literal, get_args

from dbt_lineage_guard.model.access import WriteKind
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.setting_values import Scalar, Section, Texts, as_tuple

# A field -> the value that it must have, or several of which it must have one. A text is a pattern.
Condition = dict[str, Scalar | tuple[Scalar, ...]]


class Case(Section, frozen=True):
    """What an operator, a function or a job does. Each text may hold `{field}`s."""

    reads: Texts | None = None
    writes: Texts | None = None
    sql: Texts | None = None
    dbt: Texts | None = None
    shell: Texts | None = None
    python: str | None = None
    waits_for: Texts = ()
    # Why its tables are unknown, when the other keys yield nothing.
    unknown: str | None = None
    connection: str | None = None
    writes_connection: str | None = None
    dialect: str | None = None
    database: str | None = None
    schema: str | None = None
    # Names for the positional arguments of a function whose source is not in the repository.
    args: tuple[str, ...] = ()
    role: Literal["work", "test", "sensor", "control"] | None = None
    # The library quotes table names, so their letter case counts.
    exact_names: bool = False
    # A field that, when set, means that it touches no table.
    unless: str | None = None
    # A field that, when set, takes the place of `reads`.
    reads_unless: str | None = None
    # SQL that a transfer runs on `writes_connection`, and the database that it uses there.
    writes_sql: Texts | None = None
    writes_database: str | None = None
    # SQL that it runs there once `writes` is filled.
    sql_after: Texts | None = None
    # Of several, the first that has a value.
    write_kind: Texts = ()
    when: Condition | None = None
    # It returns as soon as its work has been started.
    only_starts: bool | Condition = False
    # A service, and then the names that the work has there.
    work: Texts = ()
    # A task or a job that only starts work, or a service and names as under `work`.
    waits_for_work: Texts = ()
    # A sensor that passes as soon as a file exists, however old.
    passes_on_old_files: bool = False
    # Locations whose files it deletes or moves away.
    removes: Texts = ()
    # For a container. `shell` is then what its entry point is given.
    image: str | None = None
    entry_point: str | None = None
    # The folder of the repository that holds the programs that it runs.
    source_folder: str | None = None

    def __post_init__(self) -> None:
        for kind in as_tuple(self.write_kind):
            if "{" not in kind and kind not in get_args(WriteKind):
                kinds = ", ".join(get_args(WriteKind))
                raise InputError(f"lineage_guard.yml: `write_kind` must be a field or one of {kinds}, not {kind!r}")

    @property
    def says_what_runs(self) -> bool:
        return any(text is not None for text in (self.sql, self.dbt, self.shell, self.python))

    @property
    def names_tables(self) -> bool:
        return self.says_what_runs or self.reads is not None or self.writes is not None


class Description(Case, frozen=True):
    """What an operator, a function or a job does. Each text may hold `{field}`s."""

    # The keys of the first one whose `when` holds take the place of the entry's own.
    cases: tuple[Case, ...] = ()
