"""The links between jobs that a schedule has, and that a simple fix adds."""

from collections.abc import Iterator
from typing import NamedTuple

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.graphs.paths import start_of
from dbt_lineage_guard.graphs.precedence import deciding_tasks
from dbt_lineage_guard.graphs.schedule import Schedule
from dbt_lineage_guard.graphs.trigger_rules import SKIPPED, SUCCESS, needs_every_success, rule_named
from dbt_lineage_guard.model.airflow import AssetCondition
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.schedule import Dag

Edge = tuple[str, str]
_SUCCESS_OR_SKIP = SUCCESS | SKIPPED


class SureLink(NamedTuple):
    """`later` succeeds only after `earlier` has. A guard comes after its relation's name."""

    earlier: str
    later: str
    # It also goes on if `earlier` is skipped, which says little about the jobs before that.
    or_skipped: bool = False


class Links(NamedTuple):
    # Any paths, as in `Paths.drawn`.
    drawn: frozenset[Edge]
    sure: frozenset[SureLink]


def sure_links(schedule: Schedule) -> Iterator[SureLink]:
    """Some that only `Precedence` can see are left out, which may cost a fix too many but never one too few."""
    pipeline = schedule.pipeline
    for key, job in pipeline.jobs.items():
        yield from filter(None, (_from_parent(parent, job, schedule) for parent in job.parent_ids))
        if not job.parents:
            yield SureLink(start_of(job.dag), key)
        for trigger in job.triggers:
            if trigger.waits and trigger.dag in schedule.tasks and trigger.states.passing == SUCCESS:
                yield from (_unfailed(last.id, key, schedule) for last in deciding_tasks(schedule.tasks[trigger.dag]))
    for verdict in schedule.verdicts:
        if verdict.targets and not (verdict.fault or verdict.may_not_wait) and verdict.states <= _SUCCESS_OR_SKIP:
            targets = [pipeline.jobs[key] for key in verdict.targets]
            for target in deciding_tasks(targets) if verdict.is_for_the_run else targets:
                yield (
                    SureLink(target.id, verdict.sensor)
                    if verdict.proves_success
                    else _unfailed(target.id, verdict.sensor, schedule)
                )
    for dag in pipeline.dags.values():
        yield from (SureLink(earlier, start_of(dag.id)) for earlier in _before_every_start(dag, schedule))


def _from_parent(parent: JobId, job: Job, schedule: Schedule) -> SureLink | None:
    runs = rule_named(job.trigger_rule).runs
    if runs.every == SUCCESS or (runs.some == SUCCESS and len(job.parents) == 1):
        return SureLink(parent, job.id)
    return _unfailed(parent, job.id, schedule) if runs.every == _SUCCESS_OR_SKIP else None


def _unfailed(earlier: JobId, later: JobId, schedule: Schedule) -> SureLink:
    return SureLink(earlier, later, schedule.precedence.can_be_skipped(earlier))


def _before_every_start(dag: Dag, schedule: Schedule) -> list[JobId]:
    triggers = schedule.starts.without_manual(schedule.starts.triggers_of(dag.id), dag.id)
    if dag.clock:
        return []
    if dag.condition:
        return [] if triggers else list(_required_producers(dag.condition, schedule))
    return triggers[0].parent_ids if len(triggers) == 1 and needs_every_success(triggers[0].trigger_rule) else []


def _required_producers(condition: AssetCondition, schedule: Schedule) -> Iterator[JobId]:
    if condition.kind == "all":
        yield from (key for part in condition.parts for key in _required_producers(part, schedule))
    producers = schedule.starts.producers_of(condition.asset)
    if len(producers) == 1 and producers[0].instance_count == 1 and not condition.is_watched:
        yield producers[0].id


def awaited_jobs(target: changes.SensorTarget, schedule: Schedule) -> list[Job]:
    """The jobs whose states let the sensor pass."""
    named = target.tasks or schedule.pipeline.dags[target.dag].groups.get(target.group or "")
    if not named:
        return deciding_tasks(schedule.tasks[target.dag])
    return [schedule.pipeline.jobs[job_id(target.dag, task)] for task in named]


def links_of(fix: changes.Fix, schedule: Schedule) -> Links | None:
    """None if the fix does more than add links, so that it has to be tried."""
    match fix.changes:
        case (changes.SetTriggerRule(rule="none_failed"), changes.AddEdge(dag, upstream, downstream)):
            link = _unfailed(job_id(dag, upstream), job_id(dag, downstream), schedule)
            return Links(frozenset([(link.earlier, link.later)]), frozenset([link]))
    links: list[SureLink] = []
    for change in fix.changes:
        own = _links_of(change, schedule)
        if own is None:
            return None
        links += own
    guarded = {
        str(name) for change in fix.changes if isinstance(change, changes.Guard) for name in changes.guarded_by(change)
    }
    drawn = ((link.earlier, link.later) for link in links if link.earlier not in guarded)
    return Links(frozenset(drawn), frozenset(links))


def _links_of(change: changes.Change, schedule: Schedule) -> list[SureLink] | None:
    jobs = schedule.pipeline.jobs
    if isinstance(change, changes.AddRef):
        edge = change.edge
        return [SureLink(job_id(edge.dag, edge.upstream), job_id(edge.dag, edge.downstream))] if edge else []
    if isinstance(change, changes.AddEdge):
        later, earlier = jobs[job_id(change.dag, change.downstream)], job_id(change.dag, change.upstream)
        if needs_every_success(later.trigger_rule):
            return [SureLink(earlier, later.id)]
        return [_unfailed(earlier, later.id, schedule)] if _waits_unless_failed(later) else None
    if isinstance(change, changes.RepairSensor):
        sensor = jobs[job_id(change.dag, change.task)]
        if sensor.waits[0].states.passing != SUCCESS or change.new.may_skip or not change.new.tasks:
            return None
        is_same_target = (change.old.dag, change.old.tasks) == (change.new.dag, change.new.tasks)
        return [SureLink(job.id, sensor.id) for job in awaited_jobs(change.new, schedule)] if is_same_target else None
    if not isinstance(change, changes.NewTask):
        return None
    key, readers = job_id(change.dag, change.task), [jobs[job_id(change.dag, task)] for task in change.before]
    if not all(needs_every_success(job.trigger_rule) or _waits_unless_failed(job) for job in readers):
        return None
    links = [SureLink(key, job.id) for job in readers]
    if isinstance(change, changes.AddTaskSensor):
        return links + [_unfailed(job.id, key, schedule) for job in awaited_jobs(change.target, schedule)]
    return links + [SureLink(str(relation), key) for relation in changes.guarded_by(change)]


def _waits_unless_failed(job: Job) -> bool:
    return rule_named(job.trigger_rule).runs.every == _SUCCESS_OR_SKIP
