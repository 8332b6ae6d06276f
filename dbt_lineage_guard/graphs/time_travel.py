"""Which writers come too late for a read of a past moment."""

from bisect import bisect_right

from dbt_lineage_guard.model.access import Moment
from dbt_lineage_guard.model.airflow import Clock, times_of

_DAY = 86_400


def starts_after(moment: Moment, reader: Clock | None, writer: Clock | None) -> bool:
    """True if, for each run of the reader, the writer's latest run starts too late to change what it sees."""
    if moment.since == "fixed":
        return True
    if reader is None or writer is None or not (reader.has_phase and writer.has_phase):
        return False
    writer_starts = times_of(writer.starts)
    verdicts = (
        writer_starts[index - 1] >= _time_of(moment, start, logical_date)
        for start, logical_date in zip(times_of(reader.starts), times_of(reader.logical_dates), strict=False)
        if (index := bisect_right(writer_starts, start))
    )
    return next(verdicts, False) and all(verdicts)


def _time_of(moment: Moment, start: int, logical_date: int) -> int:
    origins = {"day": logical_date - logical_date % _DAY, "logical-date": logical_date, "now": start}
    return origins[moment.since] + moment.seconds
