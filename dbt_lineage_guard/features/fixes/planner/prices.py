"""What a fix costs its reader, on the timetables that `plan` shows."""

from collections.abc import Iterable, Mapping, Sequence

import networkx as nx

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.planner.links import Edge
from dbt_lineage_guard.features.fixes.planner.targets import head_start
from dbt_lineage_guard.features.fixes.results import Price
from dbt_lineage_guard.graphs.critical_path import Timetable, delay_by, timetable_of
from dbt_lineage_guard.graphs.ordering import order_jobs
from dbt_lineage_guard.model.job_ids import JobId, dag_of, job_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.needs import Graphs

# What a job is taken to last when no duration at all is on record.
_SECONDS_FOR_A_STEP = 3 * 60


class Prices:
    def __init__(self, graphs: Graphs, seconds: Mapping[str, float]) -> None:
        self._graphs, self._dags = graphs, graphs.pipeline.dags
        self._in_steps = order_jobs(graphs.pipeline, graphs.schedule, {}).timetable
        timed = order_jobs(graphs.pipeline, graphs.schedule, seconds) if seconds else None
        self._in_seconds = timed.timetable if timed and timed.measured else None
        self._of_dag: dict[str, Timetable] = {}

    def end_of(self, job: JobId) -> float:
        """In seconds after its DAG starts."""
        return self._start_of(job, and_its_work=True)

    def start_behind(self, reader: JobId, awaited: Sequence[Job], dates: changes.Dates) -> float:
        """When the reader starts if it waits for those jobs of another DAG, in seconds after its own DAG does."""
        lead = head_start(self._dags[dag_of(reader)].clock, self._dags[awaited[0].dag].clock, dates) or 0
        return max(self._start_of(reader), *(self.end_of(job.id) - lead for job in awaited))

    def _start_of(self, job: JobId, *, and_its_work: bool = False) -> float:
        timetable = self._in_seconds or self._in_steps
        time = timetable.earliest_start[job] + and_its_work * timetable.durations[job]
        return time if self._in_seconds else time * _SECONDS_FOR_A_STEP

    def of(self, fix: changes.Fix, added: Iterable[Edge]) -> Price:
        """`added` are the paths that the fix draws."""
        reader = self._graphs.pipeline.jobs.get(fix.downstream) if fix.downstream else None
        if reader is None:
            return Price()
        own, edges = self._dags[reader.dag].clock, sorted(added)
        leads = (head_start(own, self._dags[target.dag].clock, target.dates) for target in changes.sensor_targets(fix))
        new_tasks = (change for change in fix.changes if isinstance(change, changes.NewTask))
        sensors: dict[str, float] = {job_id(change.dag, change.task): 1 for change in new_tasks}
        return Price(
            levels_added=self._levels_added(reader.dag, edges, sensors),
            steps_later=round(delay_by(edges, sensors, reader.id, self._in_steps)),
            head_start_seconds=min((lead for lead in leads if lead is not None), default=None),
            seconds_later=self._in_seconds and round(delay_by(edges, {}, reader.id, self._in_seconds), 3),
        )

    def _levels_added(self, dag: str, edges: Sequence[Edge], sensors: Mapping[str, float]) -> int:
        if dag not in self._of_dag:
            jobs = self._graphs.schedule.tasks[dag]
            graph: nx.DiGraph[str] = nx.DiGraph([(parent, job.id) for job in jobs for parent in job.parent_ids])
            graph.add_nodes_from(job.id for job in jobs)
            self._of_dag[dag] = timetable_of(graph, dict.fromkeys(graph, 1))
        before = self._of_dag[dag]
        own = [edge for edge in edges if all(dag_of(JobId(key)) == dag for key in edge)]
        later = {second for _, second in own if second in before.remaining}
        ends = (
            before.earliest_start[key] + delay_by(own, sensors, key, before) + before.remaining[key] for key in later
        )
        return max(0, round(max(ends, default=0)) - before.depth)
