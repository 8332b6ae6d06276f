"""The schedule with the fixes so far, as graphs that answer a question without judging anything again."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import networkx as nx

from dbt_lineage_guard.features.fixes.changes import Fix
from dbt_lineage_guard.features.fixes.planner.gaps import Gap
from dbt_lineage_guard.features.fixes.planner.links import Edge, Links, SureLink, sure_links
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.reconciler.needs import Graphs, Need, awaitable_writers, scheduled_if_any

# Stands for several starting points while a way is looked for.
_ANY_START = "any start"


class Draft:
    def __init__(self, graphs: Graphs) -> None:
        self.fixes: dict[str, Fix] = {}
        self.links: dict[str, Links] = {}
        # The gaps that a trial saw closed, with the id of the fix that was tried.
        self.settled: dict[Gap, str] = {}
        self._graphs, self._schedule = graphs, graphs.schedule
        # In each graph, an edge that only fixes bring has their ids under "fixes".
        self._drawn: nx.DiGraph[str] = nx.DiGraph(self._schedule.paths.drawn.edges)
        self._sure: nx.DiGraph[str] = nx.DiGraph()
        # The paths, and those that the unmet needs ask for.
        self._wanted: nx.DiGraph[str] = nx.DiGraph(self._drawn.edges)
        self._unmet: dict[str, list[tuple[Need, list[JobId]]]] = {}
        # For each DAG, its jobs from which a link leads out, each with whether it may be skipped.
        self._awaited: dict[str, set[tuple[JobId, bool]]] = {}
        for link in sure_links(self._schedule):
            is_across_dags = link.earlier in graphs.pipeline.jobs and dag_of(JobId(link.earlier)) != dag_of(
                JobId(link.later)
            )
            self._sure.add_edge(*self._sure_edge(link, is_awaited=is_across_dags or link.or_skipped))
        for need in (need for need in graphs.needs if not need.is_met):
            if writers := [job.id for job in scheduled_if_any(awaitable_writers(need, graphs), graphs)]:
                self._unmet.setdefault(need.job.id, []).append((need, writers))
                self._wanted.add_edges_from((writer, need.job.id) for writer in writers)

    def ranks(self) -> dict[str, int]:
        """An order that both the schedule and the data follow. The jobs on one cycle share a rank."""
        parts = nx.condensation(self._wanted)
        rank = {part: index for index, part in enumerate(nx.topological_sort(parts))}
        return {name: rank[part] for name, part in parts.graph["mapping"].items()}

    def add(self, fix: Fix, links: Links) -> None:
        self.fixes[fix.id], self.links[fix.id] = fix, links
        for graph, edge in self._edges_of(links):
            if not graph.has_edge(*edge):
                graph.add_edge(*edge, fixes=[fix.id])
            elif "fixes" in graph.edges[edge]:
                graph.edges[edge]["fixes"].append(fix.id)

    def remove(self, key: str) -> tuple[Fix, Links]:
        fix, links = self.fixes.pop(key), self.links.pop(key)
        for graph, edge in self._edges_of(links):
            if "fixes" in (data := graph.edges[edge]):
                data["fixes"].remove(key)
                if not data["fixes"]:
                    graph.remove_edge(*edge)
        return fix, links

    def _edges_of(self, links: Links) -> Iterator[tuple["nx.DiGraph[str]", Edge]]:
        yield from ((graph, edge) for edge in sorted(links.drawn) for graph in (self._drawn, self._wanted))
        yield from ((self._sure, self._sure_edge(link, is_awaited=True)) for link in sorted(links.sure))

    def _sure_edge(self, link: SureLink, *, is_awaited: bool) -> Edge:
        if is_awaited and link.earlier in self._graphs.pipeline.jobs:
            key = JobId(link.earlier)
            self._awaited.setdefault(dag_of(key), set()).add((key, link.or_skipped))
        return _perhaps_skipped(link.earlier) if link.or_skipped else link.earlier, link.later

    def leads(self, earlier: str, later: str) -> bool:
        return earlier != later and bool(_way(self._drawn, earlier, later))

    def closes_a_cycle(self, key: str) -> bool:
        return any(_way(self._drawn, later, earlier) for earlier, later in self.links[key].drawn)

    def needs_turned_by(self, key: str) -> list[Need]:
        """The unmet needs whose writers all come after the reader, now that this fix is in."""
        on_cycles = [edge for edge in sorted(self.links[key].drawn) if _way(self._wanted, edge[1], edge[0])]
        readers = {node for earlier, _ in on_cycles for node in (earlier, *nx.ancestors(self._drawn, earlier))}
        unmet = (pair for reader in sorted(readers) for pair in self._unmet.get(reader, ()))
        return [need for need, writers in unmet if all(self.leads(need.job.id, writer) for writer in writers)]

    def fixes_between(self, earlier: str, later: str) -> list[str]:
        return _fixes_on(_way(self._drawn, earlier, later), self._drawn)

    def fixes_closing(self, gap: Gap) -> list[str] | None:
        """The ids of the fixes that close it between them, the nearest to its job last. None if it is open."""
        starts = [start for key in gap.after for start in self._showing(key)]
        if gap.kind == "guard" and gap.relation:
            starts = [str(gap.relation), *self._working_guards(gap)]
        found = self._fixes_from(starts, gap.job) if gap.job and starts else None
        return found or ([self.settled[gap]] if gap in self.settled else None)

    def is_sure_before(self, earlier: JobId, later: JobId) -> bool:
        """Whether the success of `later` shows that `earlier` is over and has not failed."""
        if self._schedule.precedence.is_shown_by_success(earlier, later, unfailed=True):
            return True
        return self._fixes_from(self._showing(earlier), later) is not None

    def _fixes_from(self, starts: Iterable[str], later: str) -> list[str] | None:
        self._sure.add_edges_from((_ANY_START, start) for start in starts if start in self._sure)
        way = _way(self._sure, _ANY_START, later)
        self._sure.remove_nodes_from([_ANY_START])
        return _fixes_on(way[1:], self._sure) if way else None

    def _showing(self, key: JobId) -> list[str]:
        """The nodes that show that the job's work is done, once a link from them has been passed."""
        job, precedence = self._graphs.pipeline.jobs[key], self._schedule.precedence
        nodes: list[str] = [] if job.only_starts else [key, _perhaps_skipped(key)]
        for later, or_skipped in sorted(self._awaited.get(job.dag, ())):
            if or_skipped and precedence.is_shown_unless_failed(key, later):
                nodes.append(_perhaps_skipped(later))
            elif not or_skipped and precedence.is_shown_by_success(key, later, unfailed=True):
                nodes.append(later)
        return nodes

    def _working_guards(self, gap: Gap) -> list[JobId]:
        assert gap.relation is not None
        guards = self._graphs.guards_of(gap.relation)
        return [guard for guard in guards if not self._schedule.why_guard_fails(guard, gap.relation, ())]


def _perhaps_skipped(node: str) -> str:
    return f"{node}, perhaps skipped"


def _way(graph: "nx.DiGraph[str]", earlier: str, later: str) -> list[str]:
    try:
        return list(nx.bidirectional_shortest_path(graph, earlier, later))
    except (nx.NetworkXNoPath, nx.NodeNotFound):
        return []


def _fixes_on(way: list[str], graph: "nx.DiGraph[str]") -> list[str]:
    return list(dict.fromkeys(key for edge in pairwise(way) for key in graph.edges[edge].get("fixes", ())[:1]))
