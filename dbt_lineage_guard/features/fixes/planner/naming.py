"""Gives the new tasks of a plan their ids."""

import re
from collections.abc import Iterable, Iterator
from itertools import count

from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.changes import Fix
from dbt_lineage_guard.features.fixes.planner.house import House
from dbt_lineage_guard.model.job_ids import job_id
from dbt_lineage_guard.model.pipeline import Pipeline

_LONGEST_TASK_ID = 200


def named(fixes: Iterable[Fix], pipeline: Pipeline, house: House) -> Iterator[Fix]:
    taken = {*pipeline.jobs, *(job_id(dag.id, group) for dag in pipeline.dags.values() for group in dag.groups)}

    def with_its_id(change: changes.NewTask) -> changes.NewTask:
        if isinstance(change, changes.AddTaskSensor):
            made = house.helper_task(change.dag, change.target)
            if made and job_id(change.dag, made) not in taken:
                taken.add(job_id(change.dag, made))
                return replace(change, task=made, by_helper=True)
        base = as_a_name(_wanted_name(change, house))
        names = (base if number == 1 else f"{base}_{number}" for number in count(1))
        name = next(name for name in names if job_id(change.dag, name) not in taken)
        taken.add(job_id(change.dag, name))
        return replace(change, task=name)

    for fix in fixes:
        edits = (with_its_id(change) if isinstance(change, changes.NewTask) else change for change in fix.changes)
        yield replace(fix, changes=tuple(edits))


def as_a_name(wanted: str) -> str:
    """A task id that is also a Python name."""
    return re.sub(r"[^a-z0-9_]+", "_", wanted.lower())[:_LONGEST_TASK_ID].strip("_")


def _wanted_name(change: changes.NewTask, house: House) -> str:
    if isinstance(change, changes.AddTaskSensor):
        return house.sensor_name(change.target)
    relation, *others = changes.guarded_by(change)
    if isinstance(change, changes.AddFreshnessGate):
        return "check_source_freshness" if others else f"check_{relation.schema}_{relation.name}"
    return "_".join(filter(None, ("wait_for", relation.schema, relation.name)))
