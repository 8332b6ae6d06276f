"""Follows the clues about a task to the work that they come to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.python.library_calls import Knowledge
from dbt_lineage_guard.code.python.modules import Modules
from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.code.shell.commands import Shell, script_clues
from dbt_lineage_guard.code.sql.statements.catalog import Catalog
from dbt_lineage_guard.model.airflow import ProbedDag, ProbedTask
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.evidence import Awaited, Clue, Evidence, ShellCall, SqlUse, TableUse, without_repeats
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.dbt_work import add_command
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.sql_work import add_awaited, add_sql
from dbt_lineage_guard.project.work import Work
from dbt_lineage_guard.readers.airflow.tasks import TaskReader


class JobContext(NamedTuple):
    """What every job is read against."""

    settings: Settings
    projects: Sequence[DbtLineage]
    namespaces: Namespaces
    dags: Mapping[str, ProbedDag]
    environment: Mapping[str, str]
    catalog: Catalog | None = None


def read_tasks(
    export: DagExport, settings: Settings, environment: Mapping[str, str], files: Repository
) -> dict[JobId, Evidence]:
    """Reads every task, and follows its calls."""
    reader = TaskReader(export, settings, environment, files)
    follower = CallFollower(reader.modules, reader.knowledge)
    tasks = {job_id(dag.id, task.id): task for dag in export.dags for task in dag.tasks}
    return {job: follower.followed(reader.read(job, task)) for job, task in tasks.items()}


class CallFollower:
    def __init__(self, modules: Modules, knowledge: Knowledge) -> None:
        self._modules, self._knowledge = modules, knowledge

    def followed(self, evidence: Evidence) -> Evidence:
        """Puts what each call does in its place."""
        return replace(
            evidence, clues=without_repeats(found for clue in evidence.clues for found in self._follow(clue))
        )

    def _follow(self, clue: Clue) -> Iterator[Clue]:
        if isinstance(clue, ShellCall):
            around = self._knowledge.around
            variables = {**around.environment, **dict(clue.environment)}
            yield from script_clues(clue.script, Shell(variables, around.lookup, clue.folder, clue.image))
        else:
            yield clue


def work_of(task: ProbedTask, evidence: Evidence, context: JobContext) -> Work:
    work, runs_dbt = Work(), any(isinstance(clue, DbtCommand) for clue in evidence.clues)
    uses = [clue for clue in evidence.clues if isinstance(clue, (SqlUse, TableUse))]
    add_sql(work, uses, context.namespaces, task.location)
    for clue in evidence.clues:
        if isinstance(clue, DbtCommand):
            add_command(work, clue, context.projects, context.environment)
        elif isinstance(clue, Awaited):
            add_awaited(work, clue, context.dags, context.namespaces)
        elif isinstance(clue, Unknown):
            work.unknowns.append(replace(clue, is_beside_dbt=runs_dbt))
    return work
