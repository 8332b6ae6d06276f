"""What a task adds to the order between DAGs: the sensors and triggers of Airflow itself."""

from collections.abc import Iterator, Mapping
from typing import Any

from dbt_lineage_guard.model.airflow import ProbedTask
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.job_ids import job_id
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.schedule import TaskTraits, Trigger, Wait

_SKIP_CHILDREN = ("SkipMixin", "BranchMixIn", "LatestOnlyOperator", "ShortCircuitOperator")
# Sensors inherit the means to skip their children, but do not use it.
_SENSOR = "BaseSensorOperator"


def _is_a(task: ProbedTask, *names: str) -> bool:
    return any(kind.rpartition(".")[2] in names for kind in task.classes)


def skips_children(task: ProbedTask) -> bool:
    return _is_a(task, *_SKIP_CHILDREN) and not _is_a(task, _SENSOR)


def waits_of(task: ProbedTask) -> Iterator[Wait]:
    if not _is_a(task, "ExternalTaskSensor"):
        return
    for fields in task.instances:
        named = fields.get("external_task_ids") or fields.get("external_task_id") or []
        delta = _seconds(fields.get("execution_delta"))
        has_function = bool(fields.get("execution_date_fn")) and not delta
        # A subclass of the repository's own may match dates in any way that it likes.
        is_standard = "__class__" not in fields or fields.get("only_sets_defaults")
        is_computable = delta is not None and is_standard and (not has_function or task.awaited_dates)
        yield Wait(
            dag=_text(fields.get("external_dag_id")),
            tasks=tuple(map(_text, named if isinstance(named, list) else [named])),
            group=_text(fields["external_task_group_id"]) if fields.get("external_task_group_id") else None,
            only_success=(fields.get("allowed_states") or ["success"]) == ["success"],
            dates="unknown" if not is_computable else "function" if has_function else "delta",
            delta_seconds=int(delta or 0),
            awaited_dates=task.awaited_dates or (),
            timeout_seconds=_seconds(fields.get("timeout")) or None,
        )


def triggers_of(task: ProbedTask) -> Iterator[Trigger]:
    if _is_a(task, "TriggerDagRunOperator"):
        for fields in task.instances:
            waits = fields.get("wait_for_completion") is True
            yield Trigger(_text(fields.get("trigger_dag_id")), waits, _sets_date(fields))


def _sets_date(fields: Mapping[str, Any]) -> bool:
    dates = (fields.get("logical_date"), fields.get("execution_date"))
    return any(isinstance(date, str) or date == {"$": "date"} for date in dates)


def _text(value: object) -> str:
    return value if isinstance(value, str) else UNKNOWN


def _seconds(value: Any) -> float | None:
    """None for something that is not a fixed duration, such as a relativedelta."""
    if isinstance(value, dict):
        return float(value["value"]) if value.get("$") == "seconds" else None
    return float(value or 0) if not isinstance(value, (str, list)) else None


def traits_of(export: DagExport) -> dict[str, TaskTraits]:
    is_airflow_2 = export.airflow_version.startswith("2")
    return {job_id(dag.id, task.id): _traits(task, is_airflow_2) for dag in export.dags for task in dag.tasks}


def _traits(task: ProbedTask, is_airflow_2: bool) -> TaskTraits:
    fields = task.instances[0] if task.instances else {}

    def states(name: str) -> tuple[str, ...]:
        return tuple(map(str, listed)) if isinstance(listed := fields.get(name), list) else ()

    # Airflow 3 still has ExternalTaskMarker, but clearing no longer follows it.
    is_marker = is_airflow_2 and any(kind.endswith(".ExternalTaskMarker") for kind in task.classes)
    return TaskTraits(
        is_setup=task.is_setup,
        allowed_states=states("allowed_states") or ("success",),
        skipped_states=states("skipped_states"),
        failed_states=states("failed_states"),
        heeds_only_all=not is_airflow_2 and bool(fields.get("external_task_group_id")),
        soft_fail=fields.get("soft_fail") is True,
        clears=f"{fields.get('external_dag_id')}:{fields.get('external_task_id')}" if is_marker else None,
    )
