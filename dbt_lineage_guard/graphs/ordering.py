"""The jobs' graph or dbt's, with its cycles opened and a duration for each node."""

from collections.abc import Collection, Iterable, Mapping
from statistics import median
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.graphs.critical_path import (
    Timetable,
    timetable_of,
)
from dbt_lineage_guard.graphs.cycles import Cycle, open_cycles
from dbt_lineage_guard.graphs.paths import start_of
from dbt_lineage_guard.graphs.schedule import Schedule
from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.pipeline import Pipeline


class Ordered(NamedTuple):
    timetable: Timetable
    cycles: list[Cycle]
    # The nodes whose durations are on record.
    measured: frozenset[str]


def dbt_graph(projects: Iterable[DbtProject]) -> "nx.DiGraph[str]":
    """Models, seeds and snapshots, with the edges that dbt knows."""
    nodes = {key: node for project in projects for key, node in project.nodes.items() if node.is_built_here}
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from((parent, key) for key, node in nodes.items() for parent in node.parents if parent in nodes)
    return graph


def order_nodes(graph: "nx.DiGraph[str]", seconds: Mapping[str, float], instant: Collection[str]) -> Ordered:
    graph = graph.copy()
    cycles = open_cycles(graph)
    return _timed(graph, graph, cycles, seconds, instant)


def order_jobs(pipeline: Pipeline, schedule: Schedule, seconds: Mapping[str, float]) -> Ordered:
    """A cycle of DAGs leads into their next runs, so it is opened at a sensor that looks back, or at a start."""
    jobs, graph = pipeline.jobs, schedule.paths.drawn.copy()
    looking_back = {verdict.sensor for verdict in schedule.verdicts if verdict.looks_back}
    by_clock = {start_of(dag.id) for dag in pipeline.dags.values() if dag.clock}

    def weakness(earlier: str, later: str) -> float:
        if later not in jobs:
            return 3 if later in by_clock else 1
        crosses = earlier in jobs and dag_of(JobId(earlier)) != dag_of(JobId(later))
        return (4 if later in looking_back else 2) if crosses else 0

    cycles = [tuple(node for node in cycle if node in jobs) for cycle in open_cycles(graph, weakness)]
    instant = {key for key, job in jobs.items() if job.role in ("sensor", "control")}
    return _timed(graph, jobs, cycles, seconds, instant)


def _timed(
    graph: "nx.DiGraph[str]",
    nodes: Collection[str],
    cycles: list[Cycle],
    seconds: Mapping[str, float],
    instant: Collection[str],
) -> Ordered:
    """With no times at all, each node is one step. Otherwise one with no time of its own takes the median.

    The `instant` ones only wait or give order, so their time is that of others.
    """
    measured = {node: seconds[node] for node in nodes if node in seconds and node not in instant}
    usual = median(measured.values() or [1])
    durations = {node: 0 if measured and node in instant else measured.get(node, usual) for node in nodes}
    return Ordered(timetable_of(graph, durations), cycles, frozenset(measured))
