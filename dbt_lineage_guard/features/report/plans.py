"""Levels and critical paths, as a report lists them."""

from collections.abc import Iterator

import networkx as nx

from dbt_lineage_guard.features.impact.plan.levels import plan_of
from dbt_lineage_guard.features.impact.plan.results import PlanGraph
from dbt_lineage_guard.features.impact.plan.steps import jobs_in_order
from dbt_lineage_guard.features.report.results import ShownPlan
from dbt_lineage_guard.graphs.ordering import Ordered, dbt_graph, order_nodes
from dbt_lineage_guard.model.job_ids import job_id
from dbt_lineage_guard.project.durations import job_durations, node_durations
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.needs import Graphs


def shown_plans(loaded: Loaded, graphs: Graphs) -> Iterator[ShownPlan]:
    pipeline, seconds = graphs.pipeline, job_durations(loaded).seconds
    yield _shown("jobs", None, jobs_in_order(graphs, seconds))

    if nodes := dbt_graph(loaded.projects):
        ephemeral = {
            key
            for project in loaded.projects
            for key, node in project.nodes.items()
            if node.materialized == "ephemeral"
        }
        yield _shown(
            "dbt", None, order_nodes(nodes, node_durations(loaded.workspace, loaded.opened).seconds, ephemeral)
        )

    # A DAG's own plan says nothing of other DAGs, so it can be shown to whoever may read that one.
    tasks: dict[str, nx.DiGraph[str]] = {}
    for key, job in pipeline.jobs.items():
        graph = tasks.setdefault(job.dag, nx.DiGraph())
        graph.add_node(key)
        graph.add_edges_from((job_id(job.dag, parent), key) for parent in (*job.parents, *filter(None, [job.watches])))
    instant = {key for key, job in pipeline.jobs.items() if job.role in ("sensor", "control")}
    for dag, graph in sorted(tasks.items()):
        yield _shown("jobs", dag, order_nodes(graph, seconds, instant))


def _shown(graph: PlanGraph, dag: str | None, ordered: Ordered) -> ShownPlan:
    plan = plan_of(graph, ordered)
    return ShownPlan(graph, dag, plan.unit, plan.finish, plan.critical_path, plan.nodes, plan.cycles)
