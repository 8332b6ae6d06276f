"""Follows Python statements. Where a condition is unknown both ways are taken, and the results merged."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from dbt_lineage_guard.code.python import plain_operations as plain
from dbt_lineage_guard.code.python.expressions import Evaluator
from dbt_lineage_guard.code.python.modules import Modules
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

# How a block ends on every way through it. "round" is `continue` or `break`.
Ending = Literal["on", "round", "return", "raise"]
_Attributes = dict[tuple[Instance, str], Any]
_UNSET = object()


class Yielded(list[Any]):
    """What a generator gives. As a context manager, it gives the first."""


class Executor(Evaluator):
    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        # For each undecided way that is being taken, the earlier values of the attributes that it has set.
        self._changes: list[_Attributes] = []

    def run(self, block: Sequence[ast.stmt], scope: Scope) -> Ending:
        for statement in block:
            follow = getattr(self, f"_run_{type(statement).__name__.lower()}", None)
            ending: Ending | None = follow(statement, scope) if follow else None
            if ending and ending != "on":
                return ending
        return "on"

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Attribute):
            for owner in options_of(self.evaluate(target.value, scope)):
                if isinstance(owner, Instance):
                    self._note_change(owner, target.attr)
        super().assign(target, value, scope)

    def _note_change(self, owner: Instance, name: str) -> None:
        if self._changes:
            self._changes[-1].setdefault((owner, name), owner.attributes.get(name, _UNSET))

    def _tried(self, way: Callable[[], Ending]) -> tuple[Ending, _Attributes]:
        """Takes one way, and gives the attributes that it set, which get their old values back."""
        self._changes.append({})
        ending = way()
        before = self._changes.pop()
        after = {(owner, name): owner.attributes[name] for owner, name in before}
        for (owner, name), value in before.items():
            if value is not _UNSET:
                owner.attributes[name] = value
            elif self._changes:
                self._changes[-1].setdefault((owner, name), _UNSET)
        return ending, after

    def _either(self, ways: Sequence[Callable[[], Ending]], scope: Scope) -> Ending:
        before, results, changed = scope.names, [], []
        for way in ways:
            scope.names = dict(before)
            ending, attributes = self._tried(way)
            results.append((ending, scope.names))
            changed.append(attributes)
        for owner, name in dict.fromkeys(key for attributes in changed for key in attributes):
            self._note_change(owner, name)
            owner.attributes[name] = one_of([branch.get((owner, name), owner.attributes[name]) for branch in changed])
        # After `continue` the loop goes on, so what that way changed is kept too.
        reached = [names for ending, names in results if ending in ("on", "round")] or [before]
        scope.names = {
            name: one_of([names[name] for names in reached if name in names])
            for name in dict.fromkeys(name for names in reached for name in names)
        }
        order: tuple[Ending, ...] = ("on", "round", "return", "raise")
        return min((ending for ending, _ in results), key=order.index)

    def _blocks(self, blocks: Sequence[Sequence[ast.stmt]], scope: Scope) -> Ending:
        if len(blocks) == 1:
            return self.run(blocks[0], scope)
        return self._either([partial(self.run, block, scope) for block in blocks], scope)

    def _run_expr(self, node: ast.Expr, scope: Scope) -> None:
        self.evaluate(node.value, scope)

    def _run_assert(self, node: ast.Assert, scope: Scope) -> None:
        self.evaluate(node.test, scope)

    def _run_assign(self, node: ast.Assign, scope: Scope) -> None:
        value = self.evaluate(node.value, scope)
        for target in node.targets:
            self.assign(target, value, scope)

    def _run_annassign(self, node: ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value, scope), scope)

    def _run_augassign(self, node: ast.AugAssign, scope: Scope) -> None:
        self.assign(node.target, self.evaluate(ast.BinOp(node.target, node.op, node.value), scope), scope)

    def _run_return(self, node: ast.Return, scope: Scope) -> Ending:
        self.give_back(self.evaluate(node.value, scope))
        return "return"

    def _run_raise(self, _node: ast.Raise, _scope: Scope) -> Ending:
        return "raise"

    def _run_continue(self, _node: ast.stmt, _scope: Scope) -> Ending:
        return "round"

    _run_break = _run_continue

    def _run_functiondef(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
        scope.names[node.name] = self.function(node, scope)

    _run_asyncfunctiondef = _run_functiondef

    def _run_classdef(self, node: ast.ClassDef, scope: Scope) -> None:
        scope.names[node.name] = self.modules.class_of(node, scope)

    def _run_import(self, node: ast.Import, scope: Scope) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            scope.names[alias.asname or top] = self.modules.imported(alias.name if alias.asname else top)

    def _run_importfrom(self, node: ast.ImportFrom, scope: Scope) -> None:
        module = self.modules.imported(node.module or "", scope.module, node.level)
        for alias in node.names:
            scope.names[alias.asname or alias.name] = self.attribute(module, alias.name)

    def _run_if(self, node: ast.If, scope: Scope) -> Ending:
        holds = truth(self.evaluate(node.test, scope))
        return self._blocks([node.body, node.orelse] if holds is None else [node.body if holds else node.orelse], scope)

    def _run_match(self, node: ast.Match, scope: Scope) -> Ending:
        subject = self.evaluate(node.subject, scope)
        blocks: list[list[ast.stmt]] = []
        for case in node.cases:
            fits = self._fits(case.pattern, subject, scope)
            if fits is not False:
                blocks.append(case.body)
            if fits and case.guard is None:
                return self._blocks(blocks, scope)
        return self._blocks([*blocks, []], scope)

    def _fits(self, pattern: ast.pattern, subject: Any, scope: Scope) -> bool | None:
        if isinstance(pattern, ast.MatchOr):
            answers = [self._fits(alternative, subject, scope) for alternative in pattern.patterns]
            return True if True in answers else None if None in answers else False
        if isinstance(pattern, (ast.MatchValue, ast.MatchSingleton)):
            wanted = self.evaluate(pattern.value, scope) if isinstance(pattern, ast.MatchValue) else pattern.value
            return truth(for_each_choice(partial(plain.compare, ast.Eq()), subject, wanted))
        for inner in ast.walk(pattern):
            if isinstance(inner, (ast.MatchAs, ast.MatchStar)) and inner.name:
                scope.names[inner.name] = subject if inner is pattern else ANYTHING
        if isinstance(pattern, ast.MatchAs):
            return self._fits(pattern.pattern, subject, scope) if pattern.pattern else True
        if isinstance(pattern, ast.MatchClass) and isinstance(pattern.cls, ast.Name) and is_certain(subject):
            return type(subject).__name__ == pattern.cls.id
        return None

    def _run_for(self, node: ast.For | ast.AsyncFor, scope: Scope) -> Ending:
        items = self.every_item(self.evaluate(node.iter, scope))
        # An empty list may have been filled in a way that was not followed.
        for item in items or [DATA]:
            self.assign(node.target, item, scope)
            self._blocks([node.body] if items and is_certain(item) else [node.body, []], scope)
        self.run(node.orelse, scope)
        return "on"

    _run_asyncfor = _run_for

    def _run_while(self, node: ast.While, scope: Scope) -> Ending:
        # What the body changes has some other value on a later round.
        for inner in ast.walk(node):
            if isinstance(inner, ast.AugAssign) and isinstance(inner.target, ast.Name):
                scope.names[inner.target.id] = DATA
        self.evaluate(node.test, scope)
        self._blocks([node.body, []], scope)
        return "on"

    def _run_with(self, node: ast.With | ast.AsyncWith, scope: Scope) -> Ending:
        for item in node.items:
            value = one_of([self._entered(manager) for manager in options_of(self.evaluate(item.context_expr, scope))])
            if item.optional_vars:
                self.assign(item.optional_vars, value, scope)
        return self.run(node.body, scope)

    _run_asyncwith = _run_with

    def _entered(self, manager: Any) -> Any:
        if isinstance(manager, Instance):
            return self.call(self.attribute(manager, "__enter__"), [], {})
        return one_of(manager) if isinstance(manager, Yielded) else manager

    def _run_try(self, node: ast.Try, scope: Scope) -> Ending:
        ending = self.run([*node.body, *node.orelse], scope)
        scope.names.update({handler.name: DATA for handler in node.handlers if handler.name})
        ending = self._either(
            [lambda: ending, *(partial(self.run, handler.body, scope) for handler in node.handlers)], scope
        )
        last = self.run(node.finalbody, scope)
        return ending if last == "on" else last

    _run_trystar = _run_try
