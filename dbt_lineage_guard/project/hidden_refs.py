"""Finds the reads between dbt nodes that dbt's own graph does not order."""

import re
from collections.abc import Callable, Iterator

import networkx as nx

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.dbt import DbtNode
from dbt_lineage_guard.model.tables import HiddenRef
from dbt_lineage_guard.project.dbt_lineage import DbtLineage

# (the node that is built, the node whose text holds the name, the node that is read)
_Unordered = tuple[DbtNode, DbtNode, DbtNode]
_NOT_CODE = re.compile(r"(?P<jinja>\{\{.*?\}\}|\{%.*?%\})|\{#.*?#\}|--[^\n]*|/\*.*?\*/|'[^'\n]*'", re.DOTALL)


def hidden_refs(lineage: DbtLineage, text_of: Callable[[str], str | None]) -> Iterator[HiddenRef]:
    unordered = list(_unordered_reads(lineage))
    if not unordered:
        return
    nodes = lineage.project.nodes
    graph: nx.DiGraph[str] = nx.DiGraph((parent, node.id) for node in nodes.values() for parent in node.parents)
    graph.add_edges_from((target.id, reader.id) for reader, _, target in unordered)
    cycle_of = {key: index for index, keys in enumerate(nx.strongly_connected_components(graph)) for key in keys}
    for reader, written_in, target in unordered:
        relation = lineage.relations[target.id]
        sources = [nodes[key] for key in written_in.parents if lineage.relations.get(key) == relation]
        path = lineage.project.path_of(written_in)
        line = _line_naming(sources[0].name if sources else relation.name, text_of(path) or written_in.raw_code)
        yield HiddenRef(
            reader_id=reader.id,
            reader=reader.name,
            relation=relation,
            target=target.name,
            target_id=target.id,
            written_in_id=written_in.id,
            through_source=bool(sources),
            closes_cycle=cycle_of[reader.id] == cycle_of[target.id],
            location=Location(path, line),
        )


def _unordered_reads(lineage: DbtLineage) -> Iterator[_Unordered]:
    built = [node for node in lineage.project.nodes.values() if node.is_built_here and node.materialized != "ephemeral"]
    # A seed changes only with the code, so nothing needs to wait for one.
    builders = {lineage.relations[node.id]: node for node in built if node.kind != "seed"}
    for reader in built:
        for written_in in (reader, *lineage.ephemerals_in(reader)):
            for read in (*lineage.body_reads(written_in), *lineage.beside(written_in).reads):
                target = builders.get(read.relation) if read.by_name else None
                if target and target is not reader and target.id not in lineage.selector.ancestors([reader.id]):
                    yield reader, written_in, target


def _line_naming(name: str, code: str) -> int:
    lines = _NOT_CODE.sub(lambda text: text["jinja"] or "\n" * text[0].count("\n"), code).splitlines()
    word = re.escape(name)
    for pattern in (rf"source\(.*['\"]{word}['\"]|(\.|\b(from|join)\s+)[\"`]?{word}\b", rf"\b{word}\b"):
        for number, line in enumerate(lines, start=1):
            if re.search(pattern, line, re.IGNORECASE):
                return number
    return 1
