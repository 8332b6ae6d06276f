"""Chooses plain fixes by the hundred, without trying each one.

The jobs are put in one order that both the schedule and the data follow. An edge or a sensor that points forwards in
it can close no cycle and turn no read around, so a walk in the graph is enough to choose it.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.candidates import Fix, Identity, candidates, shared
from dbt_lineage_guard.features.fixes.trial import added_edges
from dbt_lineage_guard.graphs.trigger_rules import needs_every_success
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import job_id
from dbt_lineage_guard.reconciler.needs import Graphs, Need


class Chosen(NamedTuple):
    fix: Fix
    # Each finding that it should close, with the other fixes that this takes.
    closes: dict[Finding, list[Identity]]


def plain_fixes(gaps: Sequence[tuple[Finding, Need]], graphs: Graphs, withdrawn: Collection[Identity]) -> list[Chosen]:
    rank, sure = _ranks(graphs), _sure_edges(graphs)
    # Early readers of late writers first, since their fixes imply the most.
    pending = sorted(
        gaps, key=lambda pair: (rank[pair[1].job.id], -max(map(rank.__getitem__, pair[1].writers), default=0))
    )
    chosen: dict[Identity, Chosen] = {}
    for finding, need in pending:
        if not _fixes_on_the_way(need, sure):
            fix = next(
                (candidate for candidate in candidates(finding, need, graphs) if candidate.identity not in withdrawn),
                None,
            )
            if fix is None or not _is_plain(fix, rank, graphs):
                continue
            if fix.identity in chosen:
                chosen[fix.identity] = chosen[fix.identity]._replace(fix=shared(chosen[fix.identity].fix, fix) or fix)
            elif not isinstance(task := fix.changes[0], changes.NewTask) or job_id(task.dag, task.task) not in sure:
                chosen[fix.identity] = Chosen(fix, {})
            else:  # Another new sensor has taken its name.
                continue
            sure.add_edges_from(_edges_of(chosen[fix.identity].fix), fix=fix.identity)
        if way := _fixes_on_the_way(need, sure):
            chosen[way[-1]].closes[finding] = way[:-1]
    return list(chosen.values())


def _ranks(graphs: Graphs) -> dict[str, int]:
    """Jobs on one cycle share a rank."""
    both = graphs.schedule.paths.drawn.copy()
    both.add_edges_from((writer, need.job.id) for need in graphs.needs for writer in need.writers)
    parts = nx.condensation(both)
    rank = {part: index for index, part in enumerate(nx.topological_sort(parts))}
    return {name: rank[part] for name, part in parts.graph["mapping"].items()}


def _sure_edges(graphs: Graphs) -> "nx.DiGraph[str]":
    """Those whose later job succeeds only after the earlier one has."""
    sure: nx.DiGraph[str] = nx.DiGraph()
    sure.add_nodes_from(graphs.pipeline.jobs)
    for key, job in graphs.pipeline.jobs.items():
        sure.add_edges_from(
            (job_id(job.dag, parent), key) for parent in job.parents if needs_every_success(job.trigger_rule)
        )
    working = (verdict for verdict in graphs.schedule.verdicts if verdict.proves_success and not verdict.fault)
    sure.add_edges_from((target, verdict.sensor) for verdict in working for target in verdict.targets)
    return sure


def _is_plain(fix: Fix, rank: dict[str, int], graphs: Graphs) -> bool:
    match fix.changes:
        case (changes.AddEdge(dag, upstream, downstream),):
            is_sure = needs_every_success(graphs.pipeline.jobs[job_id(dag, downstream)].trigger_rule)
            return is_sure and rank[job_id(dag, upstream)] < rank[job_id(dag, downstream)]
        case (changes.AddTaskSensor(dag, _, before, changes.SensorTarget(other, (awaited,))),):
            return all(rank[job_id(other, awaited)] < rank[job_id(dag, task)] for task in before)
    return fix.kind in ("table-sensor", "freshness-gate")


def _edges_of(fix: Fix) -> Iterator[tuple[str, str]]:
    """A guard comes after its relation, as a sensor comes after its target."""
    yield from added_edges(fix.changes) or ()
    if isinstance(guard := fix.changes[0], (changes.AddTableSensor, changes.AddFreshnessGate)):
        yield str(guard.relation), job_id(guard.dag, guard.task)


def _fixes_on_the_way(need: Need, sure: "nx.DiGraph[str]") -> list[Identity]:
    """Those by which the need is met, if it is."""
    for start in (source for source in (*need.writers, str(need.relation)) if source in sure):
        try:
            way = nx.shortest_path(sure, start, need.job.id)
        except nx.NetworkXNoPath:
            continue
        return list(dict.fromkeys(filter(None, (sure.edges[edge].get("fix") for edge in pairwise(way)))))
    return []
