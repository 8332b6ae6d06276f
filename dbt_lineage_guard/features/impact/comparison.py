"""Holds what lineage says is affected against what the scheduler would do."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Literal

import networkx as nx

from dbt_lineage_guard.features.impact.freshness import relation_states
from dbt_lineage_guard.features.impact.index import ImpactGraphs, Target
from dbt_lineage_guard.features.impact.responses import respond, skipped_nodes
from dbt_lineage_guard.features.impact.results import (
    AffectedExposure,
    AffectedRelation,
    DataImpact,
    Effect,
    Event,
    ImpactResult,
    RelationState,
    ScheduledJob,
    ScheduleImpact,
)
from dbt_lineage_guard.features.impact.spread import Spread, cycles_in
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.tables import Table


def impact_of(event: Event, target: Target, spread: Spread, impact_graphs: ImpactGraphs) -> ImpactResult:
    response, drawn = respond(event, target, impact_graphs), impact_graphs.graphs.schedule.paths.drawn
    states = relation_states(event, target, spread, response, impact_graphs)
    is_a_failure = event in ("failed", "skipped")
    missed = spread.jobs & response.succeeding
    later = {key for layer in nx.bfs_layers(drawn, list(target.jobs)) for key in layer}
    regardless = missed | (later & response.succeeding)
    unaffected = impact_graphs.graphs.pipeline.jobs.keys() - regardless - response.effects.keys() - response.origins
    schedule = _schedule(target, response.effects, impact_graphs, "earlier")
    skipped = skipped_nodes(target, response, impact_graphs) if event == "failed" else ()
    return ImpactResult(
        target=target.name,
        target_kind=target.kind,
        event=event,
        data=_data(target, spread, states, impact_graphs, _exposures(spread, impact_graphs)),
        schedule=ScheduleImpact(schedule.jobs, schedule.details, schedule.origin, _names(skipped)),
        missed_by_scheduler=_names(missed),
        runs_regardless=_names(regardless) if is_a_failure else None,
        unaffected=_names(unaffected) if is_a_failure else None,
        mixed_outputs=_names(relation for relation, state in states.items() if state == "mixed")
        if is_a_failure
        else None,
        unknown_jobs=_names(impact_graphs.unknown),
        cautions=(
            *(_broken_sensors_before(missed, impact_graphs) if event != "rerun" else ()),
            *cautions(impact_graphs, later | spread.jobs, "read this data, or pass it on"),
        ),
        coverage=impact_graphs.coverage,
    )


def origins_of(target: Target, spread: Spread, impact_graphs: ImpactGraphs) -> ImpactResult:
    """A table is missed if none of its writers is surely before any job that builds the target."""
    graphs, own = impact_graphs.graphs, set(target.jobs)
    earlier = {
        key for job in own for key in nx.ancestors(graphs.schedule.paths.drawn, job)
    } & graphs.pipeline.jobs.keys()
    missed = {
        writer
        for relation in spread.relations
        if own.isdisjoint(writers := graphs.data.writers(relation))
        and graphs.pipeline.tables.get(relation, Table()).kind != "seed"
        and not any(graphs.schedule.precedence.is_over_before(writer, job) for writer in writers for job in own)
        for writer in (writers if own else ())
    }
    effects: dict[JobId, Effect] = dict.fromkeys(map(JobId, earlier - own), "precedes")
    return ImpactResult(
        target=target.name,
        target_kind=target.kind,
        event=None,
        data=_data(target, spread, {}, impact_graphs, ()),
        schedule=_schedule(target, effects, impact_graphs, "later"),
        missed_by_scheduler=_names(missed),
        unknown_jobs=_names(impact_graphs.unknown),
        cautions=tuple(cautions(impact_graphs, earlier | spread.jobs | own, "write or feed this data")),
        coverage=impact_graphs.coverage,
    )


def cautions(impact_graphs: ImpactGraphs, near: Collection[str], could: str) -> Iterator[str]:
    """Where unknown lineage could hide more. The jobs that are `near` are named first."""
    if unknown := sorted(impact_graphs.unknown, key=lambda key: key not in near):
        yield (
            f"The tables of {listed(unknown, 3)} are partly or wholly unknown, and any such job could {could}. "
            "`lineage-guard jobs` says why."
        )
    flows = impact_graphs.flows.flows.values()
    if unread := [flow.id for flow in flows if flow.is_partial and impact_graphs.unknown.keys().isdisjoint(flow.jobs)]:
        yield f"The SQL of {listed(unread, 3)} was not fully understood, and may name more tables."


def _broken_sensors_before(jobs: Collection[JobId], impact_graphs: ImpactGraphs) -> Iterator[str]:
    schedule = impact_graphs.graphs.schedule
    broken = {verdict.sensor for verdict in schedule.verdicts if verdict.fault and verdict.fault.severity == "error"}
    if before := sorted(key for key in broken if any(schedule.paths.leads(key, job) for job in jobs)):
        yield (
            f"Broken sensors are taken to pass, but may instead hold what follows them: {listed(before, 3)}. "
            "`lineage-guard check` says why."
        )


def _data(
    target: Target,
    spread: Spread,
    states: Mapping[Relation, RelationState],
    impact_graphs: ImpactGraphs,
    exposures: Iterable[AffectedExposure],
) -> DataImpact:
    pipeline = impact_graphs.graphs.pipeline
    jobs = {job for job in spread.jobs if job != target.name}

    def detail(relation: Relation) -> AffectedRelation:
        table, writers = pipeline.tables.get(relation, Table()), impact_graphs.graphs.data.writers(relation)
        team = table.team or next((pipeline.jobs[key].team_for(None) for key in writers), None)
        kind = pipeline.views[relation].kind if relation in pipeline.views else "table"
        through = _names(spread.relations[relation] - {relation})
        return AffectedRelation(str(relation), kind, states.get(relation), team, table.node, writers, through)

    details = tuple(map(detail, spread.relations))
    own = set() if target.kind == "job" else set(map(str, target.relations))
    others = [detail for detail in details if detail.relation not in own and detail.kind != "ephemeral"]
    teams = [*(other.team for other in others), *(pipeline.jobs[key].team_for(None) for key in jobs)]
    return DataImpact(
        relations=_names(other.relation for other in others),
        jobs=_names(jobs),
        teams=_names(set(filter(None, teams))),
        exposures=tuple(exposures),
        relation_details=details,
        cycles=cycles_in(spread.flows, impact_graphs),
    )


def _exposures(spread: Spread, impact_graphs: ImpactGraphs) -> Iterator[AffectedExposure]:
    for exposure in impact_graphs.exposures:
        if through := [relation for relation in exposure.reads if relation in spread.relations]:
            yield AffectedExposure(exposure.name, exposure.owner, _names(through))


def _schedule(
    target: Target, effects: Mapping[JobId, Effect], impact_graphs: ImpactGraphs, target_is: Literal["earlier", "later"]
) -> ScheduleImpact:
    drawn, jobs = impact_graphs.graphs.schedule.paths.drawn, impact_graphs.graphs.pipeline.jobs
    neighbours = drawn.pred if target_is == "earlier" else drawn.succ

    def nearer(node: str) -> Iterator[str]:
        for other in neighbours[node]:
            yield from [other] if other in jobs else nearer(other)

    details = (
        ScheduledJob(
            key,
            effects[key],
            _names({neighbour for neighbour in nearer(key) if neighbour in effects or neighbour in target.jobs}),
        )
        for key in sorted(effects)
    )
    return ScheduleImpact(_names(effects), tuple(details), target.jobs)


def _names(things: Iterable[object]) -> tuple[str, ...]:
    return tuple(sorted(map(str, things)))
