"""Sets of facts about jobs, kept as the bits of an integer.

"All of" is their union and "any of" their intersection. What cannot happen has every bit set, and so is negative.
"""

import operator
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from dbt_lineage_guard.graphs.trigger_rules import State
from dbt_lineage_guard.model.job_ids import JobId

IMPOSSIBLE = -1

# A job is over if it has ended, or if it is sure by now not to run. It is unfailed if it succeeded or is skipped.
OVER, UNFAILED, SUCCEEDED, UNSUCCESSFUL = 0b0001, 0b0010, 0b0100, 0b1000
DONE = OVER | UNFAILED | SUCCEEDED
EVERYTHING = DONE | UNSUCCESSFUL


def all_of(facts: Iterable[int]) -> int:
    return reduce(operator.or_, facts, 0)


def any_of(facts: Iterable[int]) -> int:
    return reduce(operator.and_, facts, IMPOSSIBLE)


def contradict(facts: int, successes: int) -> bool:
    """Whether they say of a job both that it succeeded and that it did not. `successes` picks the jobs."""
    return bool(facts & (facts >> 1) & successes)


class Bits:
    """Gives each job a place in the integers. Their memory grows with the square of the number of jobs."""

    def __init__(self, jobs: Iterable[JobId]) -> None:
        self._position = {job: 4 * index for index, job in enumerate(jobs)}

    def of(self, job: JobId, facts: int = EVERYTHING) -> int:
        return facts << self._position[job] if job in self._position else 0


class Moments(NamedTuple):
    """What is sure when a job starts, and once it is in each final state."""

    at_start: int = 0
    success: int = 0
    failed: int = 0
    upstream_failed: int = 0
    skipped: int = 0
    # Skipped by a short circuit, along with all that follows it but teardowns.
    cut_off: int = 0

    def once_in(self, states: Iterable[State], *, or_cut_off: bool = True) -> int:
        facts = IMPOSSIBLE
        for state in states:
            facts &= getattr(self, state)
            if state == "skipped" and or_cut_off:
                facts &= self.cut_off
        return facts
