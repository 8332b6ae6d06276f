"""Evaluates Python expressions over values that may be unknown."""

import ast
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from dbt_lineage_guard.code.python import (
    branches,
    calls,
    classes,
    comprehensions,
    container_methods,
    containers,
    django_calls,
    environment,
    loops,
    names,
    operators,
    statements,
    texts,
)
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    SCALARS,
    Class,
    Instance,
    OneOf,
    Opaque,
    Scope,
    Tuple,
    for_each_choice,
    keeping,
    one_of,
    options_of,
    truth,
)

_IN_A_SIMPLE_TEST = (ast.Name, ast.Constant, ast.Compare, ast.Tuple, ast.List, ast.expr_context, ast.cmpop)


def evaluate(state: State, node: ast.expr | None, scope: Scope) -> Any:
    state.spend()
    if node is None:
        return None
    evaluator = _EVALUATORS.get(type(node))
    value = evaluator(state, node, scope) if evaluator else ANYTHING
    if type(value) is OneOf:
        state.spend_on(value)
        return branches.possible(state, value)
    return ANYTHING if isinstance(value, (str, list)) and len(value) > containers.MAX_LENGTH else value


def decide(state: State, node: ast.expr, scope: Scope) -> Any:
    """The value of a test. An undecided one comes out the same each time, until its variables may have changed."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return operators.negated(decide(state, node.operand, scope))
    value = for_each_choice(partial(classes.truth_of, state), evaluate(state, node, scope))
    if DATA not in options_of(value) or not (simple := _as_simple_test(node)):
        return value
    source, used = simple
    while scope.outer and used.isdisjoint(scope.names):
        scope = scope.outer
    if source not in scope.tests:
        held = (option for name in used for option in options_of(scope.names.get(name, [])))
        if not all(isinstance(option, (Opaque, *SCALARS)) for option in held):
            return value
        answer = for_each_choice(lambda option: one_of([True, False]) if option is DATA else option, value)
        scope.tests[source] = (used, answer)
    return scope.tests[source][1]


@lru_cache(maxsize=10_000)
def _as_simple_test(node: ast.expr) -> tuple[str, frozenset[str]] | None:
    parts = list(ast.walk(node))
    if not all(isinstance(part, _IN_A_SIMPLE_TEST) for part in parts):
        return None
    return ast.dump(node), frozenset(part.id for part in parts if isinstance(part, ast.Name))


def evaluate_to_keep(state: State, node: ast.expr | None, scope: Scope) -> Any:
    """For a value that is assigned or returned. An undecided flag gets two options, so all who test it agree."""
    if isinstance(node, ast.Tuple) and not any(isinstance(part, ast.Starred) for part in node.elts):
        return Tuple(evaluate_to_keep(state, part, scope) for part in node.elts)
    value = evaluate(state, node, scope)
    is_flag = (
        isinstance(node, ast.Compare)
        or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))
        or (isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("all", "any", "bool", "isinstance"))
    )
    return (
        for_each_choice(lambda option: one_of([True, False]) if option is DATA else option, value) if is_flag else value
    )


def forget_tests(scope: Scope, name: str) -> None:
    scope.tests = {source: test for source, test in scope.tests.items() if name not in test[0]}


def _constant(_state: State, node: ast.Constant, _scope: Scope) -> Any:
    return node.value if isinstance(node.value, SCALARS) else DATA


def _name(state: State, node: ast.Name, scope: Scope) -> Any:
    return names.look_up(state, node.id, scope)


def _attribute(state: State, node: ast.Attribute, scope: Scope) -> Any:
    # Code that may hold None checks for it before it uses an attribute.
    owners = keeping(evaluate(state, node.value, scope), lambda option, _: option is not None, None)
    return for_each_choice(partial(classes.attribute, state), owners, node.attr)


def _subscript(state: State, node: ast.Subscript, scope: Scope) -> Any:
    owner, key = evaluate(state, node.value, scope), evaluate(state, node.slice, scope)
    owner = keeping(owner, lambda option, _: option is not None, None)
    return branches.unless_it_fails(state, for_each_choice(partial(item_of, state), owner, key))


def item_of(state: State, owner: Any, key: Any) -> Any:
    if isinstance(owner, Instance):
        return classes.item_of(state, owner, key)
    if isinstance(owner, Class):
        return classes.attribute(state, owner, key) if isinstance(key, str) else owner
    if isinstance(owner, container_methods.DefaultDict):
        return container_methods.set_default(state, owner, key, calls.call(state, owner.factory, [], {}))
    if isinstance(owner, environment.Environment):
        found = environment.variable(state, owner, key)
    else:
        found = django_calls.connection_at(owner, key) or operators.item(owner, key)
    if state.flow.attempts and any(isinstance(option, Opaque) for option in (owner, key, *options_of(found))):
        branches.may_fail(state)
    return _all_new(state, found) if key is ... or isinstance(key, slice) else found


def _all_new(state: State, value: Any) -> Any:
    for option in options_of(value):
        state.new(option)
    return value


def _slice(state: State, node: ast.Slice, scope: Scope) -> Any:
    def bounded(*bounds: Any) -> Any:
        return slice(*bounds) if all(bound is None or isinstance(bound, int) for bound in bounds) else ...

    return for_each_choice(bounded, *(evaluate(state, bound, scope) for bound in (node.lower, node.upper, node.step)))


def _f_string(state: State, node: ast.JoinedStr, scope: Scope) -> Any:
    def joined(*chosen: Any) -> Any:
        return texts.holding_connection(texts.joined("", list(chosen)), chosen)

    return for_each_choice(joined, *(evaluate(state, part, scope) for part in node.values))


def _formatted_value(state: State, node: ast.FormattedValue, scope: Scope) -> Any:
    value = classes.printed(state, evaluate(state, node.value, scope))
    if node.conversion < 0 and not node.format_spec:
        return value
    conversion = chr(node.conversion) if node.conversion > 0 else None
    return for_each_choice(texts.formatted, value, conversion, evaluate(state, node.format_spec, scope))


def _sequence(state: State, node: ast.List | ast.Tuple | ast.Set, scope: Scope) -> list[Any]:
    items = _items(state, node.elts, scope)
    return state.new(
        items
        if isinstance(node, ast.List)
        else Tuple(items)
        if isinstance(node, ast.Tuple)
        else operators.set_of(items)
    )


def _items(state: State, nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
    items = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            items += container_methods.spread(state, evaluate(state, node.value, scope))
        else:
            items.append(evaluate(state, node, scope))
    state.spend(len(items) // 100)
    return items if len(items) < containers.MAX_LENGTH // 10 else containers.items_of(ANYTHING)


def _dict(state: State, node: ast.Dict, scope: Scope) -> dict[Any, Any]:
    built: dict[Any, Any] = state.new({})
    for key, item in zip(node.keys, node.values, strict=True):
        if key:
            set_entry(state, built, key, item, scope)
        else:
            container_methods.update(state, built, evaluate(state, item, scope))
    return built


def set_entry(state: State, mapping: dict[Any, Any], key: ast.expr, item: ast.expr, scope: Scope) -> None:
    keys, value = evaluate(state, key, scope), evaluate(state, item, scope)
    branches.for_each_option(state, keys, lambda chosen: container_methods.set_item(state, mapping, chosen, value))


def _binary(state: State, node: ast.BinOp, scope: Scope) -> Any:
    return combined(state, node.op, evaluate(state, node.left, scope), evaluate(state, node.right, scope))


def combined(state: State, operation: ast.operator, left: Any, right: Any) -> Any:
    def one(first: Any, second: Any) -> Any:
        if isinstance(operation, ast.BitOr) and isinstance(first, dict):
            merged = container_methods.copy_of(state, first)
            container_methods.update(state, merged, second)
            return merged
        result = operators.binary(operation, first, second)
        state.spend(len(result) // 100 if isinstance(result, list) else 0)
        return (
            containers.items_of(ANYTHING) if isinstance(result, list) and len(result) > 100_000 else state.new(result)
        )

    return branches.unless_it_fails(state, for_each_choice(one, left, right))


def _unary(state: State, node: ast.UnaryOp, scope: Scope) -> Any:
    if isinstance(node.op, ast.Not):
        return decide(state, node, scope)
    value = evaluate(state, node.operand, scope)
    return for_each_choice(partial(operators.binary, ast.Mult()), value, -1) if isinstance(node.op, ast.USub) else DATA


def _and_or(state: State, node: ast.BoolOp, scope: Scope, position: int = 0) -> Any:
    operand = node.values[position]
    if operand is node.values[-1]:
        return evaluate(state, operand, scope)
    value = evaluate(state, operand, scope)
    holds = (
        decide(state, operand, scope)
        if _as_simple_test(operand)
        else for_each_choice(partial(classes.truth_of, state), value)
    )
    go_on = partial(_and_or, state, node, scope, position + 1)
    if isinstance(node.op, ast.Or):
        return branches.branch(state, holds, lambda: value, go_on)
    # A false value that we cannot compute is still false.
    return branches.branch(
        state, holds, go_on, lambda: for_each_choice(lambda o: False if truth(o) is None else o, value)
    )


def _compare(state: State, node: ast.Compare, scope: Scope) -> Any:
    left, answer = evaluate(state, node.left, scope), True
    for test, operand in zip(node.ops, node.comparators, strict=True):
        right = evaluate(state, operand, scope)
        holds = for_each_choice(partial(operators.compare, test), left, right)
        left, answer = right, holds if answer is True else for_each_choice(_both_hold, answer, holds)
    return answer


def _both_hold(first: Any, second: Any) -> Any:
    return False if first is False or second is False else second if first is True else DATA


def _conditional(state: State, node: ast.IfExp, scope: Scope) -> Any:
    ways = (partial(evaluate, state, side, scope) for side in (node.body, node.orelse))
    return branches.branch(state, decide(state, node.test, scope), *ways)


def _walrus(state: State, node: ast.NamedExpr, scope: Scope) -> Any:
    value = evaluate(state, node.value, scope)
    statements.assign(state, node.target, value, scope)
    return value


def _await(state: State, node: ast.Await, scope: Scope) -> Any:
    return evaluate(state, node.value, scope)


def _yield(state: State, node: ast.Yield | ast.YieldFrom, scope: Scope) -> Any:
    value, on_yield = evaluate(state, node.value, scope), state.flow.frames[-1].on_yield
    if on_yield:
        loops.for_each_item(state, value if isinstance(node, ast.YieldFrom) else [value], on_yield)
    return ANYTHING


def _call(state: State, node: ast.Call, scope: Scope) -> Any:
    callee, args = evaluate(state, node.func, scope), _items(state, node.args, scope)
    kwargs: dict[str, Any] = state.new({})
    for keyword in node.keywords:
        if keyword.arg is None:
            container_methods.update(state, kwargs, evaluate(state, keyword.value, scope))
    named = {keyword.arg: evaluate(state, keyword.value, scope) for keyword in node.keywords if keyword.arg}
    kwargs = {key: value for key, value in kwargs.items() if isinstance(key, str)} | named if kwargs else named
    if scope.tests and isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Name):
        forget_tests(scope, node.func.value.id)  # Rows that we cannot see may have been changed.
    state.calls.append((node, scope))
    try:
        variants = containers.variants_of(args)
        return branches.for_each_option(
            state, variants, lambda given: calls.call(state, callee, containers.items_of(given), kwargs)
        )
    finally:
        state.calls.pop()


def _lambda(state: State, node: ast.Lambda, scope: Scope) -> Any:
    return calls.make_function(state, node, scope)


_EVALUATORS: dict[type[ast.AST], Callable[[State, Any, Scope], Any]] = {
    ast.Attribute: _attribute,
    ast.Await: _await,
    ast.BinOp: _binary,
    ast.BoolOp: _and_or,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Constant: _constant,
    ast.Dict: _dict,
    ast.DictComp: lambda *given: comprehensions.dict_comprehension(*given),
    ast.FormattedValue: _formatted_value,
    ast.IfExp: _conditional,
    ast.JoinedStr: _f_string,
    ast.Lambda: _lambda,
    ast.Name: _name,
    ast.NamedExpr: _walrus,
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.UnaryOp: _unary,
    **dict.fromkeys((ast.GeneratorExp, ast.ListComp, ast.SetComp), lambda *given: comprehensions.comprehension(*given)),
    **dict.fromkeys((ast.List, ast.Set, ast.Tuple), _sequence),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
}
