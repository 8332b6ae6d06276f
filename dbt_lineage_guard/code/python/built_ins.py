"""Python's built-in functions on sequences and mappings, some of which call back into the code."""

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
    operators,
)
from dbt_lineage_guard.code.python.containers import Iterator, is_fixed, like
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.python.texts import safely
from dbt_lineage_guard.code.values import (
    ABSENT,
    DATA,
    Fails,
    Opaque,
    Shuffled,
    Stretch,
    Tuple,
    for_each_choice,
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

    def first(items: list[Any]) -> Any:
        if not items:
            return Fails(ValueError) if default is ABSENT else default
        return containers.item_at(items, 0) if is_fixed(items) else containers.any_item(items)

    return for_each_choice(lambda items: first(containers.items_of(items)), ranked)


def reversed_items(items: list[Any]) -> list[Any]:
    def turned(item: Any) -> Any:
        return Stretch(for_each_choice(reversed_items, item.items), item.repeats) if type(item) is Stretch else item

    return like(items, [turned(item) for item in reversed(containers.items_of(items))])


def _is_placed(items: list[Any]) -> bool:
    return is_fixed(items) and not (isinstance(items, Shuffled) and len(items) > 1)


def _zip(state: State, /, *sequences: Any, strict: Any = False) -> Any:
    def rows(*columns: list[Any]) -> list[Any]:
        if all(map(_is_placed, columns)):
            return Iterator(Tuple(row) for row in zip(*columns, strict=False))
        placed = [column for column in columns if _is_placed(column)]
        length = min(map(len, placed), default=1)
        found: list[Any] = [
            Tuple(column[at] if _is_placed(column) else containers.any_item(column) for column in columns)
            for at in range(length)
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
    "builtins.dict": mapping,
    "builtins.enumerate": _enumerate,
    "builtins.filter": _filter,
    "builtins.frozenset": lambda state, items=(), /: operators.set_of(listed(state, items)),
    "builtins.iter": _iterator,
    "builtins.list": listed,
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
    "builtins.sorted": sorted_items,
    "builtins.sum": _sum,
    "builtins.tuple": _tuple,
    "builtins.zip": _zip,
    "dict.fromkeys": _from_keys,
}
