"""Follows a shell script along every way through its conditions, and collects what it runs."""

import re
from collections.abc import Iterable, Sequence

from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.code.shell import statements as shell
from dbt_lineage_guard.code.shell.arithmetic import calculate
from dbt_lineage_guard.code.shell.commands import Commands
from dbt_lineage_guard.code.shell.conditions import EQUALITIES, any_holds, holds, matches, negated
from dbt_lineage_guard.code.shell.parsing import parse
from dbt_lineage_guard.code.shell.state import MAX_CHARACTERS, Budget, State, TooLongError, distinct, merged
from dbt_lineage_guard.code.shell.words import Parameter, Text, Word
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.evidence import Clue, LeftRunning, PythonCall, ShellCall, SqlUse, TableUse
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown
from dbt_lineage_guard.model.unknowns import Unknown

TOO_LONG = Unknown(
    "not-followed", f"its shell commands are nested too deeply, or come to more than {MAX_CHARACTERS:,} characters"
)
_PARTLY_AWAITED = Unknown("run-time", "it starts some of its work with `&`, and ends without `wait`")
_TESTS = (((Text("["),),), ((Text("test"),),))
_COST_OF_A_STATEMENT = 25
# After so many rounds of a loop, whatever still changes becomes unknown.
_MAX_ROUNDS, _MAX_UNSURE_ROUNDS = 500, 2


def read_script(call: ShellCall, files: Repository, budget: Budget) -> list[Clue]:
    """What the script runs. Other scripts and programs are returned as calls."""
    interpreter = _Interpreter(call, files, budget)
    environment = dict(call.environment)
    start = State(dict(environment), frozenset(environment), call.arguments or ("bash",), call.folder)
    try:
        for state in interpreter.run_text(call.script, start):
            interpreter.finish(state)
        interpreter.note_background_work()
    except (TooLongError, RecursionError):
        interpreter.clues.append(TOO_LONG)
    return interpreter.clues


