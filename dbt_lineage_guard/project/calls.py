"""Follows the clues about a task to the work that they come to."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.model.airflow import ProbedDag, ProbedTask
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.evidence import Awaited, Evidence, SqlUse, TableUse
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.dbt_work import add_command
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.sql_work import add_awaited, add_sql
from dbt_lineage_guard.project.work import Work


class JobContext(NamedTuple):
    """What every job is read against."""

    settings: Settings
    projects: Sequence[DbtLineage]
    namespaces: Namespaces
    dags: Mapping[str, ProbedDag]
    environment: Mapping[str, str]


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
