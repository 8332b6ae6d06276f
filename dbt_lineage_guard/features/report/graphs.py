"""The two graphs, as a report lists them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from dbt_lineage_guard.features.impact.index import ImpactGraphs
from dbt_lineage_guard.features.report.delays import Delays
from dbt_lineage_guard.features.report.redaction import Redactor
from dbt_lineage_guard.features.report.results import (
    EdgeKind,
    ShownDag,
    ShownEdge,
    ShownExposure,
    ShownFlow,
    ShownJob,
    ShownRead,
    ShownTable,
)
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.graphs.starts import run_times
from dbt_lineage_guard.model.airflow import WINDOW_START, Clock, Location
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.runs import DAY
from dbt_lineage_guard.model.tables import Table
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.needs import Graphs
from dbt_lineage_guard.reconciler.unknowns import lineage_of

# It holds the first of a month, so that monthly DAGs have a run in it.
_SAMPLE_WEEK = range(WINDOW_START, WINDOW_START + 7 * DAY)
# Every quarter of an hour. More cannot be told apart on a timeline.
_MOST_STARTS = 7 * 96


def shown_dags(graphs: Graphs, redactor: Redactor) -> Iterator[ShownDag]:
    for key, dag in sorted(graphs.pipeline.dags.items()):
        yield ShownDag(
            id=key,
            clock=redactor.text(dag.clock.description) if dag.clock else None,
            started_by=(
                *(("asset",) if dag.condition else ()),
                *(("trigger",) if graphs.schedule.starts.triggers_of(key) else ()),
            ),
            paused=dag.paused,
            location=redactor.location(dag.location),
            starts=_sample_starts(dag.clock) if dag.clock and dag.clock.has_phase and not dag.paused else (),
        )


def _sample_starts(clock: Clock) -> tuple[int, ...]:
    starts = sorted(start for start in run_times(frozenset([clock])) if start in _SAMPLE_WEEK)
    return tuple(starts) if len(starts) <= _MOST_STARTS else ()


def shown_jobs(
    graphs: Graphs, unknowns_by_job: Mapping[JobId, list[Unknown]], delays: Delays, redactor: Redactor
) -> Iterator[ShownJob]:
    for key, unknowns in unknowns_by_job.items():
        job = graphs.pipeline.jobs[key]
        yield ShownJob(
            id=key,
            dag=job.dag,
            operator=job.operator.rpartition(".")[2],
            role=job.role,
            team=job.team_for(next(iter(job.reads), None)),
            location=redactor.location(job.location),
            lineage=lineage_of(job, unknowns),
            unknown=tuple(dict.fromkeys(redactor.text(unknown.reason) for unknown in unknowns)),
            reads=_sorted_names(read.relation for read in job.reads),
            writes=_sorted_names(job.writes),
            defines=_sorted_names(job.defines),
            checks=_sorted_names(job.guards | job.inspects),
            names_dags=tuple(sorted({*(wait.dag for wait in job.waits), *(trigger.dag for trigger in job.triggers)})),
            seconds=job.seconds,
            delay=delays.of_job(key),
        )


def shown_edges(graphs: Graphs) -> list[ShownEdge]:
    kinds: dict[tuple[str, str], EdgeKind] = {}
    for before, after, kind in _schedule_edges(graphs):
        kinds.setdefault((before, after), kind)
    return [ShownEdge(before, after, kind) for (before, after), kind in sorted(kinds.items()) if before != after]


def _schedule_edges(graphs: Graphs) -> Iterator[tuple[str, str, EdgeKind]]:
    """The schedule's edges. What starts a DAG leads to its first jobs; a wait for many jobs comes from the last."""
    pipeline, starts = graphs.pipeline, graphs.schedule.starts
    jobs_of: dict[str, list[Job]] = {}
    for job in pipeline.jobs.values():
        jobs_of.setdefault(job.dag, []).append(job)
    for job in pipeline.jobs.values():
        for parent in (pipeline.jobs[job_id(job.dag, task)] for task in (*job.parents, *filter(None, [job.watches]))):
            yield parent.id, job.id, "edge"
            for trigger in (trigger for trigger in parent.triggers if trigger.waits):
                yield from ((last, job.id, "completion") for last in _last_of(jobs_of.get(trigger.dag, ())))
    for verdict in graphs.schedule.verdicts:
        for last in _last_of([pipeline.jobs[target] for target in verdict.targets]):
            yield last, verdict.sensor, "broken-sensor" if verdict.fault else "sensor"
    for dag in pipeline.dags.values():
        assets = dag.condition.assets if dag.condition else ()
        producers = [job for asset in assets for job in starts.producers_of(asset) if job.dag != dag.id]
        triggers = [job for job in starts.triggers_of(dag.id) if job.dag != dag.id]
        for first in (job.id for job in jobs_of.get(dag.id, ()) if not job.parents):
            yield from ((job.id, first, "asset") for job in producers)
            yield from ((job.id, first, "trigger") for job in triggers)


