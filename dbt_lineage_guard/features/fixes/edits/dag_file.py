"""Finds the code that makes each DAG of a file."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from dbt_lineage_guard.features.fixes.edits.dag_block import DagBlock, Maker, runs_only_as_a_script
from dbt_lineage_guard.features.fixes.edits.python_files import PythonFiles, callee_name, holds, texts_in
from dbt_lineage_guard.features.fixes.edits.source_text import SourceText
from dbt_lineage_guard.model.pipeline import Job


class DagFile:
    def __init__(self, path: str, files: PythonFiles, jobs: Sequence[Job]) -> None:
        """`jobs` are those of all the DAGs that the file makes."""
        self.path, self.files, self.jobs = path, files, jobs
        self.source: SourceText = files.source(path)
        # The variables that have been given to DAGs which had none.
        self.variables: dict[Maker, str] = {}

    @cached_property
    def taken(self) -> set[str]:
        return set(re.findall(r"\w+", " ".join(_identifiers(self.source.tree))))

    @cached_property
    def lines(self) -> dict[str, list[int]]:
        """Where each DAG's tasks are made. The line of a helper in this file is left out."""
        functions = (statement for statement in self.source.tree.body if isinstance(statement, ast.FunctionDef))
        helpers = [function for function in functions if not self._holds_a_dag(function)]
        found: dict[str, list[int]] = {}
        for job in self.jobs:
            is_own = job.location.path == self.path and not any(holds(helper, job.location.line) for helper in helpers)
            found.setdefault(job.dag, []).extend([job.location.line] * is_own)
        return {dag: lines or self._line_naming(dag) for dag, lines in found.items()}

    def _holds_a_dag(self, function: ast.FunctionDef) -> bool:
        calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
        names = map(callee_name, (*calls, *function.decorator_list))
        return any(name.lower().endswith("dag") for name in names) or any(
            self._makes_a_dag(node.context_expr)
            for node in ast.walk(function)
            if isinstance(node, ast.withitem) and isinstance(node.context_expr, ast.Call)
        )

    def _line_naming(self, dag: str) -> list[int]:
        """For a DAG whose tasks all come from helpers: the start of its block, or else the line that makes it."""
        lines: dict[Maker, int] = {}
        for node in ast.walk(self.source.tree):
            if isinstance(node, ast.With):
                lines |= {item: node.body[0].lineno for item in node.items if self._makes_a_dag(item.context_expr)}
            elif isinstance(node, ast.FunctionDef) and any(map(self._makes_a_dag, node.decorator_list)):
                lines[node] = node.body[-1].lineno
        assignments = (node for node in self.source.tree.body if isinstance(node, ast.Assign))
        lines = lines or {node: node.lineno for node in assignments if self._makes_a_dag(node.value)}
        return [lines[maker] for maker in _only_one_for(dag, list(lines))]

    def blocks_of(self, dag: str) -> Iterator[DagBlock]:
        """The nearest to its tasks first."""
        lines = self.lines.get(dag, [])
        bodies = list(_bodies_around(self.source.tree.body, lines)) if lines else []
        withs = [statement for body in bodies for statement in body if isinstance(statement, ast.With)]
        around = [statement for statement in withs if all(holds(statement, line) for line in lines)]
        items = [(item, statement.body) for statement in around for item in statement.items]
        for item, body in [pair for pair in items if self._makes_a_dag(pair[0].context_expr)][-1:]:
            yield DagBlock(self, dag, item, body)
        for body in reversed(bodies):
            for statement in body:
                if not isinstance(statement, ast.FunctionDef) or statement.body not in bodies:
                    continue
                if any(map(self._makes_a_dag, statement.decorator_list)):
                    yield DagBlock(self, dag, statement, statement.body)
            yield from (DagBlock(self, dag, maker, body) for maker in self._makers_in(body, dag, lines))
        for body in _bodies_outside_functions(self.source.tree.body):
            yield from (DagBlock(self, dag, maker, body) for maker in self._callers_in(body, dag, lines))

    def group_around(self, dag: str, tasks: Collection[str]) -> Iterator[DagBlock]:
        """The `@task_group` function in which all those tasks are made, since only there do they have variables."""
        lines = [job.location.line for job in self.jobs if job.dag == dag and job.task in tasks]
        for node in ast.walk(self.source.tree):
            is_a_group = isinstance(node, ast.FunctionDef) and "task_group" in map(callee_name, node.decorator_list)
            if isinstance(node, ast.FunctionDef) and is_a_group and all(holds(node, line) for line in lines):
                yield DagBlock(self, dag, node, node.body)

    def _makes_a_dag(self, node: ast.expr) -> bool:
        if callee_name(node).lower().endswith("dag"):
            return True
        function = self.files.function_called(node.func, self.path) if isinstance(node, ast.Call) else None
        calls = (inner for inner in function.own_nodes() if isinstance(inner, ast.Call)) if function else ()
        return any(callee_name(call).endswith(("DAG", "Dag")) for call in calls)

    def _makers_in(self, body: Sequence[ast.stmt], dag: str, lines: Sequence[int]) -> list[Maker]:
        """The statement that gives the DAG, among those around its tasks."""
        makers: list[Maker] = []
        for statement in body:
            if isinstance(statement, ast.With) and statement.lineno <= min(lines):
                makers += [
                    item for item in statement.items if item.optional_vars and self._makes_a_dag(item.context_expr)
                ]
            elif isinstance(statement, (ast.Assign, ast.Expr)) and statement.lineno <= min(lines):
                value = statement.value
                if isinstance(value, ast.Call) and self._makes_a_dag(value) and self._gives_it(statement, value):
                    makers.append(statement)
        made_there: list[Maker] = [maker for maker in makers if isinstance(maker, ast.stmt) and holds(maker, lines[0])]
        return made_there or _only_one_for(dag, makers)

    def _callers_in(self, body: Sequence[ast.stmt], dag: str, lines: Sequence[int]) -> list[Maker]:
        """The statement that calls the function of this file in which the DAG is made."""
        functions = (statement for statement in self.source.tree.body if isinstance(statement, ast.FunctionDef))
        names = [function.name for function in functions if any(holds(function, line) for line in lines)]
        callers: list[Maker] = [
            statement
            for statement in body
            if isinstance(statement, (ast.Assign, ast.Expr)) and isinstance(statement.value, ast.Call)
            if callee_name(statement.value) in names
            if self._makes_a_dag(statement.value) or self._is_a_dag_function(statement.value)
            if self._gives_it(statement, statement.value)
        ]
        return _only_one_for(dag, callers)

    def _is_a_dag_function(self, call: ast.Call) -> bool:
        function = self.files.function_called(call.func, self.path)
        return function is not None and any(map(self._makes_a_dag, function.node.decorator_list))

    def _gives_it(self, statement: ast.Assign | ast.Expr, call: ast.Call) -> bool:
        """Whether the call's value is the DAG."""
        if isinstance(statement, ast.Assign):
            return not isinstance(statement.targets[0], (ast.Tuple, ast.List))
        function = self.files.function_called(call.func, self.path)
        if function is None:
            return callee_name(call).endswith(("DAG", "Dag"))
        return self._is_a_dag_function(call) or function.returns_something


