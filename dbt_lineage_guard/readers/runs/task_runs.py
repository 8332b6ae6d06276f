"""Airflow's task instances, from an export of its database, a response of its API, or `runs pull`."""

from collections.abc import Iterator

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.runs import PULLED_VERSION, State, Try, run_dates
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.readers.runs.exports import number_in, records_in
from dbt_lineage_guard.readers.runs.rows import Layout, Row
from dbt_lineage_guard.readers.runs.streams import files_matching
from dbt_lineage_guard.readers.runs.tally import Tally

_LAYOUT = Layout(
    {
        "dag": ("dagid", "dag"),
        "task": ("taskid", "task"),
        "run_id": ("runid", "dagrunid"),
        "map_index": ("mapindex",),
        "state": ("state", "status"),
        "start": ("startdate", "starttime", "startedat", "start"),
        "end": ("enddate", "endtime", "endedat", "end"),
        "duration": ("duration",),
        "interval_end": ("dataintervalend",),
        "logical_date": ("logicaldate", "executiondate"),
        "run_after": ("runafter",),
        "format": ("formatversion",),
    },
    lambda fields: {"dag", "task", "state", "start"} <= fields and bool({"end", "duration"} & fields),
    "the columns dag_id, task_id, state, start_date and end_date",
)
_TIMES = ("start", "end", "interval_end", "logical_date", "run_after")
_UNDER_WAY = ("scheduled", "queued", "running", "restarting", "deferred", "up_for_reschedule", "awaiting_input")
# Airflow may give these a start all the same, or leave them that of an earlier try.
_NEVER_STARTED = ("upstream_failed", "scheduled", "queued")
_STATES: dict[str, State] = {
    "success": "success",
    **dict.fromkeys(("failed", "upstream_failed", "up_for_retry", "shutdown"), "failed"),
    **dict.fromkeys(("skipped", "removed"), "skipped"),
    **dict.fromkeys(_UNDER_WAY, "running"),
}


def task_runs(workspace: Workspace, tally: Tally) -> Iterator[tuple[str, Try]]:
    """Each try, with its job's id."""
    settings = workspace.settings.runs
    seen: set[int] = set()
    for path in files_matching([*as_tuple(settings.task_runs), settings.pulled], workspace):
        for location, found in records_in(path, _LAYOUT, _TIMES, _try, settings, tally):
            if hash(found) in seen:
                tally.note("duplicate", str(location))
            else:
                seen.add(hash(found))
                yield found


def _try(row: Row, location: Location) -> tuple[str, Try] | None:
    if "format" in row and "task" not in row:
        if (number_in(row["format"]) or 0) > PULLED_VERSION:
            raise InputError(f"{location.path}: its version is newer than this release reads; upgrade it")
        return None
    if row.get("dag") is None or row.get("task") is None:
        raise ValueError("it names no task")
    word = str(row.get("state") or "no_status").lower().replace(" ", "_")
    start, end = row["start"], row["end"]
    if word == "no_status" and end is None and "state" in row:
        return None
    if word not in _STATES and word != "no_status":
        raise ValueError(f"{word[:40]!r} is not a task's state")
    # A task that was cleared keeps its times but not its outcome.
    state = _STATES.get(word, "unknown")
    if end is None and start is not None and (seconds := number_in(row.get("duration"))) is not None:
        end = start + seconds
    if state == "success" and end is None:
        raise ValueError("it succeeded, but has no end")
    if start is not None and end is not None and end < start and state != "running":
        raise ValueError("it ends before it starts")
    run_id, map_index = str(row["run_id"]) if row.get("run_id") else None, number_in(row.get("map_index"))
    return f"{row['dag']}:{row['task']}", Try(
        None if word in _NEVER_STARTED else start,
        None if state == "running" else end,
        state,
        run_id,
        -1 if map_index is None else int(map_index),
        run_dates(run_id, row["interval_end"], row["logical_date"], row["run_after"]),
    )
