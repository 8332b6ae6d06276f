"""The sets of tasks that a branch may choose, from its arguments or from what its function returns."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any

from .scheduled_runs import OnAScheduledRun

_SEVERAL = (ast.List, ast.Tuple, ast.Set, ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.Starred)
_MAKE_SEVERAL = ("list", "set", "sorted", "split", "tuple", "downstream_task_ids", "get_direct_relative_ids")


def choices_of(task: Any, attributes: dict[str, Any], *, only_by_clock: bool) -> list[list[str]] | None:
    """None if it may choose any of its children together. `only_by_clock` says that no asset starts its DAG."""
    if "follow_task_ids_if_true" in attributes:
        given = [attributes["follow_task_ids_if_true"], attributes.get("follow_task_ids_if_false")]
        return _valid([_as_list(choice) for choice in given], task)
    function = attributes.get("python_callable") or getattr(task, "choose_branch", None)
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))  # type: ignore[arg-type]
    except (OSError, SyntaxError, TypeError):
        return None
    is_lambda = getattr(function, "__name__", "") == "<lambda>"
    kinds = ast.Lambda if is_lambda else (ast.FunctionDef, ast.AsyncFunctionDef)
    bodies = [node for node in ast.walk(tree) if isinstance(node, kinds)]
    if not bodies or (is_lambda and len(bodies) > 1):
        return None
    if only_by_clock:
        OnAScheduledRun().visit(bodies[0])
    returned = [option for value in _returned(bodies[0]) for option in _options(value)]
    try:
        literal = _valid([_as_list(ast.literal_eval(value)) for value in returned], task)
    except (TypeError, ValueError):
        literal = None
    if literal or any(_may_be_several(value, bodies[0]) for value in returned):
        return literal
    return [[], *([child] for child in sorted(task.downstream_task_ids))]


def _as_list(choice: Any) -> list[Any]:
    return list(choice) if isinstance(choice, (list, tuple, set)) else [] if choice is None else [choice]


def _valid(choices: list[list[Any]], task: Any) -> list[list[str]] | None:
    """With full task ids. A branch in a task group may leave out the group's own."""
    known = task.dag.task_dict
    group = task.task_id.rpartition(".")[0]
    full = [sorted(name if name in known else f"{group}.{name}" for name in map(str, choice)) for choice in choices]
    return full if full and all(name in known for choice in full for name in choice) else None


def _returned(function: Any) -> Iterator[ast.expr]:
    if isinstance(function, ast.Lambda):
        yield function.body
        return
    # What follows a statement that always returns is never reached.
    ends = [index for index, statement in enumerate(function.body) if _always_returns([statement])]
    pending: list[ast.AST] = list(function.body[: ends[0] + 1] if ends else function.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Return):
            yield node.value or ast.Constant(None)
        elif not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            pending.extend(ast.iter_child_nodes(node))
    if not ends:
        yield ast.Constant(None)


def _always_returns(statements: list[ast.stmt]) -> bool:
    last = statements[-1] if statements else None
    if isinstance(last, ast.If):
        return _always_returns(last.body) and _always_returns(last.orelse)
    if isinstance(last, ast.With):
        return _always_returns(last.body)
    if isinstance(last, ast.Try):
        return all(map(_always_returns, [last.orelse or last.body, *(handler.body for handler in last.handlers)]))
    return isinstance(last, (ast.Return, ast.Raise))


def _options(value: ast.expr) -> list[ast.expr]:
    return [*_options(value.body), *_options(value.orelse)] if isinstance(value, ast.IfExp) else [value]


def _may_be_several(value: ast.expr, function: ast.AST) -> bool:
    """Whether it is built as a collection, here or where the function assigns a name that it uses."""
    if isinstance(value, ast.JoinedStr):
        return False
    names = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
    sources = [value]
    for node in ast.walk(function):
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign)) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            sources += [node.value] if any(getattr(target, "id", "") in names for target in targets) else []
    return any(
        isinstance(node, _SEVERAL) or getattr(node, "id", getattr(node, "attr", "")) in _MAKE_SEVERAL
        for source in sources
        for option in _options(source)
        for node in ast.walk(option)
    )
