"""Finds, in a DAG file, the block that makes one DAG and the call that makes each of its tasks."""

import ast
import keyword
import re
from collections.abc import Iterator, Sequence

from dbt_lineage_guard.features.fixes.edits.source_text import NoSafeEditError, SourceText
from dbt_lineage_guard.model.pipeline import Job
from dbt_lineage_guard.model.schedule import Dag

_Block = ast.With | ast.FunctionDef | ast.Module


def _callee(node: ast.expr) -> str:
    """The name that is called; for `f.override(...)(...)` or `f.expand(...)`, still `f`."""
    while isinstance(node, ast.Call) or (
        isinstance(node, ast.Attribute) and node.attr in ("override", "partial", "expand")
    ):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _makes_a_dag(node: ast.expr) -> bool:
    return _callee(node).lower().endswith("dag")


def _holds(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


class DagBlock:
    def __init__(self, source: SourceText, dag: Dag, jobs_in_file: Sequence[Job]) -> None:
        self._source = source
        self._jobs = {job.task: job for job in jobs_in_file if job.dag == dag.id}
        self._in_file = jobs_in_file
        self._names: dict[str, str] = {}
        self._taken = set(re.findall(r"\w+", " ".join(_identifiers(source.tree))))
        self._node = self._find_block()
        self._dag_name: str | None = None

    def _find_block(self) -> _Block:
        lines = [job.location.line for job in self._jobs.values()]
        blocks = [
            node
            for node in ast.walk(self._source.tree)
            if isinstance(node, (ast.With, ast.FunctionDef)) and all(_holds(node, line) for line in lines)
            if any(
                map(
                    _makes_a_dag,
                    [item.context_expr for item in node.items] if isinstance(node, ast.With) else node.decorator_list,
                )
            )
        ]
        block: _Block = blocks[-1] if blocks else self._source.tree
        inside = [job for job in self._in_file if isinstance(block, ast.Module) or _holds(block, job.location.line)]
        if not lines or len(inside) != len(self._jobs):
            raise NoSafeEditError("the same code makes several DAGs")
        return block

    @property
    def first_line(self) -> int:
        """Imports must come before this."""
        line = min(job.location.line for job in self._jobs.values())
        statement = next(statement for statement in self._source.tree.body if (statement.end_lineno or 0) >= line)
        return min(
            [statement.lineno, *(int(decorator.lineno) for decorator in getattr(statement, "decorator_list", []))]
        )

    @property
    def dag_argument(self) -> str | None:
        return self._dag_variable() if isinstance(self._node, ast.Module) else None

    @property
    def dag_call(self) -> ast.Call:
        node = self._node
        if isinstance(node, ast.Module):
            written = [self._assignment_of_the_dag().value]
        else:
            written = [item.context_expr for item in node.items] if isinstance(node, ast.With) else node.decorator_list
        call = next((line for line in written if isinstance(line, ast.Call) and _makes_a_dag(line)), None)
        if call is None:
            raise NoSafeEditError("the DAG's arguments are not written out here")
        return call

    def _assignment_of_the_dag(self) -> ast.Assign:
        assignments = [statement for statement in self._source.tree.body if isinstance(statement, ast.Assign)]
        found = [
            assignment
            for assignment in assignments
            if isinstance(assignment.value, ast.Call) and _makes_a_dag(assignment.value)
        ]
        if len(found) != 1 or not isinstance(found[0].targets[0], ast.Name):
            raise NoSafeEditError("the DAG is made by a factory")
        return found[0]

    def _dag_variable(self) -> str:
        node = self._node
        if isinstance(node, ast.Module):
            return ast.unparse(self._assignment_of_the_dag().targets[0])
        if isinstance(node, ast.FunctionDef):
            raise NoSafeEditError("a task has no variable, and neither has the DAG")
        item = next(item for item in node.items if _makes_a_dag(item.context_expr))
        if named := item.optional_vars or (item.context_expr if isinstance(item.context_expr, ast.Name) else None):
            return ast.unparse(named)
        if self._dag_name is None:
            self._dag_name = self.free_variable("dag")
            end = self._source.span(item.context_expr)[1]
            self._source.replace(end, end, f" as {self._dag_name}")
        return self._dag_name

    def free_variable(self, wanted: str) -> str:
        base = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        base = base if base.isidentifier() and not keyword.iskeyword(base) else f"task_{base}"
        first_choices = (base, "this_dag" if base == "dag" else f"{base}_task")
        name = next(
            candidate
            for candidate in (*first_choices, *(f"{base}_{n}" for n in range(2, 9999)))
            if candidate not in self._taken
        )
        self._taken.add(name)
        return name

    def _statements(self, body: Sequence[ast.stmt]) -> Iterator[ast.Assign | ast.Expr]:
        """Those that run exactly once, in the block's own scope."""
        for statement in body:
            if isinstance(statement, (ast.Assign, ast.Expr)):
                yield statement
            elif isinstance(statement, ast.With):
                yield from self._statements(statement.body)

    def call_of(self, task: str) -> tuple[ast.Assign | ast.Expr, ast.Call]:
        if task not in self._jobs:
            raise NoSafeEditError(f"{task} is made in another file")
        line, short = self._jobs[task].location.line, task.rpartition(".")[2]
        for statement in (statement for statement in self._statements(self._node.body) if _holds(statement, line)):
            calls = list(_chained_calls(statement.value))
            made_here = [job for job in self._jobs.values() if _holds(statement, job.location.line)]
            named = [call for call in calls if short in _names_in(call)]
            if len(calls) == len(made_here) == 1 or (len(named) == 1 and len(made_here) <= _count_calls(statement)):
                return statement, (named or calls)[0]
        raise NoSafeEditError(f"{task} is not made by a call of its own")

    def reference(self, task: str, quoted: str) -> str:
        """An expression for the task at the end of the block. A task that has no variable gets one."""
        if task not in self._names:
            try:
                self._names[task] = self._variable_for(task)
            except NoSafeEditError:
                self._names[task] = f"{self._dag_variable()}.get_task({quoted})"
        return self._names[task]

    def _variable_for(self, task: str) -> str:
        source = self._source
        statement, call = self.call_of(task)
        if isinstance(statement, ast.Assign) and (name := _name_given(statement.targets[0], statement.value, call)):
            stores = [
                n
                for n in ast.walk(self._node)
                if isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Store)
            ]
            if len(stores) != 1:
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
        self._source.insert_lines(statement.lineno, lines, self._source.indent_of(statement) or "")

    def append(self, lines: Sequence[str]) -> None:
        body = self._node.body
        indent = (
            self._source.indent_of(body[0]) if not isinstance(body[0], ast.FunctionDef) else " " * body[0].col_offset
        )
        if indent is None:
            raise NoSafeEditError("the DAG's block is on one line")
        if isinstance(self._node, ast.Module):
            last_task = max(job.location.line for job in self._jobs.values())
            # `if __name__ == "__main__": dag.test()` must see the whole DAG.
            body = [
                statement
                for statement in body
                if statement.lineno <= last_task or not _runs_only_as_a_script(statement)
            ]
        if isinstance(body[-1], ast.Return):
            self._source.insert_lines(body[-1].lineno, [*lines, ""], indent)
        else:
            self._source.insert_lines((body[-1].end_lineno or 0) + 1, ["", *lines], indent)


def _runs_only_as_a_script(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def _identifiers(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        yield from (name for key in ("id", "name", "asname") if isinstance(name := getattr(node, key, None), str))
        yield from [node.arg] if isinstance(node, ast.arg) else ()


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
    elif isinstance(node, ast.Call) and _callee(node) == "chain":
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
    return {_callee(call), *(argument.value for argument in given if isinstance(argument, ast.Constant))}
