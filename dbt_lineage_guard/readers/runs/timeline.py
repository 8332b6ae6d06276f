"""When each job ran and when it touched each table. It is kept on disk, and read back one job at a time."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.observations import Direction
from dbt_lineage_guard.model.runs import RunDates, SourceCheck, Try
from dbt_lineage_guard.system.scratch import storable

# Airflow's database and its events give one try nearly the same start.
_SAME_START_SECONDS = 2


class Touch(NamedTuple):
    """One statement or dbt node that read or wrote a table."""

    start: float
    end: float
    run_id: str | None = None
    succeeded: bool = True


class Timeline:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.jobs: set[str] = set()
        self.checks: dict[Relation, list[SourceCheck]] = {}
        database.executescript("""
            create table tries (job, start, "end", state, run_id, map_index, due, logical_date);
            create table touches (job, relation, access, start, "end", run_id, succeeded);
        """)

    def add_try(self, job: str, run: Try) -> None:
        self.jobs.add(job)
        run_id, dates = run.run_id and storable(run.run_id), run.dates
        row = (job, run.start, run.end, run.state, run_id, run.map_index, dates.due, dates.logical_date)
        self._database.execute("insert into tries values (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def add_touch(self, job: str | None, relation: Relation, access: Direction, touch: Touch) -> None:
        """A load by someone else has no job."""
        row = (job or "", storable(str(relation)), access, *touch)
        self._database.execute("insert into touches values (?, ?, ?, ?, ?, ?, ?)", row)

    def settle(self, earliest: float) -> dict[str, int]:
        """Ends the adding. Gives, for each job, how many tries were left out as older than `earliest`."""
        is_old = 'coalesce("end", start, due, logical_date, 0) < ?'
        expired = dict(self._database.execute(f"select job, count(*) from tries where {is_old} group by 1", [earliest]))
        self._database.execute(f"delete from tries where {is_old}", [earliest])
        self._database.execute('delete from touches where "end" < ?', [earliest])
        self._database.executescript(f"""
            create index tries_by_job on tries (job, start);
            create index touches_by_job on touches (job, relation, access);
            delete from tries where run_id is null and job in (select job from tries where run_id is not null)
            and exists (
                select 1 from tries other where other.job = tries.job and other.run_id is not null
                and other.start between tries.start - {_SAME_START_SECONDS} and tries.start + {_SAME_START_SECONDS}
            );
        """)
        return expired

    def runs_of(self, job: str) -> Iterator[list[Try]]:
        """The job's tries in each DAG run, the earliest try first."""
        rows = self._database.execute(
            """select coalesce(run_id, due, logical_date, start, "end"), start, "end", state, run_id, map_index, due,
            logical_date from tries where job = ? order by 1, coalesce("end", start, 1e12), state""",
            [job],
        )
        for _, tries in groupby(rows, key=lambda row: row[0]):
            yield [Try(row[1], row[2], row[3], row[4], row[5], RunDates(row[6], row[7])) for row in tries]

    def touches(self, job: str | None, relations: Iterable[Relation], access: Direction) -> list[Touch]:
        query = 'select start, "end", run_id, succeeded from touches where job = ? and relation = ? and access = ?'
        rows = (
            self._database.execute(query, (job or "", storable(str(relation)), access)) for relation in set(relations)
        )
        return sorted((Touch(*row) for found in rows for row in found), key=lambda touch: touch[:2])
