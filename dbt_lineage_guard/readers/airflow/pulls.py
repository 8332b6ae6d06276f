"""Fills in the values that a task's templates pull from XCom."""

import re
from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import Any

from dbt_lineage_guard.code.values import MAX_ALTERNATIVES
from dbt_lineage_guard.model.airflow import PULL_MARK, ProbedTask
from dbt_lineage_guard.model.names import UNKNOWN


def with_pulled_values(task: ProbedTask, pushed: Callable[[str, str], list[str]]) -> Sequence[dict[str, Any]]:
    """An instance for each combination of values. `pushed` gives those that a task may push under a key."""
    if not task.pulls:
        return task.instances
    pulls = list(dict.fromkeys(task.pulls))
    choices = [pushed(name, key) for name, key in pulls]
    if prod(map(len, choices)) > MAX_ALTERNATIVES:
        choices = [[UNKNOWN]] * len(pulls)
    chosen = (dict(zip(pulls, values, strict=True)) for values in product(*choices))
    return [_filled(instance, [texts[pull] for pull in task.pulls]) for texts in chosen for instance in task.instances]


def _filled(value: Any, pulled: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, pulled) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, pulled) for item in value]
    texts = {str(index): text for index, text in enumerate(pulled)}
    return re.sub(PULL_MARK, lambda mark: texts.get(mark[1], UNKNOWN), value) if isinstance(value, str) else value
