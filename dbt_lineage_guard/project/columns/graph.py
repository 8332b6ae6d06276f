"""What each flow puts into each column. Only the SQL of the flows that are asked for is parsed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.code.sql.columns.origins import (
    Origins,
    Shape,
    Write,
    for_rows,
    shapeless,
    whole_tables,
)
from dbt_lineage_guard.code.sql.columns.writes import ColumnWrites, column_writes
from dbt_lineage_guard.graphs.cycles import open_cycles
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.dbt import DbtNode
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Pipeline
from dbt_lineage_guard.model.scripts import SqlText
from dbt_lineage_guard.project.known_columns import known_columns
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.sql_texts import sql_texts


class ColumnGraph(NamedTuple):
    flows: FlowGraph
    # Flow -> what it puts into each relation; None stands for what leaves the warehouse.
    shapes: Mapping[str, Sequence[tuple[Relation | None, Shape]]]
    columns: Mapping[Relation, Sequence[str]]
    # The relations whose columns are known from the code, and not from a catalog that may be old.
    settled: Collection[Relation]
    # A node's id, a job's id or a file's path -> its SQL.
    texts: Mapping[str, Sequence[SqlText]]


_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


def column_graph(loaded: Loaded, graph: FlowGraph, flows: Collection[str]) -> ColumnGraph:
    columns: dict[Relation, Sequence[str]] = {
        relation: [name.lower() for name in names] for relation, names in known_columns(loaded).items()
    }
    texts: dict[str, list[SqlText]] = {}
    for text in sql_texts(loaded, {relation for key in flows for relation in graph.flows[key].writes}):
        texts.setdefault(text.node or text.job or text.location.path, []).append(text)
    order = graph.between(flows)
    open_cycles(order)
    pipeline, shapes = loaded.assembled.pipeline, {}

    nodes = {key: node for project in loaded.projects for key, node in project.nodes.items()}
    settled = {flow.writes[0] for flow in map(graph.flows.__getitem__, flows) if flow.id.startswith("seed.")}

    @cache  # One file may define a thousand views.
    def views_in(source: str) -> list[Write]:
        return column_writes(texts.get(source, ()), pipeline.views, columns.get).writes

    for flow in (graph.flows[key] for key in nx.topological_sort(order)):
        if flow.kind == "view":
            own = [
                write
                for source in sources_of(flow, pipeline)
                for write in views_in(source)
                if write.relation in flow.writes
            ]
            found = ColumnWrites(own, is_complete=bool(own))
        else:
            views = pipeline.jobs[flow.jobs[0]].defines if flow.kind == "job" else ()
            found = column_writes(texts.get(flow.id, ()), {*flow.writes, *views}, columns.get)
            found = found._replace(writes=[_as_stored(write, nodes.get(flow.id)) for write in found.writes])
        shapes[flow.id] = list(_with_fallbacks(flow, found))
        for relation in flow.writes:
            defined = [write.shape for write in found.writes if write.relation == relation and write.defines]
            is_settled = defined and not any(shape.is_open or "" in shape.names for shape in defined)
            if is_settled and len(graph.makers(relation)) == 1:
                added = (name for write in found.writes if write.relation == relation for name in write.shape.names)
                columns[relation] = list(dict.fromkeys(added))
                settled.add(relation)
    return ColumnGraph(graph, shapes, columns, settled & columns.keys(), texts)


def _as_stored(write: Write, node: DbtNode | None) -> Write:
    """A key decides which rows are replaced, and in a snapshot any change makes a new row."""
    shape = write.shape
    if node is None or node.materialized not in ("incremental", "snapshot"):
        return write
    keys = node.config.get("unique_key") or []
    keys = [key.strip('"` ').lower() for key in ([keys] if isinstance(keys, str) else keys)]
    if node.kind == "snapshot" or not all(key.isidentifier() for key in keys):
        own = tuple((name, Origins()) for name in _SNAPSHOT_COLUMNS if node.kind == "snapshot")
        shape = shape._replace(columns=shape.columns + own, rows=shape.rows | for_rows(shape.values()))
    return write._replace(shape=shape._replace(rows=shape.rows.union(*(for_rows(shape.column(key)) for key in keys))))


def _with_fallbacks(flow: Flow, found: ColumnWrites) -> Iterator[tuple[Relation | None, Shape]]:
    """What a flow reads and no statement is seen to store may end up anywhere in what it writes."""
    writes = [write for write in found.writes if write.relation is None or write.relation in flow.writes]
    mentioned = {origin.relation for write in writes for origin in write.shape.everything()}
    is_understood = found.is_complete and not flow.is_partial
    loose = whole_tables(read for read in flow.reads if not is_understood or read not in mentioned).union(
        *(write.shape.everything() for write in writes if write.relation is None)
    )
    yield from ((write.relation, write.shape) for write in writes if write.relation)
    stated = {write.relation for write in writes}
    for relation in flow.writes or [None]:
        if origins := loose if relation in stated else loose | whole_tables(mentioned & _unexplained(flow, writes)):
            yield relation, shapeless(origins)


def _unexplained(flow: Flow, writes: Sequence[Write]) -> set[Relation]:
    """A table that no statement writes, such as a hook's, may come from any input that no bare query accounts for."""
    queried = {origin.relation for write in writes if write.relation is None for origin in write.shape.everything()}
    return set(flow.reads) - queried


def sources_of(flow: Flow, pipeline: Pipeline) -> Sequence[str]:
    """The keys of the texts that hold a flow's SQL."""
    if flow.kind != "view":
        return [flow.id]
    location = pipeline.views[flow.writes[0]].location
    return flow.jobs or [location.path if location else ""]
