"""Lays the DAGs' runs out on one day, so that durations become times of day."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping
from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.graphs.critical_path import Timetable, timetable_of
from dbt_lineage_guard.graphs.paths import start_of
from dbt_lineage_guard.graphs.schedule import Schedule
from dbt_lineage_guard.model.airflow import WINDOW_START, times_of
from dbt_lineage_guard.model.job_ids import dag_of
from dbt_lineage_guard.model.pipeline import Pipeline
from dbt_lineage_guard.model.runs import DAY

# Midnight of a Monday on which no zone changes its clocks.
USUAL_DAY = WINDOW_START + 61 * DAY
# A run that starts up to this long after a deadline is late for it, rather than early for the next day's.
_LATE_START = 6 * 3600


class UsualDay(NamedTuple):
    timetable: Timetable
    # The moment from which the timetable counts, in seconds since 1970.
    origin: float


class _Run(NamedTuple):
    # A real start of the DAG, and where on or before the usual day it is put.
    tick: int
    placed: int


def on_the_clock(timetable: Timetable, pipeline: Pipeline, schedule: Schedule, deadline: int | None = None) -> UsualDay:
    """A DAG that a sensor waits for takes the run that it waits for. Others take their run for `deadline`."""
    graph = timetable.graph
    ticks = {
        dag.id: times_of(dag.clock.starts)
        for dag in pipeline.dags.values()
        if dag.clock and dag.clock.has_phase and dag.clock.starts and start_of(dag.id) in graph
    }
    runs = _placed_runs(ticks, _awaited_dags(graph, schedule, ticks), deadline)
    origin = min((run.placed for run in runs.values()), default=USUAL_DAY)
    # A DAG that assets or triggers also start follows those.
    delays = {start_of(dag): run.placed - origin for dag, run in runs.items() if not graph.pred[start_of(dag)]}
    return UsualDay(timetable_of(graph, timetable.durations, delays), origin)


def _awaited_dags(graph: "nx.DiGraph[str]", schedule: Schedule, clocked: Collection[str]) -> "nx.DiGraph[str]":
    """An edge leads from a DAG to each one that it waits for."""
    awaited: nx.DiGraph[str] = nx.DiGraph()
    awaited.add_nodes_from(sorted(clocked))
    for verdict in schedule.verdicts:
        for target in verdict.targets:
            ends = dag_of(verdict.sensor), dag_of(target)
            if graph.has_edge(target, verdict.sensor) and all(dag in clocked for dag in ends) and ends[0] != ends[1]:
                awaited.add_edge(*ends, looks_back=verdict.looks_back)
    return awaited


def _placed_runs(ticks: Mapping[str, list[int]], awaited: "nx.DiGraph[str]", deadline: int | None) -> dict[str, _Run]:
    runs: dict[str, _Run] = {}
    for dag in reversed(list(nx.dfs_postorder_nodes(awaited))):
        waiters = [waiter for waiter in awaited.pred[dag] if waiter in runs]
        wanted = [_awaited_run(runs[waiter], ticks[dag], **awaited[waiter][dag]) for waiter in waiters]
        runs[dag] = min(wanted, key=lambda run: run.placed) if wanted else _own_run(ticks[dag], deadline)
    return runs


def _awaited_run(waiter: _Run, ticks: list[int], *, looks_back: bool) -> _Run:
    index = bisect_right(ticks, waiter.tick) - 1 if looks_back else bisect_left(ticks, waiter.tick)
    tick = ticks[min(max(index, 0), len(ticks) - 1)]
    return _Run(tick, waiter.placed + tick - waiter.tick)


def _own_run(ticks: list[int], deadline: int | None) -> _Run:
    """A weekly or monthly run is put on the usual day too."""
    first = min(bisect_left(ticks, USUAL_DAY), len(ticks) - 1)
    same_day = ticks[first : bisect_left(ticks, ticks[first] + DAY)]
    if deadline is None:
        return _Run(same_day[0], USUAL_DAY + same_day[0] % DAY)
    lead, tick = min(((deadline - tick) % DAY or DAY, tick) for tick in same_day)
    return _Run(tick, deadline - lead + (DAY if lead >= DAY - _LATE_START else 0))
