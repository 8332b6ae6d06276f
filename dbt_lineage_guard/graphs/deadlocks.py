"""Finds the sensors that wait for something which waits for them."""

from collections.abc import Mapping, Sequence

import networkx as nx

from dbt_lineage_guard.graphs.trigger_rules import waits_for_every_parent
from dbt_lineage_guard.graphs.verdicts import Verdict
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Pipeline


def deadlocked(verdicts: Sequence[Verdict], pipeline: Pipeline) -> set[Verdict]:
    """The verdicts on a cycle of waits that does not go back in logical time."""
    timed = [verdict for verdict in verdicts if verdict.delta is not None and not verdict.hangs]
    if not timed:
        return set()
    graph: nx.DiGraph[JobId] = nx.DiGraph()
    for job in pipeline.jobs.values():
        if waits_for_every_parent(job.trigger_rule, len(job.parents)):
            graph.add_edges_from(((parent, job.id) for parent in job.parent_ids), weight=0)
    for verdict in timed:
        for target in verdict.targets:
            if not graph.has_edge(target, verdict.sensor):
                graph.add_edge(target, verdict.sensor, weight=verdict.delta)
    part_of = {job: part for part in nx.strongly_connected_components(graph) for job in part}
    return {verdict for verdict in timed if _waits_for_itself(verdict, graph, part_of)}


def _waits_for_itself(verdict: Verdict, graph: "nx.DiGraph[JobId]", part_of: Mapping[JobId, set[JobId]]) -> bool:
    on_cycle = [target for target in verdict.targets if target in part_of[verdict.sensor]]
    if not on_cycle:
        return False
    try:
        back = nx.single_source_bellman_ford_path_length(graph.subgraph(part_of[verdict.sensor]), verdict.sensor)
    except nx.NetworkXUnbounded:
        return True
    return any(back[target] + (verdict.delta or 0) <= 0 for target in on_cycle)
