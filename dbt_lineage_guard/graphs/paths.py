"""The paths that edges, sensors, triggers and assets draw, whether or not they guarantee an order."""

from collections.abc import Iterator, Mapping, Sequence

import networkx as nx

from dbt_lineage_guard.graphs.starts import Starts
from dbt_lineage_guard.graphs.verdicts import Verdict
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job, Pipeline


class Paths:
    def __init__(
        self, pipeline: Pipeline, tasks: Mapping[str, Sequence[Job]], starts: Starts, verdicts: Sequence[Verdict]
    ) -> None:
        # Besides the jobs, its nodes are the DAGs' starts and the ends of triggers that wait.
        self.drawn: nx.DiGraph[str] = nx.DiGraph()
        self.drawn.add_nodes_from(pipeline.jobs)
        self.drawn.add_edges_from(_edges(pipeline, tasks, starts))
        self.drawn.add_edges_from(_sensor_edges([verdict for verdict in verdicts if not verdict.fault], pipeline))
        self._broken = [verdict for verdict in verdicts if verdict.fault]
        self._intended = self.drawn.copy() if self._broken else self.drawn
        self._intended.add_edges_from(_sensor_edges(self._broken, pipeline))
        # The job that each node stands for, if it is not the start of a DAG.
        self.job_at: dict[str, Job] = {node: job for job in pipeline.jobs.values() for node in (job.id, end_of(job))}
        self._ancestors: dict[tuple[str, bool], set[str]] = {}

    def leads(self, earlier: JobId, later: JobId) -> bool:
        return earlier in self._before(later, intended=False)

    def is_meant_to_lead(self, earlier: JobId, later: JobId) -> bool:
        """Whether there would be a path if every sensor worked."""
        return earlier in self.meant_before(later)

    def meant_before(self, job: JobId) -> set[str]:
        return self._before(job, intended=bool(self._broken))

    def way(self, earlier: JobId, later: JobId) -> list[str]:
        """A shortest path, or nothing."""
        return list(nx.shortest_path(self.drawn, earlier, later)) if self.leads(earlier, later) else []

    def _before(self, job: JobId, *, intended: bool) -> set[str]:
        if (job, intended) not in self._ancestors:
            self._ancestors[job, intended] = nx.ancestors(self._intended if intended else self.drawn, job)
        return self._ancestors[job, intended]


def start_of(dag: str) -> str:
    return f"start of {dag}"


def end_of(job: Job) -> str:
    """A trigger that waits comes before the DAG that it starts, and ends after it."""
    return f"end of {job.id}" if any(trigger.waits for trigger in job.triggers) else job.id


def _edges(pipeline: Pipeline, tasks: Mapping[str, Sequence[Job]], starts: Starts) -> Iterator[tuple[str, str]]:
    for job in pipeline.jobs.values():
        for parent in (*job.parents, *filter(None, [job.watches])):
            yield end_of(pipeline.jobs[job_id(job.dag, parent)]), job.id
        if not job.parents:
            yield start_of(job.dag), job.id
        for trigger in (trigger for trigger in job.triggers if trigger.waits):
            yield from ((earlier, end_of(job)) for earlier in (job.id, *map(end_of, tasks.get(trigger.dag, ()))))
    for dag in pipeline.dags.values():
        assets = dag.condition.assets if dag.condition else ()
        producers = [
            end_of(job) for asset in assets for job in starts.producers_for(dag.id, asset) if job.dag != dag.id
        ]
        triggers = [job.id for job in starts.triggers_of(dag.id) if job.dag != dag.id]
        yield from ((earlier, start_of(dag.id)) for earlier in (*producers, *triggers))


def _sensor_edges(verdicts: Sequence[Verdict], pipeline: Pipeline) -> Iterator[tuple[str, str]]:
    return ((end_of(pipeline.jobs[target]), verdict.sensor) for verdict in verdicts for target in verdict.targets)
