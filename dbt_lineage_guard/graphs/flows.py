"""The data graph at the grain of flows: which relations each relation is built from."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import networkx as nx

from dbt_lineage_guard.graphs.data import RelationIndex
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.tables import Table


class FlowGraph:
    def __init__(self, flows: Sequence[Flow], tables: Mapping[Relation, Table]) -> None:
        self.flows = {flow.id: flow for flow in flows}
        self.relations = {relation for flow in flows for relation in (*flow.reads, *flow.writes)}
        locations = {relation: table.locations for relation, table in tables.items() if table.locations}
        self._index = RelationIndex(sorted(self.relations), locations)
        self._readers: dict[Relation, list[Flow]] = {}
        self._makers: dict[Relation, list[Flow]] = {}
        for flow in flows:
            for index, relations in ((self._readers, flow.reads), (self._makers, flow.writes)):
                for relation in relations:
                    index.setdefault(relation, []).append(flow)

    def readers(self, relation: Relation) -> list[Flow]:
        return [flow for alike in self.same_as(relation) for flow in self._readers.get(alike, ())]

    def makers(self, relation: Relation) -> list[Flow]:
        return [flow for alike in self.same_as(relation) for flow in self._makers.get(alike, ())]

    def same_as(self, relation: Relation) -> list[Relation]:
        """Those that share its rows: the shards of `events_*`, or the files behind an external table."""
        return [relation, *(other for other in self._index.sharing_rows(relation) if other != relation)]

    def after(self, relations: Iterable[Relation], within: Collection[str] | None = None) -> dict[str, Flow]:
        """The flows that their data reaches, nearest first. `within` limits the way to flows with those ids."""
        found: dict[str, Flow] = {}
        queue = list(relations)
        for relation in queue:
            for flow in self.readers(relation):
                if flow.id not in found and (within is None or flow.id in within):
                    found[flow.id] = flow
                    queue += flow.writes
        return found

    def before(self, relations: Iterable[Relation]) -> dict[str, Flow]:
        """The flows that lead to them, nearest first."""
        found: dict[str, Flow] = {}
        queue = list(relations)
        for relation in queue:
            for flow in self.makers(relation):
                if flow.id not in found:
                    found[flow.id] = flow
                    queue += flow.reads
        return found

    def between(self, flows: Collection[str]) -> "nx.DiGraph[str]":
        """An edge leads from a flow to each other one that reads what it writes."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(flows)
        for key in flows:
            readers = (reader_flow.id for relation in self.flows[key].writes for reader_flow in self.readers(relation))
            graph.add_edges_from((key, reader) for reader in readers if reader in flows and reader != key)
        return graph
