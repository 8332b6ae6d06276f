"""Whether a freshness check can stop a reader while its table's writer is late."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from dbt_lineage_guard.graphs.starts import Cadence, Starts, run_times
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline


def why_guard_fails(
    guard: Job, relation: Relation, writers: Iterable[JobId], pipeline: Pipeline, starts: Starts
) -> str | None:
    """A clause that says why it lets a stale table through, or None if it does not."""
    table = pipeline.tables.get(relation)
    source = table.checked_source if table else None
    if source is None or "freshness" not in guard.dbt_verbs:
        return None
    if source.only_warns:
        return f"the freshness check in {guard.id} only warns, since {source.selector} has no error_after"
    period = _period(frozenset(clock for key in writers for clock in starts.cadence[pipeline.jobs[key].dag]))
    if period and source.error_after and source.error_after >= period:
        return (
            f"the freshness check in {guard.id} passes on the previous load, since error_after is "
            f"{_in_words(source.error_after)} and the table is written every {_in_words(period)}"
        )
    return None


@lru_cache(maxsize=256)
def _period(cadence: Cadence) -> int | None:
    """The usual number of seconds from one run to the next."""
    gaps = sorted(later - earlier for earlier, later in pairwise(sorted(run_times(cadence))))
    return gaps[len(gaps) // 2] if gaps else None


def _in_words(seconds: int) -> str:
    unit, size = ("hour", 3600) if seconds % 3600 == 0 else ("minute", 60)
    return f"{seconds / size:g} {unit}{'s' * (seconds != size)}"
