"""What decides whether and when a task runs, beyond its parents and its trigger rule."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from .branches import choices_of
from .cosmos_assets import asset_spelling
from .mentions import Mentions

# Names by which code looks up the runs or tasks of other DAGs.
RUN_LOOK_UPS = frozenset(
    {"DagRun", "DagModel", "get_last_dagrun", "get_dagrun_state", "get_dr_count", "get_ti_count", "get_task_states"}
)
_INTERVAL_END = re.compile(r"\b(data_interval_end|next_ds(_nodash)?|next_execution_date)\b")
# BashOperator's default skip_on_exit_code.
_SKIP_CODE = 99
_EXITS_WITH_IT = re.compile(rf"\bexit\W+{_SKIP_CODE}\b")
_CALLABLES = (
    "python_callable",
    "op_args",
    "op_kwargs",
    "pre_execute",
    "post_execute",
    "_pre_execute_hook",
    "_post_execute_hook",
)


class AboutTheDag(NamedTuple):
    has_setups: bool
    # A clock starts it, and no asset does.
    only_by_clock: bool


def traits_of(
    task: Any, kind: type, attributes: dict[str, Any], mentions: Mentions, dag: AboutTheDag
) -> dict[str, Any]:
    """`kind` is the task's operator, and `attributes` are those of its first instance."""
    given = getattr(task, "partial_kwargs", None) or vars(task)
    words = mentions.of(kind, *(place.get(name) for place in (given, attributes) for name in _CALLABLES))
    words.update(str(attributes[name]) for name in task.template_fields if attributes.get(name))
    bases = {base.__name__ for base in kind.__mro__}
    is_teardown = bool(getattr(task, "is_teardown", False))
    is_branch = bool(bases & {"BranchMixIn", "BranchSQLOperator"}) and "LatestOnlyOperator" not in bases
    limits = (getattr(task, name, None) for name in ("max_active_tis_per_dag", "max_active_tis_per_dagrun"))
    groups = list(task.iter_mapped_task_groups())
    traits = {
        "retries": task.retries if isinstance(task.retries, int) else 0,
        "skips_itself": "AirflowSkipException" in words or _is_set_to_skip(task, attributes, words),
        "choices": choices_of(task, attributes, only_by_clock=dag.only_by_clock) if is_branch else None,
        "short_circuits": _short_circuits(bases, attributes),
        "is_teardown": is_teardown,
        "needs_success": sorted(_needs_success(task, groups, has_setups=dag.has_setups)),
        "needs_over": sorted(_teardown_scope(task)) if is_teardown else [],
        "mapped_group": groups[-1].group_id if groups else None,
        "one_at_a_time": 1 in limits,
        "ended": day_if_past(task.end_date),
        "uses_interval_end": any(map(_INTERVAL_END.search, words)),
        "queries_runs": not RUN_LOOK_UPS.isdisjoint(words),
        **asset_spelling(bases, attributes),
    }
    decides_run = not is_teardown or task.on_failure_fail_dagrun
    return {name: value for name, value in traits.items() if value} | ({} if decides_run else {"decides_run": False})


def day_if_past(end_date: datetime | None) -> str | None:
    if end_date is None or end_date.astimezone(timezone.utc).date() >= datetime.now(timezone.utc).date():
        return None
    return end_date.date().isoformat()


def _is_set_to_skip(task: Any, attributes: dict[str, Any], words: set[str]) -> bool:
    if any(attributes.get(name) for name in ("soft_fail", "never_fail", "skipped_states", "skip_when_already_exists")):
        return True
    codes = attributes.get("skip_on_exit_code")
    if codes not in (_SKIP_CODE, [_SKIP_CODE]) or "bash_command" not in attributes:
        return bool(codes)
    scripts = re.findall(r"[\w-]+\.(?:sh|bash|py)\b", str(attributes["bash_command"]))
    texts = (text for script in scripts for text in _texts_named(script, task.dag.folder))
    return any(map(_EXITS_WITH_IT.search, (*words, *texts)))


@lru_cache(maxsize=None)  # noqa: UP033
def _texts_named(name: str, folder: str) -> list[str]:
    return [path.read_text("utf-8", "replace") for path in Path(folder).rglob(name) if path.is_file()]


def _short_circuits(bases: set[str], attributes: dict[str, Any]) -> str | None:
    if "ShortCircuitOperator" in bases:
        return "descendants" if attributes.get("ignore_downstream_trigger_rules", True) else "children"
    return "children" if "LatestOnlyOperator" in bases else None


def _needs_success(task: Any, groups: list[Any], *, has_setups: bool) -> set[str]:
    if str(getattr(task.trigger_rule, "value", task.trigger_rule)) in ("always", "dummy"):
        return set()
    needed = set()
    if not task.is_teardown and has_setups:
        needed = {setup.task_id for setup in task.get_upstreams_only_setups()} - task.upstream_task_ids
    mapped = task if hasattr(task, "partial_kwargs") else next(iter(groups), None)
    if mapped:
        sources = (source for source in mapped.iter_mapped_dependencies() if not hasattr(source, "partial_kwargs"))
        needed |= {source.task_id for source in sources} & task.get_flat_relative_ids(upstream=True)
    return needed


def _teardown_scope(task: Any) -> Iterator[str]:
    """The tasks between a teardown and its setups, on the versions of Airflow that wait for them."""
    from airflow.ti_deps.deps import trigger_rule_dep

    with suppress(OSError):
        if "teardown_scope" in inspect.getsource(trigger_rule_dep):
            setups = [parent for parent in task.upstream_list if parent.is_setup]
            after = {later for setup in setups for later in setup.get_flat_relative_ids(upstream=False)}
            yield from (after & task.get_flat_relative_ids(upstream=True)) - task.upstream_task_ids
