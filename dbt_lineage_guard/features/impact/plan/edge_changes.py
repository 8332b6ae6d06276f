"""What adding or removing edges would do to a graph's depth, its finish and its reads."""

from collections.abc import Iterable, Mapping, Sequence

import networkx as nx
from msgspec.structs import replace

from dbt_lineage_guard.features.impact.plan.results import EdgeChange, Read
from dbt_lineage_guard.graphs.critical_path import Timetable
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.graphs.schedule import Schedule
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.schedule import Wait
from dbt_lineage_guard.reconciler.needs import Graphs

Edge = tuple[str, str]


def edge_change(
    edges: tuple[Sequence[Edge], Sequence[Edge]],
    timetables: tuple[Timetable, Timetable],
    safe: tuple[set[Read], set[Read]],
) -> EdgeChange:
    """The added and the removed edges; then the timetable and the safe reads, each before and after."""
    before, after = timetables
    return EdgeChange(
        added=tuple(edges[0]),
        removed=tuple(edges[1]),
        depth_before=before.depth,
        depth_change=after.depth - before.depth,
        finish_before=round(before.finish, 3),
        finish_change=round(after.finish - before.finish, 3),
        unsafe_reads=tuple(sorted(safe[0] - safe[1])),
        secured_reads=tuple(sorted(safe[1] - safe[0])),
    )


def refuse_a_cycle(graph: "nx.DiGraph[str]", edge: Edge, shown: Iterable[str]) -> None:
    if nx.has_path(graph, edge[1], edge[0]):
        names = set(shown)
        way = [node for node in nx.shortest_path(graph, edge[1], edge[0]) if node in names]
        raise InputError(f"--add-edge {edge[0]} {edge[1]} would close a cycle: {' -> '.join([*way, edge[1]])}")


def _no_such_edge(edge: Edge) -> InputError:
    return InputError(f"--remove-edge {edge[0]} {edge[1]}: no edge leads directly from the first to the second")


def edited_nodes(graph: "nx.DiGraph[str]", added: Sequence[Edge], removed: Sequence[Edge]) -> "nx.DiGraph[str]":
    graph = graph.copy()
    for edge in removed:
        if not graph.has_edge(*edge):
            raise _no_such_edge(edge)
        graph.remove_edge(*edge)
    for edge in added:
        refuse_a_cycle(graph, edge, graph)
        graph.add_edge(*edge)
    return graph


def safe_node_reads(graph: "nx.DiGraph[str]", flows: FlowGraph) -> set[Read]:
    """The reads of one dbt node by another that dbt's graph puts in order. A view needs its tables to exist."""
    reads = [
        (maker.id, key, relation)
        for key in graph
        for relation in flows.flows[key].reads
        for maker in flows.makers(relation)
        if maker.id in graph
    ]
    return {
        Read(reader, str(relation))
        for maker, reader, relation in reads
        if graph.has_edge(maker, reader) or nx.has_path(graph, maker, reader)
    }


def safe_job_reads(graphs: Graphs) -> set[Read]:
    return {Read(need.job.id, str(need.relation)) for need in graphs.needs if need.is_met}


def with_edge(pipeline: Pipeline, edge: Edge) -> Pipeline:
    """Across DAGs an edge is a sensor, which is one more job."""
    jobs = dict(pipeline.jobs)
    earlier, later = (jobs[JobId(end)] for end in edge)
    if earlier.dag != later.dag:
        wait = Wait(earlier.dag, (earlier.task,), dates="trusted")
        earlier = Job(later.dag, f"(new sensor for {earlier.id})", role="sensor", waits=(wait,))
        jobs[earlier.id] = earlier
    jobs[later.id] = replace(later, parents=tuple(dict.fromkeys((*later.parents, earlier.task))))
    return replace(pipeline, jobs=jobs)


def without_edge(pipeline: Pipeline, schedule: Schedule, edge: Edge) -> Pipeline:
    """Across DAGs, that takes away the later job's wait, or the earlier job's trigger or asset."""
    earlier, later = (pipeline.jobs[JobId(end)] for end in edge)
    condition = pipeline.dags[later.dag].condition
    if earlier.dag == later.dag:
        edited = replace(later, parents=tuple(parent for parent in later.parents if parent != earlier.task))
    elif any(verdict.sensor == later.id and earlier.id in verdict.targets for verdict in schedule.verdicts):
        edited = replace(later, waits=tuple(_waits_without(earlier, later, pipeline.dags[earlier.dag].groups)))
    else:
        awaited = condition.assets if condition else []
        outlets = tuple(asset for asset in earlier.outlets if not any(map(asset.is_same_as, awaited)))
        triggers = tuple(trigger for trigger in earlier.triggers if trigger.dag != later.dag)
        edited = replace(earlier, outlets=outlets, triggers=triggers)
    if edited == pipeline.jobs[edited.id]:
        raise _no_such_edge(edge)
    return replace(pipeline, jobs=pipeline.jobs | {edited.id: edited})


def _waits_without(target: Job, sensor: Job, groups: Mapping[str, Sequence[str]]) -> Iterable[Wait]:
    for wait in sensor.waits:
        others = tuple(task for task in wait.tasks or groups.get(wait.group or "", ()) if task != target.task)
        if wait.dag != target.dag:
            yield wait
        elif others:
            yield replace(wait, tasks=others, group=None)
