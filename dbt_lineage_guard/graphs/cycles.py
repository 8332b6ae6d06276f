"""Gives an order to a graph that may have cycles."""

from collections.abc import Callable

import networkx as nx

Cycle = tuple[str, ...]
# A DAG that hundreds of tasks trigger and wait for has too many cycles to search for each.
_MOST_OPENED_ONE_BY_ONE = 20


def open_cycles(graph: "nx.DiGraph[str]", weakness: Callable[[str, str], float] | None = None) -> list[Cycle]:
    """Removes the weakest edge of each cycle, by default the one that leads furthest back in the nodes' order.

    Returns one cycle for each knot of them, starting after the edge that was removed.
    """
    position = {node: index for index, node in enumerate(graph)}

    def rank(edge: tuple[str, str]) -> tuple[float, int]:
        return weakness(*edge) if weakness else 0, position[edge[0]] - position[edge[1]]

    cycles = []
    for part in list(nx.strongly_connected_components(graph)):
        if len(part) > 1 or graph.has_edge(min(part), min(part)):
            knot: nx.DiGraph[str] = nx.DiGraph()
            knot.add_edges_from(sorted(edge for edge in graph.edges(part) if edge[1] in part))
            opened: list[tuple[str, ...]] = []
            while not nx.is_directed_acyclic_graph(knot) and len(opened) < _MOST_OPENED_ONE_BY_ONE:
                last, first = max(((edge[0], edge[1]) for edge in nx.find_cycle(knot)), key=rank)
                opened.append(tuple(nx.shortest_path(knot, first, last)))
                knot.remove_edge(last, first)
                graph.remove_edge(last, first)
            graph.remove_edges_from(_edges_leading_back(knot))
            cycles.append(opened[0])
    return sorted(cycles)


def _edges_leading_back(graph: "nx.DiGraph[str]") -> list[tuple[str, str]]:
    """Those that close a cycle in one depth-first search. Without them, the graph has none."""
    finished = {node: index for index, node in enumerate(nx.dfs_postorder_nodes(graph))}
    return [(first, second) for first, second in graph.edges if finished[first] <= finished[second]]
