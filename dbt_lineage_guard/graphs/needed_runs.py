"""Which run of a writer each run of a reader needs, from the days that they work on and their timetables."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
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


@lru_cache(maxsize=256)
def runs_of(clock: Clock) -> tuple[Run, ...]:
    return tuple(map(Run, times_of(clock.starts), times_of(clock.logical_dates)))


@lru_cache(maxsize=256)
def compared_runs(clock: Clock) -> tuple[Run, ...]:
    return tuple(run for run in runs_of(clock) if clock.is_compared(run.start))


def needed_runs(reader: Clock, writer: Clock, needs: RunNeeds = LATEST) -> list[NeededRun]:
    """Each compared run of the reader that needs a run of the writer, with that run."""
    pairs = zip(compared_runs(reader), runs_needed_by(reader, writer, needs), strict=True)
    return [NeededRun(own, needed) for own, needed in pairs if needed]


@lru_cache(maxsize=1024)
def runs_needed_by(reader: Clock, writer: Clock, needs: RunNeeds) -> tuple[Run | None, ...]:
    """For each compared run of the reader, the writer's run that it needs: the latest that any of `needs` asks for.

    That is the run which covers the last day that is read, even if it starts later. Where several cover that day, it
    is the latest of them that is due, or else the first. Where none does, it is the latest run that is due.
    """
    runs, own_runs = runs_of(writer), compared_runs(reader)
    starts = times_of(writer.starts)
    due = [bisect_right(starts, own.start) - 1 for own in own_runs]
    wanted = [due] if None in needs or not needs else []
    for need in filter(None, needs):
        last_days = [_last_day(run, need.last_written, whole_interval=need.writes_interval) for run in runs]
        days = (last_day_read(own, need) for own in own_runs)
        wanted.append([_covering(day, need, runs, last_days, latest) for day, latest in zip(days, due, strict=True)])
    indexes = wanted[0] if len(wanted) == 1 else map(max, *wanted)
    return tuple(runs[index] if index >= 0 else None for index in indexes)


def last_day_read(run: Run, need: DayNeed) -> int:
    """In days since 1970."""
    return _last_day(run, need.last_read, whole_interval=need.reads_interval)


def _last_day(run: Run, offset: int, *, whole_interval: bool) -> int:
    # Rounding keeps a week in which the clocks change at seven days.
    further_days = max(round((run.start - run.logical_date) / DAY) - 1, 0) if whole_interval else 0
    return run.logical_date // DAY + further_days + offset


def _covering(day: int, need: DayNeed, runs: Sequence[Run], last_days: list[int], due: int) -> int:
    first = bisect_left(last_days, day)
    if first == len(runs):
        return due
    if need.first_written is not None and runs[first].logical_date // DAY + need.first_written > day:
        return due
    last = bisect_right(last_days, last_days[first]) - 1
    return min(max(due, first), last)
