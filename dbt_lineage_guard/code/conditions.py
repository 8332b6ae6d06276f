"""What is known of the ways that code has taken where it could have gone several."""

from collections.abc import Sequence
from dataclasses import dataclass

_MAX_FORKS = 32
_MAX_REASONS = 8


@dataclass(eq=False)
class Fork:
    """A point at which the code may go several ways."""

    ways: int
    # If it only sums up earlier forks: for each way, the conditions of which one must hold.
    reasons: "Sequence[Sequence[Condition]]" = ()
    # The forks that those conditions speak of.
    causes: "frozenset[Fork]" = frozenset()


# For each fork, the ways that may have been taken there, as bits. Leaving a fork out is always safe.
Condition = dict[Fork, int]


def new_ways(count: int) -> list[Condition]:
    fork = Fork(count)
    return [{fork: 1 << way} for way in range(count)]


def ways_for(reasons: Sequence[Sequence[Condition]]) -> list[Condition]:
    """A condition for each of several outcomes, given the conditions that lead to each."""
    if all(len(own) == 1 for own in reasons):
        return [own[0] for own in reasons]
    # With one way to spare, so that being on any of them still says something.
    fork = Fork(len(reasons) + 1)
    if sum(map(len, reasons)) <= _MAX_REASONS:
        fork.reasons = _without_what_all_share(reasons)
        fork.causes = frozenset(cause for own in fork.reasons for reason in own for cause in reason)
    return [any_of(own) | {fork: 1 << way} for way, own in enumerate(reasons)]


def _without_what_all_share(reasons: Sequence[Sequence[Condition]]) -> list[list[Condition]]:
    """What they share is part of each outcome's condition already."""
    shared = set.intersection(*(set(reason.items()) for own in reasons for reason in own))
    return [[dict(reason.items() - shared) for reason in own] for own in reasons]


def both(first: Condition, second: Condition) -> Condition | None:
    """The condition that both hold, or None if they cannot."""
    if not first or not second or first is second:
        return first or second
    joined, stricter = dict(first), set[Fork]()
    for fork, ways in second.items():
        before = joined.get(fork, -1)
        joined[fork] = ways = before & ways
        if not ways:
            return None
        if ways != before:
            stricter.add(fork)
    for fork, ways in joined.items() if stricter else ():
        is_affected = fork.reasons and (fork in stricter or not stricter.isdisjoint(fork.causes))
        if is_affected and not _has_a_reason(fork, ways, joined):
            return None
    return joined if len(joined) <= _MAX_FORKS else dict(list(joined.items())[-_MAX_FORKS:])


def _has_a_reason(fork: Fork, ways: int, known: Condition) -> bool:
    for way, reasons in enumerate(fork.reasons):
        for reason in reasons if ways >> way & 1 else ():
            for other, own in reason.items():
                if not known.get(other, -1) & own:
                    break
            else:
                return True
    return False


def any_of(conditions: Sequence[Condition]) -> Condition:
    """What is sure when at least one of the conditions holds."""
    common = conditions[0]
    for other in conditions[1:]:
        merged = ((fork, ways | other[fork]) for fork, ways in common.items() if fork in other)
        common = {fork: ways for fork, ways in merged if ways + 1 != 1 << fork.ways}
    return common
