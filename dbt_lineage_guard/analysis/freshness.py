"""What each affected table holds once the scheduler has responded to an event."""

from collections.abc import Collection

from dbt_lineage_guard.analysis.atlas import Atlas, Target
from dbt_lineage_guard.analysis.responses import Response
from dbt_lineage_guard.analysis.spread import Spread
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.impact import Event, RelationState
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Table


def relation_states(
    event: Event, target: Target, spread: Spread, response: Response, atlas: Atlas
) -> dict[Relation, RelationState]:
    flows = [atlas.flows.flows[key] for key in spread.flows]
    tables = [each for each in spread.relations if each not in atlas.graphs.pipeline.views]
    if event not in ("failed", "skipped"):
        missed = [f for f in flows if f.stores and not any(response.catches(f, job) for job in spread.flows[f.id])]
        stale = _with_all_after(missed, spread.flows, atlas) - set(target.relations)
        # A check of freshness does not wait for late data, but fails.
        stopped = {job for job, effect in response.effects.items() if effect in ("fails", "skipped", "not-started")}
        unbuilt = {each for f in flows if spread.flows[f.id] and spread.flows[f.id] <= stopped for each in f.writes}
        otherwise: RelationState = "delayed" if event == "late" else "rebuilt"
        return {each: "not-built" if each in unbuilt else "stale" if each in stale else otherwise for each in tables}

    running = {
        f.id: f for f in flows if not f.stores or not all(response.catches(f, job) for job in spread.flows[f.id])
    }
    built = {each for flow in running.values() for each in flow.writes}.difference(target.relations)
    mixed = _with_all_after([f for f in running.values() if _reads_new_data(f, spread, atlas)], running, atlas) & built
    return {
        each: "mixed" if each in mixed else "stale" if each in built else "not-built"
        for each in tables
        # A test fails after its table is built.
        if target.kind != "test" or each not in target.relations
    }


def _with_all_after(flows: Collection[Flow], within: Collection[str], atlas: Atlas) -> set[Relation]:
    written = [each for flow in flows for each in flow.writes]
    return {*written, *(each for flow in atlas.flows.after(written, within).values() for each in flow.writes)}


def _reads_new_data(flow: Flow, spread: Spread, atlas: Atlas) -> bool:
    """Whether it reads a table that the event has left alone, and that does change."""
    pipeline = atlas.graphs.pipeline
    behind = atlas.graphs.data.with_all_behind(each for each in flow.reads if each not in spread.relations)
    tables = (pipeline.tables.get(each, Table()) for each in behind if each not in pipeline.views)
    return any(not table.static and table.kind != "seed" for table in tables)