class _Interpreter:
    """Each method takes a state, which it may change, and returns the states that can follow.

    A program is taken to succeed unless the script tests it, so `cd a && load` leaves one state and not three.
    """

    def __init__(self, call: ShellCall, files: Repository, budget: Budget) -> None:
        self.clues: list[Clue] = []
        self._budget = budget
        self._commands = Commands(self, call, files, budget)
        self.is_testing = False
        # What was started with `&` since the last `wait`.
        self.in_background: list[Clue] = []

    def run_text(self, text: str, state: State) -> list[State]:
        self._budget.spend(len(text))
        script = parse(text)
        if script.unreadable_line:
            self.clues.append(Unknown("unreadable", f"line {script.unreadable_line} of a shell script cannot be read"))
        return self.run(script.body, state)

    def finish(self, state: State) -> None:
        for trap in state.traps:
            self.run_text(trap, state.copy(leaving=None, traps=()))

    def note_background_work(self) -> None:
        if self.in_background:
            is_all = len(self.in_background) == sum(map(_is_work, self.clues))
            self.clues.append(LeftRunning() if is_all else _PARTLY_AWAITED)

    def output_of(self, text: str, state: State) -> str:
        inner = state.copy(output="", options=state.options - {"e"}, traps=())
        result = merged(self.run_text(text, inner) or [inner.copy(output=UNKNOWN)])
        state.written, state.succeeded = result.written, result.succeeded
        return result.output or ""

    def run(self, statement: shell.Statement, state: State) -> list[State]:
        self._budget.spend(_COST_OF_A_STATEMENT)
        match statement:
            case shell.Block(statements):
                return self._block(statements, state)
            case shell.Command(words):
                ends = self._commands.run(statement, state)
                return self._stopping_on_failure(_decided(words, ends) if words[:1] in _TESTS else ends)
            case shell.Redirected():
                return self._commands.redirected(statement, state)
            case shell.Subshell(body):
                return self._stopping_on_failure(self._apart(body, state))
            case shell.Background(body):
                return self._in_background(body, state)
            case shell.Pipeline(stages):
                return self._stopping_on_failure(self._pipeline(stages, state))
            case shell.Chain(links):
                return self._chain(links, state)
            case shell.Not(body):
                ends = self._tested(body, state)
                return [end if end.leaving else end.copy(succeeded=negated(end.succeeded)) for end in ends]
            case shell.If(condition, then, otherwise):
                passed, failed, left = _sorted(self._tested(condition, state))
                return [*self._from_each(then, passed), *self._from_each(otherwise, failed), *left]
            case shell.Case():
                return self._case(statement, state)
            case shell.For():
                return self._for(statement, state)
            case shell.While():
                return self._while(statement, state)
            case shell.Condition(words):
                state.succeeded = self._holds(statement, state)
                return self._stopping_on_failure(_decided(words, [state]))
        self._change(statement, state)
        return [state]

    def _change(self, statement: shell.Statement, state: State) -> None:
        match statement:
            case shell.Declaration():
                self._commands.declare(statement, state)
            case shell.Function(name, body):
                state.functions, state.succeeded = {**state.functions, name: body}, True
            case shell.Calculation(expression):
                value = calculate(self._commands.expander(state).text(expression), state)
                state.succeeded = None if value is None else value != 0

    def _from_each(self, statement: shell.Statement, states: Iterable[State]) -> list[State]:
        return distinct(end for state in states for end in ([state] if state.leaving else self.run(statement, state)))

    def _block(self, statements: Sequence[shell.Statement], state: State) -> list[State]:
        states = [state if statements else state.copy(succeeded=True)]
        for statement in statements:
            states = self._from_each(statement, states)
        return states

    def _tested(self, statement: shell.Statement, state: State) -> list[State]:
        before, self.is_testing = self.is_testing, True
        ends = self.run(statement, state)
        self.is_testing = before
        return ends

    def _stopping_on_failure(self, states: list[State]) -> list[State]:
        for state in states:
            if state.succeeded is False and "e" in state.options and not (self.is_testing or state.leaving):
                state.leaving = "exit"
        return states

    def _apart(self, body: shell.Statement, state: State) -> list[State]:
        """Runs it in a shell of its own, whose variables and folder are lost."""
        ends = self.run(body, state.copy(traps=()))
        for end in ends:
            self.finish(end)
        return distinct(
            state.copy(
                written=end.written,
                input=end.input,
                output=end.output,
                succeeded=end.succeeded,
                answers=end.answers,
            )
            for end in ends
        )

    def _in_background(self, body: shell.Statement, state: State) -> list[State]:
        first_clue = len(self.clues)
        ends = self._apart(body, state)
        # Airflow reads a task's output to its end, so it does wait for a process that still prints there.
        if _prints_elsewhere(body):
            self.in_background += filter(_is_work, self.clues[first_clue:])
        return [end.copy(succeeded=True) for end in ends]

    def _pipeline(self, stages: Sequence[shell.Statement], state: State) -> list[State]:
        states = [state]
        for index, stage in enumerate(stages):
            is_last, following = index == len(stages) - 1, []
            for before in states:
                given = before.output if index else state.input
                for end in self._apart(stage, before.copy(input=given, output=state.output if is_last else "")):
                    if index and "p" in state.options:
                        end.succeeded = negated(any_holds([negated(before.succeeded), negated(end.succeeded)]))
                    following.append(end.copy(input=state.input))
            states = distinct(following)
        return states

    def _chain(self, links: Sequence[tuple[str, shell.Statement]], state: State) -> list[State]:
        last_or = max((index for index, (operator, _) in enumerate(links) if operator == "||"), default=0)
        states, first_clue = [state], len(self.clues)
        for index, (operator, statement) in enumerate(links):
            passed, failed, left = _sorted(states) if operator else (states, [], [])
            going, waiting = (failed, passed) if operator == "||" else (passed, failed)
            if operator == "||" and _does_nothing(statement):
                self.clues[first_clue:] = [clue for clue in self.clues[first_clue:] if not _is_a_check(clue)]
            run = self._tested if index < last_or else self._unstopped if index < len(links) - 1 else self.run
            states = distinct([*(end for start in going for end in run(statement, start)), *waiting, *left])
        return states

    def _unstopped(self, statement: shell.Statement, state: State) -> list[State]:
        """`set -e` does not stop a script before `&&`."""
        stops = state.options & {"e"}
        if not stops:
            return self.run(statement, state)
        ends = self.run(statement, state.copy(options=state.options - stops))
        return [end.copy(options=end.options | stops) for end in ends]

    def _holds(self, condition: shell.Condition, state: State) -> bool | None:
        expander, words = self._commands.expander(state), list[str]()
        for word in condition.words:
            words.append(expander.pattern(word) if words and words[-1] in EQUALITIES else expander.text(word))
        if "=~" in words:
            state.variables["BASH_REMATCH"] = UNKNOWN
        return holds(words, has_patterns=True)

    def _case(self, statement: shell.Case, state: State) -> list[State]:
        expander, ends = self._commands.expander(state), []
        value = expander.text(statement.value)
        for patterns, body in statement.branches:
            fits = any_holds(matches(value, expander.pattern(pattern)) for pattern in patterns)
            if fits is not False:
                ends += self.run(body, state.copy())
            if fits:
                return distinct(ends)
        return distinct([*ends, state.copy(succeeded=True)])

    def _for(self, statement: shell.For, state: State) -> list[State]:
        going, over = [state.copy(succeeded=True)], list[State]()
        for value in self._commands.arguments(statement.values, going[0], are_files=True):
            # An unknown word may be many values, and a later round may use what an earlier one has set.
            for _ in range(2 if is_unknown(value) else 1):
                for start in going:
                    start.assign(statement.name, value)
                going = _after_a_round(self._from_each(statement.body, going), over)
        return distinct([*going, *over])

    def _while(self, statement: shell.While, state: State) -> list[State]:
        going, over, seen = [state], list[State](), list[State]()
        rounds = unsure_rounds = 0
        while going := [start for start in going if start not in seen]:
            seen = [*seen[-_MAX_UNSURE_ROUNDS:], *(start.copy() for start in going)]
            passed, failed, left = _sorted(end for start in going for end in self._tested(statement.condition, start))
            over += [*(end.copy(succeeded=True) for end in failed), *left]
            going = self._from_each(statement.step, _after_a_round(self._from_each(statement.body, passed), over))
            rounds, unsure_rounds = rounds + 1, unsure_rounds + bool(over)
            if going and (rounds > _MAX_ROUNDS or unsure_rounds >= _MAX_UNSURE_ROUNDS):
                going = [merged([*going, *seen])]
        return distinct(over)


