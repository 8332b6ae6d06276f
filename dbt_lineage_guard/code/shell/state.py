"""What a shell knows at one point of a script, on one way through its conditions."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from dbt_lineage_guard.code.shell.statements import Statement
from dbt_lineage_guard.model.names import UNKNOWN

# A text, an array by its keys, or None for a variable that is surely unset. An array is never changed in place.
Value = str | dict[str, str] | None

# Of commands, with loops unrolled and variables filled in.
MAX_CHARACTERS = 2_000_000
_MAX_WAYS = 32


class TooLongError(Exception):
    pass


@dataclass
class Budget:
    """Shared by a script and all that it calls."""

    left: int = MAX_CHARACTERS

    def spend(self, characters: int) -> None:
        self.left -= characters
        if self.left < 0:
            raise TooLongError


@dataclass
class State:
    # A name that is not here may be set in the task's environment.
    variables: dict[str, Value]
    exported: frozenset[str]
    # From $0 on.
    arguments: tuple[str, ...]
    folder: str | None = None
    earlier_folders: tuple[str | None, ...] = ()
    functions: dict[str, Statement] = field(default_factory=dict)
    # The values that the running function's local variables hide. None outside a function.
    hidden: dict[str, Value] | None = None
    # Path -> text of the files that the script has made.
    written: dict[str, str] = field(default_factory=dict)
    # The letters that `set` has turned on.
    options: frozenset[str] = frozenset()
    traps: tuple[str, ...] = ()
    input: str | None = None
    # None unless something takes what is printed.
    output: str | None = None
    # Of the last command. None if only a run can tell.
    succeeded: bool | None = True
    leaving: Literal["break", "continue", "return", "exit"] | None = None
    loops_to_leave: int = 0
    # How the tests on the task's environment came out on this way, so that each has one answer throughout.
    answers: dict[object, bool] = field(default_factory=dict, compare=False)

    def copy(self, **changes: object) -> "State":
        """Several times faster than dataclasses.replace, which would take most of the time."""
        other = State.__new__(State)
        other.__dict__ = {**self.__dict__, "variables": dict(self.variables), **changes}
        return other

    def text_of(self, name: str) -> str:
        value = self.variables.get(name, UNKNOWN)
        return value.get("0", "") if isinstance(value, dict) else value or ""

    def assign(self, name: str, value: Value) -> None:
        self.variables[name] = value
        if "a" in self.options:
            self.exported |= {name}

    def environment(self) -> dict[str, str]:
        values = ((name, self.variables.get(name)) for name in sorted(self.exported))
        return {name: value for name, value in values if isinstance(value, str)}

    def print(self, text: str) -> None:
        if self.output is not None:
            self.output += text

    def path(self, written: str) -> str:
        return path_from(self.folder, written)


def path_from(folder: str | None, written: str) -> str:
    start = "" if written.startswith(("~", UNKNOWN)) else folder or ""
    return posixpath.normpath(posixpath.join(start, written))


def array_of(items: Iterable[str]) -> dict[str, str]:
    return {str(index): item for index, item in enumerate(items)}


def distinct(states: Iterable[State]) -> list[State]:
    """Drops repeats. If too many remain, what they disagree on becomes unknown."""
    kept: list[State] = []
    for state in states:
        if state in kept:
            same = kept[kept.index(state)]
            same.answers = dict(same.answers.items() & state.answers.items())
        else:
            kept.append(state)
    if len(kept) <= _MAX_WAYS:
        return kept
    alike: dict[object, list[State]] = {}
    for state in kept:
        alike.setdefault((state.leaving, state.loops_to_leave, *map(id, state.functions.values())), []).append(state)
    return [merged(group) for group in alike.values()]


def merged(states: Sequence[State]) -> State:
    """One state that stands for them all."""
    result = states[0].copy()
    for other in states[1:]:
        for name in {*result.variables, *other.variables}:
            if result.variables.get(name, UNKNOWN) != other.variables.get(name, UNKNOWN):
                result.variables[name] = UNKNOWN
        paths = {*result.written, *other.written}
        result.written = {path: _either(result.written.get(path), other.written.get(path)) or "" for path in paths}
        result.exported |= other.exported
        result.answers = dict(result.answers.items() & other.answers.items())
        result.traps = tuple(dict.fromkeys((*result.traps, *other.traps)))
        result.folder = _either(result.folder, other.folder)
        result.input, result.output = _either(result.input, other.input), _either(result.output, other.output)
        if result.arguments != other.arguments:
            result.arguments = (result.arguments[0], UNKNOWN)
        if result.succeeded != other.succeeded:
            result.succeeded = None
    return result


def _either(one: str | None, other: str | None) -> str | None:
    return one if one == other else UNKNOWN
