"""Runs one simple command of a script: its assignments, its arguments and its redirections."""

import posixpath
import re
from collections.abc import Iterable
from functools import partial
from typing import Protocol

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.code.shell.arithmetic import calculate
from dbt_lineage_guard.code.shell.builtins import BUILTINS
from dbt_lineage_guard.code.shell.expansion import Expander
from dbt_lineage_guard.code.shell.processes import Process
from dbt_lineage_guard.code.shell.programs import program_clues, reads_as_dbt
from dbt_lineage_guard.code.shell.state import Budget, State, Value, array_of
from dbt_lineage_guard.code.shell.statements import Assignment, Command, Declaration, Redirected, Statement
from dbt_lineage_guard.code.shell.text_tools import Inputs, output_of
from dbt_lineage_guard.code.shell.words import Word
from dbt_lineage_guard.model.evidence import Clue, ShellCall
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown
from dbt_lineage_guard.model.unknowns import Unknown

# These are run for their answer, so they are never taken to succeed.
_ASK = {"cmp", "command", "diff", "grep", "pg_isready", "pgrep", "type", "which"}
_CANNOT_FAIL = {"echo", "printf"}
_CODE_FILE = re.compile(r"\.(sql|hql|sh|py)$")
_ONLY_SETS_UP = re.compile(r"(activate|\.env|profile|rc|/env|conda\.sh)$")


class Interpreter(Protocol):
    clues: list[Clue]
    is_testing: bool
    in_background: list[Clue]

    def run(self, statement: Statement, state: State) -> list[State]: ...

    def run_text(self, text: str, state: State) -> list[State]: ...

    def output_of(self, text: str, state: State) -> str: ...


