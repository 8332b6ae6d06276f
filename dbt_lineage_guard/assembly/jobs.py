"""Makes a job of a probed task and the clues about it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.assembly.cosmos_jobs import as_watcher, with_run_time_outlets
from dbt_lineage_guard.assembly.dbt_lineage import DbtLineage
from dbt_lineage_guard.assembly.dbt_work import add_command
from dbt_lineage_guard.assembly.namespaces import Namespaces
from dbt_lineage_guard.assembly.sql_work import add_awaited, add_sql
from dbt_lineage_guard.assembly.teams import assigned_team, owner_as_team
from dbt_lineage_guard.assembly.work import Work
from dbt_lineage_guard.model.airflow import ProbedDag, ProbedTask
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.evidence import Awaited, Evidence, Gap, SqlUse, TableUse
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.readers.airflow.cosmos import builds_for_watchers, is_cosmos, watched_producer
from dbt_lineage_guard.readers.airflow.ordering import skips_children, triggers_of, waits_of

_OLD_TRIGGER_RULES = {"dummy": "always", "none_failed_or_skipped": "none_failed_min_one_success"}


class Estate(NamedTuple):
    """What every job is read against."""

    settings: Settings
    projects: Sequence[DbtLineage]
    namespaces: Namespaces
    dags: Mapping[str, ProbedDag]
    environment: Mapping[str, str]


def work_of(task: ProbedTask, evidence: Evidence, estate: Estate) -> Work:
    work, runs_dbt = Work(), any(isinstance(clue, DbtCommand) for clue in evidence.clues)
    uses = [clue for clue in evidence.clues if isinstance(clue, (SqlUse, TableUse))]
    add_sql(work, uses, estate.namespaces, task.location)
    for clue in evidence.clues:
        if isinstance(clue, DbtCommand):
            add_command(work, clue, estate.projects, estate.environment)
        elif isinstance(clue, Awaited):
            add_awaited(work, clue, estate.dags, estate.namespaces)
        elif isinstance(clue, Gap):
            work.gaps.append(replace(clue, is_beside_dbt=runs_dbt))
    return work


def job_of(dag: str, task: ProbedTask, evidence: Evidence, work: Work, estate: Estate) -> Job:
    # A description of what it waits for replaces what its class would say.
    waits = work.waits or list(waits_of(task))
    known_waits = [wait for wait in waits if not is_unknown(f"{wait.dag} {wait.tasks} {wait.group}")]
    triggers = list(triggers_of(task))
    known_triggers = [trigger for trigger in triggers if not is_unknown(trigger.dag)]
    gaps = list(work.gaps)
    if len(known_waits) < len(waits) or len(known_triggers) < len(triggers):
        gaps.append(Gap("the DAG or task that it refers to is only known at run time", is_about_tables=False))
    if gaps and task.unset_variables:
        gaps.insert(0, Gap(f"it uses the Variable {', '.join(task.unset_variables)}, which has no value", "variables"))
    queried = frozenset(read.relation for read in work.reads)
    job = Job(
        dag=dag,
        task=task.id,
        location=task.location,
        operator=task.classes[0],
        role=evidence.role,
        assigned_team=assigned_team(dag, task.owner, estate.settings.teams),
        owner_team=owner_as_team(task.owner),
        parents=task.parents,
        pulls_from=frozenset(name for name, _ in task.pulls),
        trigger_rule=_OLD_TRIGGER_RULES.get(task.trigger_rule, task.trigger_rule),
        skips_children=skips_children(task),
        instance_count=task.instance_count,
        waits=tuple(dict.fromkeys(known_waits)),
        triggers=tuple(dict.fromkeys(known_triggers)),
        outlets=task.outlets,
        reads=() if evidence.role in ("sensor", "test") else tuple(dict.fromkeys(work.reads)),
        view_reads=tuple(work.view_reads),
        writes=frozenset(work.writes),
        defines=frozenset(work.defines),
        guards=frozenset(work.guards) | (queried if evidence.role == "sensor" else frozenset()),
        inspects=frozenset(work.inspects) | (queried if evidence.role == "test" else frozenset()),
        checks_first=frozenset(work.checks_first),
        dbt_nodes=frozenset(work.dbt_nodes),
        dbt_tests=frozenset(work.dbt_tests),
        gating_tests=frozenset(work.gating_tests),
        empty_selections=tuple(dict.fromkeys(work.empty_selections)),
        has_unknown_selection=work.has_unknown_selection,
        dbt_verbs=tuple(command.verb for command in work.dbt_commands),
        dbt_command=next(iter(work.dbt_commands), None),
        gaps=tuple(dict.fromkeys(gaps)),
    )
    if not is_cosmos(task.classes):
        return job
    producer = watched_producer(task.classes, task.instances[0])
    if task.instances[0].get("emit_datasets") is not False and not builds_for_watchers(task.classes):
        job = with_run_time_outlets(job, estate.dags.values())
    return as_watcher(job, work, producer, estate.dags[dag], estate.projects) if producer else job
