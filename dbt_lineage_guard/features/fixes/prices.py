"""What a fix costs its reader, on the timetables that `plan` shows."""

from collections.abc import Mapping

import networkx as nx

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.candidates import Fix
from dbt_lineage_guard.features.fixes.planning import Planner
from dbt_lineage_guard.features.fixes.results import Price
from dbt_lineage_guard.features.fixes.targets import head_start
from dbt_lineage_guard.features.fixes.trial import added_edges
from dbt_lineage_guard.graphs.critical_path import delay_by, timetable_of
from dbt_lineage_guard.graphs.ordering import order_jobs
from dbt_lineage_guard.model.job_ids import JobId, dag_of, job_id


class Prices:
    def __init__(self, planner: Planner, seconds: Mapping[str, float]) -> None:
        self._planner, self._graphs = planner, planner.start.graphs
        self._in_steps = order_jobs(self._graphs.pipeline, self._graphs.schedule, {}).timetable
        timed = order_jobs(self._graphs.pipeline, self._graphs.schedule, seconds) if seconds else None
        self._in_seconds = timed.timetable if timed and timed.measured else None

    def of(self, fix: Fix) -> Price | None:
        """None if it cannot be made alone."""
        pipeline, edges = self._graphs.pipeline, self._new_edges(fix)
        reader = pipeline.jobs.get(fix.downstream) if fix.downstream else None
        if edges is None or reader is None:
            return None if edges is None else Price()
        own = pipeline.dags[reader.dag].clock
        own = own if own and own.has_phase else None
        leads = (
            head_start(own, other) for target in targets_of(fix) if own and (other := pipeline.dags[target.dag].clock)
        )
        sensors: dict[str, float] = {
            job_id(change.dag, change.task): 1 for change in fix.changes if isinstance(change, changes.NewTask)
        }
        return Price(
            levels_added=self._depth(reader.dag, edges) - self._depth(reader.dag, []),
            steps_later=round(delay_by(edges, sensors, reader.id, self._in_steps)),
            head_start_seconds=min(leads, default=None),
            seconds_later=self._in_seconds and round(delay_by(edges, {}, reader.id, self._in_seconds), 3),
        )

    def _new_edges(self, fix: Fix) -> list[tuple[str, str]] | None:
        if (edges := added_edges(fix.changes)) is not None:
            return edges
        alone = self._planner.state_with([fix])
        return (
            list(alone.graphs.schedule.paths.drawn.edges - self._graphs.schedule.paths.drawn.edges) if alone else None
        )

    def _depth(self, dag: str, edges: list[tuple[str, str]]) -> int:
        jobs = self._graphs.schedule.tasks[dag]
        graph: nx.DiGraph[str] = nx.DiGraph([(parent, job.id) for job in jobs for parent in job.parent_ids])
        graph.add_nodes_from(job.id for job in jobs)
        graph.add_edges_from(edge for edge in edges if all(dag_of(JobId(key)) == dag for key in edge))
        return timetable_of(graph, dict.fromkeys(graph, 1)).depth if nx.is_directed_acyclic_graph(graph) else 0


def targets_of(fix: Fix) -> list[changes.SensorTarget]:
    sensors = (change for change in fix.changes if isinstance(change, (changes.AddTaskSensor, changes.RepairSensor)))
    return [sensor.target if isinstance(sensor, changes.AddTaskSensor) else sensor.new for sensor in sensors]
