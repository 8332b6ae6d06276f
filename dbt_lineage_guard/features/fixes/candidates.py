"""The fixes that might close one finding, best first. Each is tried before it is suggested."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.freshness_gate import gate_for
from dbt_lineage_guard.features.fixes.results import Kind
from dbt_lineage_guard.features.fixes.targets import dated, repairs, target_for, target_of
from dbt_lineage_guard.graphs.starts import run_times
from dbt_lineage_guard.graphs.trigger_rules import needs_every_success, stricter_rule, takes_another_parent
from dbt_lineage_guard.model.airflow import Asset
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.reconciler.needs import Graphs, Need
from dbt_lineage_guard.reconciler.rules import rule_of

_LONGEST_NAME = 45

# What makes it this fix and no other, whichever readers come to share it.
Identity = tuple[str, ...]


class Fix(NamedTuple):
    kind: Kind
    upstream: JobId | None
    downstream: JobId | None
    changes: tuple[changes.Change, ...]
    identity: Identity


def shared(earlier: Fix, fix: Fix) -> Fix | None:
    """A DAG's readers share one sensor for each thing that they wait for."""
    mine, theirs = fix.changes[-1], earlier.changes[-1]
    if earlier.identity == fix.identity and isinstance(mine, changes.NewTask) and isinstance(theirs, changes.NewTask):
        task = replace(theirs, before=tuple(dict.fromkeys((*theirs.before, *mine.before))))
        return earlier._replace(changes=(*earlier.changes[:-1], task))
    return None


def candidates(finding: Finding, need: Need | None, graphs: Graphs) -> Iterator[Fix]:
    pipeline = graphs.pipeline
    job = pipeline.jobs.get(finding.job) if finding.job else None
    remedies = rule_of(finding).remedies
    if "ref" in remedies:
        yield from _refs(finding, job, pipeline)
    elif job is None:
        return
    elif "sensor-repair" in remedies and len(job.waits) == 1 and job.waits[0].dates != "trusted":
        for target in repairs(job.waits[0], pipeline.dags[job.dag], pipeline):
            change = changes.RepairSensor(job.dag, job.task, target_of(job.waits[0]), target)
            upstream = job_id(target.dag, target.tasks[0]) if target.tasks else None
            yield Fix("sensor-repair", upstream, job.id, (change,), (job.id, target.dag, *target.tasks))
    elif "test-gate" in remedies:
        yield from _gates(finding, job, graphs)
    elif need is None or need.is_met:
        return
    elif "guard" in remedies:
        yield from _guards(need, graphs)
    elif "wait" in remedies and finding.timing != "on-demand":
        for writer in _best_writers(need, graphs):
            for awaited in (*_testers(need.table.blocking_tests, writer, graphs), writer):
                yield from (fix._replace(upstream=writer.id) for fix in _waits(awaited, job, graphs))


def _best_writers(need: Need, graphs: Graphs) -> list[Job]:
    paths, cadence, reader = graphs.schedule.paths, graphs.schedule.starts.cadence, need.job
    writers = [graphs.pipeline.jobs[key] for key in need.writers if not paths.leads(reader.id, key)]

    def preference(writer: Job) -> tuple[bool, bool, int, int]:
        # Of several writers in a row, only the last leaves the table complete.
        later = sum(paths.leads(writer.id, other.id) for other in writers)
        return (
            writer.dag != reader.dag,
            not paths.leads(writer.id, reader.id),
            -len(run_times(cadence[writer.dag])),
            later,
        )

    return sorted(writers, key=preference)


def _testers(tests: frozenset[str], writer: Job, graphs: Graphs) -> list[Job]:
    """The jobs after a writer that run the blocking tests which it does not run itself."""
    pending = tests - writer.dbt_tests
    able = (
        job for job in graphs.pipeline.jobs.values() if pending and job.dag == writer.dag and pending <= job.dbt_tests
    )
    return [job for job in able if graphs.schedule.paths.leads(writer.id, job.id)]


