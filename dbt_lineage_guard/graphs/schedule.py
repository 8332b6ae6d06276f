"""The schedule graph: everything that the scheduler knows about order."""

from typing import NamedTuple

import networkx as nx

from dbt_lineage_guard.graphs.paths import Paths
from dbt_lineage_guard.graphs.precedence import Precedence
from dbt_lineage_guard.graphs.sensors import Verdict, judge_sensors
from dbt_lineage_guard.graphs.starts import Starts
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job, Pipeline


class Schedule(NamedTuple):
    starts: Starts
    verdicts: list[Verdict]
    precedence: Precedence
    paths: Paths
    # Each DAG's jobs, parents first.
    tasks: dict[str, list[Job]]


def schedule_of(pipeline: Pipeline) -> Schedule:
    tasks = _parents_first(pipeline)
    starts = Starts(pipeline)
    verdicts = judge_sensors(pipeline, starts, tasks)
    precedence, paths = Precedence(pipeline, tasks, starts, verdicts), Paths(pipeline, tasks, starts, verdicts)
    return Schedule(starts, verdicts, precedence, paths, tasks)


def _parents_first(pipeline: Pipeline) -> dict[str, list[Job]]:
    graph: nx.DiGraph[JobId] = nx.DiGraph()
    graph.add_nodes_from(pipeline.jobs)
    graph.add_edges_from((job_id(job.dag, parent), key) for key, job in pipeline.jobs.items() for parent in job.parents)
    tasks: dict[str, list[Job]] = {dag: [] for dag in pipeline.dags}
    try:
        for key in nx.topological_sort(graph):
            tasks[pipeline.jobs[key].dag].append(pipeline.jobs[key])
    except nx.NetworkXUnfeasible as error:
        job = pipeline.jobs[nx.find_cycle(graph)[0][0]]
        raise InputError(f"{job.location}: the tasks of {job.dag} form a cycle") from error
    return tasks
