"""Finds the SQL that fails when a table loses a column, also through the tables that pass it on with `*`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import networkx as nx
from msgspec.structs import replace

from dbt_lineage_guard.code.sql.columns.mentions import LostColumn, Mention
from dbt_lineage_guard.code.sql.columns.origins import Write
from dbt_lineage_guard.code.sql.columns.writes import column_writes
from dbt_lineage_guard.code.sql.trees import statements_naming
from dbt_lineage_guard.graphs.cycles import open_cycles
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.project.columns.graph import ColumnGraph, sources_of
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.source_lines import SourceFiles, original_line


class FailingSql(NamedTuple):
    flow: Flow
    location: Location
    is_by_name: bool


class Drop(NamedTuple):
    # The tables that no longer have the column.
    relations: set[Relation]
    failing: list[FailingSql]


def dropping(relation: Relation, column: str, graph: ColumnGraph, loaded: Loaded, files: SourceFiles) -> Drop:
    """What follows a failing flow is not listed: it fails or not by how that one is mended."""
    drop = Drop({relation}, [])
    # A task that writes the table names its columns too, unless it defines them.
    writers = [flow.id for flow in graph.flows.makers(relation) if flow.kind == "job"]
    order = graph.flows.between({*writers, *graph.flows.after([relation])})
    open_cycles(order)
    for flow in (graph.flows.flows[key] for key in nx.lexicographical_topological_sort(order)):
        if flow.id in writers or not drop.relations.isdisjoint(flow.reads):
            lost = LostColumn(column, drop.relations)
            writes = read_with_lost_column(flow, lost, graph, loaded)
            if failure := failure_of(flow, lost.mentions, files):
                drop.failing.append(failure)
            else:
                drop.relations.update(_passing_it_on(writes, flow, lost))
    return drop


def read_with_lost_column(flow: Flow, lost: LostColumn, graph: ColumnGraph, loaded: Loaded) -> list[Write]:
    pipeline = loaded.assembled.pipeline
    texts = [text for source in sources_of(flow, pipeline) for text in graph.texts.get(source, ())]
    if flow.kind == "view":
        name = flow.writes[0].name
        texts = [replace(text, text=own) for text in texts for own in statements_naming(name, text.text, text.dialect)]
    writes = column_writes(texts, flow.writes, graph.columns.get, lost).writes
    if flow.kind == "view":
        # Its file may define other views too.
        lost.mentions[:] = [mention for mention in lost.mentions if mention.target in flow.writes]
    return writes


def _passing_it_on(writes: Sequence[Write], flow: Flow, lost: LostColumn) -> Iterator[Relation]:
    for write in writes:
        if write.relation in flow.writes and write.defines and lost.is_in(write.shape.column(lost.name)):
            assert write.relation is not None
            yield write.relation


def failure_of(flow: Flow, mentions: Sequence[Mention], files: SourceFiles) -> FailingSql | None:
    if not mentions:
        return None
    first = min(mentions, key=lambda mention: (not mention.is_by_name, mention.line))
    return FailingSql(flow, location_of(first, files), first.is_by_name)


def location_of(mention: Mention, files: SourceFiles) -> Location:
    text = mention.text
    if text.job:
        return files.task_line(text.text, mention.line, text.location)
    source = files.text(text.location.path)
    return Location(text.location.path, original_line(text.text, mention.line, source) if source else 1)
