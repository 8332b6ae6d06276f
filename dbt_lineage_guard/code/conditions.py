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
    fork = Fork(len(reasons) + 1, reasons if sum(map(len, reasons)) <= _MAX_REASONS else ())
    return [any_of(own) | {fork: 1 << way} for way, own in enumerate(reasons)]


def both(first: Condition, second: Condition) -> Condition | None:
    """The condition that both hold, or None if they cannot."""
    if not first or not second or first is second:
        return first or second
    joined, is_stricter = dict(first), False
    for fork, ways in second.items():
        before = joined.get(fork, -1)
        joined[fork] = ways = before & ways
        if not ways:
            return None
        is_stricter |= ways != before
    if is_stricter and not all(_has_a_reason(fork, ways, joined) for fork, ways in joined.items() if fork.reasons):
        return None
    return joined if len(joined) <= _MAX_FORKS else dict(list(joined.items())[-_MAX_FORKS:])


def _has_a_reason(fork: Fork, ways: int, known: Condition) -> bool:
    for way, reasons in enumerate(fork.reasons):
        for reason in reasons if ways >> way & 1 else ():
            if all(known.get(other, -1) & own for other, own in reason.items()):
                return True
    return False


def any_of(conditions: Sequence[Condition]) -> Condition:
    """What is sure when at least one of the conditions holds."""
    common = conditions[0]
    for other in conditions[1:]:
        merged = ((fork, ways | other[fork]) for fork, ways in common.items() if fork in other)
        common = {fork: ways for fork, ways in merged if ways + 1 != 1 << fork.ways}
    return common