def _waits(awaited: Job, reader: Job, graphs: Graphs, depth: int = 0) -> Iterator[Fix]:
    """Ways to make `reader` start only after `awaited`."""
    pipeline, starts = graphs.pipeline, graphs.schedule.starts
    own, other = pipeline.dags[reader.dag], pipeline.dags[awaited.dag]
    if depth > 3 or awaited is reader or graphs.schedule.paths.leads(reader.id, awaited.id):
        return
    if own is other:
        yield from _within_a_dag(awaited, reader)
        return
    for sensor in pipeline.jobs.values():
        # One that another suggestion adds has no operator yet, and is shared instead.
        if (
            sensor.dag == own.id
            and sensor.waits
            and sensor.operator
            and graphs.schedule.paths.leads(awaited.id, sensor.id)
        ):
            yield from _waits(sensor, reader, graphs, depth + 1)
    triggers = starts.without_manual(starts.triggers_of(other.id), other.id)
    for trigger in sorted(triggers, key=lambda job: job.dag != own.id):
        if trigger.dag == own.id or (len(triggers) == 1 and not other.clock):
            wait = (
                ()
                if all(started.waits for started in trigger.triggers)
                else (changes.WaitForCompletion(trigger.dag, trigger.task),)
            )
            if wait:
                yield Fix("trigger-wait", awaited.id, reader.id, wait, (trigger.id,))
            for fix in _waits(trigger, reader, graphs, depth + 1):
                yield fix._replace(kind="trigger-wait" if wait else fix.kind, changes=(*wait, *fix.changes))
    if target := dated(target_for(awaited, pipeline), own, pipeline):
        in_full = f"wait_for_{target.dag}_{(target.tasks or (target.group or 'run',))[0]}"
        name = free_name(in_full if len(in_full) <= _LONGEST_NAME else f"wait_for_{target.dag}", own.id, pipeline)
        for before in _places_before(reader, pipeline):
            change = changes.AddTaskSensor(own.id, name, before, target)
            yield Fix("task-sensor", awaited.id, reader.id, (change,), (awaited.id, own.id))
    if own.condition and not own.clock and starts.cadence[other.id]:
        yield from _asset_conditions(awaited, reader, graphs)
    starters = starts.without_manual(starts.triggers_of(own.id), own.id)
    if len(starters) == 1 and not own.clock and not own.condition:
        yield from (fix._replace(downstream=reader.id) for fix in _waits(awaited, starters[0], graphs, depth + 1))


def _within_a_dag(awaited: Job, reader: Job) -> Iterator[Fix]:
    edge = () if awaited.task in reader.parents else (changes.AddEdge(reader.dag, awaited.task, reader.task),)
    identity = (awaited.id, reader.id)
    if edge and takes_another_parent(reader.trigger_rule):
        yield Fix("edge", awaited.id, reader.id, edge, identity)
    if stricter := stricter_rule(reader.trigger_rule):
        rule = changes.SetTriggerRule(reader.dag, reader.task, stricter)
        yield Fix("trigger-rule", awaited.id, reader.id, (rule,), (reader.id,))
        yield Fix("trigger-rule", awaited.id, reader.id, (rule, *edge), identity)


def _places_before(reader: Job, pipeline: Pipeline) -> Iterator[tuple[str, ...]]:
    """Where a sensor can go: right before the reader, or failing that before the tasks that lead to it."""
    layer = [reader]
    for _ in range(4):
        if layer and all(needs_every_success(job.trigger_rule) for job in layer):
            yield tuple(job.task for job in layer)
        parents = dict.fromkeys(parent for job in layer for parent in job.parents)
        layer = [pipeline.jobs[job_id(reader.dag, parent)] for parent in parents]


