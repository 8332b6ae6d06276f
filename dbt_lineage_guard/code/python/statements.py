"""Follows Python statements. Where a condition is unknown both ways are taken, and the results merged."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dbt_lineage_guard.code.python import (
    branches,
    calls,
    classes,
    container_methods,
    containers,
    exceptions,
    expressions,
    loops,
    names,
    operators,
)
from dbt_lineage_guard.code.python.state import Jump, State
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Instance,
    Scope,
    Set,
    Shuffled,
    Tuple,
    for_each_choice,
    is_certain,
    keeping,
    one_of,
    truth,
)
from dbt_lineage_guard.model.evidence import Clue, SqlUse

_MAX_COUNTED_ROUNDS = 200


def run(state: State, block: Sequence[ast.stmt], scope: Scope) -> None:
    """Raises Jump if no way through the block reaches its end."""
    start = len(state.clues)
    try:
        for statement in block:
            if runner := _RUNNERS.get(type(statement)):
                runner(state, statement, scope)
    except Jump as jump:
        if jump.is_error:  # A table that is dropped before failing is still there after a good run.
            state.clues[start:] = [clue for clue in state.clues[start:] if not _only_drops(clue)]
        raise


def _only_drops(clue: Clue) -> bool:
    return isinstance(clue, SqlUse) and all(
        statement.split()[:1] in ([], ["drop"]) for statement in clue.text.lower().split(";")
    )


def bind(state: State, name: str, value: Any, scope: Scope) -> None:
    scope = scope.borrowed.get(name, scope)
    if scope.tests:
        expressions.forget_tests(scope, name)
    state.store(scope.names, name, value)


def assign(state: State, target: ast.expr, value: Any, scope: Scope) -> None:
    if isinstance(target, ast.Name):
        bind(state, target.id, value, scope)
    elif isinstance(target, (ast.Tuple, ast.List)):
        stars = [index for index, part in enumerate(target.elts) if isinstance(part, ast.Starred)]
        rows = for_each_choice(lambda option: _unpacked(state, option, len(target.elts), stars), value)
        for index, part in enumerate(target.elts):
            item = for_each_choice(operators.item, rows, index)
            assign(state, part.value if isinstance(part, ast.Starred) else part, item, scope)
    elif isinstance(target, ast.Attribute):
        owners = expressions.evaluate(state, target.value, scope)
        branches.for_each_option(state, owners, lambda owner: classes.set_attribute(state, owner, target.attr, value))
    elif isinstance(target, ast.Subscript):
        _change_item(state, target, scope, lambda owner, key: _set_item(state, owner, key, value))


def _set_item(state: State, owner: Any, key: Any, value: Any) -> None:
    if isinstance(owner, Instance):
        calls.call(state, classes.attribute(state, owner, "__setitem__"), [key, value], {})
    else:
        container_methods.set_item(state, owner, key, value)


def _change_item(state: State, target: ast.Subscript, scope: Scope, change: Callable[[Any, Any], None]) -> None:
    owners, keys = expressions.evaluate(state, target.value, scope), expressions.evaluate(state, target.slice, scope)
    branches.for_each_option(state, owners, lambda owner: branches.for_each_option(state, keys, partial(change, owner)))


def _unpacked(state: State, value: Any, count: int, stars: list[int]) -> Any:
    """A value for each of the targets."""

    def spread(items: Any) -> Tuple:
        items = containers.items_of(items)
        is_placed = containers.is_fixed(items) and not (isinstance(items, Shuffled) and len(items) > 1)
        if is_placed and stars and len(items) >= count - 1 and type(items) is not containers.Pieces:
            end = len(items) - (count - 1 - stars[0])
            return Tuple([*items[: stars[0]], state.new(items[stars[0] : end]), *items[end:]])
        if is_placed and not stars and len(items) == count:
            return Tuple(items)
        unknown = (
            one_of([*containers.possible_items(items), DATA])
            if isinstance(value, list)
            else containers.item_at(items, 0)
        )
        return Tuple([unknown if items else ANYTHING] * count)

    return for_each_choice(spread, containers.variants_of(loops.items_of(state, value)))


def _run_expression(state: State, node: ast.Expr, scope: Scope) -> None:
    expressions.evaluate(state, node.value, scope)


def _run_assert(state: State, node: ast.Assert, scope: Scope) -> None:
    if truth(expressions.evaluate(state, node.test, scope)) is not True:
        branches.may_fail(state)


def _run_assign(state: State, node: ast.Assign | ast.AnnAssign, scope: Scope) -> None:
    if node.value:
        value = expressions.evaluate_to_keep(state, node.value, scope)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            assign(state, target, value, scope)


def _run_augmented(state: State, node: ast.AugAssign, scope: Scope) -> None:
    before, given = expressions.evaluate(state, node.target, scope), expressions.evaluate(state, node.value, scope)

    def is_mutable(value: Any, *_: object) -> bool:
        return isinstance(value, (list, dict)) and type(value) is not Tuple

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            container_methods.update(state, value, given)
        elif not is_mutable(value):
            return expressions.combined(state, node.op, value, given)
        elif isinstance(node.op, ast.Add) and not isinstance(value, Set):
            container_methods.call_list_method(state, value, "extend", [given], {})
        else:
            branches.refill(
                state, value, container_methods.spread(state, expressions.combined(state, node.op, value, given))
            )
        return value

    if keeping(before, is_mutable, None) is None:
        assign(state, node.target, expressions.combined(state, node.op, before, given), scope)
    else:
        assign(state, node.target, branches.for_each_option(state, before, changed), scope)


def _run_delete(state: State, node: ast.Delete, scope: Scope) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            _change_item(state, target, scope, partial(container_methods.delete_item, state))
        else:
            assign(state, target, ANYTHING, scope)


def _run_return(state: State, node: ast.Return, scope: Scope) -> None:
    value = expressions.evaluate_to_keep(state, node.value, scope)
    state.flow.frames[-1].returns.append((branches.take_snapshot(state), value))
    raise Jump


def _run_break(state: State, node: ast.Break | ast.Continue, _scope: Scope) -> None:
    for loop in state.flow.frames[-1].loops[-1:]:
        (loop.breaks if isinstance(node, ast.Break) else loop.continues).append(branches.take_snapshot(state))
        raise Jump


def _run_definition(state: State, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, scope: Scope) -> None:
    made = (
        classes.make_class(state, node, scope)
        if isinstance(node, ast.ClassDef)
        else calls.make_function(state, node, scope)
    )
    bind(state, node.name, calls.decorated(state, made, node.decorator_list, scope), scope)


def _run_declaration(state: State, node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
    for name in node.names:
        home = scope.outer
        while home and name not in home.names:
            home = home.outer
        if isinstance(node, ast.Global) or home is None:
            home = names.module_scope(state, scope.module)
            names.look_up(state, name, home)  # So that it has its first value on every way.
        scope.borrowed[name] = home


def _run_import(state: State, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
    for name, value in names.imported_by(state, node, scope.module):
        bind(state, name, value, scope)


def _run_if(state: State, node: ast.If, scope: Scope) -> None:
    ways = (partial(run, state, block, scope) for block in (node.body, node.orelse))
    branches.branch(state, expressions.decide(state, node.test, scope), *ways)


def _run_match(state: State, node: ast.Match, scope: Scope) -> None:
    subject = expressions.evaluate(state, node.subject, scope)

    def try_case(index: int) -> None:
        for case in node.cases[index : index + 1]:
            body, later = partial(run, state, case.body, scope), partial(try_case, index + 1)

            def guarded(guard: ast.expr | None = case.guard, body: Any = body, later: Any = later) -> None:
                branches.branch(state, expressions.decide(state, guard, scope) if guard else True, body, later)

            branches.branch(state, _fits(state, case.pattern, subject, scope), guarded, later)

    try_case(0)


def _fits(state: State, pattern: ast.pattern, subject: Any, scope: Scope) -> Any:
    if isinstance(pattern, ast.MatchOr):
        answers = [_fits(state, alternative, subject, scope) for alternative in pattern.patterns]
        return for_each_choice(lambda *chosen: True in chosen or (DATA in chosen and DATA), *answers)
    if isinstance(pattern, (ast.MatchValue, ast.MatchSingleton)):
        wanted = (
            expressions.evaluate(state, pattern.value, scope) if isinstance(pattern, ast.MatchValue) else pattern.value
        )
        return for_each_choice(operators.equals, subject, wanted)
    for inner in ast.walk(pattern):
        if isinstance(inner, (ast.MatchAs, ast.MatchStar)) and inner.name:
            bind(state, inner.name, subject if inner is pattern else ANYTHING, scope)
    if isinstance(pattern, ast.MatchAs):
        return _fits(state, pattern.pattern, subject, scope) if pattern.pattern else True
    if isinstance(pattern, ast.MatchClass) and is_certain(subject) and not (pattern.patterns or pattern.kwd_patterns):
        return classes.is_instance(state, subject, expressions.evaluate(state, pattern.cls, scope))
    return DATA


def _run_for(state: State, node: ast.For | ast.AsyncFor, scope: Scope) -> None:
    def visit(item: Any) -> None:
        assign(state, node.target, item, scope)
        loops.run_round(state, partial(run, state, node.body, scope))

    items = expressions.evaluate(state, node.iter, scope)
    loops.run_loop(state, partial(loops.for_each_item, state, items, visit), partial(run, state, node.orelse, scope))


def _run_while(state: State, node: ast.While, scope: Scope) -> None:
    frame = state.flow.frames[-1]
    one_round = partial(loops.run_round, state, partial(run, state, node.body, scope))

    def holds() -> Any:
        scope.tests = {}
        return expressions.decide(state, node.test, scope)

    def rounds() -> None:
        returns, assumed = len(frame.returns), state.flow.assumed
        for _ in range(_MAX_COUNTED_ROUNDS):
            if (answer := truth(holds())) is False:
                return
            if (
                answer is None
                or frame.loops[-1].breaks
                or len(frame.returns) > returns
                or state.flow.assumed != assumed
            ):
                break
            one_round()
        loops.repeat(state, lambda: branches.branch(state, holds(), one_round))
        if isinstance(node.test, ast.Constant) and (frame.loops[-1].breaks or len(frame.returns) > returns):
            raise Jump

    loops.run_loop(state, rounds, partial(run, state, node.orelse, scope))


_RUNNERS: dict[type[ast.AST], Callable[[State, Any, Scope], None]] = {
    ast.Assert: _run_assert,
    ast.AugAssign: _run_augmented,
    ast.Delete: _run_delete,
    ast.Expr: _run_expression,
    ast.If: _run_if,
    ast.Match: _run_match,
    ast.Raise: lambda *given: exceptions.run_raise(*given),
    ast.Return: _run_return,
    ast.While: _run_while,
    **dict.fromkeys((ast.AnnAssign, ast.Assign), _run_assign),
    **dict.fromkeys((ast.AsyncFor, ast.For), _run_for),
    **dict.fromkeys((ast.AsyncFunctionDef, ast.ClassDef, ast.FunctionDef), _run_definition),
    **dict.fromkeys((ast.AsyncWith, ast.With), lambda *given: exceptions.run_with(*given)),
    **dict.fromkeys((ast.Break, ast.Continue), _run_break),
    **dict.fromkeys((ast.Global, ast.Nonlocal), _run_declaration),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _run_import),
    **dict.fromkeys((ast.Try, getattr(ast, "TryStar", ast.Try)), lambda *given: exceptions.run_try(*given)),
}