def _last_of(jobs: Sequence[Job]) -> list[str]:
    followed = {parent for job in jobs for parent in job.parents}
    return [job.id for job in jobs if job.task not in followed]


def shown_tables(loaded: Loaded, flows: FlowGraph, delays: Delays, redactor: Redactor) -> Iterator[ShownTable]:
    pipeline = loaded.assembled.pipeline
    built = {
        lineage.relations[key]: (node, Location(lineage.project.path_of(node)))
        for lineage in loaded.assembled.lineages
        for key, node in lineage.project.nodes.items()
        if node.is_built_here
    }
    checked = (name for job in pipeline.jobs.values() for name in (*job.defines, *job.guards, *job.inspects))
    for name in sorted({*pipeline.tables, *flows.relations, *checked}):
        table, view = pipeline.tables.get(name, Table()), pipeline.views.get(name)
        node, location = built.get(name, (None, view.location if view else None))
        stored = "files" if name.is_location else node.kind if node and node.kind != "model" else "table"
        yield ShownTable(
            name=str(name),
            kind=view.kind if view else stored,
            team=table.team,
            model=node.name if node else None,
            source=table.source,
            location=redactor.location(location) if location else None,
            same_as=_sorted_names(flows.same_as(name)[1:]),
            delay=delays.of_table(name),
        )


def shown_flows(impact_graphs: ImpactGraphs) -> Iterator[ShownFlow]:
    flows, refs = impact_graphs.flows.flows, impact_graphs.refs
    positions = {key: position for position, key in enumerate(sorted(flows))}
    for key in positions:
        flow = flows[key]
        reads, writes = _sorted_names(flow.reads), tuple(map(str, flow.writes))
        parents = sorted(positions[parent] for parent in refs.pred.get(key, ()) if parent in positions)
        yield ShownFlow(key, flow.kind, reads, writes, flow.jobs, flow.stores, flow.is_partial, tuple(parents))


def shown_exposures(impact_graphs: ImpactGraphs) -> Iterator[ShownExposure]:
    for exposure in impact_graphs.exposures:
        yield ShownExposure(exposure.name, exposure.owner, _sorted_names(exposure.reads))


def shown_reads(graphs: Graphs) -> Iterator[ShownRead]:
    jobs, schedule = graphs.pipeline.jobs, graphs.schedule
    for need in (need for need in graphs.needs if need.writers):
        if need.is_met:
            writers = [writer for writer in need.writers if schedule.precedence.is_over_before(writer, need.job.id)]
        else:
            writers = [writer for writer in need.writers if schedule.starts.cadence[jobs[writer].dag]]
        teams = {jobs[writer].team_for(None) for writer in writers or need.writers}
        yield ShownRead(
            job=need.job.id,
            relation=str(need.relation),
            writers=tuple(writers or need.writers),
            declared=need.is_met,
            team=need.job.team_for(need.reads[0].read),
            relation_team=need.table.team or (teams.pop() if len(teams) == 1 else None),
        )


def _sorted_names(relations: Iterable[Relation]) -> tuple[str, ...]:
    return tuple(sorted(set(map(str, relations))))
