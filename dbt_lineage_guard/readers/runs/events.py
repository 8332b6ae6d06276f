"""What we need of one OpenLineage event."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime, timezone
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from dbt_lineage_guard.model.job_ids import JobId, dag_of, job_id
from dbt_lineage_guard.model.runs import Dataset, Touched, run_dates
from dbt_lineage_guard.readers.runs.datasets import corrected, field, files_named, names_of, table_named
from dbt_lineage_guard.readers.runs.statements import Statements
from dbt_lineage_guard.readers.runs.tally import Tally
from dbt_lineage_guard.system.scratch import storable

_QUERY_SUFFIX = re.compile(r"\.query\.\d+$")
# As dbt-ol names a test, or with --consume-structured-logs each statement of a test or a check of freshness.
_DBT_CHECK = re.compile(r".*\.test|(test|unit_test|source)\..*\.sql\.\d+")
_STATES_WITHOUT_EVENTS = {"upstream_failed": "FAIL", "skipped": "SKIP"}
_MOST_REMEMBERED = 2_000


class Event(NamedTuple):
    """Flat, since it is also a row of the scratch database."""

    run: str
    time: float
    type: str
    name: str
    job: JobId | None
    kind: str
    parent: str | None
    run_id: str | None
    map_index: int
    due: float | None
    logical_date: float | None
    # A Touched, packed.
    touched: bytes | None


class EventReader:
    def __init__(self, dialects: Mapping[JobId, str], tally: Tally) -> None:
        """`dialects` has each job's, for SQL that comes without datasets."""
        self._dialects, self._tally, self._statements = dialects, tally, Statements()
        self._dags = {dag_of(job) for job in dialects}
        # Both a DAG's and a task's id may hold dots, so one name can fit two jobs.
        self._dotted: dict[str, JobId | None] = {}
        for job in dialects:
            name = job.replace(":", ".", 1)
            self._dotted[name] = None if name in self._dotted else job
        self._table_named = lru_cache(_MOST_REMEMBERED)(table_named)
        self._packed = lru_cache(_MOST_REMEMBERED)(self._pack)

    def events_in(self, record: dict[str, Any]) -> Iterator[Event]:
        """ValueError if it is no run's event."""
        name, run, time = field(record, "job", "name"), field(record, "run", "runId"), _time(record.get("eventTime"))
        if not (isinstance(name, str) and isinstance(run, str) and time):
            raise ValueError("it lacks job.name, run.runId or a valid eventTime")
        facets, job_type = field(record, "run", "facets"), field(record, "job", "facets", "jobType", "jobType")
        airflow, nominal = field(facets, "airflow") or field(facets, "airflowDagRun"), field(facets, "nominalTime")
        dag_run, index = field(airflow, "dagRun"), field(airflow, "taskInstance", "map_index")
        dag_run, nominal = (facet if isinstance(facet, dict) else {} for facet in (dag_run, nominal))
        run_id = _text(dag_run.get("run_id"))
        dates = run_dates(
            run_id,
            _time(dag_run.get("data_interval_end") or nominal.get("nominalEndTime")),
            _time(dag_run.get("logical_date") or dag_run.get("execution_date") or nominal.get("nominalStartTime")),
            _time(dag_run.get("run_after")),
        )
        parent = field(facets, "parent") or field(facets, "parentRun")
        stated = f"{field(airflow, 'dag', 'dag_id')}:{field(airflow, 'task', 'task_id')}"
        job, kind = self._job_and_kind(name, stated, job_type, parent)
        kind = "declared" if kind == "task" and field(facets, "unknownSourceAttribute") else kind
        # A dbt test needs no wait for what it queries.
        is_a_check = job_type == "TEST" or (kind == "child" and _DBT_CHECK.fullmatch(name))
        event = Event(
            storable(run),
            time,
            storable(str(record.get("eventType") or "OTHER")).upper(),
            storable(name),
            job,
            kind,
            _text(field(parent, "run", "runId")),
            run_id,
            index if isinstance(index, int) and abs(index) < 1e9 else -1,
            dates.due,
            dates.logical_date,
            None if is_a_check else self._touched(record, job),
        )
        yield event
        if kind == "dag":
            yield from self._tasks_that_never_ran(event, field(facets, "airflowState", "tasksState"))

    def _job_and_kind(self, name: str, stated: str, job_type: object, parent: Any) -> tuple[JobId | None, str]:
        job = JobId(stated) if stated in self._dialects else self._dotted.get(name)
        if job_type == "DAG" or (job is None and name in self._dags):
            return None, "dag"
        if job and job_type != "QUERY":
            return job, "task"
        is_query = job_type == "QUERY" or _QUERY_SUFFIX.search(name)
        job = self._dotted.get(str(field(parent, "job", "name"))) or self._dotted.get(_QUERY_SUFFIX.sub("", name))
        return job, "query" if is_query else "child"

    def _tasks_that_never_ran(self, dag_event: Event, states: object) -> Iterator[Event]:
        for task, state in states.items() if isinstance(states, dict) else ():
            job, ending = job_id(dag_event.name, task), _STATES_WITHOUT_EVENTS.get(str(state))
            if ending and job in self._dialects:
                yield dag_event._replace(run=f"{dag_event.run} {task}", type=ending, job=job, kind="task")

    def _touched(self, record: dict[str, Any], job: JobId | None) -> bytes | None:
        sql = _text(field(record, "job", "facets", "sql", "query"))
        inputs, outputs = self._tables(record.get("inputs")), self._tables(record.get("outputs"))
        if not (sql or inputs or outputs):
            return None
        has_errors = bool(field(record, "run", "facets", "extractionError", "errors"))
        of_the_job = self._dialects.get(job, "generic") if job else "generic"
        dialect = next((dataset.dialect for dataset in (*inputs, *outputs)), None) or of_the_job
        return self._packed(inputs, outputs, sql, dialect, has_errors)

    def _tables(self, datasets: object) -> tuple[Dataset, ...]:
        tables = []
        for dataset in datasets if isinstance(datasets, list) else ():
            names = [(namespace, storable(name)) for namespace, name in names_of(dataset)]
            named = next(filter(None, (self._table_named(*name) for name in names)), None)
            if found := named or files_named(*names[0]):
                tables.append(found)
            else:
                self._tally.note("not-a-table", _without_login(str(field(dataset, "namespace"))))
        return tuple(tables)

    def _pack(
        self, inputs: tuple[Dataset, ...], outputs: tuple[Dataset, ...], sql: str | None, dialect: str, has_errors: bool
    ) -> bytes:
        if sql:
            touched = corrected(Touched(inputs, outputs), sql, self._statements.read(sql, dialect))
        else:
            touched = Touched(inputs, outputs, doubt="its producer could not read its SQL" if has_errors else None)
        return msgspec.msgpack.encode(touched)


def _without_login(namespace: str) -> str:
    return storable(re.sub(r"(?<=//).*@|\?.*", "", namespace))


def _text(value: object) -> str | None:
    return storable(value) if isinstance(value, str) and value else None


def _time(value: object) -> float | None:
    return _time_in(value) if isinstance(value, str) else None


@lru_cache(_MOST_REMEMBERED)
def _time_in(text: str) -> float | None:
    try:
        moment = msgspec.convert(text, datetime)
    except (msgspec.ValidationError, UnicodeError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() if 2000 <= moment.year < 2100 else None
