"""lineage_guard.yml as data. Paths are as written, relative to the folder of the file."""

import os
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from dbt_lineage_guard.model.airflow_settings import AirflowSettings
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.setting_values import Scalar, Section, Texts, as_tuple

CONFIG_NAME = "lineage_guard.yml"
CONFIG_VERSION = 1


class DbtSettings(Section, frozen=True):
    project: str | None = None
    manifest: str | None = None
    target: str | None = None
    executable: str | None = None
    profile: str | None = None
    profiles_dir: str | None = None
    vars: dict[str, Any] = {}
    env: dict[str, Scalar] = {}


class Connection(Section, frozen=True):
    dialect: str | None = None
    database: str | None = None
    schema: str | None = None


class ViewFiles(Section, frozen=True):
    """Files of definitions for one database."""

    files: Texts
    connection: str | None = None
    # For their Jinja.
    params: dict[str, Any] = {}


class Team(Section, frozen=True):
    relations: Texts = ()
    dags: Texts = ()
    owners: Texts = ()


class External(Section, frozen=True):
    relation: str
    owner: str | None = None
    static: bool = False
    connection: str | None = None
    loaded_at: str | None = None
    fresh_within: str | None = None
    # The files that one run needs, with Airflow's templates: s3://lake/rates/{{ ds }}/*.csv
    files: str | None = None


class SensorSettings(Section, frozen=True):
    """How generated sensors are written."""

    task_class: str | None = None
    table_class: str | None = None
    # A function of the repository that makes a sensor on another DAG, as `module.function`.
    factory: str | None = None
    pool: str | None = None
    deferrable: bool = False
    timeout: str = "6h"
    poke_interval: str = "1m"


class History(Section, frozen=True):
    """Exports of one warehouse's queries."""

    files: Texts
    connection: str | None = None


class Runs(Section, frozen=True):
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
        histories = (pattern for history in self.histories for pattern in as_tuple(history.files))
        return (*as_tuple(self.openlineage), *histories, *as_tuple(self.task_runs), *as_tuple(self.dbt_results))


class Settings(Section, frozen=True):
    version: int = CONFIG_VERSION
    dbt: tuple[DbtSettings, ...] | None = None
    airflow: AirflowSettings = AirflowSettings()
    connections: dict[str, Connection] = {}
    rename: dict[str, str] = {}
    views: str | tuple[str | ViewFiles, ...] = ()
    teams: dict[str, Team] = {}
    external: tuple[External, ...] = ()
    operators: dict[str, Description] = {}
    functions: dict[str, Description] = {}
    jobs: dict[str, Description] = {}
    sensors: SensorSettings = SensorSettings()
    runs: Runs = Runs()
    # Analysts' .sql files and notebooks, as files, folders or patterns, whose joins are relationships too.
    queries: Texts = ()
    # A table or a job -> the time of day by which it must be ready, as "07:00" or "07:00 Europe/Paris".
    deadlines: dict[str, str] = {}
    rules: dict[str, Literal["off", "info", "warning", "error"]] = {}

    @property
    def view_files(self) -> tuple[ViewFiles, ...]:
        entries = (self.views,) if isinstance(self.views, str) else self.views
        return tuple(ViewFiles(entry) if isinstance(entry, str) else entry for entry in entries)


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
