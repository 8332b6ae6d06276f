"""Makes a job of a probed task and the clues about it."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.model.access import Access, Mode
from dbt_lineage_guard.model.airflow import ProbedTask
from dbt_lineage_guard.model.evidence import Evidence, Role
from dbt_lineage_guard.model.export import Assumption
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.calls import JobContext
from dbt_lineage_guard.project.cosmos_jobs import as_cosmos_job
from dbt_lineage_guard.project.teams import assigned_team, owner_as_team
from dbt_lineage_guard.project.work import Work
from dbt_lineage_guard.readers.airflow.cosmos import is_cosmos
from dbt_lineage_guard.readers.airflow.ordering import marker_of, skips_children, task_traits, triggers_of, waits_of

_MODE_OF_A_QUERY: dict[Role, Mode] = {"sensor": "guard", "test": "inspect"}
_UNKNOWN_TARGET = Unknown("wait", "the DAG or task that it refers to is only known at run time")
_UNDESCRIBED_WAIT = Unknown("wait", "it looks up runs in Airflow, and no `waits_for` says what it waits for")
_OLD_TRIGGER_RULES = {"dummy": "always", "none_failed_or_skipped": "none_failed_min_one_success"}


def _for_role(access: Access, role: Role) -> Access:
    """A sensor guards what it queries, and a test only inspects it."""
    if access.mode != "read" or role not in _MODE_OF_A_QUERY:
        return access
    return replace(access, mode=_MODE_OF_A_QUERY[role])


def _defaults_that_select_nothing(dag: str, work: Work, assumptions: Sequence[Assumption]) -> Iterator[Unknown]:
    """Such a default only holds the place of what production selects."""
    words = {word for command in work.empty_selections for word in re.split(r"[\s+,@]+|\w+:", command)[2:]}
    for asked in assumptions if words else ():
        if dag in asked.dags and asked.default and asked.default in words:
            cause = f"it uses {asked.name}, which has no value, and whose default selects no dbt node"
            yield Unknown("run-time", cause, "variables" if asked.kind == "variable" else "env", asked.name)


def job_of(dag: str, task: ProbedTask, evidence: Evidence, work: Work, context: JobContext) -> Job:
    # A description of what it waits for replaces what its class would say.
    waits = work.waits or list(waits_of(task))
    known_waits = [wait for wait in waits if not is_unknown(f"{wait.dag} {wait.tasks} {wait.group}")]
    triggers = list(triggers_of(task))
    known_triggers = [trigger for trigger in triggers if not is_unknown(trigger.dag)]
    traits = task_traits(task)
    unknowns = [*work.unknowns, *_defaults_that_select_nothing(dag, work, context.assumptions)]
    if len(known_waits) < len(waits) or len(known_triggers) < len(triggers):
        unknowns.append(_UNKNOWN_TARGET)
    elif traits.queries_runs and evidence.role == "sensor" and not waits:
        unknowns.append(_UNDESCRIBED_WAIT)
    if unknowns and task.unset_variables:
        cause = f"it uses the Variable {', '.join(task.unset_variables)}, which has no value"
        unknowns.insert(0, Unknown("run-time", cause, "variables"))
    job = Job(
        dag=dag,
        task=task.id,
        location=task.location,
        operator=task.classes[0],
        role=evidence.role,
        assigned_team=assigned_team(dag, task.owner, context.settings.teams),
        owner_team=owner_as_team(task.owner),
        parents=task.parents,
        pulls_from=frozenset(name for name, _ in task.pulls),
        trigger_rule=_OLD_TRIGGER_RULES.get(task.trigger_rule, task.trigger_rule),
        traits=traits,
        is_setup=task.is_setup,
        skips_children=skips_children(task),
        soft_fail=task.instances[0].get("soft_fail") is True,
        instance_count=task.instance_count,
        waits=tuple(dict.fromkeys(known_waits)),
        triggers=tuple(dict.fromkeys(known_triggers)),
        marker=marker_of(task),
        outlets=task.outlets,
        has_unknown_outlets=any(outlet.is_alias for outlet in task.outlets) and not is_cosmos(task.classes),
        only_starts=evidence.only_starts,
        finishes=evidence.finishes,
        days=evidence.days,
        accesses=tuple(dict.fromkeys(_for_role(access, evidence.role) for access in work.accesses)),
        dbt_nodes=frozenset(work.dbt_nodes),
        dbt_builds=tuple(work.dbt_builds),
        dbt_tests=frozenset(work.dbt_tests),
        gating_tests=frozenset(work.gating_tests),
        empty_selections=tuple(dict.fromkeys(work.empty_selections)),
        has_unknown_selection=work.has_unknown_selection,
        skips_seeds_or_snapshots=work.skips_seeds_or_snapshots,
        dbt_verbs=tuple(command.verb for command in work.dbt_commands),
        dbt_command=next(iter(work.dbt_commands), None),
        unknowns=tuple(dict.fromkeys(unknowns)),
    )
    return as_cosmos_job(job, task, context.dags, context.projects) if is_cosmos(task.classes) else job
