"""What each affected table holds once the scheduler has responded to an event."""

from collections.abc import Collection

from dbt_lineage_guard.features.impact.index import ImpactGraphs, Target
from dbt_lineage_guard.features.impact.responses import Response
from dbt_lineage_guard.features.impact.results import Event, RelationState
from dbt_lineage_guard.features.impact.spread import Spread
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.tables import Table


def relation_states(
    event: Event, target: Target, spread: Spread, response: Response, impact_graphs: ImpactGraphs
) -> dict[Relation, RelationState]:
    flows = [impact_graphs.flows.flows[key] for key in spread.flows]
    tables = [relation for relation in spread.relations if relation not in impact_graphs.graphs.pipeline.views]
    if event not in ("failed", "skipped"):
        missed = [f for f in flows if f.stores and not any(response.catches(f, job) for job in spread.flows[f.id])]
        stale = _with_all_after(missed, spread.flows, impact_graphs) - set(target.relations)
        # A check of freshness does not wait for late data, but fails.
        stopped = {job for job, effect in response.effects.items() if effect in ("fails", "skipped", "not-started")}
        unbuilt = {write for f in flows if spread.flows[f.id] and spread.flows[f.id] <= stopped for write in f.writes}
        otherwise: RelationState = "delayed" if event == "late" else "rebuilt"
        return {
            table: "not-built" if table in unbuilt else "stale" if table in stale else otherwise for table in tables
        }

    running = {
        f.id: f for f in flows if not f.stores or not all(response.catches(f, job) for job in spread.flows[f.id])
    }
    built = {write for flow in running.values() for write in flow.writes}.difference(target.relations)
    mixed = (
        _with_all_after(
            [f for f in running.values() if _reads_new_data(f, spread, impact_graphs)], running, impact_graphs
        )
        & built
    )
    return {
        table: "mixed" if table in mixed else "stale" if table in built else "not-built"
        for table in tables
        # A test fails after its table is built.
        if target.kind != "test" or table not in target.relations
    }


def _with_all_after(flows: Collection[Flow], within: Collection[str], impact_graphs: ImpactGraphs) -> set[Relation]:
    written = [write for flow in flows for write in flow.writes]
    return {*written, *(write for flow in impact_graphs.flows.after(written, within).values() for write in flow.writes)}


def _reads_new_data(flow: Flow, spread: Spread, impact_graphs: ImpactGraphs) -> bool:
    """Whether it reads a table that the event has left alone, and that does change."""
    pipeline = impact_graphs.graphs.pipeline
    behind = impact_graphs.graphs.data.with_all_behind(read for read in flow.reads if read not in spread.relations)
    tables = (pipeline.tables.get(source, Table()) for source in behind if source not in pipeline.views)
    return any(not table.static and table.kind != "seed" for table in tables)
