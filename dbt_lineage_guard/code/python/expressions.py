"""Evaluates Python expressions over values that may be unknown."""

import ast
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from dbt_lineage_guard.code.python import plain_operations as plain
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Function,
    Instance,
    Opaque,
    PlainMethod,
    Scope,
    as_text,
    for_each_choice,
    is_certain,
    one_of,
    options_of,
    place_in,
    truth,
)
from dbt_lineage_guard.model.names import UNKNOWN

_CONNECTION_STRING = re.compile(r"://|\b(host|dbname)=")


class Evaluator(ABC):
    @abstractmethod
    def spend_a_step(self) -> None: ...

    @abstractmethod
    def look_up(self, name: str, scope: Scope) -> Any: ...

    @abstractmethod
    def attribute(self, owner: Any, name: str) -> Any: ...

    @abstractmethod
    def call(self, callee: Any, args: list[Any], kwargs: dict[str, Any]) -> Any: ...

    @abstractmethod
    def give_back(self, value: Any, *, yielded: bool = False) -> None: ...

    def evaluate(self, node: ast.expr | None, scope: Scope) -> Any:
        self.spend_a_step()
        if node is None:
            return None
        evaluate = getattr(self, f"_{type(node).__name__.lower()}", None)
        value = evaluate(node, scope) if evaluate else ANYTHING
        return ANYTHING if isinstance(value, (str, list)) and len(value) > plain.MAX_LENGTH else value

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        """Lists and mappings are replaced, never changed, so the branches of an `if` cannot disturb each other."""
        if isinstance(target, ast.Name):
            scope.names[target.id] = value
        elif isinstance(target, (ast.Tuple, ast.List)):
            has_star = any(isinstance(elt, ast.Starred) for elt in target.elts)
            for index, elt in enumerate(target.elts):
                self.assign(elt, ANYTHING if has_star else for_each_choice(plain.item, value, index), scope)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, value, scope)
        elif isinstance(target, ast.Attribute):
            for owner in options_of(self.evaluate(target.value, scope)):
                if isinstance(owner, Instance):
                    owner.attributes[target.attr] = value
                elif isinstance(owner, Opaque) and owner.path.endswith("Config"):
                    owner.made_with[target.attr] = value
        elif isinstance(target, ast.Subscript):
            key, before = as_text(self.evaluate(target.slice, scope)), self.evaluate(target.value, scope)
            if any(isinstance(option, dict) for option in options_of(before)):
                self.assign(target.value, for_each_choice(plain.changed, before, "update", [{key: value}], {}), scope)

    def function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope) -> Function:
        arguments = node.args
        ordered = [*arguments.posonlyargs, *arguments.args]
        pairs = [
            *zip(reversed(ordered), reversed(arguments.defaults), strict=False),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        return Function(
            node, scope, {keyword.arg: self.evaluate(default, scope) for keyword, default in pairs if default}
        )

    _lambda = function

    def _constant(self, node: ast.Constant, _scope: Scope) -> Any:
        return node.value if node.value is None or isinstance(node.value, (str, int, float)) else DATA

    def _name(self, node: ast.Name, scope: Scope) -> Any:
        return self.look_up(node.id, scope)

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Any:
        return for_each_choice(self.attribute, self.evaluate(node.value, scope), node.attr)

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        owner, key = self.evaluate(node.value, scope), self.evaluate(node.slice, scope)
        if owner == Opaque("os.environ"):
            return self.call(Opaque("os.getenv"), [key], {})
        return for_each_choice(plain.item, owner, key)

    def _slice(self, node: ast.Slice, scope: Scope) -> Any:
        bounds = [self.evaluate(bound, scope) for bound in (node.lower, node.upper, node.step)]
        return slice(*bounds) if is_certain(bounds) else slice(None)

    def _joinedstr(self, node: ast.JoinedStr, scope: Scope) -> Any:
        parts = [self.evaluate(part, scope) for part in node.values]
        text = for_each_choice(lambda *chosen: plain.safely("".join, map(as_text, chosen)), *parts)
        place = place_in(parts, depth=0)
        return Opaque("data", place) if place and _CONNECTION_STRING.search(as_text(text)) else text

    def _formattedvalue(self, node: ast.FormattedValue, scope: Scope) -> Any:
        value = self.evaluate(node.value, scope)
        return f"'{as_text(value)}'" if node.conversion == ord("r") else DATA if node.format_spec else value

    def _list(self, node: ast.List | ast.Tuple | ast.Set, scope: Scope) -> list[Any]:
        return self._spread(node.elts, scope)

    _tuple = _set = _list

    def _spread(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
        values = []
        for node in nodes:
            is_spread = isinstance(node, ast.Starred)
            value = self.evaluate(node.value if isinstance(node, ast.Starred) else node, scope)
            values += self.every_item(value) if is_spread else [value]
        return values

    def every_item(self, value: Any) -> list[Any]:
        return [item for option in options_of(value) if option is not None for item in plain.items_of(option)]

    def _dict(self, node: ast.Dict, scope: Scope) -> dict[Any, Any]:
        built: dict[Any, Any] = {}
        for key, item in zip(node.keys, node.values, strict=True):
            value = self.evaluate(item, scope)
            built = (
                built | {as_text(self.evaluate(key, scope)): value}
                if key
                else plain.changed(built, "update", [value], {})
            )
        return built

    def _binop(self, node: ast.BinOp, scope: Scope) -> Any:
        left, right = self.evaluate(node.left, scope), self.evaluate(node.right, scope)
        return for_each_choice(partial(plain.safely, plain.binary, node.op), left, right)

    def _unaryop(self, node: ast.UnaryOp, scope: Scope) -> Any:
        value = self.evaluate(node.operand, scope)
        if isinstance(node.op, ast.Not):
            return DATA if truth(value) is None else not truth(value)
        return -value if isinstance(node.op, ast.USub) and isinstance(value, int) else DATA

    def _boolop(self, node: ast.BoolOp, scope: Scope) -> Any:
        stops_on, results = isinstance(node.op, ast.Or), []
        for operand in node.values:
            value = self.evaluate(operand, scope)
            is_last = operand is node.values[-1]
            results += [option for option in options_of(value) if is_last or truth(option) in (stops_on, None)]
            if truth(value) is stops_on:
                break
        return one_of(results)

    def _compare(self, node: ast.Compare, scope: Scope) -> Any:
        left, *others = (self.evaluate(operand, scope) for operand in (node.left, *node.comparators))
        return for_each_choice(partial(plain.compare, node.ops[0]), left, others[0]) if len(others) == 1 else DATA

    def _ifexp(self, node: ast.IfExp, scope: Scope) -> Any:
        holds = truth(self.evaluate(node.test, scope))
        branches = [node.body, node.orelse] if holds is None else [node.body if holds else node.orelse]
        return one_of([self.evaluate(branch, scope) for branch in branches])

    def _namedexpr(self, node: ast.NamedExpr, scope: Scope) -> Any:
        value = scope.names[node.target.id] = self.evaluate(node.value, scope)
        return value

    def _await(self, node: ast.Await, scope: Scope) -> Any:
        return self.evaluate(node.value, scope)

    def _yield(self, node: ast.Yield | ast.YieldFrom, scope: Scope) -> Any:
        value = self.evaluate(node.value, scope)
        for item in self.every_item(value) if isinstance(node, ast.YieldFrom) else [value]:
            self.give_back(item, yielded=True)
        return ANYTHING

    _yieldfrom = _yield

    def _listcomp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp, scope: Scope) -> list[Any]:
        inner = Scope(scope.module, {}, scope)
        return [self.evaluate(node.elt, inner) for _ in self._rounds(node.generators, inner)]

    _setcomp = _generatorexp = _listcomp

    def _dictcomp(self, node: ast.DictComp, scope: Scope) -> dict[str, Any]:
        inner = Scope(scope.module, {}, scope)
        rounds = self._rounds(node.generators, inner)
        return {as_text(self.evaluate(node.key, inner)): self.evaluate(node.value, inner) for _ in rounds}

    def _rounds(self, generators: Sequence[ast.comprehension], scope: Scope) -> Iterator[None]:
        if not generators:
            yield None
            return
        for item in self.every_item(self.evaluate(generators[0].iter, scope)):
            self.assign(generators[0].target, item, scope)
            if all(truth(self.evaluate(test, scope)) is not False for test in generators[0].ifs):
                yield from self._rounds(generators[1:], scope)

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        callee, args = self.evaluate(node.func, scope), self._spread(node.args, scope)
        kwargs: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, scope)
            spread = value if isinstance(value, dict) else {UNKNOWN: value}
            kwargs |= {keyword.arg: value} if keyword.arg else {as_text(key): item for key, item in spread.items()}
        if isinstance(node.func, ast.Attribute) and all(
            isinstance(option, PlainMethod) for option in options_of(callee)
        ):
            owners = [option.owner for option in options_of(callee)]
            after = [plain.changed(owner, node.func.attr, args, kwargs) for owner in owners]
            if any(new is not old for new, old in zip(after, owners, strict=True)):
                self.assign(node.func.value, one_of(after), scope)
        return one_of([self.call(option, args, kwargs) for option in options_of(callee)])
