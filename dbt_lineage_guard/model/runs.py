"""Records of what really ran. Times are seconds since 1970."""

import re
from datetime import datetime, timezone
from typing import Annotated, Literal

from msgspec import Meta, Struct, ValidationError, convert

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Name

DAY = 86_400
# Counted back from the newest record, so that a result never depends on today's date.
DAYS_KEPT = 90

PULLED_FORMAT = "lineage-guard-task-runs"
PULLED_VERSION = 1

# `running` is Airflow's own word for it; `unknown` is a run whose end is not in the records.
State = Literal["success", "failed", "skipped", "running", "unknown"]
_Time = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT")]


def time_text(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def day_of(seconds: float) -> str:
    return time_text(seconds)[:10]


def start_of(day: str) -> float:
    return datetime.fromisoformat(day).replace(tzinfo=timezone.utc).timestamp()


class RunDates(Struct, frozen=True, gc=False):
    """What places a DAG run in time. Records rarely have both."""

    # When it was meant to start.
    due: float | None = None
    # Only a timetable can say when a run with this logical date is due.
    logical_date: float | None = None


def run_dates(
    run_id: str | None, interval_end: float | None, logical_date: float | None, run_after: float | None
) -> RunDates:
    """From whichever of Airflow's dates a record has. Its own run ids end in one."""
    named = None if logical_date or run_after or not run_id else _time_in(run_id)
    if run_id and not is_scheduled(run_id):
        # The data interval of such a run says nothing of when it was asked for.
        return RunDates(logical_date or run_after or named)
    if interval_end or (run_after and not logical_date):
        return RunDates(interval_end or run_after)
    return RunDates(None, logical_date or named)


def _time_in(run_id: str) -> float | None:
    found = re.search(r"__(20\d\d-\d\d-\d\dT[\d:.]+[+-]\d\d:\d\d)", run_id)
    try:
        return convert(found[1], datetime).timestamp() if found else None
    except ValidationError:
        return None


def is_scheduled(run_id: str | None) -> bool:
    return run_id is None or run_id.startswith(("scheduled__", "backfill__"))


class Try(Struct, frozen=True, gc=False):
    """One try of a task instance. One that never started, or whose start is not on record, has no `start`."""

    start: float | None
    end: float | None
    state: State
    run_id: str | None = None
    map_index: int = -1
    dates: RunDates = RunDates()


# In place of a dialect, for a location. Its name is then its store and its path.
FILES = "files"


class Dataset(Struct, frozen=True, array_like=True, order=True):
    """A table as a record names it. Without a dialect it is wherever its job's connection leads."""

    dialect: str
    name: Name


class Touched(Struct, frozen=True, array_like=True):
    inputs: tuple[Dataset, ...] = ()
    outputs: tuple[Dataset, ...] = ()
    # Each view that it defined, followed by what that selects from.
    views: tuple[tuple[Dataset, ...], ...] = ()
    # Bare names, in lower case, of the temporary tables that it made. A later statement may read them.
    temporary: tuple[str, ...] = ()
    has_sql: bool = False
    # Why there may be more than is listed.
    doubt: str | None = None


class Execution(Struct, frozen=True):
    """One OpenLineage run, put together from its events."""

    name: str
    # The job that it is, or that started it.
    job: JobId | None
    # `declared` is a task whose tables are only its inlets and outlets; `query` is a hook's.
    kind: Literal["task", "declared", "query", "child"]
    run: Try
    touched: tuple[Touched, ...]
    # That of its last event.
    time: float


class Query(Struct, frozen=True):
    """One row of a query history."""

    text: str
    place: Place
    location: Location
    start: float
    end: float
    # None when the log does not say.
    succeeded: bool | None
    user: str | None = None
    # Its tag, labels or application name.
    tag: str = ""
    # The table that a BigQuery job fills without naming it in SQL.
    destination: str | None = None
    session: str = ""


class NodeRun(Struct, frozen=True):
    """A dbt node that ran and succeeded."""

    node: str
    start: float
    end: float
    seconds: float


class SourceCheck(Struct, frozen=True):
    """What `dbt source freshness` found for one source."""

    node: str
    loaded: float
    checked: float
    allowed_age: int | None


class PulledTry(Struct, frozen=True, omit_defaults=True):
    """All that is kept of a task instance from Airflow's API, under the API's names. Its rendered fields are not."""

    dag_id: str
    task_id: str
    dag_run_id: str
    state: str | None
    start_date: _Time | None
    end_date: _Time | None
    map_index: int = -1
    try_number: int = 0
    logical_date: _Time | None = None
    data_interval_end: _Time | None = None
    run_after: _Time | None = None

    @property
    def key(self) -> tuple[str, str, str, int, int]:
        return self.dag_id, self.dag_run_id, self.task_id, self.map_index, self.try_number


class Oddity(Struct, frozen=True):
    """Run records of one kind that were odd or left out, with the first few places or names."""

    kind: str
    count: int
    examples: tuple[str, ...]


class Intake(Struct, frozen=True):
    """The run records that were read. `newest` is a day, in UTC."""

    files: int = 0
    records: int = 0
    newest: str | None = None
    oddities: tuple[Oddity, ...] = ()
