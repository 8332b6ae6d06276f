"""Binds the words of a command line to the options that a program declares, in whichever library."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dbt_lineage_guard.code.values import DATA, as_text, is_certain, is_only_unknown

_NUMBER = re.compile(r"-\d+(\.\d+)?")


@dataclass
class Option:
    name: str
    # With none it is positional.
    flags: tuple[str, ...] = ()
    # How many words it takes: a number, at most one, or as many as there are. "rest" takes flags too.
    takes: int | Literal["?", "*", "rest"] = 1
    default: Any = None
    # Its value when it is given no word.
    constant: Any = True
    # Whether each use adds to a list.
    repeats: bool = False
    # What holds several values.
    several: type[list[Any]] = list
    convert: Callable[[Any], Any] = lambda word: word


def is_flag(word: Any) -> bool:
    return (
        isinstance(word, str)
        and len(word) > 1
        and word[0] == "-"
        and " " not in word.partition("=")[0]
        and not _NUMBER.fullmatch(word)
    )


def _option_for(flag: str, options: Sequence[Option]) -> Option | None:
    exact = [option for option in options if flag in option.flags]
    shortened = [
        option for option in options if flag.startswith("--") and any(own.startswith(flag) for own in option.flags)
    ]
    return exact[0] if exact else shortened[0] if len(shortened) == 1 else None


def bind_words(
    options: Sequence[Option], words: Sequence[Any], *, has_commands: bool = False
) -> tuple[dict[str, Any], list[Any]]:
    """Gives each option's value, and the words that are left. With subcommands, those begin with its name."""
    pending, unknown_flags = list(words), []
    loose: list[Any] = []
    given: dict[str, Any] = {}
    positional = [option for option in options if not option.flags]
    needed = sum(option.takes for option in positional if isinstance(option.takes, int))
    takes_the_rest = has_commands or any(option.takes == "rest" for option in positional)
    while pending:
        word = pending.pop(0)
        if word == "--" or (takes_the_rest and not is_flag(word) and len(loose) >= needed):
            loose += pending if word == "--" else [word, *pending]
            break
        if not is_flag(word):
            loose.append(word)
            continue
        flag, has_value, value = word.partition("=")
        if not (option := _option_for(flag, options)) and (option := _option_for(word[:2], options)):
            has_value, value = "=", word[2:]
        if option is None:
            unknown_flags.append(word)
            continue
        found = _value(option, [value] if has_value else pending)
        given[option.name] = option.several([*given.get(option.name, []), found]) if option.repeats else found
    for index, option in enumerate(positional):
        later = sum(other.takes for other in positional[index + 1 :] if isinstance(other.takes, int))
        available = loose[: len(loose) - later] if isinstance(option.takes, str) else loose[:]
        if count := len(available):
            given[option.name] = _value(option, available)
            del loose[: count - len(available)]
    # A word that only the run knows, and that no option took, may be any option.
    is_unsure = not all(map(is_certain, unknown_flags)) or (
        not has_commands and any(is_only_unknown(as_text(word)) for word in loose)
    )
    defaults = {option.name: DATA if is_unsure else option.default for option in reversed(options)}
    return defaults | given, [*loose, *unknown_flags]


def _value(option: Option, words: list[Any]) -> Any:
    """Takes the option's words from the front of the list."""
    most = option.takes if isinstance(option.takes, int) else 1 if option.takes == "?" else len(words)
    taken: list[Any] = []
    while words and len(taken) < most and not (is_flag(words[0]) and option.flags and isinstance(option.takes, str)):
        taken.append(option.convert(words.pop(0)))
    if option.takes in (0, 1, "?"):
        return taken[0] if taken else DATA if option.takes == 1 else option.constant
    return option.several(taken)
