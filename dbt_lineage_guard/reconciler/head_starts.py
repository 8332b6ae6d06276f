"""How much time a writer has before a reader that does not wait for it, said with a real day."""

from bisect import bisect_right
from datetime import datetime, timezone
from functools import lru_cache
from math import inf
from typing import NamedTuple

from dbt_lineage_guard.graphs.starts import Cadence, run_times
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.time_spans import length
from dbt_lineage_guard.reconciler.needs import Graphs

# A week of hourly runs, or half a year of daily ones.
_RUNS_COMPARED = 180
# Not from strftime, which follows the locale.
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class HeadStart(NamedTuple):
    # Less the writer's usual duration, where that is on record.
    seconds: float = inf
    sentence: str | None = None


def head_start(reader: Job, writer: Job, graphs: Graphs) -> HeadStart:
    """The closest that the two come."""
    takes = f", and {writer.task} takes about {length(writer.seconds)}" if writer.seconds else ""
    own, other = (graphs.schedule.starts.cadence[job.dag] for job in (reader, writer))
    if not own or not other:
        return HeadStart()
    if reader.dag == writer.dag:
        sentence = f"In any run, {reader.task} can start before {writer.task} is done{takes}."
        return HeadStart(-(writer.seconds or 0), sentence)
    closest = _closest_runs(own, other)
    if closest is None:
        return HeadStart()
    lead, start = closest
    if not all(graphs.pipeline.dags[job.dag].clock for job in (reader, writer)):
        # Whatever starts such a DAG takes time of its own, so there is no hour to name.
        return HeadStart(lead)
    moment = datetime.fromtimestamp(start, timezone.utc)
    starts = f"{reader.dag} starts {length(lead)} after {writer.dag}" if lead else "both DAGs start"
    return HeadStart(
        lead - (writer.seconds or 0), f"{_WEEKDAYS[moment.weekday()]} {moment:%H:%M} UTC: {starts}{takes}."
    )


@lru_cache(maxsize=1024)
def _closest_runs(reader: Cadence, writer: Cadence) -> tuple[int, int] | None:
    """The shortest time from a run of the writer to one of the reader, and when that one starts."""
    writes = _fixed_runs(writer)
    reads = (start for start in _fixed_runs(reader)[:_RUNS_COMPARED] if writes and writes[0] <= start)
    return min(((start - writes[bisect_right(writes, start) - 1], start) for start in reads), default=None)


@lru_cache(maxsize=256)
def _fixed_runs(cadence: Cadence) -> list[int]:
    return sorted(run_times(frozenset(clock for clock in cadence if clock.has_phase)))
