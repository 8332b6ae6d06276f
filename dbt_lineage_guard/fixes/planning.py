"""Chooses the least set of fixes. Each is tried on top of those before it, and kept only if it is still needed."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.fixes.candidates import Fix, candidates
from dbt_lineage_guard.fixes.trial import changed
from dbt_lineage_guard.model import changes
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.model.findings import Finding, Severity
from dbt_lineage_guard.model.pipeline import Pipeline
from dbt_lineage_guard.reconciler.comparison import Subject, gone, new_or_worse, subject_of
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile


class State(NamedTuple):
    graphs: Graphs
    findings: tuple[Finding, ...]


class Planned(NamedTuple):
    fix: Fix
    # The findings of the unchanged project that it closes.
    closes: tuple[Finding, ...]
    # Findings that could no longer be fixed once it is in.
    rules_out: tuple[Subject, ...] = ()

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
        graphs = graphs_of(pipeline)
        self.start = State(graphs, reconcile(graphs, levels))

    def state_with(self, fixes: Iterable[Fix]) -> State | None:
        """None if the changes close a cycle of tasks, or refer to a task that only another fix adds."""
        try:
            graphs = graphs_of(changed(self.start.graphs.pipeline, (each for fix in fixes for each in fix.changes)))
        except (InputError, KeyError):
            return None
        return State(graphs, reconcile(graphs, self._levels))

    def harm(self, before: State, after: State) -> list[Finding]:
        """New errors and warnings, and needs that a wait could no longer meet."""
        earlier = {each.id: each for each in before.findings}
        turned = [each for each in after.findings if _is_out_of_reach(each, earlier.get(each.id))]
        return [*turned, *(each for each in new_or_worse(after.findings, before.findings) if each.severity != "info")]

    def plan(self) -> list[Planned]:
        """A fix that would leave another gap with a new finding is withdrawn, and the plan made again."""
        quiet = {subject_of(each) for each in self.start.findings if each.id in self._quiet}
        withdrawn: set[tuple[str, ...]] = set()
        while True:
            chosen, contested, state = self._choose(quiet, withdrawn)
            left = {each.id for each in state.findings if each.severity != "info"} - {
                each.id for each in self.start.findings
            }
            if not left:
                return [*self._with_findings(self._needed(chosen, state), quiet), *contested]
            states = ((fix, self.state_with(chosen[:count])) for count, fix in enumerate(chosen, start=1))
            withdrawn.add(
                next(fix.identity for fix, then in states if then and any(each.id in left for each in then.findings))
            )

    def _choose(
        self, quiet: Collection[Subject], withdrawn: Collection[tuple[str, ...]]
    ) -> tuple[list[Fix], list[Planned], State]:
        chosen: list[Fix] = []
        contested: dict[str, Planned] = {}
        state = self.start
        for subject in self._in_order(quiet):
            finding = next((each for each in state.findings if subject_of(each) == subject), None)
            if finding is None:
                continue
            outcome = self._first_that_works(finding, chosen, state, withdrawn)
            if isinstance(outcome, Planned):
                same = contested.get(outcome.id)
                contested[outcome.id] = same._replace(closes=same.closes + outcome.closes) if same else outcome
            elif outcome:
                chosen, state = outcome
        return chosen, list(contested.values()), state

    def _in_order(self, quiet: Collection[Subject]) -> list[Subject]:
        """Early readers of late writers first, since their fixes imply the most. Tests are gated last."""
        level = self.start.graphs.schedule.paths.levels(self.start.graphs.pipeline.jobs)

        def order(finding: Finding) -> tuple[bool, bool, int, int, str, str]:
            latest = max((level[writer] for writer in finding.writers), default=0)
            first, last = finding.rule == "broken-sensor", finding.rule == "ungated-test"
            return not first, last, level.get(finding.job or "", 0), -latest, finding.job or "", finding.relation or ""

        return [
            each for each in dict.fromkeys(map(subject_of, sorted(self.start.findings, key=order))) if each not in quiet
        ]

    def _first_that_works(
        self, finding: Finding, chosen: list[Fix], state: State, withdrawn: Collection[tuple[str, ...]]
    ) -> tuple[list[Fix], State] | Planned | None:
        """The fixes and the state with the finding closed; or a fix that rules others out; or nothing."""
        need = next(
            (n for n in state.graphs.needs if (n.job.id, str(n.relation)) == (finding.job, finding.relation)), None
        )
        contested = None
        for fix in (each for each in candidates(finding, need, state.graphs) if each.identity not in withdrawn):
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
                each.rule == "previous-run-read" or each.timing == "on-demand" for each in harm
            ):
                own = tuple(each for each in self.start.findings if subject_of(each) == subject_of(finding))
                contested = Planned(_apart(fix, finding), own, tuple(map(subject_of, harm)))
        return contested

    def _needed(self, chosen: list[Fix], state: State) -> list[Fix]:
        """Leaves out each fix that later ones have come to imply."""
        remaining = {each.id for each in state.findings}
        for fix in [each for each in chosen if each.kind in ("edge", "task-sensor", "table-sensor", "freshness-gate")]:
            others = [each for each in chosen if each is not fix]
            without = self.state_with(others)
            if without and all(each.id in remaining or each.rule == "order-only-edge" for each in without.findings):
                chosen = others
        return chosen

    def _with_findings(self, chosen: list[Fix], quiet: Collection[Subject]) -> list[Planned]:
        planned, before = [], self.start
        for count, fix in enumerate(chosen, start=1):
            after = self.state_with(chosen[:count]) or before
            closed = {subject_of(each) for each in gone(after.findings, before.findings)}
            own = (each for each in self.start.findings if subject_of(each) in closed and subject_of(each) not in quiet)
            planned.append(Planned(fix, tuple(each for each in own if each.rule != "order-only-edge")))
            before = after
        return planned


def _is_out_of_reach(finding: Finding, earlier: Finding | None) -> bool:
    """Whether its scheduled writers have all come to run after the reader. One run by hand may be left."""
    if earlier is None:
        return finding.rule == "previous-run-read"
    return finding.timing == "on-demand" != earlier.timing


def _joined(chosen: list[Fix], fix: Fix) -> list[Fix]:
    """A DAG's readers share one sensor for each thing that they wait for."""
    for index, other in enumerate(chosen):
        mine, theirs = fix.changes[-1], other.changes[-1]
        if other.identity == fix.identity and isinstance(mine, changes.NewTask) and isinstance(theirs, changes.NewTask):
            shared = replace(theirs, before=tuple(dict.fromkeys((*theirs.before, *mine.before))))
            return [*chosen[:index], other._replace(changes=(*other.changes[:-1], shared)), *chosen[index + 1 :]]
    return [*chosen, fix]


def _apart(fix: Fix, finding: Finding) -> Fix:
    """One side of a choice may be rejected, so it shares no sensor with the other fixes."""
    reader = re.sub(r"\W", "_", (finding.job or "").partition(":")[2].lower(), flags=re.ASCII)
    own = (
        replace(each, task=f"{each.task}_in_{reader}") if isinstance(each, changes.NewTask) else each
        for each in fix.changes
    )
    return fix._replace(changes=tuple(own), identity=(*fix.identity, reader))
