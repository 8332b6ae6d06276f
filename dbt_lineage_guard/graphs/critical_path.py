"""Levels, the critical path and slack of any graph without cycles."""

import heapq
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import networkx as nx

# Durations are added as floats, so sums along different paths may differ in their last digits.
_DIGITS = 6


class Timetable(NamedTuple):
    """A node with no duration only carries order: it takes no time and adds no level."""

    graph: "nx.DiGraph[str]"
    durations: Mapping[str, float]
    level: dict[str, int]
    earliest_start: dict[str, float]
    # The longest time from each node's start to the finish.
    remaining: dict[str, float]
    # For the nodes that stand for a DAG's start: how long after the first of them it is due.
    delays: Mapping[str, float]

    @property
    def finish(self) -> float:
        return round(max(self.remaining.values(), default=0), _DIGITS)

    @property
    def depth(self) -> int:
        return max(self.level.values(), default=0)

    def slacks(self) -> dict[str, float]:
        finish, start = self.finish, self.earliest_start
        return {node: abs(round(finish - start[node] - self.remaining[node], _DIGITS)) for node in self.durations}


def timetable_of(
    graph: "nx.DiGraph[str]", durations: Mapping[str, float], delays: Mapping[str, float] | None = None
) -> Timetable:
    lengths = {**(delays or {}), **durations}
    order = list(nx.topological_sort(graph))
    level: dict[str, int] = {}
    start: dict[str, float] = {}
    remaining: dict[str, float] = {}
    for node in order:
        level[node] = (node in durations) + max((level[parent] for parent in graph.pred[node]), default=0)
        start[node] = max((start[parent] + lengths.get(parent, 0) for parent in graph.pred[node]), default=0)
    for node in reversed(order):
        remaining[node] = lengths.get(node, 0) + max((remaining[child] for child in graph.succ[node]), default=0)
    return Timetable(graph, durations, level, start, remaining, delays or {})


def levels(timetable: Timetable) -> list[list[str]]:
    found: list[list[str]] = [[] for _ in range(timetable.depth)]
    for node in sorted(timetable.durations):
        found[timetable.level[node] - 1].append(node)
    return found


def critical_path(timetable: Timetable) -> list[str]:
    return [node for node in longest_way(timetable) if node in timetable.durations]


def longest_way(timetable: Timetable) -> list[str]:
    """The critical path, with the nodes on it that only carry order."""
    graph, path = timetable.graph, []
    following = [node for node in graph if not graph.pred[node]]
    while following:
        path.append(min(following, key=lambda node: (-round(timetable.remaining[node], _DIGITS), node)))
        following = list(graph.succ[path[-1]])
    return path


def delay_by(
    edges: Sequence[tuple[str, str]], new_durations: Mapping[str, float], node: str, timetable: Timetable
) -> float:
    """How much later a node starts with these edges, which may bring new nodes. Only what moves is visited."""
    graph, before = timetable.graph, timetable.earliest_start
    start: dict[str, float] = {}
    # Each with the way to it, so that a cycle is not followed round.
    pending = [(earlier, frozenset([earlier])) for earlier, _ in edges]
    for earlier, way in pending:
        duration = timetable.durations.get(earlier, new_durations.get(earlier, 0))
        end = start.get(earlier, before.get(earlier, 0)) + duration
        for later in (*graph.succ.get(earlier, ()), *(second for first, second in edges if first == earlier)):
            if earlier != node and later not in way and end > start.get(later, before.get(later, 0)):
                start[later] = end
                pending.append((later, way | {later}))
    return start.get(node, before[node]) - before[node]


def finish_with(timetable: Timetable, workers: int) -> float:
    """A free worker takes the ready node that has the longest way to go."""
    graph, durations = timetable.graph, timetable.durations
    waiting = {node: len(graph.pred[node]) for node in graph}
    ready: list[tuple[float, str]] = []
    running: list[tuple[float, str]] = []
    now, free = 0.0, workers

    def release(node: str) -> None:
        if durations.get(node):
            heapq.heappush(ready, (-timetable.remaining[node], node))
        else:
            heapq.heappush(running, (now + timetable.delays.get(node, 0), node))

    for node in (node for node, count in waiting.items() if not count):
        release(node)
    while ready or running:
        # Everything that ends now does so before a worker chooses.
        while ready and free and not (running and running[0][0] <= now):
            node = heapq.heappop(ready)[1]
            heapq.heappush(running, (now + durations[node], node))
            free -= 1
        now, node = heapq.heappop(running)
        free += bool(durations.get(node))
        for child in graph.succ[node]:
            waiting[child] -= 1
            if not waiting[child]:
                release(child)
    return round(now, _DIGITS)


def enough_workers(timetable: Timetable) -> int:
    """A number of workers that finishes with the critical path, where one fewer does not."""
    counts = range(1, len(timetable.durations) + 1)
    return 1 + bisect_left(counts, True, key=lambda count: finish_with(timetable, count) <= timetable.finish)
