"""Finds the DAGs that can give up their clock and start on the assets of the tables that they read."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from dbt_lineage_guard.features.fixes.changes import ScheduleOnAssets
from dbt_lineage_guard.features.fixes.planner.gaps import Gap
from dbt_lineage_guard.graphs.starts import run_times
from dbt_lineage_guard.model.airflow import Asset
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.needs import Graphs

# A DAG on assets runs as often as they come, so they must come about as often as it runs now.
_PACE_TOLERANCE = 0.1


def asset_schedules(gaps: Sequence[Gap], graphs: Graphs) -> dict[str, ScheduleOnAssets]:
    """Only where the team orders its DAGs by assets rather than by sensors."""
    dags, verdicts = graphs.pipeline.dags, graphs.schedule.verdicts
    if sum(bool(dag.condition) for dag in dags.values()) < len({dag_of(verdict.sensor) for verdict in verdicts}):
        return {}
    across: dict[str, list[Gap]] = {}
    for gap in gaps:
        if gap.kind == "wait" and gap.job and dag_of(gap.job) not in map(dag_of, gap.after):
            across.setdefault(dag_of(gap.job), []).append(gap)
    found = {dag: change for dag, own in across.items() if (change := _schedule_for(dag, own, graphs))}
    # A sensor can match only a DAG on a clock, so a DAG keeps its clock if a reader will need a sensor on it.
    while True:
        on_clocks = (own for dag, own in across.items() if dags[dag].clock and dag not in found)
        sensed = {dag_of(key) for own in on_clocks for gap in own for key in gap.after}
        if sensed.isdisjoint(found):
            return found
        found = {dag: change for dag, change in found.items() if dag not in sensed}


def _schedule_for(name: str, gaps: Sequence[Gap], graphs: Graphs) -> ScheduleOnAssets | None:
    if not _can_do_without_a_clock(name, graphs):
        return None
    emitters: dict[Asset, JobId] = {}
    for gap in gaps:
        pair = next((pair for key in gap.after for pair in _signals(graphs.pipeline.jobs[key], name, graphs)), None)
        if pair is None:
            return None
        emitters[pair[0]] = pair[1]
    is_shown = graphs.schedule.precedence.is_shown_by_success
    last = [
        (asset, key)
        for asset, key in emitters.items()
        if not any(key != other and is_shown(key, other, unfailed=True) for other in emitters.values())
    ]
    return ScheduleOnAssets(name, tuple(last))


def _can_do_without_a_clock(name: str, graphs: Graphs) -> bool:
    """A run that assets start has no date that a sensor or a dated job could use."""
    dag, schedule = graphs.pipeline.dags[name], graphs.schedule
    if not dag.clock or dag.condition or schedule.starts.triggers_of(name):
        return False
    if any(job.waits or job.days or any(access.days for access in job.accesses) for job in schedule.tasks[name]):
        return False
    return not any(dag_of(key) == name for verdict in schedule.verdicts for key in verdict.targets[:1])


def _signals(writer: Job, reader_dag: str, graphs: Graphs) -> Iterator[tuple[Asset, JobId]]:
    """The assets that come only once the writer has succeeded, each with its job, the nearest first."""
    schedule = graphs.schedule
    theirs, ours = (len(run_times(schedule.starts.cadence[dag])) for dag in (writer.dag, reader_dag))
    if abs(theirs - ours) > _PACE_TOLERANCE * ours:
        return
    for job in schedule.tasks[writer.dag]:
        is_sure = job.instance_count == 1 and not schedule.precedence.can_be_skipped(job.id)
        if is_sure and schedule.precedence.is_shown_by_success(writer.id, job.id, unfailed=True):
            own = (asset for asset in job.outlets if not asset.is_alias)
            yield from ((asset, job.id) for asset in own if len(schedule.starts.producers_of(asset)) == 1)
            yield from ((asset, job.id) for asset in _emitted_by_cosmos(job, graphs))


def _emitted_by_cosmos(job: Job, graphs: Graphs) -> Iterator[Asset]:
    """The assets of the models that it alone builds. Their URIs exist only at run time."""
    namespace, separator = job.traits.asset_namespace, job.traits.asset_separator
    for relation in sorted(job.writes) if namespace and separator else ():
        table = graphs.pipeline.tables.get(relation)
        # A URI has the name as dbt spells it, which a name that was folded to upper case no longer shows.
        if (
            table
            and table.kind == "model"
            and graphs.data.writers(relation) == (job.id,)
            and not relation.name.isupper()
        ):
            uri = f"{namespace}/{quote(str(relation)).replace('.', separator or '.')}"
            yield Asset(uri, uri)
