"""Says what in a change brought a finding about."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.schedule import Dag
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rules import (
    broken_asset,
    broken_reader,
    broken_sensor,
    empty_selection,
    hidden_ref,
    rule_of,
    unsafe_retry,
    write_race,
)


def change_behind(finding: Finding, before: Graphs, after: Graphs) -> str | None:
    return next(_reasons(finding, before, after), None)


def _reasons(finding: Finding, before: Graphs, after: Graphs) -> Iterator[str]:
    job, old = (graphs.pipeline.jobs.get(finding.job) if finding.job else None for graphs in (after, before))
    if rule_of(finding) is hidden_ref.RULE:
        was_there = any(
            str(ref.relation) == finding.relation and ref.reader == finding.chain[0]
            for ref in before.pipeline.hidden_refs
        )
        yield (
            f"{finding.job} now builds {finding.chain[0]}"
            if was_there
            else f"{finding.chain[0]} now reads it with no ref() path"
        )
    elif job is None or rule_of(finding) is broken_reader.RULE:
        return
    elif old is None:
        yield f"the job {job.id} is new"
    elif rule_of(finding) is broken_sensor.RULE:
        yield from _sensor_reasons(job, old, before, after)
    elif rule_of(finding) is broken_asset.RULE:
        yield from _asset_reasons(job.dag, before, after)
    elif rule_of(finding) is write_race.RULE:
        yield from _race_reasons(job, after.pipeline.jobs[finding.writers[0]], before, after)
    elif rule_of(finding) is unsafe_retry.RULE:
        yield f"what {job.id} runs has changed" if old.retries else f"{job.id} now has retries"
    elif need := after.needs_by_name.get((finding.job, finding.relation)):
        yield from _need_reasons(need, before.needs_by_name.get((finding.job, finding.relation)), old, before, after)
    elif rule_of(finding) is empty_selection.RULE:
        yield "its selection matched nodes before this change"


def _need_reasons(need: Need, earlier: Need | None, old: Job, before: Graphs, after: Graphs) -> Iterator[str]:
    job = need.job
    if earlier is None:
        yield _new_read(need, old, before)
        return
    for key in earlier.writers:
        if key not in need.writers:
            writer = after.pipeline.jobs.get(key)
            how = (
                "was removed"
                if writer is None
                else "no longer selects it"
                if writer.dbt_verbs
                else "no longer writes it"
            )
            yield f"{key}, which wrote {need.relation}, {how}"
    for key in (*earlier.writers, *before.guards_of(need.relation)):
        yield from _lost_order(before.schedule.paths.way(key, job.id), before, after)
    for dag in dict.fromkeys([job.dag, *(after.pipeline.jobs[key].dag for key in need.writers)]):
        yield from _moved(before.pipeline.dags.get(dag), after.pipeline.dags[dag])
    yield from (f"{key} now writes {need.relation}" for key in need.writers if key not in earlier.writers)
    if need.table != earlier.table:
        yield f"what is on record about {need.relation} has changed"


def _new_read(need: Need, old: Job, before: Graphs) -> str:
    if need.relation in old.writes:
        return f"{old.id} no longer {'selects' if old.dbt_verbs else 'writes'} {need.relation}, but still reads it"
    if need.relation in before.pipeline.views:
        return f"{need.relation} was a view and is now a table"
    way = need.reads[0]
    for view, read in pairwise([*way.via, need.relation]):
        if view in before.pipeline.views and read not in before.pipeline.views[view].reads:
            return f"the view {view} now reads {read}"
    if way.read.node and way.read.node not in {read.node for read in old.reads} and need.job.dbt_nodes != old.dbt_nodes:
        return f"{old.id} now builds {way.read.node}"
    return f"{way.read.node or old.id} now reads {way.read.relation}"


def _lost_order(way: Sequence[str], before: Graphs, after: Graphs) -> Iterator[str]:
    """What changed along the way that led from the writer to the reader."""
    jobs = [before.pipeline.jobs[JobId(key)] for key in way if key in before.pipeline.jobs]
    for job in jobs:
        if job.id not in after.pipeline.jobs:
            yield f"the {'sensor' if job.waits or job.role == 'sensor' else 'task'} {job.id} was removed"
            return
    for first, second in pairwise(jobs):
        now, first_now = after.pipeline.jobs[second.id], after.pipeline.jobs[first.id]
        if first.dag == second.dag and first.task in second.parents and first.task not in now.parents:
            yield f"the edge {first.task} >> {second.task} in {first.dag} was removed"
        if now.trigger_rule != second.trigger_rule:
            yield f"the trigger rule of {second.id} changed from {second.trigger_rule} to {now.trigger_rule}"
        if now.waits != second.waits:
            yield f"the sensor {second.id} now waits for something else"
        for old, new in ((first, first_now), (second, now)):
            if (old.triggers, old.outlets, old.guards) != (new.triggers, new.outlets, new.guards):
                yield f"what {old.id} triggers, waits for or emits has changed"
    for trigger in (other for job in jobs[-1:] for other in before.pipeline.jobs.values() if other.dag == job.dag):
        if trigger.triggers and trigger.triggers != after.pipeline.jobs.get(trigger.id, trigger).triggers:
            yield f"{trigger.id} no longer waits for the DAG that it triggers"


def _sensor_reasons(job: Job, old: Job, before: Graphs, after: Graphs) -> Iterator[str]:
    for dag in dict.fromkeys([job.dag, *(wait.dag for wait in job.waits)]):
        if dag in before.pipeline.dags and dag not in after.pipeline.dags:
            yield f"the DAG {dag} is gone"
        elif dag in after.pipeline.dags:
            for move in _moved(before.pipeline.dags.get(dag), after.pipeline.dags[dag]):
                yield f"{move}, and the sensor no longer matches"
    for key in (job_id(wait.dag, task) for wait in job.waits for task in wait.tasks):
        if key in before.pipeline.jobs and key not in after.pipeline.jobs:
            yield f"the task {key} was removed or renamed"
    if job.waits != old.waits:
        yield "the sensor's target or dates were changed"
    for need in after.needs:
        earlier = before.needs_by_name.get((need.job.id, str(need.relation)))
        if need.broken_sensor == job.id and not (earlier and earlier.broken_sensor):
            yield f"{need.job.id} now relies on it for {need.relation}"


def _asset_reasons(dag: str, before: Graphs, after: Graphs) -> Iterator[str]:
    old = before.pipeline.dags[dag]
    yield from _moved(old, after.pipeline.dags[dag])
    for asset in old.condition.assets if old.condition else ():
        for producer in before.schedule.starts.producers_for(dag, asset):
            if not after.schedule.starts.producers_for(dag, asset):
                yield f"{producer.id} no longer emits {asset.name or asset.uri}"


def _race_reasons(job: Job, rival: Job, before: Graphs, after: Graphs) -> Iterator[str]:
    if rival.id not in before.pipeline.jobs:
        yield f"the job {rival.id} is new"
        return
    for first, second in ((job, rival), (rival, job)):
        yield from _lost_order(before.schedule.paths.way(first.id, second.id), before, after)
    for writer in (job, rival):
        yield from _moved(before.pipeline.dags.get(writer.dag), after.pipeline.dags[writer.dag])
        if writer.accesses != before.pipeline.jobs[writer.id].accesses:
            yield f"what {writer.id} writes has changed"


def _moved(old: Dag | None, new: Dag) -> Iterator[str]:
    def words(dag: Dag) -> str:
        zone = f" {dag.clock.cron[2]}" if dag.clock and dag.clock.cron and dag.clock.cron[2] != "UTC" else ""
        return f"`{dag.clock.description}`{zone}" if dag.clock else "assets" if dag.condition else "no schedule"

    if old and old.clock != new.clock:
        yield f"the schedule of {new.id} moved from {words(old)} to {words(new)}"
    elif old and old.condition != new.condition:
        yield f"the assets that start {new.id} have changed"
