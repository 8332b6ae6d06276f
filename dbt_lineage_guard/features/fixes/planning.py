"""Chooses the least set of fixes. Each is tried on top of those before it, and kept only if it is still needed."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.candidates import Fix, Identity, candidates, shared
from dbt_lineage_guard.features.fixes.in_bulk import Chosen, plain_fixes
from dbt_lineage_guard.features.fixes.trial import changed
from dbt_lineage_guard.graphs.ordering import order_jobs
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Finding, Severity
from dbt_lineage_guard.model.pipeline import Pipeline
from dbt_lineage_guard.reconciler.comparison import Subject, gone, new_or_worse, subject_of
from dbt_lineage_guard.reconciler.needs import Graphs, Need, graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile, worst_first
from dbt_lineage_guard.reconciler.rules import rule_of

# Trying one fix means judging the whole project again. Past this many gaps, plain fixes are tried all at once.
FEW_GAPS = 30


class State(NamedTuple):
    graphs: Graphs
    findings: tuple[Finding, ...]
    # The unmet ones, by job and relation.
    needs: dict[tuple[str | None, str | None], Need]


class Planned(NamedTuple):
    fix: Fix
    # The findings of the unchanged project that it closes.
    closes: tuple[Finding, ...]
    # Findings that could no longer be fixed once it is in.
    rules_out: tuple[Subject, ...] = ()
    # The ids of the other fixes that it counts on, where that is known without trying.
    requires: tuple[str, ...] | None = None

    @property
    def id(self) -> str:
        return suggestion_id(self.fix.kind, *self.fix.identity)


def suggestion_id(*identity: str) -> str:
    return sha256("\0".join(identity).encode()).hexdigest()[:10]


class Planner:
    def __init__(
        self,
        pipeline: Pipeline,
        levels: Mapping[str, Severity | Literal["off"]],
        quiet: Collection[str],
        can_add_refs: Callable[[Sequence[changes.Change]], bool],
    ) -> None:
        """`quiet` are the ids of findings that need no fix."""
        self._levels, self._quiet, self._can_add_refs = levels, quiet, can_add_refs
        self.start = self._judged(graphs_of(pipeline))
        self._last: tuple[list[Fix], State] = ([], self.start)

    def state_with(self, fixes: Iterable[Fix]) -> State | None:
        """None if the changes close a cycle of tasks, or refer to a task that only another fix adds."""
        try:
            graphs = graphs_of(changed(self.start.graphs.pipeline, (change for fix in fixes for change in fix.changes)))
        except (InputError, KeyError):
            return None
        return self._judged(graphs)

    def _judged(self, graphs: Graphs) -> State:
        needs = (need for need in graphs.needs if not need.is_met)
        return State(graphs, reconcile(graphs, self._levels), {(n.job.id, str(n.relation)): n for n in needs})

    def harm(self, before: State, after: State) -> list[Finding]:
        """New errors and warnings, and needs that a wait could no longer meet."""
        earlier = {finding.id: finding for finding in before.findings}
        turned = [finding for finding in after.findings if _is_out_of_reach(finding, earlier.get(finding.id))]
        return [
            *turned,
            *(finding for finding in new_or_worse(after.findings, before.findings) if finding.severity != "info"),
        ]

    def plan(self, few_gaps: int = FEW_GAPS) -> list[Planned]:
        """A fix that would leave another gap with a new finding is withdrawn, and the plan made again."""
        quiet = {subject_of(finding) for finding in self.start.findings if finding.id in self._quiet}
        unmet = (finding for key, finding in _by_subject(self.start).items() if key[0] == "need" and key not in quiet)
        gaps = [
            (finding, self.start.needs[finding.job, finding.relation]) for finding in sorted(unmet, key=worst_first)
        ]
        withdrawn: set[Identity] = set()
        while True:
            plain = plain_fixes(gaps, self.start.graphs, withdrawn) if len(gaps) > few_gaps else []
            chosen, contested, state = self._choose([planned.fix for planned in plain], quiet, withdrawn)
            new = {finding.id for finding in state.findings if finding.severity != "info"}
            new -= {finding.id for finding in self.start.findings}
            if not new:
                settled = self._settled(plain, set(chosen))
                return [*settled, *self._with_findings(settled, chosen, state, quiet), *contested]
            withdrawn.add(self._first_to_cause(new, chosen).identity)

    def _first_to_cause(self, new: Collection[str], chosen: list[Fix]) -> Fix:
        def causes(count: int) -> bool:
            state = self.state_with(chosen[:count])
            return state is not None and any(finding.id in new for finding in state.findings)

        return chosen[bisect_left(range(1, len(chosen)), True, key=causes)]

    def _choose(
        self, chosen: list[Fix], quiet: Collection[Subject], withdrawn: Collection[Identity]
    ) -> tuple[list[Fix], list[Planned], State]:
        contested: dict[str, Planned] = {}
        state = self._state_after(chosen)
        open_findings = _by_subject(state)
        for subject in (planned for planned in self._in_order(quiet) if planned in open_findings):
            outcome = self._first_that_works(open_findings[subject], chosen, state, withdrawn)
            if isinstance(outcome, Planned):
                same = contested.get(outcome.id)
                contested[outcome.id] = same._replace(closes=same.closes + outcome.closes) if same else outcome
            elif outcome:
                chosen, state = outcome
                open_findings = _by_subject(state)
        return chosen, list(contested.values()), state

    def _state_after(self, fixes: list[Fix]) -> State:
        """The steps of a plan often ask for the same state one after another."""
        if fixes != self._last[0]:
            self._last = (fixes.copy(), self.state_with(fixes) or self.start)
        return self._last[1]

    def _settled(self, plain: list[Chosen], chosen: Collection[Fix]) -> list[Planned]:
        """The plain fixes that are as they were chosen, with the findings that the rules agree they close."""
        kept = {planned.fix.identity: planned for planned in plain if planned.fix in chosen}
        remaining = _by_subject(self._state_after([planned.fix for planned in kept.values()]))
        settled = []
        for fix, claims in kept.values():
            closes = [claim for claim in claims if subject_of(claim) not in remaining]
            others = (kept[key].fix for close in closes for key in claims[close] if key in kept)
            requires = tuple(dict.fromkeys(Planned(other, ()).id for other in others))
            settled += [Planned(fix, tuple(sorted(closes, key=worst_first)), requires=requires)] if closes else []
        return settled

    def _in_order(self, quiet: Collection[Subject]) -> list[Subject]:
        """Early readers of late writers first, since their fixes imply the most. Tests are gated last."""
        level = order_jobs(self.start.graphs.pipeline, self.start.graphs.schedule, {}).timetable.level

        def order(finding: Finding) -> tuple[bool, bool, int, int, str, str]:
            latest = max((level[writer] for writer in finding.writers), default=0)
            first, last = (remedy in rule_of(finding).remedies for remedy in ("sensor-repair", "test-gate"))
            return not first, last, level.get(finding.job or "", 0), -latest, finding.job or "", finding.relation or ""

        return [
            subject
            for subject in dict.fromkeys(map(subject_of, sorted(self.start.findings, key=order)))
            if subject not in quiet
        ]

    def _first_that_works(
        self, finding: Finding, chosen: list[Fix], state: State, withdrawn: Collection[Identity]
    ) -> tuple[list[Fix], State] | Planned | None:
        """The fixes and the state with the finding closed; or a fix that rules others out; or nothing."""
        need = state.needs.get((finding.job, finding.relation))
        contested = None
        for fix in (
            candidate for candidate in candidates(finding, need, state.graphs) if candidate.identity not in withdrawn
        ):
            fixes = _joined(chosen, fix)
            after = self.state_with(fixes)
            if after is None or subject_of(finding) in map(subject_of, after.findings):
                continue
            if fix.kind == "dbt-ref" and not self._can_add_refs(fix.changes):
                continue
            harm = self.harm(state, after)
            if not harm:
                return fixes, after
            if contested is None and all(
                finding.rule == "previous-run-read" or finding.timing == "on-demand" for finding in harm
            ):
                own = tuple(
                    other_finding
                    for other_finding in self.start.findings
                    if subject_of(other_finding) == subject_of(finding)
                )
                contested = Planned(_apart(fix, finding), own, tuple(map(subject_of, harm)))
        return contested

    def _needed(self, settled: list[Fix], tried: list[Fix], state: State) -> list[Fix]:
        """Leaves out each fix that later ones have come to imply."""
        remaining = {finding.id for finding in state.findings}
        for fix in [
            candidate
            for candidate in tried
            if candidate.kind in ("edge", "task-sensor", "table-sensor", "freshness-gate")
        ]:
            others = [candidate for candidate in tried if candidate is not fix]
            without = self.state_with([*settled, *others])
            if without and all(
                finding.id in remaining or finding.rule == "order-only-edge" for finding in without.findings
            ):
                tried = others
        return tried

    def _with_findings(
        self, settled: list[Planned], chosen: list[Fix], state: State, quiet: Collection[Subject]
    ) -> Iterator[Planned]:
        """The chosen fixes that are not settled, and still needed."""
        made = [planned.fix for planned in settled]
        before, known = self._state_after(made), set(made)
        for fix in self._needed(made.copy(), [planned for planned in chosen if planned not in known], state):
            made.append(fix)
            after = self.state_with(made) or before
            closed = {subject_of(finding) for finding in gone(after.findings, before.findings)}
            own = (
                finding
                for finding in self.start.findings
                if subject_of(finding) in closed and subject_of(finding) not in quiet
            )
            yield Planned(fix, tuple(finding for finding in own if finding.rule != "order-only-edge"))
            before = after


def _by_subject(state: State) -> dict[Subject, Finding]:
    return {subject_of(finding): finding for finding in reversed(state.findings)}


def _is_out_of_reach(finding: Finding, earlier: Finding | None) -> bool:
    """Whether its scheduled writers have all come to run after the reader. One run by hand may be left."""
    if earlier is None:
        return finding.rule == "previous-run-read"
    return finding.timing == "on-demand" != earlier.timing


def _joined(chosen: list[Fix], fix: Fix) -> list[Fix]:
    for index, other in enumerate(chosen):
        if both := shared(other, fix):
            return [*chosen[:index], both, *chosen[index + 1 :]]
    return [*chosen, fix]


def _apart(fix: Fix, finding: Finding) -> Fix:
    """One side of a choice may be rejected, so it shares no sensor with the other fixes."""
    reader = re.sub(r"\W", "_", (finding.job or "").partition(":")[2].lower(), flags=re.ASCII)
    own = (
        replace(change, task=f"{change.task}_in_{reader}") if isinstance(change, changes.NewTask) else change
        for change in fix.changes
    )
    return fix._replace(changes=tuple(own), identity=(*fix.identity, reader))
