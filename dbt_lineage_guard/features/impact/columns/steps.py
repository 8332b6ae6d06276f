"""Column lineage for one target. Only the SQL that can matter to it is parsed."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

import networkx as nx

from dbt_lineage_guard.code.sql.columns.origins import Origins, Shape, Write, for_rows, shapeless, whole_tables
from dbt_lineage_guard.code.sql.columns.writes import ColumnWrites, column_writes
from dbt_lineage_guard.features.impact.columns.tracing import ColumnGraph, Trace, columns_after, columns_before
from dbt_lineage_guard.features.impact.index import ImpactGraphs, Target
from dbt_lineage_guard.graphs.cycles import open_cycles
from dbt_lineage_guard.model.dbt import DbtNode
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.phrases import did_you_mean, listed
from dbt_lineage_guard.model.scripts import SqlText
from dbt_lineage_guard.project.known_columns import known_columns
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.project.sql_texts import sql_texts

_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


def traced(target: Target, impact_graphs: ImpactGraphs, loaded: Loaded, *, upstream: bool) -> tuple[Trace, list[str]]:
    """The trace, and cautions about it."""
    relation, column = target.relations[0], target.column or ""
    later = {} if upstream else impact_graphs.flows.after([relation])
    # What comes before a flow tells which columns its inputs have.
    earlier = impact_graphs.flows.before([relation, *(read for flow in later.values() for read in flow.reads)])
    graph = column_graph(loaded, impact_graphs, {**earlier, **later}.keys())
    known = graph.columns.get(relation)
    if known is not None and column not in known:
        hint = did_you_mean(column, known) or f" It has {listed(known, 12)}."
        raise InputError(f"{relation} has no column {column}.{hint}")
    cautions = []
    if known is None and column not in _names_used(relation, graph):
        cautions.append(
            f"No SQL names {relation}.{column}, and that table's columns are not known, so check the spelling. "
            "`dbt docs generate` writes a catalog.json that lists them."
        )
    return (columns_before if upstream else columns_after)(relation, column, graph), cautions


def column_graph(loaded: Loaded, impact_graphs: ImpactGraphs, flows: Collection[str]) -> ColumnGraph:
    columns: dict[Relation, Sequence[str]] = {
        relation: [name.lower() for name in names] for relation, names in known_columns(loaded).items()
    }
    texts: dict[str, list[SqlText]] = {}
    for text in sql_texts(loaded, {relation for key in flows for relation in impact_graphs.flows.flows[key].writes}):
        texts.setdefault(text.node or text.job or text.location.path, []).append(text)
    order = impact_graphs.flows.between(flows)
    open_cycles(order)
    pipeline, shapes = impact_graphs.graphs.pipeline, {}

    @cache  # One file may define a thousand views.
    def views_in(source: str) -> list[Write]:
        return column_writes(texts.get(source, ()), pipeline.views, columns.get).writes

    for flow in (impact_graphs.flows.flows[key] for key in nx.topological_sort(order)):
        if flow.kind == "view":
            location = pipeline.views[flow.writes[0]].location
            sources = flow.jobs or [location.path if location else ""]
            own = [write for source in sources for write in views_in(source) if write.relation in flow.writes]
            found = ColumnWrites(own, is_complete=bool(own))
        else:
            views = pipeline.jobs[flow.jobs[0]].defines if flow.kind == "job" else ()
            found = column_writes(texts.get(flow.id, ()), {*flow.writes, *views}, columns.get)
            found = found._replace(
                writes=[_as_stored(write, impact_graphs.nodes.get(flow.id)) for write in found.writes]
            )
        shapes[flow.id] = list(_with_fallbacks(flow, found))
        for relation in flow.writes:
            defined = [write.shape for write in found.writes if write.relation == relation and write.defines]
            is_settled = defined and not any(shape.is_open or "" in shape.names for shape in defined)
            if is_settled and len(impact_graphs.flows.makers(relation)) == 1:
                added = (name for write in found.writes if write.relation == relation for name in write.shape.names)
                columns[relation] = list(dict.fromkeys(added))
    return ColumnGraph(impact_graphs.flows, shapes, columns)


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


def _names_used(relation: Relation, graph: ColumnGraph) -> set[str]:
    shapes = [pair for pairs in graph.shapes.values() for pair in pairs]
    read = {origin.column for _, shape in shapes for origin in shape.everything() if origin.relation == relation}
    return read.union(*(shape.names for written, shape in shapes if written == relation))
