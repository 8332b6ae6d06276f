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


class Batch(NamedTuple):
    """One task, or dbt nodes that one command can build."""

    level: int
    flows: list[Flow]
    jobs: list[JobId]
    project: DbtProject | None


def batches_of(
    affected: Collection[str], own: Container[str], per_node_jobs: Container[str], impact_graphs: ImpactGraphs
) -> list[Batch]:
    """The affected views carry order, but only those that are the target's `own` or that get dropped are run."""
    graph, flows = impact_graphs.flows.between(affected), impact_graphs.flows.flows
    open_cycles(graph)
    order = list(nx.lexicographical_topological_sort(graph))
    projects = {
        key: project for project in impact_graphs.projects for key, node in project.nodes.items() if node.is_built_here
    }
    running = [flows[key] for key in _running(order, graph, own, projects, impact_graphs)]
    builders = _builders(running, impact_graphs)

    def group(flow: Flow) -> tuple[str, ...]:
        job = builders.get(flow.id, JobId(""))
        if flow.kind != "node":
            return ("task", job)
        return (
            "dbt",
            projects[flow.id].name,
            impact_graphs.graphs.pipeline.jobs[job].dag if job in per_node_jobs else job,
        )

    groups = {flow.id: group(flow) for flow in running}
    before = _nearest_before(order, graph, groups, impact_graphs)
    stages = _merged(_earliest_stages(before), before, groups)
    levels = {stage: index + 1 for index, stage in enumerate(sorted(set(stages.values())))}
    batches: dict[tuple[int, tuple[str, ...]], list[Flow]] = {}
    for flow in running:
        batches.setdefault((levels[stages[flow.id]], groups[flow.id]), []).append(flow)
    return [
        Batch(
            level,
            found,
            list(dict.fromkeys(builders[f.id] for f in found if f.id in builders)),
            projects.get(found[0].id),
        )
        for (level, _), found in sorted(batches.items())
    ]


def _running(
    order: list[str],
    graph: "nx.DiGraph[str]",
    own: Container[str],
    projects: Mapping[str, DbtProject],
    impact_graphs: ImpactGraphs,
) -> Iterator[str]:
    replaced: set[str] = set()
    for flow in map(impact_graphs.flows.flows.__getitem__, order):
        node = impact_graphs.nodes[flow.id] if flow.kind == "node" else None
        drops_views = node is not None and projects[flow.id].namespace.dialect in _DROPS_VIEWS
        is_dropped = drops_views and not replaced.isdisjoint(graph.pred[flow.id])
        if flow.stores or is_dropped or flow.id in own:
            replaced.update([flow.id] if drops_views else [])
            if node.materialized != "ephemeral" if node else flow.jobs:
                yield flow.id


def _builders(flows: Collection[Flow], impact_graphs: ImpactGraphs) -> dict[str, JobId]:
    """Of the jobs that build a node, the one that is scheduled and builds most of the others."""
    pipeline, counts = impact_graphs.graphs.pipeline, Counter(job for flow in flows for job in flow.jobs)

    def rank(key: JobId) -> tuple[bool, bool, int, str]:
        dag = pipeline.dags[pipeline.jobs[key].dag]
        return dag.paused, not (dag.clock or dag.condition), -counts[key], key

    return {flow.id: min(flow.jobs, key=rank) for flow in flows if flow.jobs}


def _nearest_before(
    order: list[str], graph: "nx.DiGraph[str]", groups: Mapping[str, tuple[str, ...]], impact_graphs: ImpactGraphs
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


def _merged(stages: dict[str, int], before: _Before, groups: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    """A step joins the next one of its group, unless something between them needs it."""
    after: _Before = {key: {} for key in before}
    steps: dict[tuple[int, tuple[str, ...]], set[str]] = {}
    for key, earlier in before.items():
        steps.setdefault((stages[key], groups[key]), set()).add(key)
        for parent, is_apart in earlier.items():
            after[parent][key] = is_apart
    following: dict[tuple[str, ...], int] = {}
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
