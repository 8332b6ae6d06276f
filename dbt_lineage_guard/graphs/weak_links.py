"""Finds where a path from a writer to a reader stops being a wait."""

from typing import TYPE_CHECKING, NamedTuple

from dbt_lineage_guard.graphs.paths import start_of
from dbt_lineage_guard.graphs.trigger_rules import FINAL, needs_every_success, rule_named, waits_for_every_parent
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.pipeline import Job

if TYPE_CHECKING:
    from dbt_lineage_guard.graphs.schedule import Schedule


class WeakLink(NamedTuple):
    # The job to edit. Where the way in which a DAG starts is at fault, its first task.
    job: JobId
    # A clause, such as "d:join has the trigger rule one_success".
    reason: str


def weak_link(writer: JobId, reader: JobId, schedule: "Schedule", *, failure: bool) -> WeakLink | None:
    """What lets the reader start before the writer is over, or with `failure` after it has failed."""
    job_at, precedence = schedule.paths.job_at, schedule.precedence
    is_sure = precedence.unfailed_before if failure else precedence.is_over_before
    way = schedule.paths.way(writer, reader)
    if not way or is_sure(writer, reader):
        return None
    sure = [
        index
        for index, node in enumerate(way[:-1])
        if node in job_at and precedence.is_shown_by_success(writer, job_at[node].id, unfailed=failure)
    ]
    if not sure:
        return WeakLink(writer, f"{writer} only starts its work, and does not wait for it")
    last, node = job_at[way[sure[-1]]], way[sure[-1] + 1]
    if node not in job_at:
        dag = next(name for name in schedule.tasks if start_of(name) == node)
        return _at_a_start(dag, last, schedule)
    job = job_at[node]
    if job.dag == last.dag and last.task in job.parents:
        return WeakLink(job.id, _by_its_rule(job, last, writer))
    if job.watches:
        return WeakLink(job.id, f"{job.id} reports on only a part of the work of {last.id}")
    return WeakLink(job.id, _by_its_wait(job, last, schedule))


def _by_its_rule(job: Job, parent: Job, writer: JobId) -> str:
    rule = f"{job.id} has the trigger rule {job.trigger_rule}"
    if parent.id == writer or needs_every_success(job.trigger_rule):
        return rule
    if not waits_for_every_parent(job.trigger_rule, len(job.parents)):
        return rule
    end = "marked upstream_failed" if "failed" in rule_named(job.trigger_rule).runs.every else "skipped"
    return f"{rule}, and {parent.task} can be {end} without waiting for {writer} to succeed"


def _by_its_wait(job: Job, target: Job, schedule: "Schedule") -> str:
    verdicts = [verdict for verdict in schedule.verdicts if verdict.sensor == job.id and target.id in verdict.targets]
    if any(verdict.may_not_wait for verdict in verdicts):
        return f"in some runs {job.id} asks for no date, and passes at once"
    states = {state for verdict in verdicts for state in verdict.states}
    states.update(state for trigger in job.triggers if trigger.dag == target.dag for state in trigger.states.passing)
    if others := sorted(states - FINAL) or sorted(states - {"success"}):
        return f"{job.id} accepts the state {others[0]}"
    return f"{job.id} waits for the whole of {target.dag}, whose run can succeed although {target.task} has not"


def _at_a_start(name: str, earlier: Job, schedule: "Schedule") -> WeakLink:
    dag, starts, first = schedule.pipeline.dags[name], schedule.starts, schedule.tasks[name][0].id
    assets = [
        asset
        for asset in (dag.condition.assets if dag.condition else ())
        if earlier in starts.producers_for(name, asset)
    ]
    if dag.clock:
        return WeakLink(first, f"{name} also starts on its own schedule")
    if assets and earlier.instance_count != 1:
        return WeakLink(earlier.id, f"{earlier.id} is mapped, and emits its asset as soon as one instance is done")
    others = [job for asset in assets for job in starts.producers_for(name, asset)] + starts.triggers_of(name)
    for other in (job for job in starts.without_manual(others, name) if job.id != earlier.id):
        return WeakLink(first, f"{other.id} also starts {name}")
    if assets:
        return WeakLink(first, f"{name} also starts on another asset or event")
    if dag.condition:
        return WeakLink(first, f"{name} also starts on its assets")
    return WeakLink(earlier.id, f"{earlier.id} starts {name} before its own work is done")
