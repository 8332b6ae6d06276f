"""The shape of the jobs' graph or of dbt's."""

from collections.abc import Iterator

from dbt_lineage_guard.features.impact.plan.results import PlanGraph, PlannedNode, PlanResult, Workers
from dbt_lineage_guard.graphs.critical_path import (
    Timetable,
    critical_path,
    enough_workers,
    finish_with,
    levels,
)
from dbt_lineage_guard.graphs.ordering import Ordered


def plan_of(kind: PlanGraph, ordered: Ordered, workers: int | None = None) -> PlanResult:
    timetable = ordered.timetable
    by_level, slacks = levels(timetable), timetable.slacks()
    nodes = (
        PlannedNode(
            node,
            timetable.level[node],
            round(timetable.durations[node], 3),
            node in ordered.measured,
            round(timetable.earliest_start[node], 3),
            round(slacks[node], 3),
            tuple(sorted(set(_just_before(node, timetable)))),
        )
        for level in by_level
        for node in level
    )
    return PlanResult(
        graph=kind,
        unit="seconds" if ordered.measured else "steps",
        levels=tuple(map(tuple, by_level)),
        depth=timetable.depth,
        width=max(map(len, by_level), default=0),
        critical_path=tuple(critical_path(timetable)),
        finish=round(timetable.finish, 3),
        nodes=tuple(nodes),
        cycles=tuple(ordered.cycles),
        workers=Workers(workers, round(finish_with(timetable, workers), 3), enough_workers(timetable))
        if workers
        else None,
    )


def _just_before(node: str, timetable: Timetable) -> Iterator[str]:
    for earlier in timetable.graph.pred[node]:
        yield from [earlier] if earlier in timetable.durations else _just_before(earlier, timetable)
