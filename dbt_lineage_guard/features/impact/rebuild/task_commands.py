"""The command of a step that runs an Airflow task, and what to know before running it."""

import json
import re
import shlex
from collections.abc import Collection, Iterator

from dbt_lineage_guard.features.impact.rebuild.results import Period, StepWarning
from dbt_lineage_guard.model.airflow import DEPENDS_ON_THE_RUN, ProbedDag, ProbedTask
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.model.pipeline import Job

_DATES_IN_PYTHON = re.compile(r"\b(ds|ts|(ds|ts)_nodash|logical_date|execution_date|data_interval_(start|end))\b")


def depends_on_its_run(task: ProbedTask, export: DagExport) -> bool:
    """Python is taken to if its module so much as names a run's date."""
    attributes = json.dumps(task.instances)
    sources = (module.source for path, module in export.modules.items() if json.dumps(path) in attributes)
    return bool(re.search(DEPENDS_ON_THE_RUN, attributes)) or any(map(_DATES_IN_PYTHON.search, sources))


def task_command(dag: ProbedDag, task: ProbedTask, period: Period | None, *, is_airflow_2: bool) -> str:
    """With a period, the scheduler repeats its recorded runs. Without one, the task runs here and now."""
    if period is None:
        test = ["airflow", "tasks", "test", dag.id, task.id]
        indexes = range(task.instance_count or 1) if task.instance_count != 1 else ()
        return " && ".join(shlex.join([*test, "--map-index", str(index)]) for index in indexes) or shlex.join(test)
    # Airflow 3 kept the option's name, but looks for the text in each task's id.
    pattern = f"^{re.escape(task.id)}$" if is_airflow_2 else task.id
    dates = ("--start-date", str(period.start), "--end-date", f"{period.end}T23:59:59")
    return shlex.join(["airflow", "tasks", "clear", dag.id, "--task-regex", pattern, *dates, "--yes"])


def repeat_warnings(job: Job, writes: Collection[Relation]) -> Iterator[StepWarning]:
    tables = {access.relation for access in job.accesses if access.kind == "append" and access.relation in writes}
    if tables:
        names = listed(sorted(map(str, tables)), 3)
        yield StepWarning("unsafe-to-repeat", f"It only adds to {names}, so delete the wrong rows first.")
    if not writes:
        yield StepWarning("unsafe-to-repeat", "It writes no known table, so whatever it sends elsewhere is sent again.")


def date_warnings(
    dag: ProbedDag, task: ProbedTask, period: Period | None, *, is_dated: bool, is_airflow_2: bool
) -> Iterator[StepWarning]:
    if period and not is_dated:
        yield StepWarning("ignores-dates", "It does the same whatever its run's date, so it is run once.")
    if is_dated and not period:
        yield StepWarning("needs-dates", "What it does depends on its run. Give --from and --to to repeat past runs.")
    others = [other.id for other in dag.tasks if task.id in other.id and other is not task]
    if period and is_dated and others and not is_airflow_2:
        cause = "Airflow 3's command line cannot pick one task from those whose ids hold the same text"
        yield StepWarning("also-clears", f"This also clears {listed(others, 5)}: {cause}. Its web page can.")
