"""Column lineage for one target. Only the SQL that can matter to it is parsed."""

from dbt_lineage_guard.features.impact.columns.dependents import dependents_of
from dbt_lineage_guard.features.impact.columns.tracing import Trace, columns_after, columns_before
from dbt_lineage_guard.features.impact.index import ImpactGraphs, Target
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.phrases import did_you_mean, listed
from dbt_lineage_guard.project.columns.graph import ColumnGraph, column_graph
from dbt_lineage_guard.project.load import Loaded


def traced(target: Target, impact_graphs: ImpactGraphs, loaded: Loaded, *, upstream: bool) -> tuple[Trace, list[str]]:
    """The trace, and cautions about it."""
    relation, column = target.relations[0], target.column or ""
    later = {} if upstream else impact_graphs.flows.after([relation])
    # What comes before a flow tells which columns its inputs have.
    earlier = impact_graphs.flows.before([relation, *(read for flow in later.values() for read in flow.reads)])
    graph = column_graph(loaded, impact_graphs.flows, {**earlier, **later}.keys())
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
    if upstream:
        return columns_before(relation, column, graph), cautions
    trace = columns_after(relation, column, graph)
    failing, changing = dependents_of(relation, column, trace.columns, graph, loaded)
    return trace._replace(would_fail=failing, would_change=changing), cautions


def _names_used(relation: Relation, graph: ColumnGraph) -> set[str]:
    shapes = [pair for pairs in graph.shapes.values() for pair in pairs]
    read = {origin.column for _, shape in shapes for origin in shape.everything() if origin.relation == relation}
    return read.union(*(shape.names for written, shape in shapes if written == relation))
