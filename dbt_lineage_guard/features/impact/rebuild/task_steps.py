"""The steps that have Airflow repeat a task, and what to know before running them."""

import re
import shlex
from collections.abc import Iterator, Sequence

from dbt_lineage_guard.features.impact.index import ImpactGraphs
from dbt_lineage_guard.features.impact.rebuild.builds import Build
from dbt_lineage_guard.features.impact.rebuild.periods import ALL_DAYS, around
from dbt_lineage_guard.features.impact.rebuild.repairs import Repair
from dbt_lineage_guard.features.impact.rebuild.results import Period, Rerun, StepWarning
from dbt_lineage_guard.model.job_ids import task_of
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.pipeline import Job


def reruns_of(job: Job, repairs: Sequence[Repair]) -> tuple[Rerun, ...]:
    by_runs = [repair for repair in repairs if repair.how == "runs" and repair.days != ALL_DAYS]
    if not by_runs:
        return (Rerun(job.dag, (job.task,), None),)
    staging = dict.fromkeys(task_of(key) for repair in by_runs for key in repair.staged_by if key != job.id)
    runs = around(repair.days for repair in by_runs)
    rerun = Rerun(job.dag, (*staging, job.task), runs)
    # Old runs leave their own rows in the tables that each run replaces.
    replaces_too = any(access.kind == "replace" and access.days for access in job.accesses)
    restored = (*staging, *([job.task] if replaces_too and len(job.writes) > 1 else []))
    return (rerun, Rerun(job.dag, restored, None)) if restored and runs.last else (rerun,)


def nearest_command(job: Job, rerun: Rerun, *, is_airflow_2: bool) -> str:
    """For past runs it clears the task, and the scheduler repeats it. Otherwise the task runs here and now."""
    if rerun.runs is None:
        test = ["airflow", "tasks", "test", job.dag, job.task]
        indexes = range(job.instance_count or 1) if job.instance_count != 1 else ()
        return " && ".join(shlex.join([*test, "--map-index", str(index)]) for index in indexes) or shlex.join(test)
    dates = ["--start-date", str(rerun.runs.first)] if rerun.runs.first else []
    dates += ["--end-date", f"{rerun.runs.last}T23:59:59"] if rerun.runs.last else []
    # Airflow 3 kept the option's name, but looks for the text in each task's id.
    patterns = (f"^{re.escape(task)}$" if is_airflow_2 else task for task in rerun.tasks)
    clear = ("airflow", "tasks", "clear", job.dag, "--task-regex")
    return " && ".join(shlex.join([*clear, pattern, *dates, "--yes"]) for pattern in patterns)


def repeat_warnings(job: Job, builds: Sequence[Build], graphs: ImpactGraphs) -> Iterator[StepWarning]:
    if appended := sorted({str(access.relation) for access in job.accesses if access.kind == "append"}):
        message = f"It only adds to {listed(appended, 3)}, so delete the wrong rows first."
        yield StepWarning("unsafe-to-repeat", message, stops_script=True)
    if not any(build.flow.writes for build in builds):
        yield StepWarning("unsafe-to-repeat", "It writes no known table, so whatever it sends elsewhere is sent again.")
    if reason := graphs.unknown.get(job.id):
        yield StepWarning("unknown-job", f"It may touch more tables than are known: {reason}.")
    if started := _dags_started_by(job, graphs):
        yield StepWarning("starts-dags", f"Each time it succeeds, it may start {listed(started, 3)} once more.")


def _dags_started_by(job: Job, graphs: ImpactGraphs) -> list[str]:
    starts = graphs.graphs.schedule.starts
    conditions = ((dag.id, dag.condition) for dag in graphs.graphs.pipeline.dags.values() if dag.condition)
    by_assets = [
        dag for dag, condition in conditions if any(job in starts.producers_of(asset) for asset in condition.assets)
    ]
    return sorted({*by_assets, *(trigger.dag for trigger in job.triggers)})


def date_warnings(repairs: Sequence[Repair], period: Period) -> Iterator[StepWarning]:
    ways = {repair.how for repair in repairs}
    if "runs" in ways and period == ALL_DAYS:
        message = "It works on its run's days, and only the latest run is repeated. Give --from and --to."
        yield StepWarning("needs-dates", message, stops_script=True)
    elif "runs" not in ways and period != ALL_DAYS:
        cause = "Each run replaces what the last one wrote" if "latest" in ways else "It does the same on any day"
        yield StepWarning("ignores-dates", f"{cause}, so it is run once.")


def command_warnings(rerun: Rerun, tasks: Sequence[str], *, is_airflow_2: bool) -> Iterator[StepWarning]:
    """Where Airflow's command line falls short of the script. `tasks` are all those of the DAG."""
    others = [other for other in tasks if other not in rerun.tasks and any(task in other for task in rerun.tasks)]
    if rerun.runs and others and not is_airflow_2:
        cause = "Airflow 3's command line cannot pick one task from those whose ids hold the same text"
        yield StepWarning("also-clears", f"This also clears {listed(others, 5)}: {cause}. The script does not.")
    if len(rerun.tasks) > 1:
        message = f"{listed(rerun.tasks, 5)} share a staging table, so one run must end before the next is cleared."
        yield StepWarning("one-run-at-a-time", f"{message} The script sees to that.")
