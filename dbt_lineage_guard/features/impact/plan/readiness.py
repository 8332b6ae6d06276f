"""When a target is ready on a usual day and on a bad one, and what would gain the most."""

from collections.abc import Mapping
from datetime import timezone

from dbt_lineage_guard.features.impact.plan.results import Day, Readiness, TimedJob
from dbt_lineage_guard.graphs.critical_path import Timetable, critical_path, longest_way, timetable_of
from dbt_lineage_guard.graphs.paths import start_of
from dbt_lineage_guard.graphs.usual_day import USUAL_DAY, UsualDay
from dbt_lineage_guard.model.deadlines import Deadline
from dbt_lineage_guard.model.runs import DAY
from dbt_lineage_guard.project.readiness import Goal, day_until, time_of_day
from dbt_lineage_guard.reconciler.needs import Graphs


def readiness_of(
    goal: Goal, by: Deadline | None, graphs: Graphs, seconds: Mapping[str, float], slow_seconds: Mapping[str, float]
) -> Readiness:
    usual = day_until(goal.jobs, graphs, seconds, by)
    bad = day_until(goal.jobs, graphs, {**seconds, **slow_seconds}, by)
    first_node = longest_way(usual.timetable)[0]
    starting = (dag for dag in graphs.pipeline.dags if start_of(dag) == first_node)
    first_dag = next(starting, None) if first_node in usual.timetable.delays else None
    return Readiness(
        target=goal.name,
        by=f"{by.time:%H:%M}" if by else None,
        zone=by.zone_name if by else "UTC",
        usual=_day(usual, by),
        bad=_day(bad, by),
        first_dag=first_dag,
        first_dag_gain_seconds=_gain_of_earlier_start(first_node, usual.timetable) if first_dag else None,
    )


def _day(day: UsualDay, by: Deadline | None) -> Day:
    timetable, zone = day.timetable, by.zone if by else timezone.utc
    path = []
    for job in critical_path(timetable):
        start = day.origin + timetable.earliest_start[job]
        times = time_of_day(start, zone), time_of_day(start + timetable.durations[job], zone)
        path.append(TimedJob(job, *times, _gain_if_instant(job, timetable)))
    ready = day.origin + timetable.finish
    return Day(time_of_day(ready, zone), round(by.on_day_of(USUAL_DAY) - ready, 3) if by else None, tuple(path))


def _gain_if_instant(job: str, timetable: Timetable) -> float:
    if not timetable.durations[job]:
        return 0
    quicker = timetable_of(timetable.graph, {**timetable.durations, job: 0}, timetable.delays)
    return round(timetable.finish - quicker.finish, 3)


def _gain_of_earlier_start(start: str, timetable: Timetable) -> float:
    """Up to a day: by then another DAG decides."""
    others_later = {node: delay + (0 if node == start else DAY) for node, delay in timetable.delays.items()}
    return round(timetable.finish + DAY - timetable_of(timetable.graph, timetable.durations, others_later).finish, 3)
