"""Chooses the least set of fixes.

Each gap gets the first fix that fits the draft of the schedule. One that only adds links is chosen on those graphs;
any other is tried on the few DAGs that it concerns. The whole is then judged once, with all of them.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.changes import Fix, suggestion_id
from dbt_lineage_guard.features.fixes.planner.candidates import Candidates, ref_fix
from dbt_lineage_guard.features.fixes.planner.draft import Draft
from dbt_lineage_guard.features.fixes.planner.gaps import Gap, GapKind, gaps_of
from dbt_lineage_guard.features.fixes.planner.house import House
from dbt_lineage_guard.features.fixes.planner.links import Links, links_of, sure_links
from dbt_lineage_guard.features.fixes.planner.merging import Merger
from dbt_lineage_guard.features.fixes.planner.naming import named
from dbt_lineage_guard.features.fixes.planner.prices import Prices
from dbt_lineage_guard.features.fixes.planner.trial import (
    State,
    harm_between,
    judge_with,
    part_of,
    with_their_starters,
)
from dbt_lineage_guard.features.fixes.results import Price
from dbt_lineage_guard.graphs.starts import run_times
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.model.job_ids import JobId, dag_of, job_id
from dbt_lineage_guard.reconciler.comparison import Subject, subject_of
from dbt_lineage_guard.reconciler.reconcile import Levels, worst_first
from dbt_lineage_guard.reconciler.rules import previous_run_read, rule_of
from dbt_lineage_guard.system.programs import Counted, Progress, quiet

# After this many plans have failed their check, a fix that is withdrawn gets no other in its place.
_MOST_PLANS = 4


class Planned(Struct, frozen=True):
    fix: Fix
    # The findings of the unchanged project that it closes.
    closes: tuple[Finding, ...]
    price: Price
    # Findings that could no longer be fixed once it is in.
    rules_out: tuple[Subject, ...] = ()
    # The ids of the other fixes that it counts on.
    requires: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return self.fix.id


def plan_fixes(
    start: State,
    levels: Levels,
    house: House,
    rejected: Collection[str] = (),
    seconds: Mapping[str, float] | None = None,
    progress: Progress = quiet,
) -> list[Planned]:
    """`rejected` are the ids of findings that need no fix, and `seconds` what jobs are known to take."""
    gaps = [gap for finding in start.findings if finding.id not in rejected for gap in gaps_of(finding, start.graphs)]
    if not gaps:
        return []
    prices, withdrawn, plans = Prices(start.graphs, seconds or {}), set[str](), 0
    refs = _ref_fixes(gaps, start, house)
    while True:
        if plans < _MOST_PLANS:
            chooser = _Chooser(gaps, start, levels, house, withdrawn)
            chooser.choose(refs, prices, progress)
            plans += 1
        planned = chooser.planned(prices)
        progress("Checking the fixes together")
        blamed = _blamed([step for step in planned if not step.rules_out], chooser.draft, start, levels)
        if not blamed:
            return planned
        withdrawn.update(step.id for step in blamed)
        for step in blamed:
            chooser.draft.remove(step.id)


def _ref_fixes(gaps: Sequence[Gap], start: State, house: House) -> dict[Gap, Fix]:
    found = {gap: fix for gap in gaps if gap.kind == "ref" and (fix := ref_fix(gap, start.graphs))}
    by_id: dict[str, Fix] = {}
    for fix in found.values():
        earlier = by_id.get(fix.id, fix)
        by_id[fix.id] = replace(earlier, changes=tuple(dict.fromkeys((*earlier.changes, *fix.changes))))
    writable = [fix for fix in by_id.values() if house.can_write(fix)]
    kept = {fix.id for fix in house.harmless_refs(writable)} if writable else set()
    return {gap: by_id[fix.id] for gap, fix in found.items() if fix.id in kept}


def _blamed(planned: Sequence[Planned], draft: Draft, start: State, levels: Levels) -> list[Planned]:
    """Judges the whole with the fixes, and gives those that do not keep their promise."""
    after = judge_with((step.fix for step in planned), start.graphs.pipeline, levels) if planned else start
    if after is None:
        return list(planned)
    blamed = {step.id: step for step in planned if not after.subjects.isdisjoint(map(subject_of, step.closes))}
    for finding in harm_between(start, after):
        blamed |= {step.id: step for step in _suspects(finding, planned, draft)}
    return list(blamed.values())


def _suspects(finding: Finding, planned: Sequence[Planned], draft: Draft) -> Sequence[Planned]:
    """The fixes that may have brought a finding about, by the narrowest sign that there is."""
    job = finding.job or JobId("")
    on_the_way = {key for writer in finding.writers for key in draft.fixes_between(job, writer)[-1:]}
    dags = {dag_of(key) for key in (job, *finding.writers)}
    return (
        [step for step in planned if job in _tasks_made_by(step.fix)]
        or [step for step in planned if step.id in on_the_way]
        or [step for step in planned if _follows(job, step.fix)]
        or [step for step in planned if dags & changes.dags_changed_by(step.fix)]
        or [step for step in planned if any(isinstance(change, changes.NewSchedule) for change in step.fix.changes)]
        or planned
    )


def _follows(sensor: JobId, fix: Fix) -> bool:
    """True if the fix puts a reader behind the sensor, which may then wait for the wrong run."""
    edges = (change for change in fix.changes if isinstance(change, changes.AddEdge))
    return any(job_id(edge.dag, edge.upstream) == sensor for edge in edges)


def _tasks_made_by(fix: Fix) -> list[JobId]:
    made = (change for change in fix.changes if isinstance(change, (changes.NewTask, changes.RepairSensor)))
    return [job_id(change.dag, change.task) for change in made]


class _Chooser:
    def __init__(
        self, gaps: Sequence[Gap], start: State, levels: Levels, house: House, withdrawn: Collection[str]
    ) -> None:
        self.draft = Draft(start.graphs)
        self._gaps, self._start, self._levels, self._house, self._withdrawn = gaps, start, levels, house, withdrawn
        self._candidates = Candidates(gaps, start.graphs, self.draft, house)
        self._by_dag: dict[str, list[Gap]] = {}
        for gap in gaps:
            self._by_dag.setdefault(dag_of(gap.job or JobId("")), []).append(gap)
        # For each DAG, the ids of the fixes that change it, and the DAGs that were tried together with it.
        self._changing: dict[str, dict[str, None]] = {}
        self._tried_with: dict[str, set[str]] = {}
        self._last_trial: tuple[object, State | None] = (None, None)
        # The fixes that rule others out, each with its paths, its gaps and what it rules out.
        self._choices: dict[str, tuple[Fix, Links, list[Gap], tuple[Subject, ...]]] = {}

    def choose(self, refs: Mapping[Gap, Fix], prices: Prices, progress: Progress) -> None:
        schedule, ordered = self._start.graphs.schedule, self._in_order()
        for gap, fix in refs.items():
            if fix.id not in self._withdrawn:
                self.draft.settled[gap] = fix.id
                if fix.id not in self.draft.fixes and (links := links_of(fix, schedule)):
                    self._add(fix, links)
        for done, gap in enumerate(ordered):
            progress(Counted("Choosing fixes", done, len(ordered)))
            if gap.kind != "ref" and self.draft.fixes_closing(gap) is None:
                self._close(gap)
        merger = Merger(self.draft, self._gaps, schedule, prices, self._house)
        merger.drop_what_is_implied()
        merger.merge_twins(self._withdrawn)
        merger.merge_sensors(self._withdrawn)
        merger.merge_gates()
        merger.drop_what_is_implied()

    def _in_order(self) -> list[Gap]:
        """Early readers of late writers first, since their fixes imply the most."""
        rank = self.draft.ranks()

        def order(gap: Gap) -> tuple[int, int, int, str, str]:
            latest = max((rank.get(key, 0) for key in gap.after), default=0)
            job = gap.job or ""
            return get_args(GapKind).index(gap.kind), rank.get(job, 0), -latest, job, gap.finding.relation or ""

        return sorted(self._gaps, key=order)

    def _close(self, gap: Gap) -> None:
        choice = None
        for alone in self._candidates.for_gap(gap):
            earlier = self.draft.fixes.get(alone.id)
            fix = _shared(earlier, alone) if earlier else alone
            if fix is None or fix.id in self._withdrawn or not self._house.can_write(fix):
                continue
            links, closed = links_of(fix, self._start.graphs.schedule), [gap] * (gap.kind == "sensor-repair")
            if links is None or self._goes_further_up(alone):
                links, closed = self._tried(fix, gap)
            if links is None:
                continue
            displaced = self.draft.remove(fix.id) if earlier else None
            if displaced:
                links = Links(links.drawn | displaced[1].drawn, links.sure | displaced[1].sure)
            self._add(fix, links)
            works = gap in closed or self.draft.fixes_closing(gap) is not None
            if works and (not self.draft.closes_a_cycle(fix.id) or _looks_back(fix)):
                turned = self.draft.needs_turned_by(fix.id)
                if not turned:
                    self.draft.settled.update((other, fix.id) for other in closed if other not in self.draft.settled)
                    return
                choice = choice or (alone, links, tuple(("need", need.job.id, str(need.relation)) for need in turned))
            self.draft.remove(fix.id)
            if displaced:
                self._add(*displaced)
        if choice:
            self._offer_as_a_choice(gap, *choice)

    def _goes_further_up(self, fix: Fix) -> bool:
        """True for a new task before the parents of a reader whose trigger rule the draft cannot see through."""
        task, jobs = fix.changes[-1], self._start.graphs.pipeline.jobs
        if not (isinstance(task, changes.NewTask) and fix.downstream) or jobs[fix.downstream].task in task.before:
            return False
        return not any(self.draft.is_sure_before(job_id(task.dag, name), fix.downstream) for name in task.before)

    def _add(self, fix: Fix, links: Links) -> None:
        self.draft.add(fix, links)
        for dag in changes.dags_changed_by(fix):
            self._changing.setdefault(dag, {})[fix.id] = None

    def _offer_as_a_choice(self, gap: Gap, fix: Fix, links: Links, rules_out: tuple[Subject, ...]) -> None:
        """One side of a choice may be rejected, so it shares no sensor with the other fixes."""
        key = suggestion_id(fix.id, gap.job or "")
        links = links_of(fix, self._start.graphs.schedule) or links
        self._choices.setdefault(key, (replace(fix, id=key), links, [], rules_out))[2].append(gap)

    def _tried(self, fix: Fix, gap: Gap) -> tuple[Links | None, list[Gap]]:
        """Judges the DAGs that a fix concerns. Gives its links and the gaps that it closes, if it does no harm."""
        graphs, dags = self._start.graphs, self._dags_concerned(fix, gap)
        keys = {key: None for dag in sorted(dags) for key in self._changing.get(dag, ()) if key in self.draft.fixes}
        chosen, part = [self.draft.fixes[key] for key in keys], part_of(graphs, dags)
        if self._last_trial[0] != (dags, chosen):
            self._last_trial = ((dags, chosen), judge_with(chosen, part, self._levels))
        before, after = self._last_trial[1], judge_with([*chosen, fix], part, self._levels)
        if before is None or after is None or not gap.is_closed_in(after) or _changes_a_pace(before, after):
            return None, []
        # The draft tells a read that is turned round, since that makes a choice.
        if any(rule_of(finding) is not previous_run_read.RULE for finding in harm_between(before, after)):
            return None, []
        for dag in changes.dags_changed_by(fix):
            self._tried_with.setdefault(dag, set()).update(dags)
        nearby = (
            other for dag in sorted(dags) for other in self._by_dag.get(dag, ()) if dags.issuperset(_dags_of(other))
        )
        closed = [other for other in nearby if other.is_closed_in(after) and not other.is_closed_in(before)]
        old, new = before.graphs.schedule, after.graphs.schedule
        drawn = frozenset(new.paths.drawn.edges - old.paths.drawn.edges)
        return Links(drawn, frozenset(sure_links(new)) - frozenset(sure_links(old))), [gap, *closed]

    def _dags_concerned(self, fix: Fix, gap: Gap) -> frozenset[str]:
        dags = {*_dags_of(gap), *changes.dags_changed_by(fix), *(target.dag for target in changes.sensor_targets(fix))}
        for change in (change for change in fix.changes if isinstance(change, changes.ScheduleOnAssets)):
            dags.update(dag_of(key) for _, key in change.assets)
        for dag in [dag for dag in dags if not self._start.graphs.pipeline.dags[dag].clock]:
            dags |= self._tried_with.get(dag, set())
        return with_their_starters(sorted(dags), self._start.graphs)

    def planned(self, prices: Prices) -> list[Planned]:
        closes: dict[str, dict[Finding, None]] = {}
        requires: dict[str, dict[str, None]] = {}
        by_finding: dict[Finding, list[list[str]]] = {}
        for gap in self._gaps:
            keys = self.draft.fixes_closing(gap) or []
            by_finding.setdefault(gap.finding, []).append(keys if self.draft.fixes.keys() >= set(keys) else [])
        for finding, ways in by_finding.items():
            for way in ways if all(ways) else ():
                closes.setdefault(way[-1], {})[finding] = None
                requires.setdefault(way[-1], {}).update((key, None) for other in ways for key in other)
        # A fix that is only counted on shows the findings that it helps to close.
        for finding, ways in by_finding.items():
            for key, last in [(key, way[-1]) for way in ways if all(ways) for key in way if key not in closes]:
                closes[key], requires[key] = {finding: None}, requires[last]
        steps = [
            Planned(
                fix,
                tuple(sorted(closes[key], key=worst_first)),
                prices.of(fix, self.draft.links[key].drawn),
                requires=tuple(other for other in requires[key] if other != key),
            )
            for key, fix in self.draft.fixes.items()
            if key in closes
        ]
        steps += self._open_choices(prices)
        fixes = named((step.fix for step in steps), self._start.graphs.pipeline, self._house)
        return [replace(step, fix=fix) for step, fix in zip(steps, fixes, strict=True)]

    def _open_choices(self, prices: Prices) -> Iterator[Planned]:
        for fix, links, gaps, rules_out in self._choices.values():
            if findings := dict.fromkeys(gap.finding for gap in gaps if self.draft.fixes_closing(gap) is None):
                yield Planned(fix, tuple(findings), prices.of(fix, links.drawn), rules_out)


def _dags_of(gap: Gap) -> Iterable[str]:
    return map(dag_of, filter(None, (gap.job, *gap.after, *gap.finding.writers)))


def _shared(earlier: Fix, fix: Fix) -> Fix | None:
    """A DAG's readers share one sensor for each thing that they wait for."""
    mine, theirs = fix.changes[-1], earlier.changes[-1]
    if not (isinstance(mine, changes.NewTask) and isinstance(theirs, changes.NewTask)):
        return None
    task = replace(theirs, before=tuple(dict.fromkeys((*theirs.before, *mine.before))))
    return replace(earlier, changes=(*earlier.changes[:-1], task))


def _looks_back(fix: Fix) -> bool:
    """The team's own sensor may close a cycle of DAGs, as long as that leads to an earlier run."""
    return fix.kind == "sensor-repair" and any(target.dates.delta_seconds > 0 for target in changes.sensor_targets(fix))


def _changes_a_pace(before: State, after: State) -> bool:
    """True if some DAG would run less than half as often."""
    old, new = before.graphs.schedule.starts.cadence, after.graphs.schedule.starts.cadence
    return any(2 * len(run_times(new[dag])) < len(run_times(old[dag])) for dag in old if old[dag] != new[dag])
