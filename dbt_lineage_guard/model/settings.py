"""lineage_guard.yml as data. Paths are as written, relative to the folder of the file."""

import os
import re
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

CONFIG_NAME = "lineage_guard.yml"
CONFIG_VERSION = 1

Texts = str | tuple[str, ...]
Scalar = str | int | float | bool


def each(texts: Texts | None) -> tuple[str, ...]:
    """Wherever the configuration takes a list of texts, one text will do."""
    return (texts,) if isinstance(texts, str) else texts or ()


def seconds_in(duration: str) -> int:
    """`90m`, `6h`, `1d 12h`. Zero for anything else."""
    units = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
    parts = re.findall(r"(\d+(?:\.\d+)?)\s*([smhdw])\s*|(.)", duration.lower().strip(), re.DOTALL)
    return 0 if any(other for _, _, other in parts) else int(sum(float(n) * units[unit] for n, unit, _ in parts))


class _Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class DbtSettings(_Section, frozen=True):
    project: str | None = None
    manifest: str | None = None
    target: str | None = None
    executable: str | None = None
    profiles_dir: str | None = None
    vars: dict[str, Any] = {}
    env: dict[str, Scalar] = {}


class AirflowSettings(_Section, frozen=True):
    dags: Texts | None = None
    python: str | None = None
    command: tuple[str, ...] = ()
    export: str | None = None
    paused: Texts = ()
    variables: dict[str, Any] | str = {}
    env: dict[str, Scalar] = {}
    env_files: Texts = ()
    python_path: Texts = ()
    path_map: dict[str, str] = {}
    before_import: Texts = ()
    stub_modules: Texts = ()
    working_dir: str = "."
    allow_network: bool = False
    timeout: float = 30


class Connection(_Section, frozen=True):
    dialect: str | None = None
    database: str | None = None
    schema: str | None = None


class Team(_Section, frozen=True):
    relations: Texts = ()
    dags: Texts = ()
    owners: Texts = ()


class External(_Section, frozen=True):
    relation: str
    owner: str | None = None
    static: bool = False
    connection: str | None = None
    loaded_at: str | None = None
    fresh_within: str | None = None


class Description(_Section, frozen=True):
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


class SensorSettings(_Section, frozen=True):
    """How generated sensors are written."""

    task_class: str | None = None
    table_class: str | None = None
    pool: str | None = None
    deferrable: bool = False
    timeout: str = "6h"
    poke_interval: str = "1m"


class History(_Section, frozen=True):
    """Exports of one warehouse's queries."""

    files: Texts
    connection: str | None = None


class Runs(_Section, frozen=True):
    """Records of what really ran: files, folders or patterns."""

    openlineage: Texts = ()
    query_history: str | tuple[str | History, ...] = ()
    task_runs: Texts = ()
    dbt_results: Texts = ()
    # What `observe` and `runs pull` write. Each is read if it is there.
    observed: str = "lineage_guard_observed.json"
    pulled: str = "lineage_guard_task_runs.jsonl"
    # The stale reads that `audit --remember` has reported.
    audited: str = "lineage_guard_audited.json"
    # For times that name no zone, and dates such as 01/02/2025.
    timezone: str = "UTC"
    date_order: Literal["day-first", "month-first"] | None = None

    @property
    def histories(self) -> tuple[History, ...]:
        entries = (self.query_history,) if isinstance(self.query_history, str) else self.query_history
        return tuple(History(entry) if isinstance(entry, str) else entry for entry in entries)

    @property
    def patterns(self) -> tuple[str, ...]:
        histories = (pattern for history in self.histories for pattern in each(history.files))
        return (*each(self.openlineage), *histories, *each(self.task_runs), *each(self.dbt_results))


class Settings(_Section, frozen=True):
    version: int = CONFIG_VERSION
    dbt: tuple[DbtSettings, ...] | None = None
    airflow: AirflowSettings = AirflowSettings()
    connections: dict[str, Connection] = {}
    rename: dict[str, str] = {}
    views: Texts = ()
    teams: dict[str, Team] = {}
    external: tuple[External, ...] = ()
    operators: dict[str, Description] = {}
    functions: dict[str, Description] = {}
    jobs: dict[str, Description] = {}
    sensors: SensorSettings = SensorSettings()
    runs: Runs = Runs()
    rules: dict[str, Literal["off", "info", "warning", "error"]] = {}


class Workspace(Struct, frozen=True):
    """The settings, with whatever they leave out discovered, and the folder that they are relative to."""

    root: Path
    settings: Settings

    def path(self, written: str) -> Path:
        return self.root / os.path.expanduser(written)

    @property
    def has_run_records(self) -> bool:
        runs = self.settings.runs
        return bool(runs.patterns) or any(os.path.exists(self.path(name)) for name in (runs.observed, runs.pulled))