def _asset_conditions(awaited: Job, reader: Job, graphs: Graphs) -> Iterator[Fix]:
    condition = graphs.pipeline.dags[reader.dag].condition
    assert condition is not None
    if condition.kind == "any":
        yield Fix("asset-condition", awaited.id, reader.id, (changes.RequireAsset(reader.dag, None),), (reader.dag,))
    own = [
        outlet
        for outlet in awaited.outlets
        if not outlet.is_alias and len(graphs.schedule.starts.producers_of(outlet)) == 1
    ]
    name = re.sub(r"\W", "_", f"{awaited.dag}_{awaited.task}_done", flags=re.ASCII)
    asset = own[0] if own else Asset(name, name)
    outlet = () if own else (changes.AddOutlet(awaited.dag, awaited.task, asset),)
    edits = (*outlet, changes.RequireAsset(reader.dag, asset))
    yield Fix("asset-condition", awaited.id, reader.id, edits, (awaited.id, reader.dag))


def _guards(need: Need, graphs: Graphs) -> Iterator[Fix]:
    reader, table, pipeline = need.job, need.table, graphs.pipeline
    for guard in pipeline.jobs.values():
        if guard.dag == reader.dag and guard.operator and need.relation in graphs.data.with_all_behind(guard.guards):
            yield from _waits(guard, reader, graphs)
    identity = (str(need.relation), reader.dag)
    words = f"{need.relation.schema}_{need.relation.name}"
    for before in _places_before(reader, pipeline):
        if table.freshness:
            name = free_name(f"wait_for_{words}", reader.dag, pipeline)
            sensor = changes.AddTableSensor(reader.dag, name, before, need.relation, table.freshness)
            yield Fix("table-sensor", None, reader.id, (sensor,), identity)
        elif table.checked_source:
            name = free_name(f"check_{words}", reader.dag, pipeline)
            gate = gate_for(table.checked_source, reader, pipeline)
            change = changes.AddFreshnessGate(reader.dag, name, before, need.relation, gate)
            yield Fix("freshness-gate", None, reader.id, (change,), identity)


def _gates(finding: Finding, reader: Job, graphs: Graphs) -> Iterator[Fix]:
    pipeline = graphs.pipeline
    tests = next(
        table.blocking_tests for relation, table in pipeline.tables.items() if str(relation) == finding.relation
    )
    before = [
        key for key in finding.writers if key == reader.id or graphs.schedule.precedence.is_over_before(key, reader.id)
    ]
    for writer in (pipeline.jobs[key] for key in before):
        for tester in _testers(tests, writer, graphs):
            yield from _waits(tester, reader, graphs)
        if (
            writer.dbt_verbs.count("run") == 1
            and "build" not in writer.dbt_verbs
            and not writer.operator.startswith("cosmos")
        ):
            yield Fix("dbt-build", writer.id, reader.id, (changes.UseDbtBuild(writer.dag, writer.task),), (writer.id,))


def _refs(finding: Finding, job: Job | None, pipeline: Pipeline) -> Iterator[Fix]:
    refs: Sequence[changes.AddRef] = [
        changes.AddRef(ref)
        for ref in pipeline.hidden_refs
        if str(ref.relation) == finding.relation and (job is None or ref.reader_id in job.dbt_nodes)
    ]
    if refs and not any(ref.ref.closes_cycle for ref in refs):
        upstream = finding.job if finding.job in finding.writers else next(iter(finding.writers), None)
        identity = (refs[0].ref.target_id, *sorted({ref.ref.written_in_id for ref in refs}))
        yield Fix("dbt-ref", upstream, finding.job, tuple(refs), identity)


def free_name(wanted: str, dag: str, pipeline: Pipeline) -> str:
    """A task id that is also a Python name, and that the DAG does not use yet."""
    base = re.sub(r"[^a-z0-9]+", "_", wanted.lower())[:200].strip("_")
    names = (base if number == 1 else f"{base}_{number}" for number in range(1, len(pipeline.jobs) + 3))
    return next(
        name for name in names if job_id(dag, name) not in pipeline.jobs and name not in pipeline.dags[dag].groups
    )
