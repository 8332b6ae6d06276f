"""Makes a job of a probed task and the clues about it."""

from msgspec.structs import replace

from dbt_lineage_guard.model.access import Access, Mode
from dbt_lineage_guard.model.airflow import ProbedTask
from dbt_lineage_guard.model.evidence import Evidence, Role
from dbt_lineage_guard.model.names import is_unknown
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.calls import JobContext
from dbt_lineage_guard.project.cosmos_jobs import as_watcher, with_run_time_outlets
from dbt_lineage_guard.project.teams import assigned_team, owner_as_team
from dbt_lineage_guard.project.work import Work
from dbt_lineage_guard.readers.airflow.cosmos import builds_for_watchers, is_cosmos, watched_producer
from dbt_lineage_guard.readers.airflow.ordering import skips_children, triggers_of, waits_of

_MODE_OF_A_QUERY: dict[Role, Mode] = {"sensor": "guard", "test": "inspect"}
_OLD_TRIGGER_RULES = {"dummy": "always", "none_failed_or_skipped": "none_failed_min_one_success"}


def _for_role(access: Access, role: Role) -> Access:
    """A sensor guards what it queries, and a test only inspects it."""
    if access.mode != "read" or role not in _MODE_OF_A_QUERY:
        return access
    return replace(access, mode=_MODE_OF_A_QUERY[role])


def job_of(dag: str, task: ProbedTask, evidence: Evidence, work: Work, context: JobContext) -> Job:
    # A description of what it waits for replaces what its class would say.
    waits = work.waits or list(waits_of(task))
    known_waits = [wait for wait in waits if not is_unknown(f"{wait.dag} {wait.tasks} {wait.group}")]
    triggers = list(triggers_of(task))
    known_triggers = [trigger for trigger in triggers if not is_unknown(trigger.dag)]
    unknowns = list(work.unknowns)
    if len(known_waits) < len(waits) or len(known_triggers) < len(triggers):
        unknowns.append(Unknown("wait", "the DAG or task that it refers to is only known at run time"))
    if unknowns and task.unset_variables:
        unknowns.insert(
            0,
            Unknown(
                "run-time", f"it uses the Variable {', '.join(task.unset_variables)}, which has no value", "variables"
            ),
        )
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
        skips_children=skips_children(task),
        instance_count=task.instance_count,
        waits=tuple(dict.fromkeys(known_waits)),
        triggers=tuple(dict.fromkeys(known_triggers)),
        outlets=task.outlets,
        accesses=tuple(dict.fromkeys(_for_role(access, evidence.role) for access in work.accesses)),
        dbt_nodes=frozenset(work.dbt_nodes),
        dbt_tests=frozenset(work.dbt_tests),
        gating_tests=frozenset(work.gating_tests),
        empty_selections=tuple(dict.fromkeys(work.empty_selections)),
        has_unknown_selection=work.has_unknown_selection,
        dbt_verbs=tuple(command.verb for command in work.dbt_commands),
        dbt_command=next(iter(work.dbt_commands), None),
        unknowns=tuple(dict.fromkeys(unknowns)),
    )
    if not is_cosmos(task.classes):
        return job
    producer = watched_producer(task.classes, task.instances[0])
    if task.instances[0].get("emit_datasets") is not False and not builds_for_watchers(task.classes):
        job = with_run_time_outlets(job, context.dags.values())
    return as_watcher(job, producer, context.dags[dag], context.projects) if producer else job
