"""The fixes that might close one gap, best first."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.changes import Fix, suggestion_id
from dbt_lineage_guard.features.fixes.planner.asset_schedules import asset_schedules
from dbt_lineage_guard.features.fixes.planner.draft import Draft
from dbt_lineage_guard.features.fixes.planner.gaps import Gap, awaited_writers, testers_of
from dbt_lineage_guard.features.fixes.planner.guards import gates_for, sensor_for
from dbt_lineage_guard.features.fixes.planner.house import House
from dbt_lineage_guard.features.fixes.planner.targets import (
    dates_for,
    repairs,
    target_for,
    target_of,
    with_skips,
)
from dbt_lineage_guard.features.fixes.results import Kind
from dbt_lineage_guard.graphs.starts import run_times
from dbt_lineage_guard.graphs.trigger_rules import needs_every_success, stricter_rule, takes_another_parent
from dbt_lineage_guard.model.airflow import Asset
from dbt_lineage_guard.model.job_ids import JobId, job_id
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.reconciler.needs import Graphs

# How far a wait is looked for, through sensors and triggers or among a reader's ancestors.
_MOST_STEPS = 4


def _fix(kind: Kind, upstream: JobId | None, reader: Job, identity: tuple[str, ...], *edits: changes.Change) -> Fix:
    return Fix(suggestion_id(kind, *identity), kind, upstream, reader.id, edits)


def working_name(*identity: str) -> str:
    """A new task's id until the plan is complete and it gets a readable one."""
    return f"new_{suggestion_id(*identity)}"


