"""`plan`."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.impact.plan import edge_changes
from dbt_lineage_guard.features.impact.plan.edge_changes import Edge
from dbt_lineage_guard.features.impact.plan.levels import plan_of
from dbt_lineage_guard.features.impact.plan.readiness import readiness_of
from dbt_lineage_guard.features.impact.plan.results import PlanResult, Readiness
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.graphs.ordering import Ordered, dbt_graph, order_jobs, order_nodes
from dbt_lineage_guard.graphs.schedule import schedule_of
from dbt_lineage_guard.graphs.usual_day import on_the_clock
from dbt_lineage_guard.model.deadlines import Deadline
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.pipeline import Pipeline
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.durations import job_durations, node_durations
from dbt_lineage_guard.project.flows import flows_of
from dbt_lineage_guard.project.load import Loaded, LoadOptions, open_projects
from dbt_lineage_guard.project.lookup import Names, job_spellings, node_spellings
from dbt_lineage_guard.project.readiness import Goal, day_until, deadlines_of, find_goal
from dbt_lineage_guard.readers.dbt.project_sql import with_sql
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of


class Question(NamedTuple):
    workers: int | None = None
    add_edges: Sequence[Edge] = ()
    remove_edges: Sequence[Edge] = ()
    target: str | None = None
    by: Deadline | None = None
    day: date | None = None

    def edges(self, names: Names[str], kind: str) -> tuple[list[Edge], list[Edge]]:
        added, removed = (
            [(names.find(earlier, kind), names.find(later, kind)) for earlier, later in edges]
            for edges in (self.add_edges, self.remove_edges)
        )
        return added, removed


_AS_IT_IS = Question()


def plan_jobs(loaded: Loaded, question: Question = _AS_IT_IS) -> PlanResult:
    durations, graphs, change = job_durations(loaded), graphs_of(loaded.assembled.pipeline), None
    ordered = jobs_in_order(graphs, durations.seconds)
    if question.add_edges or question.remove_edges:
        added, removed = question.edges(Names(job_spellings(graphs.pipeline)), "job")
        before, graphs = graphs, graphs_of(_edited(graphs.pipeline, added, removed))
        earlier, ordered = ordered, jobs_in_order(graphs, durations.seconds)
        safe = (edge_changes.safe_job_reads(before), edge_changes.safe_job_reads(graphs))
        change = edge_changes.edge_change((added, removed), (earlier.timetable, ordered.timetable), safe)
    readiness = None
    if question.target:
        goal = find_goal(question.target, loaded, graphs)
        by = question.by or next((time for other, time in deadlines_of(loaded, graphs) if other == goal), None)
        readiness = _readiness(goal, by, question.day, loaded, graphs, durations.seconds)
        ordered = ordered._replace(timetable=day_until(goal.jobs, graphs, durations.seconds, by).timetable)
    result = plan_of("jobs", ordered, question.workers)
    warnings = (*loaded.warnings, *durations.warnings)
    return replace(result, change=change, readiness=readiness, failed_files=loaded.export.failures, warnings=warnings)


def jobs_in_order(graphs: Graphs, seconds: Mapping[str, float]) -> Ordered:
    """Steps cannot be added to times of day, so start times count only where there are durations."""
    ordered = order_jobs(graphs.pipeline, graphs.schedule, seconds)
    if not ordered.measured:
        return ordered
    return ordered._replace(timetable=on_the_clock(ordered.timetable, graphs.pipeline, graphs.schedule).timetable)


def _edited(pipeline: Pipeline, added: Sequence[Edge], removed: Sequence[Edge]) -> Pipeline:
    for edge in removed:
        pipeline = edge_changes.without_edge(pipeline, schedule_of(pipeline), edge)
    for edge in added:
        edge_changes.refuse_a_cycle(schedule_of(pipeline).paths.drawn, edge, pipeline.jobs)
        pipeline = edge_changes.with_edge(pipeline, edge)
    return pipeline


def _readiness(
    goal: Goal, by: Deadline | None, day: date | None, loaded: Loaded, graphs: Graphs, seconds: Mapping[str, float]
) -> Readiness:
    if not seconds:
        raise InputError("no durations are on record, so no time can be given. List records of past runs under `runs`.")
    slow = {seen.of: seen.slow_seconds for seen in loaded.readings.observations.durations if seen.slow_seconds}
    readiness = readiness_of(goal, by, graphs, seconds, slow)
    if not day_until(goal.jobs, graphs, seconds, by).timetable.delays:
        raise InputError(f"no clock starts the jobs that lead to {goal.name}, so it has no usual time")
    if day is None:
        return readiness
    from dbt_lineage_guard.features.impact.plan.recorded_day import recorded_day

    return replace(readiness, recorded=recorded_day(goal, day, by, graphs, loaded.workspace, seconds))


def plan_dbt(workspace: Workspace, options: LoadOptions, question: Question = _AS_IT_IS) -> PlanResult:
    """It needs no Airflow, and no SQL unless edges change."""
    opened = open_projects(workspace, options)
    projects, durations = [reading.project for reading in opened], node_durations(workspace, opened)
    graph = dbt_graph(projects)
    never_run = {key for project in projects for key, node in project.nodes.items() if node.materialized == "ephemeral"}
    ordered, change = order_nodes(graph, durations.seconds, never_run), None
    if question.add_edges or question.remove_edges:
        names = Names((spelling, node.id) for spelling, node in node_spellings(projects) if node.id in graph)
        added, removed = question.edges(names, "model, seed or snapshot")
        edited = edge_changes.edited_nodes(graph, added, removed)
        cache = options.cache(workspace)
        read = (with_sql(reading.project, reading.files.environment, cache, options.progress) for reading in opened)
        flows = FlowGraph(flows_of(Pipeline(), [DbtLineage(project, workspace.settings) for project in read]), {})
        earlier, ordered = ordered, order_nodes(edited, durations.seconds, never_run)
        safe = (edge_changes.safe_node_reads(graph, flows), edge_changes.safe_node_reads(edited, flows))
        change = edge_changes.edge_change((added, removed), (earlier.timetable, ordered.timetable), safe)
    warnings = (*(reading.warning for reading in opened if reading.warning), *durations.warnings)
    return replace(plan_of("dbt", ordered, question.workers), change=change, warnings=warnings)
