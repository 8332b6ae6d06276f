"""Which tasks of a DAG will not run once one of them has failed or been skipped, or a branch has chosen."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from dbt_lineage_guard.graphs.facts import IMPOSSIBLE, OVER, UNFAILED, UNSUCCESSFUL, Bits, all_of, any_of
from dbt_lineage_guard.graphs.trigger_rules import State, rule_named, state_after, waits_for_every_parent
from dbt_lineage_guard.model.pipeline import Job

_NO_SUCCESS: tuple[State, ...] = ("failed", "upstream_failed", "skipped")


def children_of(jobs: Sequence[Job]) -> dict[str, list[Job]]:
    children: dict[str, list[Job]] = {job.task: [] for job in jobs}
    for job in jobs:
        for parent in job.parents:
            children[parent].append(job)
    return children


def descendants_of(tasks: Iterable[str], children: Mapping[str, Sequence[Job]]) -> set[str]:
    found: set[str] = set()
    pending = list(tasks)
    while pending:
        new = {child.task for child in children.get(pending.pop(), ())} - found
        found |= new
        pending += new
    return found


def skipped_by(branch: Job, children: Mapping[str, Sequence[Job]]) -> list[list[Job]] | None:
    """For each choice that it can make, the children that it then skips. None if its choices are not known."""
    own = children[branch.task]
    if branch.traits.short_circuits:
        return [[], [child for child in own if not child.traits.is_teardown]]
    if branch.traits.choices is None:
        return None
    # Airflow also follows a child that comes after a chosen task.
    followed = ({*choice, *descendants_of(choice, children)} for choice in branch.traits.choices)
    return [[child for child in own if child.task not in tasks] for tasks in followed]


def usual_states(jobs: Sequence[Job], skipped: Collection[str] = ()) -> dict[str, State]:
    """How each task of a DAG ends if nothing fails, and only those given are skipped by a branch."""
    states: dict[str, State] = {}
    for job in jobs:
        parents = [states[parent] for parent in job.parents]
        states[job.task] = "skipped" if job.task in skipped else state_after(job.trigger_rule, parents)
    return states


def always_skipped_among(tasks: Collection[str], jobs: Sequence[Job]) -> str | None:
    """Why at least one of the tasks is skipped in every run in which nothing fails, if that is so."""
    states = usual_states(jobs)
    for job in jobs:
        if job.task in tasks and states[job.task] == "skipped":
            return f"{job.task} is skipped unless something goes wrong"
    children = children_of(jobs)
    for branch in (job for job in jobs if job.skips_children):
        runs = [usual_states(jobs, {child.task for child in skipped}) for skipped in skipped_by(branch, children) or ()]
        if runs and all(any(run[task] == "skipped" for task in tasks) for run in runs):
            return f"{branch.task} skips at least one of them in every run"
    return None


class RuledOut:
    """The facts that follow for the later tasks of one DAG. `jobs` come parents first."""

    def __init__(self, jobs: Sequence[Job], bits: Bits, *, is_needed: bool) -> None:
        self._bits, self._children = bits, children_of(jobs)
        self._jobs = {job.task: job for job in jobs}
        self._after: dict[tuple[str, State], int] = {}
        self._choices: dict[str, list[tuple[set[str], int]] | None] = {}
        # For a branch whose choices are not known: by child, what follows if that child is skipped.
        self._skipped_along: dict[str, dict[str, int]] = {}
        for job in reversed(jobs if is_needed else ()):
            for state in _NO_SUCCESS:
                children = self._children[job.task]
                self._after[job.task, state] = all_of(self._for_child(child, job, state) for child in children)

    def after(self, job: Job, state: State) -> int:
        return self._after.get((job.task, state), 0)

    def if_followed(self, branch: Job, child: Job) -> int:
        choices = self._choices_of(branch)
        return 0 if choices is None else any_of(facts for skipped, facts in choices if child.task not in skipped)

    def if_skipped(self, branch: Job, child: Job) -> int:
        """What follows if the branch skips the child. Whatever it chose, the children before that one are skipped."""
        choices = self._choices_of(branch)
        if choices is not None:
            return any_of(facts for skipped, facts in choices if child.task in skipped)
        if branch.task not in self._skipped_along:
            along = self._skipped_along[branch.task] = dict.fromkeys(
                (job.task for job in self._children[branch.task]), 0
            )
            for sibling in self._children[branch.task]:
                for later in descendants_of([sibling.task], self._children) & along.keys():
                    along[later] |= self._skipped_by_a_branch(sibling)
        return self._skipped_along[branch.task][child.task]

    def _choices_of(self, branch: Job) -> list[tuple[set[str], int]] | None:
        if branch.task not in self._choices:
            choices = skipped_by(branch, self._children)
            found = [
                ({child.task for child in skipped}, all_of(map(self._skipped_by_a_branch, skipped)))
                for skipped in choices or ()
            ]
            self._choices[branch.task] = found or None
        return self._choices[branch.task]

    def _skipped_by_a_branch(self, child: Job) -> int:
        if not waits_for_every_parent(child.trigger_rule, len(child.parents)):
            return 0  # It may be running already.
        is_decided = len(child.parents) == 1 and not child.traits.needs_success
        return self._never_runs(child, ["skipped"] if is_decided else self._ends_without_running(child), UNFAILED)

    def _for_child(self, child: Job, parent: Job, state: State) -> int:
        if child.traits.is_teardown:
            return 0
        unfailed = UNFAILED if state == "skipped" else 0
        if len(child.parents) == 1 and parent.instance_count == 1 and not child.traits.needs_success:
            own_state = state_after(child.trigger_rule, [state])
            return 0 if own_state == "success" else self._never_runs(child, [own_state], unfailed)
        wanted = rule_named(child.trigger_rule).runs.every
        if wanted and state not in wanted:
            return self._never_runs(child, self._ends_without_running(child), unfailed)
        return 0

    def _ends_without_running(self, job: Job) -> list[State]:
        rule, is_stopped = rule_named(job.trigger_rule), bool(job.traits.needs_success)
        follows_a_branch = any(self._jobs[parent].skips_children for parent in job.parents)
        possible: dict[State, object] = {
            "skipped": rule.skipped or is_stopped or follows_a_branch,
            "upstream_failed": rule.upstream_failed or is_stopped,
        }
        return [state for state, is_possible in possible.items() if is_possible]

    def _never_runs(self, job: Job, states: Iterable[State], unfailed: int) -> int:
        later = any_of(self.after(job, state) for state in states)
        return self._bits.of(job.id, OVER | UNSUCCESSFUL | unfailed) | (0 if later == IMPOSSIBLE else later)
