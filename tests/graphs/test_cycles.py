import networkx as nx

from dbt_lineage_guard.graphs.cycles import open_cycles


def test_a_knot_of_very_many_cycles_is_opened_and_reported_once():
    graph = nx.complete_graph([str(number) for number in range(60)], nx.DiGraph)
    assert len(open_cycles(graph)) == 1
    assert nx.is_directed_acyclic_graph(graph)
    assert nx.is_weakly_connected(graph)
