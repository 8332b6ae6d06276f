"""Leaves out the fixes that others imply, and makes one wait of the sensors between two DAGs."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.changes import AddFreshnessGate, AddTaskSensor, Fix, SensorTarget, suggestion_id
from dbt_lineage_guard.features.fixes.planner.candidates import working_name
from dbt_lineage_guard.features.fixes.planner.draft import Draft
from dbt_lineage_guard.features.fixes.planner.gaps import Gap
from dbt_lineage_guard.features.fixes.planner.house import House
from dbt_lineage_guard.features.fixes.planner.links import awaited_jobs, links_of
from dbt_lineage_guard.features.fixes.planner.prices import Prices
from dbt_lineage_guard.features.fixes.planner.targets import with_skips
from dbt_lineage_guard.graphs.schedule import Schedule
from dbt_lineage_guard.model.job_ids import job_id
from dbt_lineage_guard.model.pipeline import Job

# One wait stands for several if no reader starts later by more than this.
LITTLE_DELAY_SECONDS = 30 * 60
# A sensor names up to this many tasks, rather than their whole DAG.
_FEW_TASKS = 3
_MAY_BE_IMPLIED = ("edge", "task-sensor", "table-sensor", "file-sensor", "freshness-gate", "trigger-rule")


class Merger:
    def __init__(self, draft: Draft, gaps: Sequence[Gap], schedule: Schedule, prices: Prices, house: House) -> None:
        self._draft, self._schedule, self._prices, self._house = draft, schedule, prices, house
        # The draft cannot tell whether these would still work in another form.
        self._tried = set(draft.settled.values())
        # The gaps whose closing has gone through each fix.
        self._served: dict[str, dict[Gap, None]] = {}
        for gap in gaps:
            self._is_closed(gap)

    def drop_what_is_implied(self) -> None:
        for key in [key for key, fix in self._draft.fixes.items() if fix.kind in _MAY_BE_IMPLIED]:
            if self._swap([key], None) or not self._is_a_new_task(self._draft.fixes[key]):
                continue
            for reader in _task_of(self._draft.fixes[key]).before:
                fix, task = self._draft.fixes[key], _task_of(self._draft.fixes[key])
                if others := tuple(name for name in task.before if name != reader):
                    self._swap([key], replace(fix, changes=(replace(task, before=others),)))

    def merge_sensors(self, withdrawn: Collection[str]) -> None:
        pairs: dict[tuple[str, str, changes.Dates], list[Fix]] = {}
        for fix in filter(self._is_a_new_task, self._draft.fixes.values()):
            if isinstance(sensor := fix.changes[0], AddTaskSensor):
                pairs.setdefault((sensor.dag, sensor.target.dag, sensor.target.dates), []).append(fix)
        for fixes in pairs.values():
            for group in self._groups(fixes):
                options = (merged for merged in self._one_wait_for(group) if merged.id not in withdrawn)
                is_merged = any(self._swap([fix.id for fix in group], merged) for merged in options)
                for fix in group if not is_merged and len(group) > 1 else ():
                    any(self._swap([fix.id], alone) for alone in self._one_wait_for([fix]))

    def merge_twins(self, withdrawn: Collection[str]) -> None:
        """Sensors that are alike but for their readers, as those for two writers in one mapped group are."""
        twins: dict[tuple[str, SensorTarget], list[tuple[Fix, AddTaskSensor]]] = {}
        for fix in filter(self._is_a_new_task, self._draft.fixes.values()):
            if isinstance(sensor := fix.changes[0], AddTaskSensor):
                twins.setdefault((sensor.dag, sensor.target), []).append((fix, sensor))
        for group in (group for group in twins.values() if len(group) > 1):
            (first, sensor), ids = group[0], [fix.id for fix, _ in group]
            before = tuple(dict.fromkeys(name for _, other in group for name in other.before))
            key = suggestion_id(first.kind, *ids)
            merged = replace(sensor, task=working_name(key), before=before)
            if key not in withdrawn:
                self._swap(ids, replace(first, id=key, changes=(merged,), parts=tuple(ids)))

    def merge_gates(self) -> None:
        """dbt is slow to start, so the sources of the same readers share a gate."""
        groups: dict[tuple[object, ...], list[tuple[Fix, AddFreshnessGate]]] = {}
        for fix in filter(self._is_a_new_task, self._draft.fixes.values()):
            if isinstance(task := fix.changes[0], AddFreshnessGate):
                groups.setdefault((task.dag, task.before, replace(task.gate, selectors=())), []).append((fix, task))
        for group in (group for group in groups.values() if len(group) > 1):
            (first, task), ids = group[0], [fix.id for fix, _ in group]
            gate = replace(task.gate, selectors=tuple(name for _, other in group for name in other.gate.selectors))
            relations = tuple(relation for _, other in group for relation in other.relations)
            merged = replace(task, relations=relations, gate=gate)
            key = suggestion_id(first.kind, task.dag, *task.before)
            self._swap(ids, replace(first, id=key, changes=(merged,), parts=tuple(ids)))

    def _is_a_new_task(self, fix: Fix) -> bool:
        is_alone = len(fix.changes) == 1 and isinstance(fix.changes[0], changes.NewTask)
        return is_alone and fix.id not in self._tried and links_of(fix, self._schedule) is not None

    def _is_closed(self, gap: Gap) -> bool:
        keys = self._draft.fixes_closing(gap)
        for key in keys or ():
            self._served.setdefault(key, {})[gap] = None
        return keys is not None and all(key in self._draft.fixes for key in keys)

    def _swap(self, keys: Sequence[str], fix: Fix | None) -> bool:
        """Puts one fix, or none, in the place of some, if that closes the same gaps and rules nothing out."""
        draft, links = self._draft, fix and links_of(fix, self._schedule)
        removed = [draft.remove(key) for key in keys]
        if fix and links:
            draft.add(fix, links)
        is_safe = not fix or (bool(links) and not draft.closes_a_cycle(fix.id) and not draft.needs_turned_by(fix.id))
        if is_safe and all(self._is_closed(gap) for key in keys for gap in list(self._served.get(key, ()))):
            return True
        if fix and links:
            draft.remove(fix.id)
        for earlier in removed:
            draft.add(*earlier)
        return False

    def _groups(self, fixes: list[Fix]) -> Iterator[list[Fix]]:
        """Sensors whose tasks end at about the same time."""
        group: list[Fix] = []
        for fix in sorted(fixes, key=lambda fix: max(self._prices.end_of(job.id) for job in self._awaited(fix))):
            if group and not self._delays_little(group, self._awaited(fix)):
                yield group
                group = []
            group.append(fix)
        yield group

    def _awaited(self, fix: Fix) -> list[Job]:
        return awaited_jobs(changes.sensor_targets(fix)[0], self._schedule)

    def _delays_little(self, group: Sequence[Fix], awaited: Sequence[Job]) -> bool:
        for fix in group:
            task, dates = _task_of(fix), changes.sensor_targets(fix)[0].dates
            for reader in (job_id(task.dag, name) for name in task.before):
                apart = self._prices.start_behind(reader, self._awaited(fix), dates)
                if self._prices.start_behind(reader, awaited, dates) - apart > LITTLE_DELAY_SECONDS:
                    return False
        return True

    def _one_wait_for(self, group: Sequence[Fix]) -> Iterator[Fix]:
        """Single sensors that may do the work of the group, those that the team's function can make first."""
        first, sensor = group[0], _task_of(group[0])
        assert isinstance(sensor, AddTaskSensor)
        options = [
            with_skips(replace(target, dates=sensor.target.dates), self._schedule) for target in self._targets(group)
        ]
        options.sort(key=lambda target: self._house.helper_task(sensor.dag, target) is None)
        if len(group) == 1:
            yield from (replace(first, changes=(replace(sensor, target=target),)) for target in options)
            return
        key = suggestion_id(first.kind, sensor.target.dag, sensor.dag)
        key = suggestion_id(key, first.id) if key in self._draft.fixes else key
        before = tuple(dict.fromkeys(name for fix in group for name in _task_of(fix).before))
        parts = tuple(part for fix in group for part in fix.parts or [fix.id])
        for target in options:
            merged = AddTaskSensor(sensor.dag, working_name(key), before, target)
            yield replace(group[-1], id=key, changes=(merged,), parts=parts)

    def _targets(self, group: Sequence[Fix]) -> Iterator[SensorTarget]:
        own = changes.sensor_targets(group[0])[0]
        if len(group) == 1:
            yield own
            if self._house.helper_task(_task_of(group[0]).dag, own):
                return
        dag, is_before = own.dag, self._draft.is_sure_before
        awaited = list({job.id: job for fix in group for job in self._awaited(fix)}.values())
        last = [
            job for job in awaited if not any(other is not job and is_before(job.id, other.id) for other in awaited)
        ]
        can_be_listed = len(group) > 1 and all(job.instance_count == 1 for job in last)
        listed = SensorTarget(dag, tuple(sorted(job.task for job in last)))
        if can_be_listed and len(last) == 1:
            yield listed
        joint = self._first_after_all(last) if len(last) > 1 else None
        if joint and joint.role == "control" and self._delays_little(group, [joint]):
            yield SensorTarget(dag, (joint.task,))
        if can_be_listed and 1 < len(last) <= _FEW_TASKS:
            yield listed
        # A wait for a task that does other work says less about why it is there.
        if joint and joint.role != "control" and self._delays_little(group, [joint]):
            yield SensorTarget(dag, (joint.task,))
        if self._delays_little(group, awaited_jobs(SensorTarget(dag), self._schedule)):
            yield SensorTarget(dag)
        if can_be_listed and len(last) > _FEW_TASKS:
            yield listed

    def _first_after_all(self, jobs: Sequence[Job]) -> Job | None:
        """Such as a DAG's `end` task."""
        precedence = self._schedule.precedence
        later = (
            other
            for other in self._schedule.tasks[jobs[0].dag]
            if other.instance_count == 1 and all(precedence.is_shown_unless_failed(job.id, other.id) for job in jobs)
        )
        return next(later, None)


def _task_of(fix: Fix) -> changes.NewTask:
    assert isinstance(fix.changes[-1], changes.NewTask)
    return fix.changes[-1]
