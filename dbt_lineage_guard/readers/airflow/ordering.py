"""What a task adds to the order between DAGs: the sensors and triggers of Airflow itself."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timezone
from typing import Any, Literal

from dbt_lineage_guard.model.airflow import STAND_IN_DAY, ProbedTask, TaskTraits
from dbt_lineage_guard.model.job_ids import job_id
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.schedule import AwaitedStates, Marker, Trigger, Wait

_SKIP_CHILDREN = ("SkipMixin", "BranchMixIn", "LatestOnlyOperator", "ShortCircuitOperator")
# Sensors inherit the means to skip their children, but do not use it.
_SENSOR = "BaseSensorOperator"
# The logical date for which templates are rendered.
_STAND_IN_DATE = datetime.fromisoformat(f"{STAND_IN_DAY}T04:05:06+00:00")


def _is_a(task: ProbedTask, *names: str) -> bool:
    return any(kind.rpartition(".")[2] in names for kind in task.classes)


def _is_airflow_2(task: ProbedTask) -> bool:
    return not any(kind.startswith("airflow.sdk.") for kind in task.classes)


def skips_children(task: ProbedTask) -> bool:
    return _is_a(task, *_SKIP_CHILDREN) and not _is_a(task, _SENSOR)


def waits_of(task: ProbedTask) -> Iterator[Wait]:
    if not _is_a(task, "ExternalTaskSensor"):
        return
    for fields in task.instances:
        named = fields.get("external_task_ids") or fields.get("external_task_id") or []
        delta = _seconds(fields.get("execution_delta"))
        group = fields.get("external_task_group_id")
        yield Wait(
            dag=_text(fields.get("external_dag_id")),
            tasks=tuple(map(_text, named if isinstance(named, list) else [named])),
            group=_text(group) if group else None,
            states=_states(fields, heeds_only_all=bool(group) and not _is_airflow_2(task)),
            dates=_source_of_dates(task, fields),
            delta_seconds=int(delta or 0),
            awaited_dates=task.awaited_dates or (),
            run_query=task.run_query,
            timeout_seconds=_seconds(fields.get("timeout")) or None,
        )


def _source_of_dates(task: ProbedTask, fields: Mapping[str, Any]) -> Literal["delta", "function", "query", "unknown"]:
    # A subclass of the repository's own may match dates in any way that it likes.
    if "__class__" in fields and not fields.get("only_sets_defaults"):
        return "unknown"
    if fields.get("execution_date_fn"):
        return "query" if task.run_query else "function" if task.awaited_dates else "unknown"
    return "unknown" if _seconds(fields.get("execution_delta")) is None else "delta"


def triggers_of(task: ProbedTask) -> Iterator[Trigger]:
    if _is_a(task, "SubDagOperator"):
        yield Trigger(_text(task.instances[0].get("trigger_dag_id")), waits=True, sets_date=True)
    if _is_a(task, "TriggerDagRunOperator"):
        for fields in task.instances:
            waits = fields.get("wait_for_completion") is True
            yield Trigger(_text(fields.get("trigger_dag_id")), waits, _sets_date(fields), _states(fields))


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


def _states(fields: Mapping[str, Any], *, heeds_only_all: bool = False) -> AwaitedStates:
    def listed(name: str) -> tuple[str, ...]:
        return tuple(map(str, states)) if isinstance(states := fields.get(name), list) else ()

    allowed = listed("allowed_states") or ("success",)
    return AwaitedStates(allowed, listed("skipped_states"), listed("failed_states"), heeds_only_all)


def marker_of(task: ProbedTask) -> Marker | None:
    """The job that an ExternalTaskMarker names. Airflow 3 still has the class, but clearing no longer follows it."""
    if not (_is_airflow_2(task) and _is_a(task, "ExternalTaskMarker")):
        return None
    fields = task.instances[0]
    job = job_id(_text(fields.get("external_dag_id")), _text(fields.get("external_task_id")))
    try:
        date = datetime.fromisoformat(_text(fields.get("execution_date") or fields.get("logical_date")))
    except ValueError:
        return Marker(job, None)
    return Marker(job, int((_STAND_IN_DATE - date.replace(tzinfo=date.tzinfo or timezone.utc)).total_seconds()))


def task_traits(task: ProbedTask) -> TaskTraits:
    """The traits that the probe recorded. An older export has none, so any task with code of its own may skip."""
    if task.traits:
        return task.traits
    causes = ("python_callable", "__class__", "soft_fail", "skipped_states")
    return TaskTraits(
        skips_itself=any(fields.get(name) for fields in task.instances for name in causes),
        is_teardown=task.trigger_rule == "all_done_setup_success",
        decides_run=task.trigger_rule != "all_done_setup_success",
    )
