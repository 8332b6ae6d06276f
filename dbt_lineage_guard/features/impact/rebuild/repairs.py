"""Carries the wrong days down the data graph, and says for each flow what must be run again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dbt_lineage_guard.features.impact.rebuild import periods
from dbt_lineage_guard.features.impact.rebuild.builds import Build, Builds
from dbt_lineage_guard.features.impact.rebuild.results import Period
from dbt_lineage_guard.model.access import ANY_DAYS, Days, days_around
from dbt_lineage_guard.model.flows import Flow
from dbt_lineage_guard.model.job_ids import JobId
from dbt_lineage_guard.model.names import Relation

WrongDays = Mapping[Relation, Period]


class Repair(NamedTuple):
    # "once": it does the same on any day. "latest": each run replaces the last one's rows, so only the latest counts.
    # "runs": each run of `days` again. "batches": dbt's microbatches of `days`. "nothing": no run touches a wrong day.
    how: Literal["once", "latest", "runs", "batches", "nothing"]
    days: Period = periods.ALL_DAYS
    # The days that are wrong in what it writes.
    spoils: Period = periods.ALL_DAYS
    # Why more days are repaired than were wrong at first.
    widened: str | None = None
    # The jobs that must fill their staging tables again in each of those runs, in order.
    staged_by: tuple[JobId, ...] = ()
    # Staging tables that it reads, whose earlier rows no task of its DAG can bring back.
    lost: tuple[Relation, ...] = ()


@dataclass
class _Damage:
    """What is wrong so far."""

    builds: Builds
    days: dict[Relation, Period] = field(default_factory=dict)
    # For a staging table: the runs in which it was wrong.
    runs: dict[Relation, Period] = field(default_factory=dict)
    # The table in which the wrong days of a relation lost their end.
    unbounded_in: dict[Relation, Relation] = field(default_factory=dict)


def repairs_for(flows: Sequence[Flow], own: Collection[str], wrong: WrongDays, builds: Builds) -> dict[str, Repair]:
    """`flows` are in order. The `own` ones build the target, which is `wrong`."""
    damage, repairs = _Damage(builds, dict(wrong)), {}
    for flow in flows:
        own_days = periods.around(wrong.values()) if flow.id in own else None
        inputs = _wrong_inputs(flow, damage)
        repair = repairs[flow.id] = _repair(builds.of(flow), inputs, own_days, damage)
        if repair.how != "nothing":
            _note_damage(flow, own_days or repair.spoils, inputs, damage)
    return repairs


def _wrong_inputs(flow: Flow, damage: _Damage) -> WrongDays:
    inputs = {}
    for read in flow.reads:
        spoiled = [damage.days[other] for other in damage.builds.graphs.flows.same_as(read) if other in damage.days]
        if spoiled and read not in flow.writes:
            inputs[read] = periods.around(spoiled)
    return inputs


def _note_damage(flow: Flow, days: Period, inputs: WrongDays, damage: _Damage) -> None:
    earlier = next((damage.unbounded_in[read] for read in inputs if read in damage.unbounded_in), None)
    for relation in flow.writes:
        damage.days[relation] = periods.around([days, damage.days.get(relation, days)])
        if days.first and not days.last:
            damage.unbounded_in.setdefault(relation, earlier or relation)
        if not flow.stores and (staged := [damage.runs[read] for read in inputs if read in damage.runs]):
            damage.runs[relation] = periods.around(staged)


def _repair(build: Build, inputs: WrongDays, own_days: Period | None, damage: _Damage) -> Repair:
    if not (inputs or own_days):
        return Repair("nothing")
    if build.is_microbatch:
        return _by_batches(build, inputs, own_days, damage)
    if build.flow.stores and (build.is_dated or damage.builds.staged_in_its_dag(build)):
        return _by_runs(build, inputs, own_days, damage)
    days = own_days or periods.around(inputs.values())
    if days.last and not own_days and not damage.builds.keeps_days_apart(build.flow):
        days = periods.onwards(days)
    return Repair("once", spoils=days, lost=_lost_inputs(build, damage))


def _by_batches(build: Build, inputs: WrongDays, own_days: Period | None, damage: _Damage) -> Repair:
    """dbt gives each batch only its own days of a parent that has an `event_time`, unless the model opts out."""
    graphs, node = damage.builds.graphs, build.node
    assert node is not None
    parents = (graphs.nodes[key] for key in node.parents if key in graphs.relations)
    filtered = {graphs.relations[parent.id] for parent in parents if parent.config.get("event_time")}
    unfiltered = [relation for relation in inputs if ".render(" in node.raw_code or relation not in filtered]
    days, widened = own_days or periods.around(inputs.values()), _earlier_widening(inputs, damage)
    if unfiltered and days.last and not own_days:
        days, widened = periods.onwards(days), f"each batch reads all the days of {unfiltered[0]}"
    spoils = periods.whole_batches(days, node.config.get("batch_size"))
    return Repair("batches", days, spoils, widened, lost=_lost_inputs(build, damage))


def _by_runs(build: Build, inputs: WrongDays, own_days: Period | None, damage: _Damage) -> Repair:
    written = _written_days(build, damage.builds)
    if own_days:
        runs, widened = periods.runs_touching(own_days, written, build.clock), None
    else:
        reading = {read: _runs_reading(read, days, build, damage) for read, days in inputs.items()}
        runs, widened = periods.around(reading.values()), _why_more_runs(inputs, reading, damage)
    if runs.last and (cause := _why_later_runs_too(build, written)):
        runs, widened = periods.onwards(runs), cause
    listed = periods.run_days(runs, build.clock)
    if listed == []:
        return Repair("nothing")
    spoils = periods.days_touched(Period(listed[0], listed[-1]) if listed else runs, written)
    if written.first is None:
        spoils = Period(periods.around([runs, *inputs.values()]).first, spoils.last)
    if build.replaces_whole_tables:
        damage.runs.update(dict.fromkeys(build.flow.writes, runs))
        return Repair("latest" if build.is_dated else "once", spoils=spoils)
    staged_by = tuple(dict.fromkeys(damage.builds.staging_jobs(build)))
    lost = tuple(read for read in _lost_inputs(build, damage) if read not in damage.builds.staged_in_its_dag(build))
    return Repair("runs", runs, spoils, widened, staged_by, lost)


def _runs_reading(relation: Relation, days: Period, build: Build, damage: _Damage) -> Period:
    if relation in damage.builds.staged_in_its_dag(build):
        if relation in damage.runs:
            return damage.runs[relation]
        stager = damage.builds.stager_of(relation)
        spans = [_written_days(stager, damage.builds)] if stager else []
    else:
        spans = [read.days or ANY_DAYS for read in build.reads if read.relation == relation]
    return periods.around(periods.runs_touching(days, span, build.clock) for span in spans or [ANY_DAYS])


def _written_days(build: Build, builds: Builds) -> Days:
    if written := days_around([write.days for write in build.writes]):
        return written
    if not builds.keeps_days_apart(build.flow):
        return ANY_DAYS
    # It passes on the days that it reads.
    stagers = builds.staged_in_its_dag(build).values()
    spans = [write.days for stager in stagers for write in stager.writes] or [read.days for read in build.reads]
    return days_around(spans) or ANY_DAYS


def _why_later_runs_too(build: Build, written: Days) -> str | None:
    if build.replaces_whole_tables:
        return None
    for read in build.reads:
        if read.relation in build.flow.writes and read.days != written:
            return f"each run builds on what earlier runs wrote to {read.relation}"
    for write in build.writes:
        if write.kind in ("merge", "amend") and write.days is None:
            return f"an old run overwrites rows of {write.relation} that later runs have changed"
    return None


def _why_more_runs(inputs: WrongDays, reading: Mapping[Relation, Period], damage: _Damage) -> str | None:
    for relation, runs in reading.items():
        days = inputs[relation]
        if days.last and not runs.last:
            return f"each run may read any earlier day of {relation}"
        if days.first and days.last and runs.first and runs.last and runs.last - runs.first > days.last - days.first:
            return f"each run reads several days of {relation}"
    return _earlier_widening(inputs, damage)


def _earlier_widening(inputs: WrongDays, damage: _Damage) -> str | None:
    origin = next((damage.unbounded_in[read] for read in inputs if read in damage.unbounded_in), None)
    return f"in {origin}, a wrong day may spoil any later one" if origin else None


def _lost_inputs(build: Build, damage: _Damage) -> tuple[Relation, ...]:
    """A table that is built whole needs nothing of the past."""
    if not build.writes or build.replaces_whole_tables:
        return ()
    return tuple(read for read in build.flow.reads if read not in build.flow.writes and damage.builds.stager_of(read))
