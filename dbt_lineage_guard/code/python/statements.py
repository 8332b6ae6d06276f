"""Follows Python statements. Where a condition is unknown both ways are taken, and the results merged."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from dbt_lineage_guard.code.python import calls, expressions, members
from dbt_lineage_guard.code.python import plain_operations as plain
from dbt_lineage_guard.code.python.state import UNSET, Attributes, State, Yielded
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Instance,
    Scope,
    for_each_choice,
    is_certain,
    one_of,
    options_of,
    truth,
)
from dbt_lineage_guard.model.evidence import Clue, SqlUse

# How a block ends on every way through it. "round" is `continue` or `break`.
Ending = Literal["on", "round", "return", "raise"]


def run(state: State, block: Sequence[ast.stmt], scope: Scope) -> Ending:
    start = len(state.clues)
    for statement in block:
        follow = _RUNNERS.get(type(statement))
        ending: Ending | None = follow(state, statement, scope) if follow else None
        if ending and ending != "on":
            if ending == "raise":  # A table that is dropped before failing is still there after a good run.
                state.clues[start:] = [clue for clue in state.clues[start:] if not _only_drops(clue)]
            return ending
    return "on"


def _tried(state: State, way: Callable[[], Ending]) -> tuple[Ending, Attributes]:
    """Takes one way, and gives the attributes that it set, which get their old values back."""
    state.changes.append({})
    ending = way()
    before = state.changes.pop()
    after = {(owner, name): owner.attributes[name] for owner, name in before}
    for (owner, name), value in before.items():
        if value is not UNSET:
            owner.attributes[name] = value
        elif state.changes:
            state.changes[-1].setdefault((owner, name), UNSET)
    return ending, after


def _either(state: State, ways: Sequence[Callable[[], Ending]], scope: Scope) -> Ending:
    before, results, changed = scope.names, [], []
    for way in ways:
        scope.names = dict(before)
        ending, attributes = _tried(state, way)
        results.append((ending, scope.names))
        changed.append(attributes)
    for owner, name in dict.fromkeys(key for attributes in changed for key in attributes):
        state.note_change(owner, name)
        owner.attributes[name] = one_of([branch.get((owner, name), owner.attributes[name]) for branch in changed])
    # After `continue` the loop goes on, so what that way changed is kept too.
    reached = [names for ending, names in results if ending in ("on", "round")] or [before]
    scope.names = {
        name: one_of([names[name] for names in reached if name in names])
        for name in dict.fromkeys(name for names in reached for name in names)
    }
    order: tuple[Ending, ...] = ("on", "round", "return", "raise")
    return min((ending for ending, _ in results), key=order.index)


def _blocks(state: State, blocks: Sequence[Sequence[ast.stmt]], scope: Scope) -> Ending:
    if len(blocks) == 1:
        return run(state, blocks[0], scope)
    return _either(state, [partial(run, state, block, scope) for block in blocks], scope)


def _run_expr(state: State, node: ast.Expr, scope: Scope) -> None:
    expressions.evaluate(state, node.value, scope)


def _run_assert(state: State, node: ast.Assert, scope: Scope) -> None:
    expressions.evaluate(state, node.test, scope)


def _run_assign(state: State, node: ast.Assign, scope: Scope) -> None:
    value = expressions.evaluate(state, node.value, scope)
    for target in node.targets:
        expressions.assign(state, target, value, scope)


def _run_annassign(state: State, node: ast.AnnAssign, scope: Scope) -> None:
    if node.value:
        expressions.assign(state, node.target, expressions.evaluate(state, node.value, scope), scope)


def _run_augassign(state: State, node: ast.AugAssign, scope: Scope) -> None:
    expressions.assign(
        state, node.target, expressions.evaluate(state, ast.BinOp(node.target, node.op, node.value), scope), scope
    )


def _run_return(state: State, node: ast.Return, scope: Scope) -> Ending:
    state.give_back(expressions.evaluate(state, node.value, scope))
    return "return"


def _run_raise(state: State, _node: ast.Raise, _scope: Scope) -> Ending:
    return "raise"


def _run_continue(state: State, _node: ast.stmt, _scope: Scope) -> Ending:
    return "round"


def _run_functiondef(state: State, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
    scope.names[node.name] = expressions.make_function(state, node, scope)


def _run_classdef(state: State, node: ast.ClassDef, scope: Scope) -> None:
    scope.names[node.name] = state.modules.class_of(node, scope)


def _run_import(state: State, node: ast.Import, scope: Scope) -> None:
    for alias in node.names:
        top = alias.name.partition(".")[0]
        scope.names[alias.asname or top] = state.modules.imported(alias.name if alias.asname else top)


def _run_importfrom(state: State, node: ast.ImportFrom, scope: Scope) -> None:
    module = state.modules.imported(node.module or "", scope.module, node.level)
    for alias in node.names:
        scope.names[alias.asname or alias.name] = members.attribute(state, module, alias.name)


def _run_if(state: State, node: ast.If, scope: Scope) -> Ending:
    holds = truth(expressions.evaluate(state, node.test, scope))
    return _blocks(state, [node.body, node.orelse] if holds is None else [node.body if holds else node.orelse], scope)


def _run_match(state: State, node: ast.Match, scope: Scope) -> Ending:
    subject = expressions.evaluate(state, node.subject, scope)
    blocks: list[list[ast.stmt]] = []
    for case in node.cases:
        fits = _fits(state, case.pattern, subject, scope)
        if fits is not False:
            blocks.append(case.body)
        if fits and case.guard is None:
            return _blocks(state, blocks, scope)
    return _blocks(state, [*blocks, []], scope)


def _fits(state: State, pattern: ast.pattern, subject: Any, scope: Scope) -> bool | None:
    if isinstance(pattern, ast.MatchOr):
        answers = [_fits(state, alternative, subject, scope) for alternative in pattern.patterns]
        return True if True in answers else None if None in answers else False
    if isinstance(pattern, (ast.MatchValue, ast.MatchSingleton)):
        wanted = (
            expressions.evaluate(state, pattern.value, scope) if isinstance(pattern, ast.MatchValue) else pattern.value
        )
        return truth(for_each_choice(partial(plain.compare, ast.Eq()), subject, wanted))
    for inner in ast.walk(pattern):
        if isinstance(inner, (ast.MatchAs, ast.MatchStar)) and inner.name:
            scope.names[inner.name] = subject if inner is pattern else ANYTHING
    if isinstance(pattern, ast.MatchAs):
        return _fits(state, pattern.pattern, subject, scope) if pattern.pattern else True
    if isinstance(pattern, ast.MatchClass) and isinstance(pattern.cls, ast.Name) and is_certain(subject):
        return type(subject).__name__ == pattern.cls.id
    return None


def _run_for(state: State, node: ast.For | ast.AsyncFor, scope: Scope) -> Ending:
    items = expressions.every_item(state, expressions.evaluate(state, node.iter, scope))
    # An empty list may have been filled in a way that was not followed.
    for item in items or [DATA]:
        expressions.assign(state, node.target, item, scope)
        _blocks(state, [node.body] if items and is_certain(item) else [node.body, []], scope)
    run(state, node.orelse, scope)
    return "on"


def _run_while(state: State, node: ast.While, scope: Scope) -> Ending:
    # What the body changes has some other value on a later round.
    for inner in ast.walk(node):
        if isinstance(inner, ast.AugAssign) and isinstance(inner.target, ast.Name):
            scope.names[inner.target.id] = DATA
    expressions.evaluate(state, node.test, scope)
    _blocks(state, [node.body, []], scope)
    return "on"


def _run_with(state: State, node: ast.With | ast.AsyncWith, scope: Scope) -> Ending:
    for item in node.items:
        value = one_of(
            [_entered(state, manager) for manager in options_of(expressions.evaluate(state, item.context_expr, scope))]
        )
        if item.optional_vars:
            expressions.assign(state, item.optional_vars, value, scope)
    return run(state, node.body, scope)


def _entered(state: State, manager: Any) -> Any:
    if isinstance(manager, Instance):
        return calls.call(state, members.attribute(state, manager, "__enter__"), [], {})
    return one_of(manager) if isinstance(manager, Yielded) else manager


def _run_try(state: State, node: ast.Try, scope: Scope) -> Ending:
    ending = run(state, [*node.body, *node.orelse], scope)
    scope.names.update({handler.name: DATA for handler in node.handlers if handler.name})
    ending = _either(
        state, [lambda: ending, *(partial(run, state, handler.body, scope) for handler in node.handlers)], scope
    )
    last = run(state, node.finalbody, scope)
    return ending if last == "on" else last


_RUNNERS: dict[type[ast.AST], Callable[[State, Any, Scope], Any]] = {
    ast.AnnAssign: _run_annassign,
    ast.Assert: _run_assert,
    ast.Assign: _run_assign,
    ast.AsyncFor: _run_for,
    ast.AsyncFunctionDef: _run_functiondef,
    ast.AsyncWith: _run_with,
    ast.AugAssign: _run_augassign,
    ast.Break: _run_continue,
    ast.ClassDef: _run_classdef,
    ast.Continue: _run_continue,
    ast.Expr: _run_expr,
    ast.For: _run_for,
    ast.FunctionDef: _run_functiondef,
    ast.If: _run_if,
    ast.Import: _run_import,
    ast.ImportFrom: _run_importfrom,
    ast.Match: _run_match,
    ast.Raise: _run_raise,
    ast.Return: _run_return,
    ast.Try: _run_try,
    ast.TryStar: _run_try,
    ast.While: _run_while,
    ast.With: _run_with,
}


def _only_drops(clue: Clue) -> bool:
    return isinstance(clue, SqlUse) and all(
        statement.split()[:1] in ([], ["drop"]) for statement in clue.text.lower().split(";")
    )
