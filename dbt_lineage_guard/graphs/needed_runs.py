"""Which run of a writer each run of a reader needs, from the days that they work on and their timetables."""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from typing import NamedTuple

from dbt_lineage_guard.graphs.data import DataGraph
from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.airflow import Clock, times_of
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.runs import DAY


class Run(NamedTuple):
    start: int
    logical_date: int


class DayNeed(NamedTuple):
    """A dated read of what a dated write brings. Days count from the day of each job's own logical date."""

    last_read: int
    first_written: int | None
    last_written: int
    # Whether each works up to the end of its data interval, which may be longer than a day.
    reads_interval: bool = False
    writes_interval: bool = False


# None stands for a read or a write that is not dated: it needs the latest run that is due.
RunNeeds = frozenset[DayNeed | None]
LATEST: RunNeeds = frozenset([None])


class NeededRun(NamedTuple):
    reader: Run
    writer: Run
    # Midnight of the last day that the reader reads, if that is what decides.
    day: int | None = None


def needs_between(reader: Job, writer: Job, data: DataGraph) -> RunNeeds:
    """Empty if the reader reads nothing that the writer writes."""
    return frozenset(
        _day_need(reader, stored.read, writer, write.access)
        for stored in data.stored_reads(reader)
        for write in data.filling_writes(stored.relation, stored.read.slice)
        if write.job == writer.id
    )


def _day_need(reader: Job, read: Access, writer: Job, write: Access) -> DayNeed | None:
    read_days, written_days = read.days or reader.days, write.days or writer.days
    if read_days is None or written_days is None or read_days.last is None:
        return None
    # A write of everything from some day on brings at least its own day.
    last_written = max(written_days.first or 0, 0) if written_days.last is None else written_days.last
    return DayNeed(
        read_days.last,
        written_days.first,
        last_written,
        reader.traits.uses_interval_end,
        writer.traits.uses_interval_end,
    )


def runs_of(clock: Clock) -> list[Run]:
    return list(map(Run, times_of(clock.starts), times_of(clock.logical_dates)))


@lru_cache(maxsize=64)
def needed_runs(reader: Clock, writer: Clock, needs: RunNeeds = LATEST) -> tuple[NeededRun, ...]:
    """For each compared run of the reader, the writer's run that it needs: the latest that any of `needs` asks for.

    That is the run which covers the last day that is read, even if it starts later. Where several cover that day, it
    is the latest of them that is due, or else the first. Where none does, it is the latest run that is due.
    """
    runs = runs_of(writer)
    starts = [run.start for run in runs]
    dated = {
        need: [_last_day(run, need.last_written, whole_interval=need.writes_interval) for run in runs]
        for need in needs
        if need
    }
    found = []
    for own in (run for run in runs_of(reader) if reader.is_compared(run.start)):
        due = bisect_right(starts, own.start) - 1
        wanted: list[tuple[int, int | None]] = [] if dated and None not in needs else [(due, None)]
        for need, last_days in dated.items():
            day = _last_day(own, need.last_read, whole_interval=need.reads_interval)
            covering = _covering(day, need, runs, last_days, due)
            wanted.append((due, None) if covering is None else (covering, day * DAY))
        index, deciding_day = max(wanted, key=lambda pair: (pair[0], pair[1] or 0))
        if index >= 0:
            found.append(NeededRun(own, runs[index], deciding_day))
    return tuple(found)


def _last_day(run: Run, offset: int, *, whole_interval: bool) -> int:
    """In days since 1970. Rounding keeps a week that has a change of the clocks at seven days."""
    further_days = max(round((run.start - run.logical_date) / DAY) - 1, 0) if whole_interval else 0
    return run.logical_date // DAY + further_days + offset


def _covering(day: int, need: DayNeed, runs: list[Run], last_days: list[int], due: int) -> int | None:
    first = bisect_left(last_days, day)
    if first == len(runs):
        return None
    if need.first_written is not None and runs[first].logical_date // DAY + need.first_written > day:
        return None
    last = bisect_right(last_days, last_days[first]) - 1
    return min(max(due, first), last)
