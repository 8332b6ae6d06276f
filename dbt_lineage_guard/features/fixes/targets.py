"""The target and dates of a sensor, from the two real timetables."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from dbt_lineage_guard.features.fixes.changes import SensorTarget
from dbt_lineage_guard.graphs.sensor_dates import match_dates
from dbt_lineage_guard.model.airflow import WINDOW_END, WINDOW_START, Clock, times_of
from dbt_lineage_guard.model.phrases import nearest_names
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.schedule import Dag, Wait


def dated(target: SensorTarget, own: Dag, pipeline: Pipeline) -> SensorTarget | None:
    """With the dates that find the latest run. None if the two DAGs have no timetables to align."""
    other = pipeline.dags[target.dag].clock
    if not (own.clock and other and other.has_phase and all(clock.starts for clock in (own.clock, other))):
        return None
    # A reader with no fixed times, as on a timedelta, can still look up the latest run of a cron.
    delta = match_dates(own.clock, other, 0, ()).right_delta if own.clock.has_phase else None
    if delta is not None and not match_dates(own.clock, other, delta, ()).unmatched:
        return replace(target, delta_seconds=delta, latest_of=None)
    return replace(target, delta_seconds=0, latest_of=other) if other.cron else None


def target_for(job: Job, pipeline: Pipeline) -> SensorTarget:
    """A sensor cannot name a mapped task, so it gets the smallest group around one, or else its whole DAG."""
    if job.instance_count == 1:
        return SensorTarget(job.dag, (job.task,))
    groups = [(len(tasks), name) for name, tasks in pipeline.dags[job.dag].groups.items() if job.task in tasks]
    return SensorTarget(job.dag, group=min(groups)[1] if groups else None)


def target_of(wait: Wait) -> SensorTarget:
    return SensorTarget(wait.dag, wait.tasks, wait.group, wait.delta_seconds)


def repairs(wait: Wait, own: Dag, pipeline: Pipeline) -> Iterator[SensorTarget]:
    """What a broken sensor probably meant."""
    # An unknown DAG may be real and elsewhere, so only a very near name is taken for a typing mistake.
    for name in [wait.dag] if wait.dag in pipeline.dags else nearest_names(wait.dag, pipeline.dags, similarity=0.85):
        jobs = {job.task: job for job in pipeline.jobs.values() if job.dag == name}
        groups = pipeline.dags[name].groups
        tasks = [task if task in jobs else _nearest(task, list(jobs)) for task in wait.tasks]
        target = SensorTarget(
            name, tuple(filter(None, tasks)), _nearest(wait.group, list(groups)) if wait.group else None
        )
        if len(wait.tasks) == 1 and wait.tasks[0] in groups:
            target = SensorTarget(name, group=wait.tasks[0])
        elif None in tasks or (wait.group and not target.group):
            continue
        elif len(target.tasks) == 1:
            target = target_for(jobs[target.tasks[0]], pipeline)
        if repaired := dated(target, own, pipeline):
            yield repaired


def _nearest(name: str, known: list[str]) -> str | None:
    in_a_group = [task for task in known if task.endswith(f".{name}")]
    return next(iter(in_a_group if len(in_a_group) == 1 else nearest_names(name, known)), None)


def head_start(own: Clock, other: Clock) -> int:
    starts = times_of(other.starts)
    runs = (run for run in times_of(own.starts) if max(WINDOW_START, starts[0]) <= run < WINDOW_END)
    return min((run - starts[bisect_right(starts, run) - 1] for run in runs), default=0)


def days_to_look_back(clock: Clock) -> int:
    """Enough to hold the whole interval of the latest run."""
    longest = max((later - earlier for earlier, later in pairwise(times_of(clock.starts))), default=366 * 86_400)
    return 2 * longest // 86_400 + 1