def _sorted(states: Iterable[State]) -> tuple[list[State], list[State], list[State]]:
    """Those in which the last command succeeded, those in which it failed, and those that are leaving."""
    given = list(states)
    staying = [state for state in given if not state.leaving]
    return (
        [state if state.succeeded else state.copy(succeeded=True) for state in staying if state.succeeded is not False],
        [state.copy(succeeded=False) for state in staying if state.succeeded is not True],
        [state for state in given if state.leaving],
    )


def _decided(words: Sequence[Word], states: list[State]) -> list[State]:
    """Takes both ways through a test that only the task's environment decides, and the same way if it comes again."""
    state, parts = states[0], [part for word in words for part in word if not isinstance(part, Text)]
    names = [part.name for part in parts if isinstance(part, Parameter) and part == Parameter(part.name, part.quoted)]
    values = tuple(state.text_of(name) for name in names if name in state.variables)
    is_about_files = any(
        re.fullmatch(r"-[defLrswx]", word[0].text) for word in words if word and isinstance(word[0], Text)
    )
    is_steady = len(names) == len(parts) and all(map(str.isidentifier, names)) and not is_unknown("".join(values))
    if (
        len(states) > 1
        or state.succeeded is not None
        or is_about_files
        or not is_steady
        or "RANDOM" in names
        or "SECONDS" in names
    ):
        return states
    question = (tuple(words), values)
    answers = [state.answers[question]] if question in state.answers else [True, False]
    return [state.copy(succeeded=answer, answers={**state.answers, question: answer}) for answer in answers]


def _after_a_round(states: Iterable[State], over: list[State]) -> list[State]:
    """Returns the states that go round again, and adds the others to `over`."""
    going: list[State] = []
    for state in states:
        how = state.leaving
        if how in ("break", "continue"):
            state.loops_to_leave -= 1
            state.leaving = how if state.loops_to_leave > 0 else None
        (over if state.leaving or how == "break" else going).append(state)
    return distinct(going)


def _does_nothing(statement: shell.Statement) -> bool:
    names = [(Text(name),) for name in ("true", ":", "echo")]
    return isinstance(statement, shell.Command) and bool(statement.words) and statement.words[0] in names


def _prints_elsewhere(statement: shell.Statement) -> bool:
    return isinstance(statement, shell.Redirected) and any(">" in one.operator for one in statement.redirects)


def _is_work(clue: Clue) -> bool:
    """A program that is not known, such as a proxy, is often left running on purpose."""
    return isinstance(clue, SqlUse | TableUse | DbtCommand | ShellCall | PythonCall)


def _is_a_check(clue: Clue) -> bool:
    """`dbt source freshness || true` guards nothing."""
    return isinstance(clue, DbtCommand) and clue.verb == "freshness"
