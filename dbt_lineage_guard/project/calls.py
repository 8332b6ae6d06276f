"""Turns the clues about a task into the work that they come to."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.statements.catalog import Catalog
from dbt_lineage_guard.model.airflow import ProbedDag, ProbedTask
from dbt_lineage_guard.model.dbt import DbtCommand, ServiceJob
from dbt_lineage_guard.model.evidence import (
    Awaited,
    Clue,
    Correction,
    Evidence,
    SqlUse,
    TableUse,
    UnsetVariable,
)
from dbt_lineage_guard.model.export import Assumption
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.model.stand_in_dates import with_exact_dates
from dbt_lineage_guard.model.unknowns import UNKNOWN_TABLE_NAME, Unknown
from dbt_lineage_guard.project.dbt_lineage import DbtLineage
from dbt_lineage_guard.project.dbt_services import add_named_writes, add_service_job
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
    catalog: Catalog | None = None
    # What DAG files asked for in vain, and production may have.
    assumptions: Sequence[Assumption] = ()


def work_of(task: ProbedTask, evidence: Evidence, context: JobContext) -> Work:
    work, runs_dbt = Work(), any(isinstance(clue, DbtCommand) for clue in evidence.clues)
    _add_clues(work, evidence.found, task, context, runs_dbt=runs_dbt)
    _correct(work, evidence.correction)
    _add_clues(work, evidence.stated, task, context, runs_dbt=runs_dbt)
    add_named_writes(work, evidence.job, context.projects)
    if work.unknowns:
        texts = (*evidence.code, *(use.text for use in evidence.sql))
        work.unknowns[0] = replace(work.unknowns[0], words=frozenset().union(*map(_words_in, texts)))
    return work


@lru_cache(maxsize=1000)
def _words_in(code: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", code.replace("\\n", " ").lower()))


def _add_clues(work: Work, clues: Sequence[Clue], task: ProbedTask, context: JobContext, *, runs_dbt: bool) -> None:
    uses = [clue for clue in clues if isinstance(clue, (SqlUse, TableUse))]
    if task.traits and not task.traits.cuts_dates:
        uses = [replace(use, text=with_exact_dates(use.text)) if isinstance(use, SqlUse) else use for use in uses]
    add_sql(work, uses, context.namespaces, task.location, context.catalog)
    for clue in clues:
        if isinstance(clue, UnsetVariable) and UNKNOWN_TABLE_NAME in work.unknowns:
            cause = f"it uses {clue.name}, which has no value and may be part of a table's name"
            work.unknowns.insert(0, Unknown("run-time", cause, clue.section, clue.name))
        elif isinstance(clue, DbtCommand):
            add_command(work, clue, context.projects, context.environment)
        elif isinstance(clue, ServiceJob):
            add_service_job(work, clue, context.projects, context.environment)
        elif isinstance(clue, Awaited):
            add_awaited(work, clue, context.dags, context.namespaces)
        elif isinstance(clue, Unknown):
            work.unknowns.append(replace(clue, is_beside_dbt=runs_dbt))


def _correct(work: Work, correction: Correction) -> None:
    work.accesses = [access for access in work.accesses if access.mode not in correction.replaces]
    if correction.write_kind != "unknown":
        work.accesses = [
            replace(access, kind=correction.write_kind) if access.mode == "write" else access
            for access in work.accesses
        ]
    if correction.settles_unknowns:
        work.unknowns, work.has_unknown_selection = [], False
