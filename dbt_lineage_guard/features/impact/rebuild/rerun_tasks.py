"""Repeats tasks in recorded runs, one at a time. It is part of the printed script, and runs in Airflow's Python.

Arguments: `list` or `repeat`, the file of what is done, and then "DAG FIRST LAST TASK..." for each set of runs.
"""

import inspect
import os
import subprocess
import sys
import time
from typing import Any

from airflow.jobs.job import most_recent_job
from airflow.models import DagModel, DagRun, TaskInstance
from airflow.models.taskinstance import clear_task_instances
from airflow.utils.session import create_session

FINAL_STATES = ("success", "skipped", "removed", "failed", "upstream_failed")


def date_of(run: Any) -> Any:
    return run.logical_date or run.run_after


def instances(session: Any, dag: str, task: str, run: str) -> list[Any]:
    return list(session.query(TaskInstance).filter_by(dag_id=dag, task_id=task, run_id=run))


def runs_of(dag: str, first: str, last: str, task: str) -> list[str]:
    """The runs that have reached the task and did not skip it, oldest first."""
    with create_session() as session:
        query = session.query(DagRun).join(TaskInstance, DagRun.task_instances)
        query = query.filter(DagRun.dag_id == dag, TaskInstance.task_id == task)
        runs = sorted(query.filter(TaskInstance.state.notin_(["skipped", "removed"])), key=date_of)
        if first == "latest":
            return [run.run_id for run in runs[-1:]]
        return [run.run_id for run in runs if first <= date_of(run).strftime("%Y-%m-%d") <= last]


def wait_for(dag: str, task: str, run: str) -> set[str]:
    deadline = time.monotonic() + float(os.environ.get("TASK_TIMEOUT", 6 * 3600))
    while time.monotonic() < deadline:
        with create_session() as session:
            own = instances(session, dag, task, run)
            states = {instance.state for instance in own}
            # The scheduler may end the run in the moment that the task is cleared, and would never look at it again.
            if None in states and own[0].dag_run.state in FINAL_STATES:
                own[0].dag_run.state = "queued"
        if states <= set(FINAL_STATES):
            return states
        time.sleep(2)
    sys.exit(f"{dag}:{task} is not over in {run}. TASK_TIMEOUT sets how many seconds to wait.")


def clear(dag: str, task: str, run: str) -> None:
    with create_session() as session:
        if session.get(DagModel, dag).is_paused:
            sys.exit(f"{dag} is paused, so the scheduler would not run {task}.")
        has_versions = "run_on_latest_version" in inspect.signature(clear_task_instances).parameters
        options = {"run_on_latest_version": True} if has_versions else {}
        clear_task_instances(instances(session, dag, task, run), session, **options)


def run_here(dag: str, task: str, run: str | None) -> bool:
    """Airflow 3 ends `tasks test` with 0 whatever became of the task, so its log is read."""
    with create_session() as session:
        indexes = [instance.map_index for instance in instances(session, dag, task, run)] if run else [-1]
    for index in indexes:
        command = ["airflow", "tasks", "test", dag, task, *([run] if run else []), "--map-index", str(index)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        print(done.stdout, flush=True)
        if done.returncode or "new_state=failed" in done.stdout or "new_state=up_for_retry" in done.stdout:
            return False
    return True


def repeat(dag: str, task: str, run: str | None) -> bool:
    scheduler = most_recent_job("SchedulerJob")
    if not (scheduler and scheduler.is_alive()):
        print("No scheduler is running, so the task runs here.", flush=True)
        return run_here(dag, task, run)
    if run is None:
        sys.exit(f"{dag} has no run of {task} to repeat. Trigger the DAG, and run this script again.")
    wait_for(dag, task, run)
    clear(dag, task, run)
    return wait_for(dag, task, run) <= {"success", "skipped", "removed"}


def main(action: str, done_path: str, *requests: str) -> None:
    with open(done_path, "a+") as done_file:
        done_file.seek(0)
        done = done_file.read().splitlines()
        for request in requests:
            dag, first, last, *tasks = request.split()
            runs: list[Any] = runs_of(dag, first, last, tasks[-1])
            if action == "list":
                print(f"{dag}: {', '.join(tasks)} in {', '.join(runs) or 'no recorded run'}")
                continue
            for run in runs or ([None] if first == "latest" else []):
                mark = f"{os.environ['STEP']} {request} {run}"
                if mark not in done:
                    for task in tasks:
                        print(f"Repeating {dag}:{task} in {run or 'a run of its own'}", flush=True)
                        if not repeat(dag, task, run):
                            sys.exit(f"{dag}:{task} failed.")
                    print(mark, file=done_file, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
