"""The target and dates of a sensor, from the two real timetables and the days that the jobs work on."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import networkx as nx
from msgspec.structs import replace

from dbt_lineage_guard.features.fixes.changes import Dates, SensorTarget
from dbt_lineage_guard.features.fixes.planner.links import awaited_jobs
from dbt_lineage_guard.features.fixes.planner.trial import latest_runs
from dbt_lineage_guard.graphs.needed_runs import LATEST, RunNeeds, needed_runs, needs_between
from dbt_lineage_guard.graphs.schedule import Schedule
from dbt_lineage_guard.graphs.sensor_dates import match_dates
from dbt_lineage_guard.model.airflow import Clock, times_of
from dbt_lineage_guard.model.job_ids import dag_of
from dbt_lineage_guard.model.phrases import nearest_names
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.runs import DAY
from dbt_lineage_guard.model.schedule import Wait
from dbt_lineage_guard.reconciler.needs import Graphs


def dates_for(first: Job, other_dag: str, graphs: Graphs) -> Dates | None:
    """For a sensor at or before `first`, the dates of the needed run. None if there are no timetables to align."""
    own, other = (graphs.pipeline.dags[dag].clock for dag in (first.dag, other_dag))
    if not (own and other and other.has_phase and own.starts and other.starts):
        return None
    dates = _dates(own, other, _run_needs(first, other_dag, graphs))
    return dates and replace(dates, is_latest=dates == _dates(own, other, LATEST))


def _run_needs(first: Job, other_dag: str, graphs: Graphs) -> RunNeeds:
    jobs, tasks = graphs.pipeline.jobs, graphs.schedule.tasks
    if not any(job.days or any(access.days for access in job.accesses) for job in tasks[first.dag]):
        return LATEST
    own: nx.DiGraph[str] = nx.DiGraph((parent, job.task) for job in tasks[first.dag] for parent in job.parents)
    later = {first.task, *(nx.descendants(own, first.task) if first.task in own else ())}
    needs: RunNeeds = frozenset()
    for reader in (job for job in tasks[first.dag] if job.task in later):
        writers = {key for read in graphs.data.stored_reads(reader) for key in graphs.data.writers(read.relation)}
        for writer in (jobs[key] for key in writers if dag_of(key) == other_dag):
            needs |= needs_between(reader, writer, graphs.data)
    return needs or LATEST


@lru_cache(maxsize=1024)
def _dates(own: Clock, other: Clock, needs: RunNeeds) -> Dates | None:
    # A reader with no fixed times, as on a timedelta, can still look up the latest run of a cron.
    if not own.has_phase:
        return Dates(latest_of=other) if other.cron else None
    needed = needed_runs(own, other, needs)
    lead = max([0, *(run.writer.start - run.reader.start for run in needed)])
    deltas = {run.reader.logical_date - run.writer.logical_date for run in needed}
    if len(deltas) == 1 and not match_dates(own, other, min(deltas), (), needs).unmatched:
        return Dates(min(deltas), lead_seconds=lead)
    if not (other.cron and needed):
        return None
    if needs == LATEST:
        return Dates(latest_of=other)
    match = match_dates(own, other, 0, latest_runs(own, other, lead), needs)
    return None if match.outdated or match.overtaken else Dates(0, other, lead)


def target_for(job: Job, schedule: Schedule) -> SensorTarget:
    """A sensor cannot name a mapped task, so it gets the smallest group around one, or else its whole DAG."""
    if job.instance_count == 1:
        return SensorTarget(job.dag, (job.task,))
    groups = schedule.pipeline.dags[job.dag].groups
    around = [(len(tasks), name) for name, tasks in groups.items() if job.task in tasks]
    return SensorTarget(job.dag, group=min(around)[1] if around else None)


def with_skips(target: SensorTarget, schedule: Schedule) -> SensorTarget:
    """A run has no such state: it succeeds when its last tasks are skipped."""
    named = awaited_jobs(target, schedule) if target.tasks or target.group else ()
    return replace(target, may_skip=any(schedule.precedence.can_be_skipped(job.id) for job in named))


def target_of(wait: Wait) -> SensorTarget:
    return SensorTarget(wait.dag, wait.tasks, wait.group, Dates(wait.delta_seconds), "skipped" in wait.states.allowed)


def repairs(sensor: Job, graphs: Graphs) -> Iterator[SensorTarget]:
    """What a broken sensor probably meant."""
    wait, dags, schedule = sensor.waits[0], graphs.pipeline.dags, graphs.schedule
    # An unknown DAG may be real and elsewhere, so only a very near name is taken for a typing mistake.
    for name in [wait.dag] if wait.dag in dags else nearest_names(wait.dag, dags, similarity=0.85):
        target, dates = _meant(wait, name, schedule), dates_for(sensor, name, graphs)
        if target is None or dates is None:
            continue
        awaited = awaited_jobs(target, schedule)
        if not all(schedule.is_scheduled(job.id) for job in awaited):
            continue
        repaired = replace(target, dates=dates, may_skip="skipped" in wait.states.allowed)
        is_as_it_was = replace(repaired, dates=Dates(dates.delta_seconds, dates.latest_of)) == target_of(wait)
        if wait.dates != "delta" or not is_as_it_was:
            yield repaired
        if len(awaited) > 1 and not repaired.may_skip and with_skips(repaired, schedule).may_skip:
            yield replace(repaired, may_skip=True)


def _meant(wait: Wait, dag: str, schedule: Schedule) -> SensorTarget | None:
    jobs, groups = {job.task: job for job in schedule.tasks[dag]}, schedule.pipeline.dags[dag].groups
    if len(wait.tasks) == 1 and wait.tasks[0] in groups:
        return SensorTarget(dag, group=wait.tasks[0])
    tasks = [task if task in jobs else _nearest(task, list(jobs)) for task in wait.tasks]
    group = _nearest(wait.group, list(groups)) if wait.group else None
    if None in tasks or (wait.group and not group):
        return None
    named = tuple(filter(None, tasks))
    return target_for(jobs[named[0]], schedule) if len(named) == 1 else SensorTarget(dag, named, group)


def _nearest(name: str, known: list[str]) -> str | None:
    in_a_group = [task for task in known if task.endswith(f".{name}")]
    return next(iter(in_a_group if len(in_a_group) == 1 else nearest_names(name, known)), None)


def head_start(own: Clock | None, other: Clock | None, dates: Dates) -> int | None:
    """The least time by which the awaited run starts before the sensor's own. Negative if it starts after it."""
    if not (own and other and own.has_phase):
        return None
    return -dates.lead_seconds or _least_lag(own, other)


@lru_cache(maxsize=1024)
def _least_lag(own: Clock, other: Clock) -> int:
    starts = times_of(other.starts)
    runs = (run for run in times_of(own.starts) if own.is_compared(run) and starts[0] <= run)
    return min((run - starts[bisect_right(starts, run) - 1] for run in runs), default=0)


@lru_cache(maxsize=256)
def days_to_look_back(clock: Clock) -> int:
    """Enough to hold the whole interval of the latest run."""
    longest = max((later - earlier for earlier, later in pairwise(times_of(clock.starts))), default=366 * DAY)
    return 2 * longest // DAY + 1
