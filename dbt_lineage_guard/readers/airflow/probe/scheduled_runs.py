"""Drops the parts of a function that only a run started by hand would reach."""

from __future__ import annotations

import ast
from typing import Any

# What a run that a clock has started says of itself. Only the start of its id is known.
_RUN = {"run_id": "scheduled__", "run_type": "scheduled", "external_trigger": False}
_KINDS_OF_RUN = ("scheduled", "manual", "backfill")
_UNKNOWN = object()


class OnAScheduledRun(ast.NodeTransformer):
    """Replaces each condition on the kind of run by the side that it takes."""

    def __init__(self) -> None:
        self._names: dict[str, Any] = dict(_RUN)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        for target in node.targets:
            if isinstance(target, ast.Name):
                self._names[target.id] = self._value(node.value)
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> Any:
        holds = self._value(node.test)
        self.generic_visit(node)
        return node if holds is _UNKNOWN else (node.body if holds else node.orelse) or ast.Pass()

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        holds = self._value(node.test)
        self.generic_visit(node)
        return node if holds is _UNKNOWN else node.body if holds else node.orelse

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            return self._names.get(node.id, _UNKNOWN)
        if isinstance(node, ast.Attribute):
            return _RUN.get(node.attr, _UNKNOWN)
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
            return _RUN.get(str(node.slice.value), _UNKNOWN)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            value = self._value(node.operand)
            return value if value is _UNKNOWN else not value
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "startswith":
            return self._is_of_kind(node.func.value, node.args[0]) if len(node.args) == 1 else _UNKNOWN
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            return self._comparison(node.left, node.ops[0], node.comparators[0])
        return _UNKNOWN

    def _comparison(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Any:
        if isinstance(operator, (ast.In, ast.NotIn)):
            holds = self._is_of_kind(right, left)
        else:
            holds = self._is_of_kind(left, right) if self._value(left) == _RUN["run_type"] else _UNKNOWN
        if holds is _UNKNOWN or not isinstance(operator, (ast.NotIn, ast.NotEq, ast.IsNot)):
            return holds
        return not holds

    def _is_of_kind(self, subject: ast.expr, kind: ast.expr) -> Any:
        """Whether the run's id or type is of the kind that a text such as "manual__", or DagRunType.MANUAL, names."""
        named = kind.value if isinstance(kind, ast.Constant) else getattr(kind, "attr", "")
        word = str(named).lower().rstrip("_")
        is_known = self._value(subject) in (_RUN["run_id"], _RUN["run_type"]) and word in _KINDS_OF_RUN
        return word == "scheduled" if is_known else _UNKNOWN
