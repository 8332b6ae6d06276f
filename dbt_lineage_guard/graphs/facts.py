"""Sets of facts about jobs, kept as the bits of an integer.

"All of" is their union and "any of" their intersection. What cannot happen has every bit set, and so is negative.
"""

import operator
from collections.abc import Iterable, Mapping, Sequence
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


class Layout:
    """Gives each DAG a block of whole bytes, and each of its jobs four bits in that block."""

    def __init__(self, jobs_by_dag: Mapping[str, Sequence[JobId]]) -> None:
        self.block_size = {dag: (len(jobs) + 1) // 2 for dag, jobs in jobs_by_dag.items()}
        self.place = {job: (dag, 4 * index) for dag, jobs in jobs_by_dag.items() for index, job in enumerate(jobs)}


class Bits:
    """Where the blocks lie in one DAG's integers.

    A block is added when it is first needed. With all blocks in every integer, memory would grow with the square of
    the number of jobs.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout, self._size = layout, 0
        self._starts: dict[str, int] = {}

    def of(self, job: JobId, facts: int = EVERYTHING) -> int:
        if job not in self._layout.place:
            return 0
        dag, position = self._layout.place[job]
        return facts << (8 * self._start_of(dag) + position)

    def taken_from(self, other: "Bits", facts: int) -> int:
        """The same facts, which are given as another DAG's integer."""
        if facts < 0:
            return ~self.taken_from(other, ~facts)
        given, moved = facts.to_bytes(other._size, "little"), bytearray(self._size + other._size)
        for dag, theirs in other._starts.items():
            block = given[theirs : theirs + self._layout.block_size[dag]]
            if any(block):
                ours = self._start_of(dag)
                moved[ours : ours + len(block)] = block
        return int.from_bytes(moved, "little")

    def _start_of(self, dag: str) -> int:
        if dag not in self._starts:
            self._starts[dag] = self._size
            self._size += self._layout.block_size[dag]
        return self._starts[dag]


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
