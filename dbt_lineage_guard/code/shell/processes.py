"""One program as a script starts it, and the reading of its options."""

import posixpath
import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.code.shell.state import path_from
from dbt_lineage_guard.model.evidence import ShellCall


class Process(NamedTuple):
    # The program and its arguments, already expanded.
    words: tuple[str, ...]
    environment: Mapping[str, str]
    folder: str | None
    input: str | None
    files: Repository
    # Path -> text of the files that the script has made.
    written: Mapping[str, str]

    @property
    def name(self) -> str:
        return posixpath.basename(self.words[0])

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.words[1:]

    @property
    def settings(self) -> tuple[tuple[str, str], ...]:
        """The environment, as a call holds it."""
        return tuple(self.environment.items())

    def read(self, path: str) -> str | None:
        if path in ("-", "/dev/stdin"):
            return self.input
        made = self.written.get(path_from(self.folder, path))
        return self.files.text(path, self.folder) if made is None else made

    def running(self, words: Sequence[str]) -> "Process":
        return self._replace(words=tuple(words))

    def shell(self, script: str, arguments: Sequence[str] = ()) -> ShellCall:
        return ShellCall(script, self.settings, self.folder, arguments=tuple(arguments))


class Options(NamedTuple):
    # In order. A flag has no value.
    given: list[tuple[str, str]]
    positional: list[str]

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.given if name in names]

    def last(self, *names: str) -> str | None:
        return next(reversed(self.values(*names)), None)


def read_options(words: Sequence[str], with_values: Collection[str], *, only_leading: bool = False) -> Options:
    """Reads options as getopt does. With `only_leading`, they end at the first other word."""
    options, remaining = Options([], []), iter(words)
    for word in remaining:
        name, has_value, value = word.partition("=")
        if word == "--":
            break
        if not word.startswith("-") or word == "-":
            options.positional.append(word)
            if only_leading:
                break
        elif name in with_values or word.startswith("--"):
            options.given.append((name, next(remaining, "") if name in with_values and not has_value else value))
        else:
            for index, letter in enumerate(word[1:], start=2):
                takes_a_value = f"-{letter}" in with_values
                options.given.append((f"-{letter}", word[index:] or next(remaining, "") if takes_a_value else ""))
                if takes_a_value:
                    break
    options.positional.extend(remaining)
    return options


def split_words(line: str) -> list[str]:
    """Splits a line at its spaces, heeding quotes. A line with an open quote is one word."""
    try:
        return shlex.split(line)
    except ValueError:
        return [line]