class Candidates:
    def __init__(self, gaps: Sequence[Gap], graphs: Graphs, draft: Draft, house: House) -> None:
        self._graphs, self._draft, self._house = graphs, draft, house
        self._asset_schedules = asset_schedules(gaps, graphs)
        self._pipeline, self._schedule, self._starts = graphs.pipeline, graphs.schedule, graphs.schedule.starts

    def for_gap(self, gap: Gap) -> Iterator[Fix]:
        if gap.job is None:
            return
        job = self._pipeline.jobs[gap.job]
        if gap.kind == "sensor-repair":
            yield from self._repairs(job)
        elif gap.kind == "guard":
            yield from self._guards(gap, job)
        elif gap.kind == "test-gate":
            yield from self._test_gates(gap, job)
        else:
            for writer in self._best_writers(gap, job):
                for awaited in (*testers_of(gap.relation, writer, self._graphs), *self._finishers(writer)):
                    yield from (replace(fix, upstream=writer.id) for fix in self._waits(awaited, job))

    def _repairs(self, job: Job) -> Iterator[Fix]:
        if len(job.waits) != 1 or job.waits[0].dates == "trusted":
            return
        [wait] = job.waits
        for target in repairs(job, self._graphs):
            change = changes.RepairSensor(job.dag, job.task, target_of(wait), target, wait.dates != "delta")
            upstream = job_id(target.dag, target.tasks[0]) if target.tasks else None
            yield _fix("sensor-repair", upstream, job, (job.id, target.dag, *target.tasks), change)

    def _best_writers(self, gap: Gap, reader: Job) -> list[Job]:
        writers = [self._pipeline.jobs[key] for key in gap.after]
        leads = self._schedule.paths.leads

        def preference(writer: Job) -> tuple[bool, bool, int, int]:
            # Of several writers in a row, only the last leaves the table complete.
            later = sum(leads(writer.id, other.id) for other in writers)
            runs = len(run_times(self._starts.cadence[writer.dag]))
            return writer.dag != reader.dag, not leads(writer.id, reader.id), -runs, later

        return sorted(writers, key=preference) if len(writers) > 1 else writers

    def _finishers(self, writer: Job) -> list[Job]:
        """The job whose success shows that the writer's work is done."""
        if not writer.only_starts:
            return [writer]
        return [job for job in self._schedule.tasks[writer.dag] if writer.id in job.finishes]

    def _waits(self, awaited: Job, reader: Job, depth: int = 0) -> Iterator[Fix]:
        """Ways to make `reader` start only after `awaited`."""
        if depth >= _MOST_STEPS or awaited is reader or self._draft.leads(reader.id, awaited.id):
            return
        if awaited.dag == reader.dag:
            yield from self._within_a_dag(awaited, reader)
            return
        on_its_dag = (
            job for job in self._schedule.tasks[reader.dag] if any(wait.dag == awaited.dag for wait in job.waits)
        )
        for sensor in (job for job in on_its_dag if self._draft.is_sure_before(awaited.id, job.id)):
            # The team lets the reader past this sensor on purpose, and would not want a second one.
            if self._schedule.precedence.can_be_skipped(sensor.id) and self._schedule.paths.leads(sensor.id, reader.id):
                return
            yield from self._waits(sensor, reader, depth + 1)
        yield from self._through_triggers(awaited, reader, depth)
        if not self._schedule.is_scheduled(awaited.id) or self._schedule.runs_much_less_often(awaited.dag, reader.dag):
            return
        if on_assets := self._asset_schedules.get(reader.dag):
            yield _fix("asset-condition", awaited.id, reader, (reader.dag, "schedule"), on_assets)
        yield from self._sensors(awaited, reader)
        own = self._pipeline.dags[reader.dag]
        starters = self._starts.without_manual(self._starts.triggers_of(own.id), own.id)
        if own.condition and not own.clock:
            yield from self._asset_conditions(awaited, reader)
        elif len(starters) == 1 and not own.clock:
            yield from (replace(fix, downstream=reader.id) for fix in self._waits(awaited, starters[0], depth + 1))

    def _within_a_dag(self, awaited: Job, reader: Job) -> Iterator[Fix]:
        edge = () if awaited.task in reader.parents else (changes.AddEdge(reader.dag, awaited.task, reader.task),)
        identity, can_be_skipped = (awaited.id, reader.id), self._schedule.precedence.can_be_skipped
        if edge and awaited.skips_children:
            return
        always_runs = needs_every_success(reader.trigger_rule) and not any(
            map(can_be_skipped, (reader.id, *reader.parent_ids))
        )
        if edge and always_runs and can_be_skipped(awaited.id):
            # An edge alone would have the reader skipped along with the writer.
            rule = changes.SetTriggerRule(reader.dag, reader.task, "none_failed")
            yield _fix("edge", awaited.id, reader, identity, rule, *edge)
        would_skip_it = needs_every_success(reader.trigger_rule) and not self._skippers(awaited) <= self._skippers(
            reader
        )
        if edge and takes_another_parent(reader.trigger_rule) and not would_skip_it:
            yield _fix("edge", awaited.id, reader, identity, *edge)
        if stricter := stricter_rule(reader.trigger_rule):
            rule = changes.SetTriggerRule(reader.dag, reader.task, stricter)
            yield _fix("trigger-rule", awaited.id, reader, (reader.id,), rule)
            yield _fix("trigger-rule", awaited.id, reader, identity, rule, *edge)

    def _skippers(self, job: Job) -> set[JobId]:
        """The tasks at which a skip can begin that reaches the job."""
        can_be_skipped, jobs = self._schedule.precedence.can_be_skipped, self._pipeline.jobs
        found: set[JobId] = set()
        queue = [job.id] if can_be_skipped(job.id) else []
        seen = set(queue)
        for key in queue:
            parents = [jobs[parent] for parent in jobs[key].parent_ids]
            skippable = [parent.id for parent in parents if can_be_skipped(parent.id)]
            # A branch may choose one child and not another.
            if not skippable or jobs[key].traits.skips_itself or any(parent.skips_children for parent in parents):
                found.add(key)
            queue += [parent for parent in skippable if parent not in seen]
            seen.update(skippable)
        return found

    def _through_triggers(self, awaited: Job, reader: Job, depth: int) -> Iterator[Fix]:
        other = self._pipeline.dags[awaited.dag]
        triggers = self._starts.without_manual(self._starts.triggers_of(other.id), other.id)
        for trigger in sorted(triggers, key=lambda job: job.dag != reader.dag):
            if trigger.dag != reader.dag and (len(triggers) > 1 or other.clock):
                continue
            if all(started.waits for started in trigger.triggers):
                yield from self._waits(trigger, reader, depth + 1)
                continue
            wait = changes.WaitForCompletion(trigger.dag, trigger.task)
            yield _fix("trigger-wait", awaited.id, reader, (trigger.id,), wait)
            for fix in self._waits(trigger, reader, depth + 1):
                yield _fix("trigger-wait", awaited.id, reader, (trigger.id, fix.id), wait, *fix.changes)

    def _sensors(self, awaited: Job, reader: Job) -> Iterator[Fix]:
        dates = dates_for(reader, awaited.dag, self._graphs)
        if dates is None:
            return
        target = with_skips(replace(target_for(awaited, self._schedule), dates=dates), self._schedule)
        # Readers that need different runs cannot share a sensor.
        run = () if dates.is_latest else (f"{dates.delta_seconds} {dates.lead_seconds}",)
        identity = (awaited.id, reader.dag, *run)
        for before in self._places_before(reader):
            change = changes.AddTaskSensor(reader.dag, working_name(*identity), before, target)
            yield _fix("task-sensor", awaited.id, reader, identity, change)

    def _places_before(self, reader: Job) -> Iterator[tuple[str, ...]]:
        """Where a sensor can go: right before the reader, or failing that before the tasks that lead to it."""
        layer = [reader]
        for _ in range(_MOST_STEPS):
            if layer and all(
                needs_every_success(job.trigger_rule) or job.trigger_rule == "none_failed" for job in layer
            ):
                yield tuple(job.task for job in layer)
            layer = [self._pipeline.jobs[key] for key in dict.fromkeys(key for job in layer for key in job.parent_ids)]

    def _asset_conditions(self, awaited: Job, reader: Job) -> Iterator[Fix]:
        condition = self._pipeline.dags[reader.dag].condition
        assert condition is not None
        producers = [job for asset in condition.assets for job in self._starts.producers_of(asset)]
        keeps_its_pace = all(
            self._schedule.is_scheduled(job.id) and not self._schedule.runs_much_less_often(job.dag, reader.dag)
            for job in producers
        )
        if condition.kind == "any" and keeps_its_pace and all(map(self._starts.producers_of, condition.assets)):
            yield _fix("asset-condition", awaited.id, reader, (reader.dag,), changes.RequireAsset(reader.dag, None))
        # A skipped task emits nothing, so the reader's DAG would not start that day.
        if self._schedule.precedence.can_be_skipped(awaited.id):
            return
        own = [asset for asset in awaited.outlets if not asset.is_alias and len(self._starts.producers_of(asset)) == 1]
        name = re.sub(r"\W", "_", f"{awaited.dag}_{awaited.task}_done", flags=re.ASCII)
        asset = own[0] if own else Asset(name, name)
        outlet = () if own else (changes.AddOutlet(awaited.dag, awaited.task, asset),)
        required = changes.RequireAsset(reader.dag, asset)
        yield _fix("asset-condition", awaited.id, reader, (awaited.id, reader.dag), *outlet, required)

    def _guards(self, gap: Gap, reader: Job) -> Iterator[Fix]:
        relation = gap.relation
        assert relation is not None
        for guard in (self._pipeline.jobs[key] for key in self._graphs.guards_of(relation)):
            if guard.dag == reader.dag and not self._schedule.why_guard_fails(guard.id, relation, ()):
                yield from self._waits(guard, reader)
        need = self._graphs.needs_by_name[reader.id, str(relation)]
        identity = (str(relation), reader.dag)
        name = working_name(*identity)
        for before in self._places_before(reader):
            if sensor := sensor_for(need, name, before, self._house.files_of(need)):
                kind: Kind = "table-sensor" if isinstance(sensor, changes.AddTableSensor) else "file-sensor"
                # A DAG that only people start has no day whose file it could wait for.
                if kind == "table-sensor" or self._starts.cadence[reader.dag]:
                    yield _fix(kind, None, reader, identity, sensor)
            if need.table.checked_source:
                for gate in gates_for(need.table.checked_source, reader, self._schedule):
                    change = changes.AddFreshnessGate(reader.dag, name, before, (relation,), gate)
                    yield _fix("freshness-gate", None, reader, identity, change)

    def _test_gates(self, gap: Gap, reader: Job) -> Iterator[Fix]:
        for tester in gap.after:
            yield from self._waits(self._pipeline.jobs[tester], reader)
        for writer in awaited_writers(gap.finding, self._graphs):
            if self._schedule.starts.cadence[writer.dag] and _build_only_adds_tests(writer):
                yield _fix("dbt-build", writer.id, reader, (writer.id,), changes.UseDbtBuild(writer.dag, writer.task))


