import random
from itertools import pairwise

import networkx as nx
import pytest

from dbt_lineage_guard.features.impact.plan.levels import plan_of
from dbt_lineage_guard.graphs.ordering import order_nodes


def random_graph(seed):
    chance = random.Random(seed)
    undirected = nx.gnp_random_graph(chance.randint(1, 40), chance.random() / 3, seed)
    graph = nx.DiGraph((f"n{a}", f"n{b}") for a, b in undirected.edges)
    graph.add_nodes_from(f"n{node}" for node in undirected)
    return graph, {node: chance.randint(1, 50) for node in sorted(graph)}


def longest_way(graph, seconds):
    weighted = nx.DiGraph()
    weighted.add_weighted_edges_from((a, b, seconds[b]) for a, b in (*graph.edges, *(("", node) for node in graph)))
    return nx.dag_longest_path_length(weighted)


@pytest.mark.parametrize("seed", range(60))
def test_it_agrees_with_networkx(seed):
    graph, seconds = random_graph(seed)
    plan = plan_of("dbt", order_nodes(graph, seconds, ()), workers=1)
    assert [set(level) for level in plan.levels] == [set(level) for level in nx.topological_generations(graph)]
    assert plan.finish == longest_way(graph, seconds) == sum(seconds[node] for node in plan.critical_path)
    assert all(graph.has_edge(*edge) for edge in pairwise(plan.critical_path))
    assert plan_of("dbt", order_nodes(graph, {}, ())).finish == len(nx.dag_longest_path(graph)) == plan.depth
    for other_node in plan.nodes[::5]:
        slower = [seconds | {other_node.node: seconds[other_node.node] + other_node.slack + more} for more in (0, 1)]
        assert [longest_way(graph, times) for times in slower] == [plan.finish, plan.finish + 1]

    def finish_with(workers):
        return plan_of("dbt", order_nodes(graph, seconds, ()), workers).workers.finish

    enough = plan.workers.enough
    assert plan.workers.finish == sum(seconds.values())
    assert finish_with(enough) == plan.finish
    assert enough == 1 or finish_with(enough - 1) > plan.finish


def test_a_cycle_is_opened_and_named():
    plan = plan_of("dbt", order_nodes(nx.DiGraph(["ab", "bc", "ca", "cd"]), {}, ()))
    assert [set(cycle) for cycle in plan.cycles] == [set("abc")]
    assert sorted(node for level in plan.levels for node in level) == list("abcd")