class Commands:
    def __init__(self, interpreter: Interpreter, call: ShellCall, files: Repository, budget: Budget) -> None:
        self._interpreter, self._image, self._files, self._budget = interpreter, call.image, files, budget

    def expander(self, state: State) -> Expander:
        return Expander(state, self._budget, self._interpreter.output_of)

    def arguments(self, words: Iterable[Word], state: State, *, are_files: bool = False) -> list[str]:
        """Elsewhere than in a loop, a pattern is more often a program's own, as in `dbt run -s stg_*`."""
        expander, arguments = self.expander(state), []
        for text, is_pattern in (field for word in words for field in expander.fields(word)):
            if is_pattern and (are_files or _CODE_FILE.search(text)):
                arguments += self._files.matching(text, state.folder) or [re.sub(r"[*?]+", UNKNOWN, text)]
            else:
                arguments.append(text)
        return arguments

    def run(self, command: Command, state: State) -> list[State]:
        state.succeeded = True
        arguments = self.arguments(command.words, state)
        names = [assignment.name for assignment in command.assignments] if arguments else []
        before, exported = _saved(names, state), state.exported
        for assignment in command.assignments:
            state.assign(assignment.name, self._value(assignment, state))
        if not arguments:
            return [state]
        state.exported, state.succeeded = exported.union(names), True
        ends = self._call(arguments, state)
        for end in ends:
            end.variables.update(before)
            end.exported -= set(names) - exported
        return ends

    def declare(self, declaration: Declaration, state: State) -> None:
        words = self.arguments(declaration.words, state)
        flags = "".join(word[1:] for word in words if word.startswith("-"))
        given = [word.partition("=") for word in words if not word.startswith("-")]
        names = [*(name for name, _, _ in given), *(assignment.name for assignment in declaration.assignments)]
        # All values are computed before any is assigned.
        values = {assignment.name: self._value(assignment, state) for assignment in declaration.assignments}
        if state.hidden is not None and declaration.keyword in ("local", "declare", "typeset") and "g" not in flags:
            state.hidden = {**_saved(names, state), **state.hidden}
            state.variables.update(dict.fromkeys(names))
        values |= {name: value for name, has_value, value in given if has_value}
        for name, value in values.items():
            # These flags change a value, or make it the name of another.
            state.assign(name, UNKNOWN if set(flags) & set("lnu") else value)
        if declaration.keyword == "export" or "x" in flags:
            state.exported = state.exported.union(names)
        state.succeeded = True

    def redirected(self, statement: Redirected, state: State) -> list[State]:
        outer_input, outer_output = state.input, state.output
        reads, target, appends = False, None, False
        for redirect in statement.redirects:
            text = self.expander(state).text(redirect.target)
            if redirect.operator.startswith("<"):
                given = text if redirect.operator == "<<" else self._read(state, text)
                reads, state.input = True, UNKNOWN if given is None else given
            else:
                target, appends = text, redirect.operator.endswith(">>")
        # Most files are logs, and keeping their text would keep every way through the script apart.
        is_kept = target is not None and not re.search(r"^\d$|^/dev/|\blogs?\b", target)
        if target is not None:
            state.output = "" if is_kept else None
        ends = self._interpreter.run(statement.body, state)
        for end in ends:
            if target is not None:
                text = end.output or "" if is_kept else UNKNOWN
                earlier = self._read(end, target) or "" if appends and is_kept else ""
                self._write(end, target, earlier + text)
                end.output = outer_output
            end.input = outer_input if reads else end.input
        return ends

    def _value(self, assignment: Assignment, state: State) -> Value:
        old = state.variables.get(assignment.name)
        items = old if isinstance(old, dict) else array_of([old] if old else [])
        if isinstance(assignment.value, list):
            words = self.arguments(assignment.value, state)
            pairs = [found for word in words if (found := re.fullmatch(r"\[(.*?)\]=(.*)", word, re.DOTALL))]
            kept = items if assignment.appends else {}
            return kept | {pair[1]: pair[2] for pair in pairs} if pairs else array_of([*kept.values(), *words])
        text = self.expander(state).text(assignment.value)
        if assignment.subscript is None:
            return state.text_of(assignment.name) + text if assignment.appends else text
        key = self.expander(state).text(assignment.subscript)
        if not key.isidentifier() and (index := calculate(key, state)) is not None:
            key = str(index)
        if is_unknown(key) or key in state.variables:
            return UNKNOWN
        return items | {key: items.get(key, "") + text if assignment.appends else text}

    def _call(self, arguments: list[str], state: State) -> list[State]:
        name, *rest = arguments
        if name in state.functions:
            return self._function(state.functions[name], rest, state)
        if name in BUILTINS:
            BUILTINS[name](rest, state)
        elif name == "wait":
            self._interpreter.in_background.clear()
            state.succeeded = None if self._interpreter.is_testing else True
        elif name == "eval":
            return self._interpreter.run_text(" ".join(rest), state)
        elif name in ("source", ".") and rest:
            return self._source(rest, state)
        elif name == "printf" and rest[:1] == ["-v"] and len(rest) > 1:
            state.assign(rest[1], output_of(name, rest[2:], self._inputs(state)))
        else:
            self._program(arguments, state)
        return [state]

    def _function(self, body: Statement, arguments: list[str], state: State) -> list[State]:
        inner = state.copy(arguments=(state.arguments[0], *arguments), hidden={})
        ends = self._interpreter.run(body, inner)
        for end in ends:
            end.variables.update(end.hidden or {})
            end.arguments, end.hidden = state.arguments, state.hidden
            end.leaving = None if end.leaving == "return" else end.leaving
        return ends

    def _source(self, arguments: list[str], state: State) -> list[State]:
        path, *given = arguments
        text = self._read(state, path)
        if text is None:
            if not _ONLY_SETS_UP.search(path):
                cause = f"it runs {posixpath.basename(path)}, which was not found"
                self._interpreter.clues.append(Unknown("not-followed", cause))
            return [state]
        outer = state.arguments
        ends = self._interpreter.run_text(text, state.copy(arguments=(outer[0], *given) if given else outer))
        for end in ends:
            end.arguments = outer if given else end.arguments
            end.leaving = None if end.leaving == "return" else end.leaving
        return ends

    def _program(self, arguments: list[str], state: State) -> None:
        # An image's entry point may be dbt itself.
        if self._image is not None and reads_as_dbt(arguments, plainly="dbt" in self._image):
            arguments = ["dbt", *arguments]
        process = Process(tuple(arguments), state.environment(), state.folder, state.input, self._files, state.written)
        self._budget.spend(len(process.environment) + len(state.input or "") // 10)
        self._interpreter.clues += program_clues(process)
        name, rest = process.name, arguments[1:]
        if state.output is not None:
            printed = output_of(name, rest, self._inputs(state))
            self._budget.spend(len(printed))
            state.print(printed)
        self._note_changed_files(name, rest, state)
        if name in _ASK or (self._interpreter.is_testing and name not in _CANNOT_FAIL):
            state.succeeded = None
        elif name == "exec" and rest:
            state.leaving = "exit"

    def _note_changed_files(self, name: str, arguments: list[str], state: State) -> None:
        """A file that the script has changed is no longer the repository's."""
        paths = [word for word in arguments if _CODE_FILE.search(word)]
        if name in ("cp", "mv") and len(paths) == 2:
            self._write(state, paths[1], self._read(state, paths[0]) or UNKNOWN)
        elif name == "tee" or (name == "sed" and any(re.match(r"-i|--in-place", word) for word in arguments)):
            for path in paths:
                is_copy = name == "tee" and arguments == paths
                self._write(state, path, state.input or UNKNOWN if is_copy else UNKNOWN)

    def _inputs(self, state: State) -> Inputs:
        return Inputs(UNKNOWN if state.input is None else state.input, state.environment(), partial(self._read, state))

    def _read(self, state: State, path: str) -> str | None:
        return Process((path,), {}, state.folder, None, self._files, state.written).read(path)

    def _write(self, state: State, path: str, text: str) -> None:
        self._budget.spend(len(text))
        state.written = {**state.written, state.path(path): text}


def _saved(names: Iterable[str], state: State) -> dict[str, Value]:
    return {name: state.variables.get(name, UNKNOWN) for name in names}
