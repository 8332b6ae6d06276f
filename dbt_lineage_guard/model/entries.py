"""An entry under `operators`, `functions` or `jobs`."""

from typing import Literal

from dbt_lineage_guard.model.setting_values import Section, Texts


class Description(Section, frozen=True):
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
    # SQL that a transfer runs on `writes_connection`.
    writes_sql: Texts | None = None

    @property
    def names_tables(self) -> bool:
        return any(text is not None for text in (self.reads, self.writes, self.sql, self.dbt, self.shell, self.python))
