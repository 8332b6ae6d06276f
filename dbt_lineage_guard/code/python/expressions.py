"""Evaluates Python expressions over values that may be unknown."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from dbt_lineage_guard.code.python import calls, members, names
from dbt_lineage_guard.code.python import plain_operations as plain
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Class,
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


def evaluate(state: State, node: ast.expr | None, scope: Scope) -> Any:
    state.spend_a_step()
    if node is None:
        return None
    evaluator = _EVALUATORS.get(type(node))
    value = evaluator(state, node, scope) if evaluator else ANYTHING
    return ANYTHING if isinstance(value, (str, list)) and len(value) > plain.MAX_LENGTH else value


def assign(state: State, target: ast.expr, value: Any, scope: Scope) -> None:
    """Lists and mappings are replaced, never changed, so the branches of an `if` cannot disturb each other."""
    if isinstance(target, ast.Name):
        scope.names[target.id] = value
    elif isinstance(target, (ast.Tuple, ast.List)):
        has_star = any(isinstance(elt, ast.Starred) for elt in target.elts)
        for index, elt in enumerate(target.elts):
            assign(state, elt, ANYTHING if has_star else for_each_choice(plain.item, value, index), scope)
    elif isinstance(target, ast.Starred):
        assign(state, target.value, value, scope)
    elif isinstance(target, ast.Attribute):
        for owner in options_of(evaluate(state, target.value, scope)):
            if isinstance(owner, Instance):
                state.note_change(owner, target.attr)
                owner.attributes[target.attr] = value
            elif isinstance(owner, Opaque) and owner.path.endswith("Config"):
                owner.made_with[target.attr] = value
    elif isinstance(target, ast.Subscript):
        key, before = as_text(evaluate(state, target.slice, scope)), evaluate(state, target.value, scope)
        if any(isinstance(option, dict) for option in options_of(before)):
            assign(state, target.value, for_each_choice(plain.changed, before, "update", [{key: value}], {}), scope)


def make_function(state: State, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope) -> Function:
    arguments = node.args
    ordered = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(reversed(ordered), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return Function(
        node, scope, {keyword.arg: evaluate(state, default, scope) for keyword, default in pairs if default}
    )


def _constant(state: State, node: ast.Constant, _scope: Scope) -> Any:
    return node.value if node.value is None or isinstance(node.value, (str, int, float)) else DATA


def _name(state: State, node: ast.Name, scope: Scope) -> Any:
    return names.look_up(state, node.id, scope)


def _attribute(state: State, node: ast.Attribute, scope: Scope) -> Any:
    # Code that may hold None checks for it before it uses an attribute.
    owners = [option for option in options_of(evaluate(state, node.value, scope)) if option is not None]
    return for_each_choice(partial(members.attribute, state), one_of(owners or [None]), node.attr)


def _subscript(state: State, node: ast.Subscript, scope: Scope) -> Any:
    owner, key = evaluate(state, node.value, scope), evaluate(state, node.slice, scope)
    if owner == Opaque("os.environ"):
        return calls.call(state, Opaque("os.getenv"), [key], {})
    return for_each_choice(plain.item, owner, key)


def _slice(state: State, node: ast.Slice, scope: Scope) -> Any:
    bounds = [evaluate(state, bound, scope) for bound in (node.lower, node.upper, node.step)]
    return slice(*bounds) if is_certain(bounds) else slice(None)


def _joinedstr(state: State, node: ast.JoinedStr, scope: Scope) -> Any:
    parts = [evaluate(state, part, scope) for part in node.values]
    text = for_each_choice(lambda *chosen: plain.safely("".join, map(as_text, chosen)), *parts)
    place = place_in(parts, depth=0)
    return Opaque("data", place) if place and _CONNECTION_STRING.search(as_text(text)) else text


def _formattedvalue(state: State, node: ast.FormattedValue, scope: Scope) -> Any:
    value = evaluate(state, node.value, scope)
    return f"'{as_text(value)}'" if node.conversion == ord("r") else DATA if node.format_spec else value


def _list(state: State, node: ast.List | ast.Tuple | ast.Set, scope: Scope) -> list[Any]:
    return _spread(state, node.elts, scope)


def _spread(state: State, nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
    values = []
    for node in nodes:
        is_spread = isinstance(node, ast.Starred)
        value = evaluate(state, node.value if isinstance(node, ast.Starred) else node, scope)
        values += every_item(state, value) if is_spread else [value]
    return values


def every_item(state: State, value: Any) -> list[Any]:
    if isinstance(value, Class):  # Only an enumeration can be looped over, and a member stands for its value.
        return [evaluate(state, node.value, value.scope) for node in value.node.body if isinstance(node, ast.Assign)]
    return [item for option in options_of(value) if option is not None for item in plain.items_of(option)]


def _dict(state: State, node: ast.Dict, scope: Scope) -> dict[Any, Any]:
    built: dict[Any, Any] = {}
    for key, item in zip(node.keys, node.values, strict=True):
        value = evaluate(state, item, scope)
        built = (
            built | {as_text(evaluate(state, key, scope)): value}
            if key
            else plain.changed(built, "update", [value], {})
        )
    return built


def _binop(state: State, node: ast.BinOp, scope: Scope) -> Any:
    left, right = evaluate(state, node.left, scope), evaluate(state, node.right, scope)
    return for_each_choice(partial(plain.safely, plain.binary, node.op), left, right)


def _unaryop(state: State, node: ast.UnaryOp, scope: Scope) -> Any:
    value = evaluate(state, node.operand, scope)
    if isinstance(node.op, ast.Not):
        return DATA if truth(value) is None else not truth(value)
    return -value if isinstance(node.op, ast.USub) and isinstance(value, int) else DATA


def _boolop(state: State, node: ast.BoolOp, scope: Scope) -> Any:
    stops_on, results = isinstance(node.op, ast.Or), []
    for operand in node.values:
        value = evaluate(state, operand, scope)
        is_last = operand is node.values[-1]
        results += [option for option in options_of(value) if is_last or truth(option) in (stops_on, None)]
        if truth(value) is stops_on:
            break
    return one_of(results)


def _compare(state: State, node: ast.Compare, scope: Scope) -> Any:
    left, *others = (evaluate(state, operand, scope) for operand in (node.left, *node.comparators))
    return for_each_choice(partial(plain.compare, node.ops[0]), left, others[0]) if len(others) == 1 else DATA


def _ifexp(state: State, node: ast.IfExp, scope: Scope) -> Any:
    holds = truth(evaluate(state, node.test, scope))
    branches = [node.body, node.orelse] if holds is None else [node.body if holds else node.orelse]
    return one_of([evaluate(state, branch, scope) for branch in branches])


def _namedexpr(state: State, node: ast.NamedExpr, scope: Scope) -> Any:
    value = scope.names[node.target.id] = evaluate(state, node.value, scope)
    return value


def _await(state: State, node: ast.Await, scope: Scope) -> Any:
    return evaluate(state, node.value, scope)


def _yield(state: State, node: ast.Yield | ast.YieldFrom, scope: Scope) -> Any:
    value = evaluate(state, node.value, scope)
    for item in every_item(state, value) if isinstance(node, ast.YieldFrom) else [value]:
        state.give_back(item, yielded=True)
    return ANYTHING


def _listcomp(state: State, node: ast.ListComp | ast.SetComp | ast.GeneratorExp, scope: Scope) -> list[Any]:
    inner = Scope(scope.module, {}, scope)
    return [evaluate(state, node.elt, inner) for _ in _rounds(state, node.generators, inner)]


def _dictcomp(state: State, node: ast.DictComp, scope: Scope) -> dict[str, Any]:
    inner = Scope(scope.module, {}, scope)
    rounds = _rounds(state, node.generators, inner)
    return {as_text(evaluate(state, node.key, inner)): evaluate(state, node.value, inner) for _ in rounds}


def _rounds(state: State, generators: Sequence[ast.comprehension], scope: Scope) -> Iterator[None]:
    if not generators:
        yield None
        return
    for item in every_item(state, evaluate(state, generators[0].iter, scope)):
        assign(state, generators[0].target, item, scope)
        if all(truth(evaluate(state, test, scope)) is not False for test in generators[0].ifs):
            yield from _rounds(state, generators[1:], scope)


def _call(state: State, node: ast.Call, scope: Scope) -> Any:
    state.calls.append((node, scope))
    callee, args = evaluate(state, node.func, scope), _spread(state, node.args, scope)
    kwargs: dict[str, Any] = {}
    for keyword in node.keywords:
        value = evaluate(state, keyword.value, scope)
        spread = value if isinstance(value, dict) else {UNKNOWN: value}
        kwargs |= {keyword.arg: value} if keyword.arg else {as_text(key): item for key, item in spread.items()}
    if isinstance(node.func, ast.Attribute) and all(isinstance(option, PlainMethod) for option in options_of(callee)):
        owners = [option.owner for option in options_of(callee)]
        after = [plain.changed(owner, node.func.attr, args, kwargs) for owner in owners]
        if any(new is not old for new, old in zip(after, owners, strict=True)):
            assign(state, node.func.value, one_of(after), scope)
    value = one_of([calls.call(state, option, args, kwargs) for option in options_of(callee)])
    state.calls.pop()
    return value


_EVALUATORS: dict[type[ast.AST], Callable[[State, Any, Scope], Any]] = {
    ast.Attribute: _attribute,
    ast.Await: _await,
    ast.BinOp: _binop,
    ast.BoolOp: _boolop,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Constant: _constant,
    ast.Dict: _dict,
    ast.DictComp: _dictcomp,
    ast.FormattedValue: _formattedvalue,
    ast.GeneratorExp: _listcomp,
    ast.IfExp: _ifexp,
    ast.JoinedStr: _joinedstr,
    ast.Lambda: make_function,
    ast.List: _list,
    ast.ListComp: _listcomp,
    ast.Name: _name,
    ast.NamedExpr: _namedexpr,
    ast.Set: _list,
    ast.SetComp: _listcomp,
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.Tuple: _list,
    ast.UnaryOp: _unaryop,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
}
