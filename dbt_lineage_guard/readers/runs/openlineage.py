"""OpenLineage events, put together into runs. They come in any order and any number, so they are sorted on disk."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import msgspec

from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.runs import Execution, RunDates, State, Touched, Try
from dbt_lineage_guard.readers.runs.events import Event, EventReader
from dbt_lineage_guard.readers.runs.streams import json_objects, pieces_of
from dbt_lineage_guard.readers.runs.tally import Tally
from dbt_lineage_guard.system.programs import Progress
from dbt_lineage_guard.system.scratch import scratch_database

_ENDINGS: dict[str, State] = {"COMPLETE": "success", "FAIL": "failed", "ABORT": "failed", "SKIP": "skipped"}
_COLUMNS = ", ".join(Event._fields)
_MOST_GENERATIONS = 10

# Under `dag.test()` all tasks share one process, and each reports the queries of those before it as its own: once
# when it starts and once when it ends. A query that it really ran is reported only when it ends.
_LEFT_OVER = """
    select parent, name from events child where kind = 'query' and parent is not null group by parent, name
    having count(distinct run) > 1
       and count(distinct run) > (select count(distinct time) from events where run = child.parent and type = 'START')
"""


def executions(
    paths: Sequence[Path], dialects: Mapping[JobId, str], tally: Tally, progress: Progress
) -> Iterator[Execution]:
    """`dialects` has each job's id, and the dialect of its connection."""
    if not paths:
        return
    reader, names = EventReader(dialects, tally), list(map(tally.opened, paths))
    with scratch_database() as database:
        database.execute(f"create table events ({_COLUMNS}, file, line)")
        insert = f"insert into events values ({', '.join('?' * (len(Event._fields) + 2))})"
        for index, path in enumerate(paths):
            found = _events_in(path, names[index], reader, tally, progress)
            database.executemany(insert, ((*event, index, line) for line, event in found))
        progress("Putting the events in order")
        database.execute("create index by_run on events (run)")
        _drop_left_overs(database, tally)
        rows = database.execute(
            f"select {_COLUMNS}, file, line from events not indexed order by run, time, type != 'START', type, rowid"
        )
        for _, of_one_run in groupby(rows, key=lambda row: row[0]):
            for events in _tries(_distinct(of_one_run, names, tally)):
                if events[0].kind != "dag":
                    yield _execution(events, database)


def _events_in(
    path: Path, name: str, reader: EventReader, tally: Tally, progress: Progress
) -> Iterator[tuple[int, Event]]:
    good = strange = 0
    for line, record in json_objects(pieces_of(path, name, tally), name, tally):
        if "run" not in record and "eventTime" in record and ("job" in record or "dataset" in record):
            continue  # It describes a job or a dataset, and proves no run.
        try:
            events = list(reader.events_in(record))
        except ValueError as error:
            strange += "eventTime" not in record and "eventType" not in record
            tally.note("cut-off", f"{name}:{line} ({error})")
            continue
        good, tally.records = good + 1, tally.records + 1
        tally.report(progress)
        yield from ((line, event) for event in events)
    if strange > 1 and not good:
        raise InputError(f"{name}: it is listed under `runs.openlineage`, but its records are not OpenLineage events")


def _drop_left_overs(database: sqlite3.Connection, tally: Tally) -> None:
    condition = f"kind = 'query' and (parent, name) in ({_LEFT_OVER})"
    for name, count in database.execute(f"select name, count(*) from events where {condition} group by name"):
        tally.note("left-over", name, count)
    database.execute(f"delete from events where {condition}")


def _distinct(rows: Iterable[tuple[Any, ...]], names: Sequence[str], tally: Tally) -> Iterator[Event]:
    """One run's rows, by time."""
    last, last_place = None, (0, 0)
    for row in rows:
        event, place = Event(*row[:-2]), row[-2:]
        where = f"{names[place[0]]}:{place[1]}"
        if last and (event.time, event.type) == (last.time, last.type):
            tally.note("duplicate", where)
            if event.touched == last.touched:
                continue
        elif place < last_place:
            tally.note("out-of-order", where)
        last, last_place = event, place
        yield event


def _tries(events: Iterable[Event]) -> Iterator[list[Event]]:
    """Airflow derives a run's id from its logical date, so a run that is deleted and made again has the same."""
    current: list[Event] = []
    has_ended = False
    for event in events:
        if has_ended and event.type == "START":
            yield current
            current, has_ended = [], False
        # A stream may report for ever on one run, and only what is new is worth keeping.
        if not current or event.type in ("START", *_ENDINGS) or event.touched not in (None, current[-1].touched):
            current.append(event)
        has_ended |= event.type in _ENDINGS
    yield current


def _execution(events: Sequence[Event], database: sqlite3.Connection) -> Execution:
    start = next((event.time for event in events if event.type == "START"), None)
    ending = next((event for event in reversed(events) if event.type in _ENDINGS), None)
    # Facets may be on any of the events.
    dated = next((event for event in events if event.run_id or event.due or event.logical_date), events[0])
    named = next((event for event in events if event.job), events[0])
    run = Try(
        start,
        ending.time if ending else None,
        _ENDINGS[ending.type] if ending else "unknown",
        dated.run_id,
        max(event.map_index for event in events),
        RunDates(dated.due, dated.logical_date),
    )
    job = named.job or _ancestor_job(next((event.parent for event in events if event.parent), None), database)
    touched = tuple(map(_unpacked, dict.fromkeys(event.touched for event in events if event.touched)))
    return Execution(named.name, job, cast(Any, named.kind), run, touched, events[-1].time)


def _ancestor_job(run: str | None, database: sqlite3.Connection) -> JobId | None:
    """A dbt model's parent is the dbt command, and only that names the task."""
    for _ in range(_MOST_GENERATIONS):
        if run is None:
            break
        job, run = database.execute("select max(job), max(parent) from events where run = ?", (run,)).fetchone()
        if job:
            return JobId(job)
    return None


@lru_cache(maxsize=2_000)
def _unpacked(packed: bytes) -> Touched:
    return msgspec.msgpack.decode(packed, type=Touched)