def _inner_bodies(statement: ast.stmt) -> list[list[ast.stmt]]:
    return [body for name in ("body", "orelse") if (body := getattr(statement, name, None))]


def _bodies_around(body: list[ast.stmt], lines: Sequence[int]) -> Iterator[list[ast.stmt]]:
    """The lists of statements that hold all the lines, the outermost first."""
    yield body
    for inner in (inner for statement in body if holds(statement, lines[0]) for inner in _inner_bodies(statement)):
        decorators = (decorator.lineno for decorator in getattr(inner[0], "decorator_list", ()))
        if min([inner[0].lineno, *decorators]) <= min(lines) and max(lines) <= (inner[-1].end_lineno or 0):
            yield from _bodies_around(inner, lines)


def _bodies_outside_functions(body: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    yield body
    for statement in body:
        if isinstance(statement, (ast.For, ast.If)) and not runs_only_as_a_script(statement):
            yield from (found for inner in _inner_bodies(statement) for found in _bodies_outside_functions(inner))


def _only_one_for(dag: str, makers: list[Maker]) -> list[Maker]:
    named = [maker for maker in makers if dag in (*texts_in(maker), getattr(maker, "name", ""))] or makers
    return named if len(named) == 1 else []


def _identifiers(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        yield from (name for key in ("id", "name", "asname") if isinstance(name := getattr(node, key, None), str))
        yield from [node.arg] if isinstance(node, ast.arg) else ()
