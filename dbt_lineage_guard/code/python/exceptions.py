"""`raise`, `try` and `with`. Any library call may fail, so the handlers around one are followed too."""

import ast
import builtins
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from dbt_lineage_guard.code.conditions import both, new_ways
from dbt_lineage_guard.code.python import branches, calls, classes, expressions, sessions, statements
from dbt_lineage_guard.code.python.state import Attempt, Jump, Raised, Snapshot, State
from dbt_lineage_guard.code.values import DATA, Class, Instance, Opaque, Scope, options_of

_ANY = ("Exception", "BaseException")
# Among an exception's classes: it may have bases that we cannot see.
_OTHERS = "?"
_EXITS = ("builtins.SystemExit", "typer.Exit", "click.exceptions.Exit")


def leave_process(state: State, status: Any) -> NoReturn:
    """Ends the process, as `sys.exit` does."""
    if all(isinstance(option, (int, str)) and option for option in options_of(status)):
        branches.fail(state, ("SystemExit", "BaseException"))
    state.has_exited = True
    raise Jump


def run_raise(state: State, node: ast.Raise, scope: Scope) -> None:
    call = node.exc if isinstance(node.exc, ast.Call) else None
    kind = expressions.evaluate(state, call.func if call else node.exc, scope)
    given = [*call.args, *(keyword.value for keyword in call.keywords)] if call else []
    values = [expressions.evaluate(state, argument, scope) for argument in given]
    if isinstance(kind, Opaque) and (kind.path in _EXITS or kind.path.endswith("SkipException")):
        leave_process(state, values[0] if values and kind.path in _EXITS else None)
    branches.fail(state, _classes_of(state, kind))


def _classes_of(state: State, kind: Any) -> tuple[str, ...] | None:
    if isinstance(kind, (Class, Instance)):
        lineage = classes.lineage(state, kind.kind if isinstance(kind, Instance) else kind)
        found = [(base.node.name,) if isinstance(base, Class) else _classes_of(state, base) or _ANY for base in lineage]
        return tuple(name for bases in found for name in bases)
    if not isinstance(kind, Opaque) or not (name := kind.path.rpartition(".")[2])[:1].isupper():
        return None
    real = getattr(builtins, name, None) if kind.path.startswith("builtins.") else None
    return tuple(base.__name__ for base in real.__mro__) if isinstance(real, type) else (name, _OTHERS, *_ANY)


def _caught_by(handler: ast.ExceptHandler) -> set[str]:
    kinds = getattr(handler.type, "elts", [handler.type])
    return {getattr(kind, "attr", getattr(kind, "id", "BaseException")) for kind in kinds}


def run_try(state: State, node: ast.Try, scope: Scope) -> None:
    body = partial(statements.run, state, node.body, scope)
    attempt = partial(_attempt, state, body, node.handlers, node.orelse, scope)
    if node.finalbody:
        _finally(state, attempt, partial(statements.run, state, node.finalbody, scope))
    else:
        attempt()


def _attempt(
    state: State, body: Callable[[], Any], handlers: list[ast.ExceptHandler], orelse: list[ast.stmt], scope: Scope
) -> None:
    attempt = Attempt(frozenset(name for handler in handlers for name in _caught_by(handler)))
    ends: list[Snapshot] = []
    errors: list[bool] = []

    def follow(way: Callable[[], Any]) -> None:
        try:
            way()
            ends.append(branches.take_snapshot(state))
        except Jump as jump:
            errors.append(jump.is_error)

    def succeed() -> None:
        state.flow.attempts.append(attempt)
        try:
            body()
        finally:
            state.flow.attempts.pop()
        statements.run(state, orelse, scope)

    def handle(handler: ast.ExceptHandler, starts: list[Snapshot]) -> None:
        branches.join(state, starts)
        state.flow.assumed = state.flow.assumed | new_ways(2)[0]
        if handler.name:
            statements.bind(state, handler.name, DATA, scope)
        statements.run(state, handler.body, scope)

    follow(succeed)
    pending = attempt.raised
    for handler in handlers:
        caught = _caught_by(handler)
        may_catch = [raised for raised in pending if _may_catch(caught, raised)]
        pending = [raised for raised in pending if caught.isdisjoint(raised.classes or _ANY)]
        if may_catch:
            follow(partial(handle, handler, [branches.copy_of(state, raised.snapshot) for raised in may_catch]))
    for raised in attempt.raised:
        if state.flow.attempts and any(raised is other for other in pending):
            branches.note_raised(state, raised)
        else:
            branches.release(state, raised.snapshot)
    branches.join(state, ends, is_error=all(errors))


