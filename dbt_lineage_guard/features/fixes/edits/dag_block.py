"""A place in a DAG file where code for one DAG can go, and the call that makes each of its tasks."""

import ast
import keyword
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from dbt_lineage_guard.features.fixes.edits.python_files import Function, callee_name, holds
from dbt_lineage_guard.features.fixes.edits.source_text import NoSafeEditError, literal

if TYPE_CHECKING:
    from dbt_lineage_guard.features.fixes.edits.dag_file import DagFile

# What makes a DAG: an item of a `with`, a decorated function, or a statement with a call.
Maker = ast.withitem | ast.FunctionDef | ast.Assign | ast.Expr


class DagBlock:
    def __init__(self, file: "DagFile", dag: str, maker: Maker, body: list[ast.stmt]) -> None:
        self.file, self.body, self._maker, self._source = file, body, maker, file.source
        self._jobs = {job.task: job for job in file.jobs if job.dag == dag}
        self._names: dict[str, str] = {}
        # Inside `with DAG(...)` or an `@dag` function, a new task finds its DAG by itself.
        self._is_in_context = not isinstance(maker, (ast.Assign, ast.Expr)) and self._start.lineno < body[0].lineno
        self._lines = set(file.lines[dag])
        # The DAGs that the same code makes.
        self.dags = sorted(name for name, lines in file.lines.items() if any(map(self._is_inside, lines)))

    @cached_property
    def _taken(self) -> set[str]:
        """Each of several DAGs may use the same names, since its lines run for it alone."""
        return self.file.taken.copy() if self.is_shared else self.file.taken

    @property
    def takes_any_lines(self) -> bool:
        """True if there is room for statements, and a way for them to reach the DAG."""
        is_on_one_line = self.body[0].lineno == self._start.lineno and isinstance(self._maker, ast.withitem)
        return not isinstance(self._maker, ast.FunctionDef) and not is_on_one_line

    @property
    def is_shared(self) -> bool:
        return len(self.dags) > 1

    @property
    def _start(self) -> ast.expr | ast.stmt:
        return self._maker.context_expr if isinstance(self._maker, ast.withitem) else self._maker

    def _is_inside(self, line: int) -> bool:
        is_in_the_body = self.body[0].lineno <= line <= (self.body[-1].end_lineno or 0)
        return line in self._lines or (self._is_in_context and is_in_the_body)

    @property
    def first_line(self) -> int:
        """Imports must come before this."""
        line = min(self._start.lineno, *self._lines)
        statement = next(statement for statement in self._source.tree.body if (statement.end_lineno or 0) >= line)
        decorators = getattr(statement, "decorator_list", [])
        return min([statement.lineno, *(int(decorator.lineno) for decorator in decorators)])

    @property
    def dag_argument(self) -> str | None:
        return None if self._is_in_context else self.dag_variable()

    @property
    def dag_call(self) -> ast.Call:
        maker = self._maker
        if isinstance(maker, ast.FunctionDef):
            written = maker.decorator_list
        else:
            written = [maker.context_expr if isinstance(maker, ast.withitem) else maker.value]
        call = next((node for node in written if isinstance(node, ast.Call)), None)
        if call is None or self.is_shared:
            raise NoSafeEditError("the same code makes several DAGs" if call else "the DAG's arguments are not here")
        return call

    def dag_variable(self) -> str:
        """A DAG that has no variable gets one."""
        maker = self._maker
        if isinstance(maker, ast.FunctionDef):
            raise NoSafeEditError("a task has no variable, and neither has the DAG")
        if isinstance(maker, ast.Assign):
            return self._source.text_of(maker.targets[0])
        if isinstance(maker, ast.withitem) and (maker.optional_vars or isinstance(maker.context_expr, ast.Name)):
            return ast.unparse(maker.optional_vars or maker.context_expr)
        if maker not in self.file.variables:
            name = self.file.variables[maker] = self.free_variable("dag")
            self.file.taken.add(name)
            start, end = self._source.span(self._start)
            self._source.replace(
                *((start, start, f"{name} = ") if isinstance(maker, ast.Expr) else (end, end, f" as {name}"))
            )
        return self.file.variables[maker]

    def free_variable(self, wanted: str) -> str:
        base = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        base = base if base.isidentifier() and not keyword.iskeyword(base) else f"task_{base}"
        first_choices = (base, "this_dag" if base == "dag" else f"{base}_task")
        names = (*first_choices, *(f"{base}_{number}" for number in range(2, len(self._taken) + 3)))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name

    def functions(self) -> dict[str, ast.FunctionDef]:
        return {statement.name: statement for statement in self.body if isinstance(statement, ast.FunctionDef)}

    def statement_of(self, call: ast.Call) -> ast.Assign | ast.Expr:
        """The statement that holds a call, if that runs once and for this DAG alone."""
        statements = () if self.is_shared else _run_once(self.body)
        found = next((statement for statement in statements if holds(statement, call.lineno)), None)
        if found is None:
            raise NoSafeEditError("the same code makes several tasks")
        return found

    def call_of(self, task: str) -> tuple[ast.Assign | ast.Expr, ast.Call]:
        if self.is_shared:
            raise NoSafeEditError("the same code makes several DAGs")
        if task not in self._jobs:
            raise NoSafeEditError(f"{task} is made in another file")
        line, short = self._jobs[task].location.line, task.rpartition(".")[2]
        statements = (statement for statement in _run_once(self.body) if statement is not self._maker)
        for statement in (statement for statement in statements if holds(statement, line)):
            calls = list(_chained_calls(statement.value))
            made_here = [job for job in self._jobs.values() if holds(statement, job.location.line)]
            named = [call for call in calls if short in _names_in(call)]
            if len(calls) == len(made_here) == 1 or (len(named) == 1 and len(made_here) <= _count_calls(statement)):
                return statement, (named or calls)[0]
        raise NoSafeEditError(f"{task} is not made by a call of its own")

    def reference(self, task: str) -> str:
        """An expression for the task at the end of the block. A task that has no variable gets one."""
        if task not in self._names:
            try:
                self._names[task] = self._variable_for(task)
            except NoSafeEditError:
                self._names[task] = f"{self.dag_variable()}.get_task({literal(task)})"
        return self._names[task]

    def operator(self, task: str) -> str:
        """As `reference`, for setting an attribute. What a TaskFlow call gives is not the task itself."""
        job = self._jobs.get(task)
        if job and "decorat" not in job.operator.lower() and not job.operator.startswith("@"):
            return self.reference(task)
        return f"{self.dag_variable()}.get_task({literal(task)})"

    def _variable_for(self, task: str) -> str:
        source = self._source
        statement, call = self.call_of(task)
        function = self.file.files.function_called(call.func, self.file.path)
        if callee_name(call).endswith("Group") or (function and not _gives_a_task(function)):
            raise NoSafeEditError(f"the call that makes {task} does not give it")
        if isinstance(statement, ast.Assign) and (name := _name_given(statement.targets[0], statement.value, call)):
            nodes = (node for part in self.body for node in ast.walk(part) if isinstance(node, ast.Name))
            if sum(node.id == name and isinstance(node.ctx, ast.Store) for node in nodes) != 1:
                raise NoSafeEditError(f"the variable {name} is used for more than one thing")
            return name
        indent = source.indent_of(statement)
        if indent is None or (statement.value is not call and call.lineno != call.end_lineno):
            raise NoSafeEditError(f"{task} cannot be given a variable")
        name = self.free_variable(task.rpartition(".")[2])
        start, end = source.span(call)
        if statement.value is call:
            source.replace(start, start, f"{name} = ")
        else:
            source.replace(start, end, name)
            source.insert_lines(statement.lineno, [f"{name} = {source.text_of(call)}"], indent)
        return name

    def insert_before(self, statement: ast.stmt, lines: Sequence[str]) -> None:
        indent = self._source.indent_of(statement) or ""
        gap = [""] * bool(lines and self._source.line(statement.lineno - 1).strip())
        self._source.insert_lines(statement.lineno, _spaced([*gap, *lines], indent), indent)

    def indent(self) -> str:
        first = self.body[0]
        indent = " " * first.col_offset if isinstance(first, ast.FunctionDef) else self._source.indent_of(first)
        if indent is None:
            raise NoSafeEditError("the DAG's block is on one line")
        return indent

    def append(self, lines: Sequence[str]) -> None:
        last_task = max(self._lines)
        # `if __name__ == "__main__": dag.test()` must see the whole DAG.
        body = [part for part in self.body if part.lineno <= last_task or not runs_only_as_a_script(part)]
        if isinstance(body[-1], ast.Return):
            self._source.insert_lines(body[-1].lineno, [*lines, ""], self.indent())
        else:
            self._source.insert_lines(
                (body[-1].end_lineno or 0) + 1, _spaced(["", *lines], self.indent()), self.indent()
            )


