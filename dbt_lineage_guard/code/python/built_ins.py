"""Python's built-in functions that call back into the code, or look at its objects."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dbt_lineage_guard.code.python import (
    branches,
    calls,
    classes,
    container_methods,
    containers,
    loops,
    names,
    operators,
)
from dbt_lineage_guard.code.python.containers import Iterator, is_fixed, like, possible_items
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.python.texts import safely
from dbt_lineage_guard.code.values import (
    ABSENT,
    ANYTHING,
    DATA,
    Class,
    Fails,
    Function,
    Instance,
    Module,
    Opaque,
    Shuffled,
    Stretch,
    Tuple,
    as_text,
    for_each_choice,
    is_certain,
    may_be_absent,
    one_of,
    options_of,
    truth,
)
from dbt_lineage_guard.model.names import UNKNOWN


def listed(state: State, value: Any = ()) -> list[Any]:
    return state.new(like(value, [] if value == () else container_methods.spread(state, value)))


def _on_variants(state: State, compute: Callable[..., Any], *values: Any) -> Any:
    """Computes from each list of items that the values may give."""
    variants = [containers.variants_of(listed(state, value)) for value in values]
    return for_each_choice(lambda *chosen: state.new(compute(*map(containers.items_of, chosen))), *variants)


def collected(state: State, items: Any, visit: Callable[[Any, Callable[[Any], Any]], Any]) -> list[Any]:
    """What `visit` hands to its second argument, for each of the items."""
    found: list[Any] = state.new(like(items, []))

    def keep(item: Any) -> None:
        container_methods.call_list_method(state, found, "append", [item], {})

    loops.for_each_item(state, items, lambda item: visit(item, keep))
    return found


def applied(state: State, function: Any, *args: Any) -> Any:
    if isinstance(function, Opaque) and function.path.startswith("builtins.str.") and args:
        function, args = for_each_choice(classes.attribute, state, args[0], function.path.rpartition(".")[2]), args[1:]
    return calls.call(state, function, list(args), {})


def _lazily(state: State, items: Any) -> Any:
    return for_each_choice(lambda found: state.new(Iterator(found)) if type(found) is list else found, items)


def _map(state: State, function: Any, /, *sequences: Any) -> Any:
    if len(sequences) == 1:
        return _lazily(state, collected(state, sequences[0], lambda item, keep: keep(applied(state, function, item))))
    return starmap(state, function, _zip(state, *sequences))


def starmap(state: State, function: Any, rows: Any, /) -> Any:
    def visit(row: Any, keep: Callable[[Any], Any]) -> None:
        keep(
            branches.for_each_option(state, row, lambda chosen: applied(state, function, *containers.items_of(chosen)))
        )

    return _lazily(state, collected(state, rows, visit))


def _filter(state: State, test: Any, items: Any, /) -> Any:
    def visit(item: Any, keep: Callable[[Any], Any]) -> None:
        branches.branch(state, item if test is None else applied(state, test, item), partial(keep, item))

    return _lazily(state, collected(state, items, visit))


def call_handed(state: State, method: str, function: Any, rest: list[Any], kwargs: dict[str, Any]) -> Any:
    """Calls a function as a library's method would. Gives the method's result, or NotImplemented."""
    if method in ("map", "imap", "imap_unordered", "map_async") and rest:
        return _map(state, function, *rest)
    if method in ("starmap", "starmap_async") and rest:
        return starmap(state, function, rest[0])
    if method in ("Thread", "Process", "Timer", "apply_async"):
        named = kwargs.get("kwargs", kwargs.get("kwds", {}))
        rest = listed(state, kwargs.get("args", rest[0] if rest else ()))
        kwargs = named if isinstance(named, dict) else {UNKNOWN: container_methods.SPREAD}
    elif method not in ("submit", "to_thread", "run_in_executor", "register"):
        # We cannot tell what it is called with, nor how often.
        unknown = {UNKNOWN: DATA if not rest else container_methods.SPREAD}
        loops.repeat(state, lambda: calls.call(state, function, [], unknown))
        return NotImplemented
    branches.branch(state, DATA if method == "register" else True, lambda: calls.call(state, function, rest, kwargs))
    return NotImplemented


def sorted_items(state: State, items: Any, /, key: Any = None, reverse: Any = False, **_others: Any) -> Any:
    def ordered(found: list[Any]) -> list[Any]:
        keys = [applied(state, key, item) if key else item for item in found if type(item) is not Stretch]
        if is_fixed(found) and operators.is_decided([keys, reverse]):
            ranks = containers.as_python(keys)
            order = safely(sorted, range(len(found)), key=ranks.__getitem__, reverse=reverse)
            has_ties = isinstance(found, Shuffled) and key and len(set(map(repr, ranks))) < len(ranks)
            if isinstance(order, list) and not has_ties:
                return [found[index] for index in order]
        return Shuffled(found)

    return _on_variants(state, ordered, items)


def _extreme(state: State, index: int, /, *given: Any, key: Any = None, default: Any = ABSENT) -> Any:
    """`min` and `max`, which both give the first of several equals."""
    ranked = sorted_items(state, given[0] if len(given) == 1 else list(given), key=key, reverse=index < 0)

    def first(items: Any) -> Any:
        return (
            containers.item_at(items, 0)
            if items and is_fixed(items)
            else DATA
            if items
            else Fails(ValueError)
            if default is ABSENT
            else default
        )

    return for_each_choice(lambda items: first(containers.items_of(items)), ranked)


def reversed_items(items: list[Any]) -> list[Any]:
    def turned(item: Any) -> Any:
        return Stretch(for_each_choice(reversed_items, item.items), item.repeats) if type(item) is Stretch else item

    return like(items, [turned(item) for item in reversed(containers.items_of(items))])


def _any_item(items: list[Any]) -> Any:
    return one_of([*possible_items(items), DATA])


def _is_placed(items: list[Any]) -> bool:
    return is_fixed(items) and not (isinstance(items, Shuffled) and len(items) > 1)


def _zip(state: State, /, *sequences: Any, strict: Any = False) -> Any:
    def rows(*columns: list[Any]) -> list[Any]:
        if all(map(_is_placed, columns)):
            return Iterator(Tuple(row) for row in zip(*columns, strict=False))
        placed = [column for column in columns if _is_placed(column)]
        length = min(map(len, placed), default=1)
        found: list[Any] = [
            Tuple(column[at] if _is_placed(column) else _any_item(column) for column in columns) for at in range(length)
        ]
        return Iterator(found if placed else [Stretch(found, repeats=True)])

    return _on_variants(state, rows, *sequences)


def _enumerate(state: State, items: Any, /, start: Any = 0) -> Any:
    found = listed(state, items)
    if _is_placed(found) and isinstance(start, int):
        return state.new(Iterator(Tuple(pair) for pair in enumerate(found, start)))
    return collected(state, found, lambda item, keep: keep(Tuple([DATA, item])))


def _next(state: State, iterator: Any, default: Any = ABSENT, /) -> Any:
    def first(items: Any) -> Any:
        if not isinstance(items, list):
            return DATA
        missing = Fails(StopIteration) if default is ABSENT else default
        found = for_each_choice(lambda item: missing if type(item) is Fails else item, containers.item_at(items, 0))
        may_be_empty = any(type(item) is Stretch and item.repeats for item in items[:1]) and default is not ABSENT
        if items:
            container_methods.delete_item(state, items, 0)
        return one_of([found, default]) if may_be_empty else found

    return branches.for_each_option(state, iterator, first)


def _any(state: State, items: Any, /, *, wanted: bool = True) -> Any:
    def answer(found: list[Any]) -> Any:
        answers = {None if type(item) is Stretch else truth(item) for item in found}
        return wanted if wanted in answers else DATA if None in answers else not wanted

    return _on_variants(state, answer, items)


def _sum(state: State, items: Any, /, start: Any = 0) -> Any:
    def total(found: list[Any]) -> Any:
        if isinstance(start, list):
            return [*start, *(item for part in found for item in containers.items_of(part))]
        return sum(found, start) if all(isinstance(item, (int, float)) for item in [*found, start]) else DATA

    return _on_variants(state, total, items)


def mapping(state: State, given: Any = None, /, **more: Any) -> dict[Any, Any]:
    made: dict[Any, Any] = state.new({})
    for entries in (given, more):
        container_methods.update(state, made, entries)
    return made


def _from_keys(state: State, keys: Any, value: Any = None, /) -> dict[Any, Any]:
    return mapping(state, collected(state, keys, lambda key, keep: keep(Tuple([key, value]))))


def _has_attribute(state: State, owner: Any, name: Any) -> Any:
    if not is_certain(name) or not isinstance(owner, (Class, Instance, Module)):
        return DATA
    if isinstance(owner, Instance) and name in owner.attributes:
        return DATA if may_be_absent(owner.attributes[name]) else True
    found = classes.attribute(state, owner, name)
    is_missing = isinstance(found, Opaque) and found.path.endswith(f".{name}")
    # A base class of a library may have it, and so may an object that the probe saw only in part.
    return (found.path != f".{name}" and not isinstance(owner, Module) and DATA) if is_missing else True


def _get_attribute(state: State, owner: Any, name: Any, default: Any = ABSENT, /) -> Any:
    def one(chosen: Any, wanted: Any) -> Any:
        if not (isinstance(wanted, str) and is_certain(wanted)):
            return ANYTHING
        exists = True if default is ABSENT else _has_attribute(state, chosen, wanted)
        if chosen in (ANYTHING, DATA):
            return ANYTHING
        return branches.branch(state, exists, lambda: classes.attribute(state, chosen, wanted), lambda: default)

    return for_each_choice(one, owner, name)


def _set_attribute(state: State, owner: Any, name: Any, value: Any, /) -> None:
    def one(chosen: Any, wanted: Any) -> None:
        if is_certain(wanted):
            classes.set_attribute(state, chosen, wanted, value)
        elif isinstance(chosen, Instance):
            container_methods.set_item(state, chosen.attributes, wanted, value)

    branches.for_each_option(state, owner, lambda chosen: branches.for_each_option(state, name, partial(one, chosen)))


def _super(state: State, /, *given: Any) -> Any:
    if len(given) == 2 and isinstance(given[0], Class):
        return classes.Super(given[1], given[0])
    frame = state.flow.frames[-1]
    owner = frame.function.owner if frame.function else None
    return classes.Super(next(iter(frame.arguments.values()), None), owner) if owner else ANYTHING


def _variables(state: State, owner: Any = None, /) -> Any:
    if owner is None:
        return state.new(dict(state.calls[-1][1].names)) if state.calls else DATA
    return owner.attributes if isinstance(owner, Instance) else DATA


def _globals(state: State, /) -> Any:
    path = state.calls[-1][1].module if state.calls else ""
    return names.module_scope(state, path).names if path in state.loaded else {UNKNOWN: ANYTHING}


def _text(state: State, value: Any = "", /, *_encoding: Any) -> Any:
    # A connection's address still stands for the connection.
    return for_each_choice(
        lambda o: o if isinstance(o, Opaque) and o.place else as_text(o), classes.printed(state, value)
    )


def _callable(_state: State, value: Any, /) -> Any:
    return for_each_choice(lambda o: isinstance(o, Function) or (not is_certain(o) and DATA), value)


def _type(_state: State, value: Any, /) -> Any:
    return value.kind if isinstance(value, Instance) else DATA


def _iterator(state: State, items: Any, /) -> Any:
    return (
        items if any(type(option) is Iterator for option in options_of(items)) else _lazily(state, listed(state, items))
    )


def _tuple(state: State, items: Any = (), /) -> Any:
    found = listed(state, items)
    return found if isinstance(found, Shuffled) else Tuple(found)


IMITATIONS: dict[str, Callable[..., Any]] = {
    "builtins.all": lambda state, items, /: _any(state, items, wanted=False),
    "builtins.any": _any,
    "builtins.bool": lambda state, value=False, /: for_each_choice(classes.truth_of, state, value),
    "builtins.callable": _callable,
    "builtins.dict": mapping,
    "builtins.enumerate": _enumerate,
    "builtins.filter": _filter,
    "builtins.frozenset": lambda state, items=(), /: operators.set_of(listed(state, items)),
    "builtins.getattr": _get_attribute,
    "builtins.globals": _globals,
    "builtins.hasattr": lambda state, owner, name, /: for_each_choice(_has_attribute, state, owner, name),
    "builtins.isinstance": lambda state, value, kind, /: for_each_choice(classes.is_instance, state, value, kind),
    "builtins.iter": _iterator,
    "builtins.list": listed,
    "builtins.locals": _variables,
    "builtins.map": _map,
    "builtins.max": lambda state, /, *given, key=None, default=ABSENT: _extreme(
        state, -1, *given, key=key, default=default
    ),
    "builtins.min": lambda state, /, *given, key=None, default=ABSENT: _extreme(
        state, 0, *given, key=key, default=default
    ),
    "builtins.next": _next,
    "builtins.reversed": lambda state, items, /: _lazily(state, reversed_items(listed(state, items))),
    "builtins.set": lambda state, items=(), /: state.new(operators.set_of(listed(state, items))),
    "builtins.setattr": _set_attribute,
    "builtins.sorted": sorted_items,
    "builtins.str": _text,
    "builtins.sum": _sum,
    "builtins.super": _super,
    "builtins.tuple": _tuple,
    "builtins.type": _type,
    "builtins.vars": _variables,
    "builtins.zip": _zip,
    "dict.fromkeys": _from_keys,
    "object.__setattr__": _set_attribute,
}
