"""`plan`."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.impact.plan import edge_changes
from dbt_lineage_guard.features.impact.plan.edge_changes import Edge
from dbt_lineage_guard.features.impact.plan.levels import plan_of
from dbt_lineage_guard.features.impact.plan.results import PlanResult
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.graphs.ordering import dbt_graph, order_jobs, order_nodes
from dbt_lineage_guard.graphs.schedule import schedule_of
from dbt_lineage_guard.model.pipeline import Pipeline
from dbt_lineage_guard.model.settings import Workspace
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.durations import job_durations, node_durations
from dbt_lineage_guard.project.flows import flows_of
from dbt_lineage_guard.project.load import Loaded, LoadOptions, open_projects
from dbt_lineage_guard.project.lookup import Names, job_spellings, node_spellings
from dbt_lineage_guard.readers.dbt.project_sql import with_sql
from dbt_lineage_guard.reconciler.needs import graphs_of


class Question(NamedTuple):
    workers: int | None = None
    add_edges: Sequence[Edge] = ()
    remove_edges: Sequence[Edge] = ()

    def edges(self, names: Names[str], kind: str) -> tuple[list[Edge], list[Edge]]:
        added, removed = (
            [(names.find(earlier, kind), names.find(later, kind)) for earlier, later in edges]
            for edges in (self.add_edges, self.remove_edges)
        )
        return added, removed


_AS_IT_IS = Question()


def plan_jobs(loaded: Loaded, question: Question = _AS_IT_IS) -> PlanResult:
    pipeline, durations = loaded.assembled.pipeline, job_durations(loaded)
    ordered, change = order_jobs(pipeline, schedule_of(pipeline), durations.seconds), None
    if question.add_edges or question.remove_edges:
        added, removed = question.edges(Names(job_spellings(pipeline)), "job")
        edited = pipeline
        for edge in removed:
            edited = edge_changes.without_edge(edited, schedule_of(edited), edge)
        for edge in added:
            edge_changes.refuse_a_cycle(schedule_of(edited).paths.drawn, edge, edited.jobs)
            edited = edge_changes.with_edge(edited, edge)
        before, after = graphs_of(pipeline), graphs_of(edited)
        earlier, ordered = ordered, order_jobs(edited, after.schedule, durations.seconds)
        safe = (edge_changes.safe_job_reads(before), edge_changes.safe_job_reads(after))
        change = edge_changes.edge_change((added, removed), (earlier.timetable, ordered.timetable), safe)
    result = plan_of("jobs", ordered, question.workers)
    warnings = (*loaded.warnings, *durations.warnings)
    return replace(result, change=change, failed_files=loaded.export.failures, warnings=warnings)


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
