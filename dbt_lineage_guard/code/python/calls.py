"""Defines and calls the repository's functions. Calls of anything else go to `library_calls`."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from dbt_lineage_guard.code.python import (
    branches,
    classes,
    command_decorators,
    construction,
    container_methods,
    containers,
    dates,
    described_calls,
    expressions,
    files,
    ingestion,
    library_calls,
    statements,
    texts,
)
from dbt_lineage_guard.code.python.modules import Method
from dbt_lineage_guard.code.python.state import MAX_DEPTH, Frame, Jump, State, TooLongError
from dbt_lineage_guard.code.values import (
    ABSENT,
    ANYTHING,
    DATA,
    Class,
    Function,
    Imitation,
    Instance,
    Locals,
    OneOf,
    Opaque,
    Partial,
    PlainMethod,
    Provider,
    Scope,
    Stretch,
    Tuple,
    for_each_choice,
    is_only_unknown,
    is_same,
    one_of,
    options_of,
    or_else,
)
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.unknowns import Unknown

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
CALLABLES = (Class, Function, Imitation, Instance, Partial)
_MAX_RECURSION = 10


@dataclass(eq=False)
class ContextManager:
    """The call of a function under `@contextmanager`, which runs when it is entered."""

    function: Function
    arguments: dict[str, Any]


def make_function(state: State, node: _Definition, scope: Scope) -> Function:
    signature = node.args
    ordered = [*signature.posonlyargs, *signature.args]
    pairs = [
        *zip(ordered[len(ordered) - len(signature.defaults) :], signature.defaults, strict=True),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    defaults = {parameter.arg: expressions.evaluate(state, default, scope) for parameter, default in pairs if default}
    # A method does not see the names of its class.
    return Function(node, scope.outer if scope.owner and scope.outer else scope, defaults, scope.owner)


def decorated(state: State, value: Any, decorators: Sequence[ast.expr], scope: Scope) -> Any:
    """The repository's own decorators are applied. Most of a library's leave a function as it is written."""
    for node in reversed(decorators):
        with state.unnoticed():
            decorator = expressions.evaluate(state, node, scope)
        if isinstance(decorator, Opaque):
            value = _marked(state, value, decorator)
        else:
            result = call(state, decorator, [value], {})
            value = result if all(isinstance(option, CALLABLES) for option in options_of(result)) else value
    return value


def _marked(state: State, function: Any, decorator: Opaque) -> Any:
    name = decorator.path.rpartition(".")[2]
    if not isinstance(function, Function):
        return function
    if name in ("staticmethod", "classmethod", "property", "cached_property"):
        return replace(function, binding=name.removeprefix("cached_"))  # type: ignore[arg-type]
    if name in ("contextmanager", "asynccontextmanager"):
        return replace(function, is_context_manager=True)
    if decorator.path in ("dlt.resource", "dlt.source", "dlt.transformer"):
        return ingestion.as_resource(state, function, decorator)
    return command_decorators.under_bare_decorator(state, function, decorator.path)


def call(state: State, callee: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    match callee:
        case Opaque():
            return branches.unless_it_fails(state, library_calls.call_library(state, callee, args, kwargs))
        case Function():
            return _call_function(state, callee, args, kwargs)
        case PlainMethod(owner, name):
            return branches.unless_it_fails(state, _call_plain(state, owner, name, args, kwargs))
        case Method(name, (owner,)):
            construction.complete(state, owner)
            return call(state, classes.attribute(state, owner, name), args, kwargs)
        case Provider(function, given, named):
            provided = {key: _provided(state, value) for key, value in named.items()}
            return call(state, function, [*(_provided(state, value) for value in given), *args], provided | kwargs)
        case Partial(function, given, named):
            return call(state, function, [*given, *args], named | kwargs)
        case Class():
            return construction.construct(state, callee, args, kwargs)
        case Instance():
            return call(state, classes.attribute(state, callee, "__call__"), args, kwargs)
        case Imitation(run):
            return branches.unless_it_fails(state, run(args, kwargs))
        case OneOf():
            return _call_any(state, callee, args, kwargs)
    return call(state, ANYTHING, args, kwargs)


def _call_any(state: State, callee: OneOf, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if all(type(option) is PlainMethod and isinstance(option.owner, str) for option in callee.options):
        return for_each_choice(lambda option: call(state, option, args, kwargs), callee)  # These change nothing.
    return branches.for_each_option(
        state, callee, lambda option: None if option is None else call(state, option, args, kwargs)
    )


def _provided(state: State, value: Any) -> Any:
    return call(state, value, [], {}) if isinstance(value, Provider) else value


def _call_plain(state: State, owner: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if name == "join" and isinstance(owner, str) and args:
        args = [container_methods.spread(state, args[0]) if type(args[0]) is containers.Iterator else args[0]]
    if not containers.is_fixed(args):
        args = [ANYTHING if type(arg) is Stretch else arg for arg in args]
    if isinstance(owner, dict) and hasattr(owner, name):
        return container_methods.call_mapping_method(state, owner, name, args, kwargs)
    if isinstance(owner, list) and (hasattr(owner, name) or hasattr(set, name) or name == "popleft"):
        return container_methods.call_list_method(state, owner, name, args, kwargs)
    if isinstance(owner, (list, dict)) or (is_only_unknown(owner) and not hasattr(owner, name)):
        # It only stands for some other object, such as a data frame.
        container_methods.forget(state, owner)
        return call(state, Opaque(f"data.{name}"), args, kwargs)
    if not isinstance(owner, str):
        return for_each_choice(lambda *chosen: dates.call_date_method(owner, name, [*chosen], kwargs), *args)
    if name in files.PATH_METHODS:
        return for_each_choice(lambda *chosen: files.call_path_method(state, owner, name, [*chosen]), *args)
    if name == "format":
        args = [classes.printed(state, arg) for arg in args]
    result = texts.call_text_method(owner, name, args, kwargs)
    for option in options_of(result):
        state.new(option)
    return result


def _call_function(state: State, function: Function, args: list[Any], kwargs: dict[str, Any]) -> Any:
    arguments = _bound_arguments(state, function, args, kwargs)
    if state.knowledge.functions and (
        entry := described_calls.users_entry(state, tuple(dotted_names(state, function, args)))
    ):
        return described_calls.apply_entry(state, entry, args[bool(function.owner) :], {**kwargs, **arguments})
    if function.is_context_manager:
        return ContextManager(function, arguments)
    if _is_a_stub(function.node):
        name = dotted_names(state, function, args)[0]
        reason = f"it calls {name}, which only raises an error as far as its source can be followed"
        state.clues.append(Unknown("not-followed", reason, "functions", name))
        return DATA
    if _recurs_in_vain(state, function, arguments):
        return DATA
    if not _is_a_generator(function.node):
        return run_function(state, function, arguments)
    items: list[Any] = state.new([])
    run_function(
        state, function, arguments, lambda item: container_methods.call_list_method(state, items, "append", [item], {})
    )
    return state.new(containers.Iterator(items))


def run_function(
    state: State, function: Function, arguments: dict[str, Any], on_yield: Callable[[Any], Any] | None = None
) -> Any:
    flow, node = state.flow, function.node
    if len(flow.frames) > MAX_DEPTH:
        raise TooLongError
    scope = Scope(function.scope.module, state.new(Locals(arguments)), function.scope)
    frame, is_error = Frame(function, arguments, flow.assumed, on_yield=on_yield), False
    flow.frames.append(frame)
    try:
        if isinstance(node, ast.Lambda):
            return expressions.evaluate(state, node.body, scope)
        statements.run(state, node.body, scope)
        frame.returns.append((branches.take_snapshot(state), None))
    except Jump as jump:
        is_error = jump.is_error
    finally:
        flow.frames.pop()
    for end, _ in frame.returns:  # A long function forgets the oldest ways, but those that led to the call still hold.
        end.assumed = frame.assumed | end.assumed
    branches.join(state, [end for end, _ in frame.returns], is_error=is_error)
    return one_of([value for _, value in frame.returns], [end.assumed for end, _ in frame.returns])


def _recurs_in_vain(state: State, function: Function, arguments: dict[str, Any]) -> bool:
    """Whether the call can show nothing new. If it may go on for long, its changing arguments are made unknown."""
    earlier = [frame for frame in state.flow.frames if frame.function is function]
    if not earlier:
        return False
    last = earlier[-1]
    if len(earlier) >= _MAX_RECURSION or last.assumed != state.flow.assumed:
        for name, value in arguments.items():
            if not _is_alike(value, last.arguments[name]):
                arguments[name] = ANYTHING if any(isinstance(o, CALLABLES) for o in options_of(value)) else DATA
    return all(_is_alike(value, last.arguments[name]) for name, value in arguments.items())


def _is_alike(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):  # `**kwargs` is a new mapping in each call.
        return first.keys() == second.keys() and all(is_same(first[key], second[key]) for key in first)
    return is_same(first, second)


@lru_cache(maxsize=10_000)
def _is_a_stub(node: _Definition) -> bool:
    body = [part for part in node.body if not isinstance(part, ast.Expr)] if isinstance(node.body, list) else []
    return len(body) == 1 and isinstance(body[0], ast.Raise) and "NotImplementedError" in ast.dump(body[0])


@lru_cache(maxsize=10_000)
def _is_a_generator(node: _Definition) -> bool:
    pending = list(ast.iter_child_nodes(node))
    while pending:
        if isinstance(part := pending.pop(), (ast.Yield, ast.YieldFrom)):
            return True
        pending += [] if isinstance(part, _Definition) else ast.iter_child_nodes(part)
    return False


def dotted_names(state: State, function: Function, args: Sequence[Any] = ()) -> list[str]:
    """Each name by which an entry under `functions` may refer to it."""
    name = getattr(function.node, "name", "<lambda>")
    receiver = args[0] if args and function.owner else None
    owners = [function.owner, *(classes.lineage(state, receiver.kind) if isinstance(receiver, Instance) else ())]
    places = [(owner.scope.module, f"{owner.node.name}.{name}") for owner in owners if isinstance(owner, Class)]
    return [
        f"{module}.{inner}"
        for path, inner in places or [(function.scope.module, name)]
        for module in state.modules.names_of(path)
    ]


def parameters_of(function: Function) -> list[ast.arg]:
    signature = function.node.args
    return [*signature.posonlyargs, *signature.args, *signature.kwonlyargs]


def _bound_arguments(state: State, function: Function, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    signature = function.node.args
    named = [parameter.arg for parameter in parameters_of(function)]
    ordered = named[: len(named) - len(signature.kwonlyargs)]
    # After `*rows` any later position may have been given, and with `**row` any name.
    placed = next((index for index, arg in enumerate(args) if type(arg) is Stretch), len(args))
    unplaced = one_of([*containers.possible_items(args[placed:]), DATA]) if args[placed:] else ABSENT
    unnamed = kwargs.get(UNKNOWN, ABSENT)
    bound = dict(zip(ordered, args[:placed], strict=False))
    for name in named[len(bound) :]:
        default = function.defaults.get(name, ANYTHING if unnamed is ABSENT else unnamed)
        if name in ordered and unplaced is not ABSENT:
            default = unplaced
        elif unnamed is not DATA:  # DATA stands for the rest of Airflow's context, which leaves defaults alone.
            default = or_else(unnamed, default)
        bound[name] = or_else(kwargs.get(name, ABSENT), default)
    if signature.vararg:
        bound[signature.vararg.arg] = Tuple(args[min(len(ordered), placed) :])
    if signature.kwarg:
        bound[signature.kwarg.arg] = state.new({name: value for name, value in kwargs.items() if name not in named})
    return bound