def _spaced(lines: Sequence[str], indent: str) -> Iterator[str]:
    """At the top level, two blank lines stand around a function."""
    for index, line in enumerate(lines):
        following = lines[index + 1] if index + 1 < len(lines) else ""
        ends_a_function = index > 0 and lines[index - 1].startswith("    return") and not following.startswith(" ")
        yield from [line] * (2 if not (indent or line) and (following.startswith("def ") or ends_a_function) else 1)


def _gives_a_task(function: Function) -> bool:
    decorators = [ast.unparse(decorator) for decorator in function.node.decorator_list]
    return "task_group" not in str(decorators) if decorators else function.returns_something


def _run_once(body: Sequence[ast.stmt]) -> Iterator[ast.Assign | ast.Expr]:
    """The statements that run exactly once, in the block's own scope."""
    for statement in body:
        if isinstance(statement, (ast.Assign, ast.Expr)):
            yield statement
        elif isinstance(statement, ast.With):
            yield from _run_once(statement.body)


def runs_only_as_a_script(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def _name_given(target: ast.expr, value: ast.expr, call: ast.Call) -> str:
    """What `a = f()` or `a, b = f(), g()` assigns a call to, if anything."""
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
        return "".join(_name_given(*pair, call) for pair in zip(target.elts, value.elts, strict=True))
    return ast.unparse(target) if value is call else ""


def _chained_calls(node: ast.expr) -> Iterator[ast.Call]:
    """The calls of `a() >> [b(), c()]` or `chain(a(), b())`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.LShift, ast.RShift)):
        parts = [node.left, node.right]
    elif isinstance(node, (ast.List, ast.Tuple)):
        parts = node.elts
    elif isinstance(node, ast.Call) and callee_name(node) == "chain":
        parts = node.args
    else:
        parts = []
        yield from [node] if isinstance(node, ast.Call) else ()
    yield from (call for part in parts for call in _chained_calls(part))


def _count_calls(statement: ast.stmt) -> int:
    return sum(isinstance(node, ast.Call) for node in ast.walk(statement))


def _names_in(call: ast.Call) -> set[object]:
    """What could be its task's id: the function's name, its first argument or its `task_id`."""
    calls = [call, *(node for node in ast.walk(call.func) if isinstance(node, ast.Call))]
    given = [*call.args[:1], *(keyword.value for one in calls for keyword in one.keywords if keyword.arg == "task_id")]
    return {callee_name(call), *(argument.value for argument in given if isinstance(argument, ast.Constant))}
