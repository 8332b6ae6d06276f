"""Which flows to run again, gathered into as few steps as their order allows."""

from collections import Counter
from collections.abc import Collection, Container, Iterator, Mapping
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.features.impact.index import ImpactGraphs
from dbt_lineage_guard.graphs.cycles import open_cycles
from dbt_lineage_guard.model.dbt import DbtProject
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.job_ids import JobId

# There, dbt drops the views on a table when it replaces the table.
_DROPS_VIEWS = ("postgres", "redshift")
# For each flow that runs: the nearest ones before it, and whether each needs a step of its own.
_Before = dict[str, dict[str, bool]]


Group = tuple[str, ...]


class Batch(NamedTuple):
    """One task, or dbt nodes that one command can build."""

    level: int
    group: Group
    flows: list[Flow]


def in_order(affected: Collection[str], impact_graphs: ImpactGraphs) -> tuple["nx.DiGraph[str]", list[str]]:
    """The flows' graph with its cycles opened, and the flows with each after those that it reads."""
    graph = impact_graphs.flows.between(affected)
    open_cycles(graph)
    return graph, list(nx.lexicographical_topological_sort(graph))


def batches_of(
    graph: "nx.DiGraph[str]", order: list[str], groups: Mapping[str, Group], impact_graphs: ImpactGraphs
) -> list[Batch]:
    """Only the flows in `groups` are run; the others carry order. Flows of one group can share a step."""
    before = _nearest_before(order, graph, groups, impact_graphs)
    stages = _merged(_earliest_stages(before), before, groups)
    levels = {stage: index + 1 for index, stage in enumerate(sorted(set(stages.values())))}
    batches: dict[tuple[int, Group], list[Flow]] = {}
    for key in before:
        batches.setdefault((levels[stages[key]], groups[key]), []).append(impact_graphs.flows.flows[key])
    return [Batch(level, group, flows) for (level, group), flows in sorted(batches.items())]


def running_flows(
    order: list[str],
    graph: "nx.DiGraph[str]",
    own: Container[str],
    projects: Mapping[str, DbtProject],
    impact_graphs: ImpactGraphs,
) -> Iterator[str]:
    """Views are left out, but for those that are the target's `own` or that get dropped."""
    replaced: set[str] = set()
    for flow in map(impact_graphs.flows.flows.__getitem__, order):
        node = impact_graphs.nodes[flow.id] if flow.kind == "node" else None
        drops_views = node is not None and projects[flow.id].namespace.dialect in _DROPS_VIEWS
        is_dropped = drops_views and not replaced.isdisjoint(graph.pred[flow.id])
        if flow.stores or is_dropped or flow.id in own:
            replaced.update([flow.id] if drops_views else [])
            if node.materialized != "ephemeral" if node else flow.jobs:
                yield flow.id


def builders_of(flows: Collection[Flow], impact_graphs: ImpactGraphs) -> dict[str, JobId]:
    """Of the jobs that build a node, the one that is scheduled and builds most of the others."""
    pipeline, counts = impact_graphs.graphs.pipeline, Counter(job for flow in flows for job in flow.jobs)

    def rank(key: JobId) -> tuple[bool, bool, int, str]:
        dag = pipeline.dags[pipeline.jobs[key].dag]
        return dag.paused, not (dag.clock or dag.condition), -counts[key], key

    return {flow.id: min(flow.jobs, key=rank) for flow in flows if flow.jobs}


def _nearest_before(
    order: list[str], graph: "nx.DiGraph[str]", groups: Mapping[str, Group], impact_graphs: ImpactGraphs
) -> _Before:
    def is_apart(earlier: str, later: str) -> bool:
        """dbt does not order a node after one that it reads by name."""
        if groups[earlier] != groups[later]:
            return True
        return groups[later][0] == "dbt" and not nx.has_path(impact_graphs.refs, earlier, later)

    nearest: dict[str, set[str]] = {}
    for key in order:
        nearest[key] = set().union(*({parent} if parent in groups else nearest[parent] for parent in graph.pred[key]))
    return {key: {parent: is_apart(parent, key) for parent in nearest[key]} for key in order if key in groups}


def _earliest_stages(before: _Before) -> dict[str, int]:
    stages: dict[str, int] = {}
    for key, earlier in before.items():
        stages[key] = max((stages[parent] + is_apart for parent, is_apart in earlier.items()), default=0)
    return stages


def _merged(stages: dict[str, int], before: _Before, groups: Mapping[str, Group]) -> dict[str, int]:
    """A step joins the next one of its group, unless something between them needs it."""
    after: _Before = {key: {} for key in before}
    steps: dict[tuple[int, Group], set[str]] = {}
    for key, earlier in before.items():
        steps.setdefault((stages[key], groups[key]), set()).add(key)
        for parent, is_apart in earlier.items():
            after[parent][key] = is_apart
    following: dict[Group, int] = {}
    for (stage, group), members in sorted(steps.items(), reverse=True):
        later = following.get(group, stage)
        needs = (
            stages[child] - is_apart
            for key in members
            for child, is_apart in after[key].items()
            if child not in members
        )
        following[group] = later if later <= min(needs, default=later) else stage
        stages.update(dict.fromkeys(members, following[group]))
    return stages
