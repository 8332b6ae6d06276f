"""Exports of the queries that Snowflake, BigQuery or PostgreSQL ran."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.runs import Query
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.readers.runs.exports import records_in
from dbt_lineage_guard.readers.runs.rows import Layout, Row
from dbt_lineage_guard.readers.runs.streams import files_matching
from dbt_lineage_guard.readers.runs.tally import Tally

_CSVLOG = {
    0: "log_time",
    1: "user_name",
    2: "database_name",
    5: "session_id",
    11: "error_severity",
    13: "message",
    19: "query",
    22: "application_name",
}
_LOGGED = re.compile(r"(?:duration: (\d+(?:\.\d+)?) ms\s+)?(?:statement|execute [^:]*): (.*)", re.DOTALL)
_MOST_SESSIONS = 5_000
_SUCCESSES = ("success", "succeeded", "done", "finished", "completed", "ok")
_NOT_SUCCESSES = ("fail", "error", "incident", "abort", "cancel", "running", "pending", "queued", "blocked", "resuming")


def _csvlog_columns(cells: list[str]) -> Sequence[str] | None:
    """PostgreSQL's own CSV log has no header."""
    is_log = len(cells) > 13 and re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} ", cells[0]) and cells[11].isupper()
    return [_CSVLOG.get(index, "") for index in range(max(_CSVLOG) + 1)] if is_log else None


_LAYOUT = Layout(
    {
        "text": ("querytext", "query", "sqltext", "sql", "statement"),
        "message": ("message",),
        "start": ("starttime", "creationtime", "querystart"),
        "end": ("endtime", "logtime", "timestamp"),
        "status": ("executionstatus", "state", "status"),
        "error": ("errorresult", "errorreason", "errorcode", "errormessage"),
        "session": ("sessionid",),
        "severity": ("errorseverity",),
        "user": ("username", "useremail", "user", "usename"),
        "database": ("databasename", "dbname", "datname", "projectid", "database"),
        "schema": ("schemaname", "schema"),
        "tag": ("querytag", "labels", "applicationname"),
        "destination": ("destinationtable",),
        # Columns that show which warehouse it is.
        "snowflake": ("querytag", "executionstatus", "warehousename"),
        "bigquery": ("useremail", "projectid", "labels", "creationtime"),
        "postgres": ("errorseverity", "logtime", "applicationname", "datname"),
    },
    lambda fields: bool(("text" in fields or {"message", "severity"} <= fields) and {"start", "end"} & fields),
    "a column for the query (query_text or query) and one for its time (start_time)",
    _csvlog_columns,
)


def queries(workspace: Workspace, tally: Tally) -> Iterator[Query]:
    """`log_statement` logs a statement before it runs, so it counts only if its session's next row is no error."""
    waiting: dict[str, Query] = {}
    for query in _distinct_queries(workspace, tally):
        if (earlier := waiting.pop(query.session, None)) and (query.succeeded, query.text) != (False, earlier.text):
            yield earlier
        if query.succeeded is None:
            waiting[query.session] = query
        else:
            yield query
        if len(waiting) > _MOST_SESSIONS:
            yield waiting.pop(next(iter(waiting)))
    yield from waiting.values()


def _distinct_queries(workspace: Workspace, tally: Tally) -> Iterator[Query]:
    settings = workspace.settings.runs
    files = {path: entry.connection for entry in settings.histories for path in files_matching(entry.files, workspace)}
    seen: set[int] = set()
    for path, connection in files.items():
        for location, query in records_in(
            path, _LAYOUT, ("start", "end"), partial(_query, connection), settings, tally
        ):
            key = hash((query.text, query.start, query.end, query.user, query.tag, query.destination, query.place))
            if key in seen:
                tally.note("duplicate", str(location))
            else:
                seen.add(key)
                yield query


def _query(connection: str | None, row: Row, location: Location) -> Query | None:
    start, end, text = row["start"] or row["end"], row["end"] or row["start"], row.get("text")
    if start is None:
        raise ValueError("it has no time")
    status = str(row.get("status") or "ok").lower()
    if status not in _SUCCESSES and not status.startswith(_NOT_SUCCESSES):
        raise ValueError(f"{status[:40]!r} is not a query's status")
    succeeded: bool | None = status in _SUCCESSES and not row.get("error")
    if row.get("severity") in ("ERROR", "FATAL"):
        succeeded = False
    elif "severity" in row and row.get("message"):  # PostgreSQL's log has a column for the query only beside errors.
        logged = _LOGGED.match(str(row["message"]))
        if logged is None:
            return None
        # A statement is logged with its duration only once it has succeeded.
        text, start, succeeded = logged[2], end - float(logged[1] or 0) / 1000, True if logged[1] else None
    destination = _destination(row.get("destination"))
    if text is None and destination is None:
        return None
    dialect = next((name for name in ("snowflake", "bigquery", "postgres") if name in row), None)
    database, schema, user = (str(row[key]) if row.get(key) else None for key in ("database", "schema", "user"))
    tag = row.get("tag") or ""
    return Query(
        str(text or ""),
        Place(connection, dialect, database, schema),
        location,
        start,
        max(start, end),
        succeeded,
        user,
        tag if isinstance(tag, str) else json.dumps(tag),
        destination,
        str(row.get("session")),
    )


def _destination(value: object) -> str | None:
    """BigQuery keeps every query's result in a dataset whose name starts with an underscore."""
    text = json.dumps(value) if isinstance(value, dict) else str(value or "")
    named = dict(re.findall(r'"(project|dataset|table)_?[iI]d"\s*:\s*"([^"]*)"', text))
    parts = [named.get(key, "") for key in ("project", "dataset", "table")] if "{" in text else text.split(".")
    return ".".join(parts) if len(parts) > 1 and all(parts) and not parts[-2].startswith("_") else None