def _may_catch(caught: set[str], raised: Raised) -> bool:
    if raised.classes is None:
        return True
    # A tuple of exceptions that is kept in a constant may hold any.
    is_unclear = any(name.isupper() or name.islower() for name in caught) or _OTHERS in raised.classes
    return is_unclear or not caught.isdisjoint(raised.classes)


def _finally(state: State, body: Callable[[], Any], last: Callable[[], Any]) -> None:
    try:
        resume = _holding_jumps(state, body)
    except Jump:
        last()
        raise
    last()
    resume()


def _holding_jumps(state: State, body: Callable[[], Any]) -> Callable[[], None]:
    """Runs the body, and goes on also from where it returns or leaves a loop. The result lets those jumps proceed."""
    frame = state.flow.frames[-1]

    def jumps() -> list[Snapshot]:
        in_loops = (end for loop in frame.loops[-1:] for end in (*loop.breaks, *loop.continues))
        return [*(end for end, _ in frame.returns), *in_loops]

    before, normal, is_error = state.flow.time, [], False
    try:
        body()
        normal.append(branches.take_snapshot(state))
    except Jump as jump:
        is_error = jump.is_error
    held = [end for end in jumps() if end.time > before]
    branches.join(state, [*held, *normal], is_error=is_error)
    for end in held:
        branches.renew(state, end)

    def resume() -> None:
        for end in [*held, *normal]:  # What ran meanwhile may have ruled out some ways.
            end.assumed = both(state.flow.assumed, end.assumed) or end.assumed
        for end in held:
            branches.renew(state, end)
        if not normal:
            raise Jump
        state.flow.assumed = normal[0].assumed

    return resume


def run_with(state: State, node: ast.With | ast.AsyncWith, scope: Scope, position: int = 0) -> None:
    if position == len(node.items):
        statements.run(state, node.body, scope)
        return
    item = node.items[position]

    def body(value: Any) -> None:
        if item.optional_vars:
            statements.assign(state, item.optional_vars, value, scope)
        run_with(state, node, scope, position + 1)

    managers = expressions.evaluate(state, item.context_expr, scope)
    if any(isinstance(option, (Instance, calls.ContextManager)) for option in options_of(managers)):
        prefix = "__a" if isinstance(node, ast.AsyncWith) else "__"
        branches.for_each_option(state, managers, lambda manager: _manage(state, manager, body, prefix))
    elif isinstance(managers, Opaque) and managers.path == "contextlib.suppress":
        _attempt(state, partial(body, None), [ast.ExceptHandler(None, None, [])], [], scope)
    else:
        body(managers)
        sessions.leave_block(state, managers)


def _manage(state: State, manager: Any, body: Callable[[Any], None], prefix: str) -> None:
    if isinstance(manager, calls.ContextManager):
        _run_inside(state, manager, body)
    elif isinstance(manager, Instance) and classes.defines(state, manager, f"{prefix}enter__"):
        entered = calls.call(state, classes.attribute(state, manager, f"{prefix}enter__"), [], {})
        leave = classes.attribute(state, manager, f"{prefix}exit__")
        _finally(
            state, partial(body, entered), lambda: isinstance(leave, Opaque) or calls.call(state, leave, [None] * 3, {})
        )
    else:
        body(manager)


def _run_inside(state: State, manager: "calls.ContextManager", body: Callable[[Any], None]) -> None:
    """Runs the block where the manager's generator yields, so that what it sets up and cleans up comes in order."""
    flow, depth = state.flow, len(state.flow.frames)
    resumes = []

    def on_yield(value: Any) -> None:
        frames, flow.frames = flow.frames, flow.frames[:depth]
        try:
            resumes.append(_holding_jumps(state, partial(body, value)))
        finally:
            flow.frames = frames

    calls.run_function(state, manager.function, manager.arguments, on_yield)
    if len(resumes) == 1:
        resumes[0]()
