"""Decides `[ ... ]`, `[[ ... ]]` and the patterns of `case`. None means that only a run can tell."""

import operator
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from dbt_lineage_guard.model.names import UNKNOWN, is_unknown

_COMPARISONS = {
    "-eq": operator.eq,
    "-ne": operator.ne,
    "-lt": operator.lt,
    "-le": operator.le,
    "-gt": operator.gt,
    "-ge": operator.ge,
}
EQUALITIES = ("=", "==", "!=")


def holds(words: Sequence[str], *, has_patterns: bool = False) -> bool | None:
    if len(words) == 3 and words[1] in (*EQUALITIES, *_COMPARISONS):
        return _compared(words[0], words[1], words[2], has_patterns=has_patterns)
    if "(" in words or ")" in words:
        return None
    for joiners, is_either in ((("||", "-o"), True), (("&&", "-a"), False)):
        middle = next((index for index in range(1, len(words) - 1) if words[index] in joiners), None)
        if middle:
            sides = [holds(side, has_patterns=has_patterns) for side in (words[:middle], words[middle + 1 :])]
            return any_holds(sides) if is_either else negated(any_holds(map(negated, sides)))
    match words:
        case []:
            return False
        case [text] | ["-n", text]:
            return _is_filled(text)
        case ["-z", text]:
            return negated(_is_filled(text))
        case ["!", *rest]:
            return negated(holds(rest, has_patterns=has_patterns))
    return None


def matches(text: str, pattern: str) -> bool | None:
    if pattern == "*":
        return True
    # Extended patterns and classes such as [[:digit:]] are not fnmatch's.
    if is_unknown(text + pattern) or re.search(r"[@+!?*]\(|\[:", pattern):
        return None
    return fnmatchcase(text, pattern.replace("[^", "[!"))


def negated(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def any_holds(answers: Iterable[bool | None]) -> bool | None:
    given = set(answers)
    return True if True in given else None if None in given else False


def _is_filled(text: str) -> bool | None:
    return None if is_unknown(text) and not text.replace(UNKNOWN, "") else bool(text)


def _compared(left: str, sign: str, right: str, *, has_patterns: bool) -> bool | None:
    if sign in _COMPARISONS:
        are_numbers = all(re.fullmatch(r"-?\d{1,18}", side) for side in (left, right))
        return bool(_COMPARISONS[sign](int(left), int(right))) if are_numbers else None
    is_equal = matches(left, right) if has_patterns else None if is_unknown(left + right) else left == right
    return negated(is_equal) if sign == "!=" else is_equal
