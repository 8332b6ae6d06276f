"""Pairs the tasks that only start work with the tasks that wait for it."""

from collections.abc import Mapping

from msgspec.structs import replace

from dbt_lineage_guard.model.airflow import ProbedTask
from dbt_lineage_guard.model.evidence import Evidence, LeftRunning, RemoteWork, TableUse
from dbt_lineage_guard.model.job_ids import JobId, dag_of, job_id, task_of


def with_awaited_work(evidence: Mapping[JobId, Evidence], tasks: Mapping[JobId, ProbedTask]) -> dict[JobId, Evidence]:
    paired = {job: _with_background_work(found) for job, found in evidence.items()}
    starters = {job: found for job, found in paired.items() if found.work or found.only_starts}
    for job, waiting in evidence.items():
        awaited = [starter for work in waiting.awaits for starter in _starters(job, work, tasks[job], starters)]
        if not awaited:
            continue
        # A sensor on another DAG's sync has no edge to it, so all that it proves is that the tables are fresh.
        elsewhere = (clue for starter in awaited if dag_of(starter) != dag_of(job) for clue in starters[starter].clues)
        guards = [
            replace(use, access="guard") for use in elsewhere if isinstance(use, TableUse) and use.access == "write"
        ]
        finishes = tuple(dict.fromkeys(starter for starter in awaited if starters[starter].only_starts))
        paired[job] = replace(paired[job], finishes=finishes, clues=(*guards, *waiting.clues))
    return paired


def _with_background_work(found: Evidence) -> Evidence:
    is_left_running = any(isinstance(clue, LeftRunning) for clue in found.clues)
    return replace(found, only_starts=True) if is_left_running else found


def _starters(job: JobId, awaited: RemoteWork, task: ProbedTask, starters: Mapping[JobId, Evidence]) -> list[JobId]:
    by_id = [other for other in starters if other in (awaited.service, job_id(dag_of(job), awaited.service))]
    names = {
        other: {name for work in found.work if work.service == awaited.service for name in work.names}
        for other, found in starters.items()
        if other != job and any(work.service == awaited.service for work in found.work)
    }
    beside = [other for other in names if dag_of(other) == dag_of(job)]
    by_name = [other for other in names if names[other] & set(awaited.names)]
    if by_id or by_name:
        return by_id or [other for other in by_name if other in beside] or by_name
    if awaited.names:
        return [other for other in beside if not names[other] and task_of(other) in task.parents]
    # It is given a run's id, which only the task that started the run has.
    pulled = {name for name, _ in task.pulls}
    linked = [other for other in beside if task_of(other) in (pulled or task.parents)]
    return linked or (beside if len(beside) == 1 else [])