def _build_only_adds_tests(writer: Job) -> bool:
    verbs = writer.dbt_verbs
    if verbs.count("run") != 1 or "build" in verbs or writer.operator.startswith("cosmos"):
        return False
    return not writer.has_unknown_selection and not writer.skips_seeds_or_snapshots


def ref_fix(gap: Gap, graphs: Graphs) -> Fix | None:
    finding, jobs = gap.finding, graphs.pipeline.jobs
    refs = [
        ref
        for ref in graphs.pipeline.hidden_refs
        if str(ref.relation) == finding.relation and ref.reader_id in finding.includes
    ]
    if not refs or any(ref.closes_cycle for ref in refs):
        return None
    upstream = finding.job if finding.job in finding.writers else next(iter(finding.writers), None)
    identity = (refs[0].target_id, *sorted({ref.written_in_id for ref in refs}))
    edge = _cosmos_edge(jobs[finding.job], [jobs[key] for key in finding.writers]) if finding.job else None
    edits = tuple(changes.AddRef(ref, edge) for ref in refs)
    return Fix(suggestion_id("dbt-ref", *identity), "dbt-ref", upstream, finding.job, edits)


def _cosmos_edge(reader: Job, writers: list[Job]) -> changes.AddEdge | None:
    """Cosmos draws dbt's graph between the tasks that one call of it makes."""
    for writer in writers:
        are_of_nodes = all(job.dbt_command and job.dbt_command.node_id for job in (reader, writer))
        if are_of_nodes and writer is not reader and (writer.dag, writer.location) == (reader.dag, reader.location):
            return changes.AddEdge(reader.dag, writer.task, reader.task)
    return None
