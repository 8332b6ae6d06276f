"""What is sure at each moment of each task within one run of a DAG, from the trigger rules."""

from collections.abc import Callable, Sequence

from dbt_lineage_guard.graphs.facts import (
    DONE,
    IMPOSSIBLE,
    OVER,
    SUCCEEDED,
    UNFAILED,
    UNSUCCESSFUL,
    Bits,
    Moments,
    all_of,
    any_of,
    contradict,
)
from dbt_lineage_guard.graphs.skips import RuledOut
from dbt_lineage_guard.graphs.trigger_rules import (
    AMONG_SETUPS,
    FAILED,
    FINAL,
    SKIPPED,
    TEARDOWN,
    When,
    rule_named,
    waits_for_every_parent,
)
from dbt_lineage_guard.model.pipeline import Job

# The work grows with the square of this.
_MOST_PARENTS_FOR_CASES = 6


class RunOrder:
    def __init__(
        self, jobs: Sequence[Job], start: int, bits: Bits, ruled_out: RuledOut, waited_for: Callable[[Job], int]
    ) -> None:
        """`jobs` come parents first. `start` is sure when the run starts, and `waited_for` once a job succeeds."""
        self._start, self._bits, self._ruled_out, self._waited_for = start, bits, ruled_out, waited_for
        self._jobs = {job.task: job for job in jobs}
        self._successes = all_of(bits.of(job.id, SUCCEEDED) for job in jobs)
        self._group_facts: dict[str, int] = {}
        for job in jobs:
            if group := job.traits.mapped_group:
                self._group_facts[group] = self._group_facts.get(group, 0) | bits.of(job.id)
        # By task: once all of its instances are in a state, and once one of them is.
        self.whole: dict[str, Moments] = {}
        self.first: dict[str, Moments] = {}
        # By task: what is sure if a short circuit at or above it skips its children.
        self._cuts_off: dict[str, int] = {}
        for job in jobs:
            self.whole[job.task] = self._moments(job)
            self.first[job.task] = self._of_one_instance(job, self.whole[job.task])
            if job.traits.short_circuits == "descendants":
                self._cuts_off[job.task] &= self.first[job.task].success

    def _moments(self, job: Job) -> Moments:
        at_start, skipped, upstream_failed = self._decisions(job)
        at_start |= self._start
        over, unfailed = (self._start | self._bits.of(job.id, OVER | UNSUCCESSFUL | more) for more in (0, UNFAILED))
        if job.traits.skips_itself or job.instance_count in (None, 0):
            skipped &= at_start
        skipped &= self._skipped_by_branches(job)
        done = 0 if job.only_starts else self._bits.of(job.id, DONE)
        return Moments(
            at_start,
            success=at_start | done | self._waited_for(job),
            failed=at_start | over | self._ruled_out.after(job, "failed"),
            upstream_failed=upstream_failed | over | self._ruled_out.after(job, "upstream_failed"),
            skipped=skipped | unfailed | self._ruled_out.after(job, "skipped"),
            cut_off=self._cut_off(job) | unfailed | self._ruled_out.after(job, "skipped"),
        )

    def _decisions(self, job: Job) -> tuple[int, int, int]:
        """What is sure when Airflow starts the job, when it skips it, and when it marks it upstream_failed."""
        if not job.parents:
            return 0, IMPOSSIBLE, IMPOSSIBLE
        runs, skipped, upstream_failed = (self._when(when, job.parents, job) for when in rule_named(job.trigger_rule))
        runs |= self._by_cases(job)
        setups = [parent for parent in job.parents if self._jobs[parent].is_setup]
        if job.trigger_rule == TEARDOWN and setups:
            runs, skipped, upstream_failed = (runs | self._when(when, setups, job) for when in AMONG_SETUPS)
        for task in job.traits.needs_success:
            runs |= self.whole[task].success
            skipped &= self.first[task].once_in(SKIPPED, or_cut_off=job.traits.is_teardown)
            upstream_failed &= self.first[task].once_in(FAILED)
        runs |= all_of(self.whole[task].once_in(FINAL) for task in job.traits.needs_over)
        return runs, skipped, upstream_failed

    def _by_cases(self, job: Job) -> int:
        """More that is sure at its start, since its parents' states must fit each other and must not rule it out."""
        when = rule_named(job.trigger_rule).runs
        if len(when.every) < 2 or len(job.parents) > _MOST_PARENTS_FOR_CASES or job.traits.mapped_group:
            return 0
        sees, ruled_out = job.traits.is_teardown, self._bits.of(job.id, OVER)
        ends = [
            [facts for state in when.every if (facts := seen.once_in([state], or_cut_off=sees)) >= 0]
            for seen in (self._seen(task, job, self.whole) for task in job.parents)
        ]
        if all(len(ways) < 2 for ways in ends):
            return 0
        cases = [self._seen(task, job, self.first).once_in(when.some) for task in job.parents] if when.some else [0]

        def fits(facts: int) -> bool:
            return not facts & ruled_out and not contradict(facts, self._successes)

        def narrowed(known: int) -> int:
            # What one parent settles can narrow those before it, so they are gone through twice.
            for ways in (*ends, *ends):
                known |= any_of(facts for facts in ways if fits(known | facts))
            return known

        return max(any_of(map(narrowed, cases)), 0)

    def _when(self, when: When | None, parents: Sequence[str], job: Job) -> int:
        if when is None:
            return IMPOSSIBLE
        # Only a teardown is still there to see a parent that was cut off.
        sees = job.traits.is_teardown
        facts = 0
        if when.every:
            facts |= all_of(self._seen(task, job, self.whole).once_in(when.every, or_cut_off=sees) for task in parents)
        if when.some:
            facts |= any_of(self._seen(task, job, self.first).once_in(when.some, or_cut_off=sees) for task in parents)
        return facts

    def _seen(self, task: str, child: Job, moments: dict[str, Moments]) -> Moments:
        """A parent as its child finds it. In a mapped group, an instance follows only its own counterpart."""
        parent = self._jobs[task]
        is_paired = child.traits.mapped_group and child.traits.mapped_group == parent.traits.mapped_group
        seen = self.whole[task] if is_paired else moments[task]
        if not parent.skips_children:
            return seen
        return seen._replace(success=seen.success | self._ruled_out.if_followed(parent, child))

    def _skipped_by_branches(self, job: Job) -> int:
        """A branch skips its children whatever their rules, as soon as it is done."""
        parents = (self._jobs[task] for task in job.parents)
        return any_of(
            self.first[parent.task].success | self._ruled_out.if_skipped(parent, job)
            for parent in parents
            if parent.skips_children and parent.traits.short_circuits != "descendants"
        )

    def _cut_off(self, job: Job) -> int:
        """What is sure if a short circuit above the job skips everything after itself."""
        facts = any_of(self._cuts_off[parent] for parent in job.parents)
        is_skipped = not job.traits.is_teardown and waits_for_every_parent(job.trigger_rule, len(job.parents))
        self._cuts_off[job.task] = facts | (self._bits.of(job.id, OVER | UNFAILED) if is_skipped else 0)
        return IMPOSSIBLE if job.traits.is_teardown else facts

    def _of_one_instance(self, job: Job, whole: Moments) -> Moments:
        if job.instance_count == 1:
            return whole
        group = job.traits.mapped_group
        others = self._group_facts[group] if group else self._bits.of(job.id)

        def unsure(facts: int) -> int:
            return facts if facts < 0 else facts & ~others

        if group:
            return Moments(*map(unsure, whole))
        # The scheduler's own decisions hold for all of the instances alike.
        skipped = unsure(whole.skipped) if job.traits.skips_itself else whole.skipped
        return whole._replace(success=unsure(whole.success), failed=unsure(whole.failed), skipped=skipped)
