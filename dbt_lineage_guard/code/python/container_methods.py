"""The methods of lists, sets and mappings. Those that change their object really do, so every alias sees it."""

from typing import Any

from dbt_lineage_guard.code.python import branches, built_ins, environment, loops
from dbt_lineage_guard.code.python.containers import (
    MAX_LENGTH,
    UNKNOWN_ITEMS,
    entries_of,
    is_fixed,
    item_at,
    items_of,
    key_of,
    may_match,
    possible_items,
    value_at,
)
from dbt_lineage_guard.code.python.operators import contains, equals, set_of, set_operation
from dbt_lineage_guard.code.python.state import State
from dbt_lineage_guard.code.values import (
    ABSENT,
    ANYTHING,
    DATA,
    Fails,
    Opaque,
    Set,
    Shuffled,
    Stretch,
    Tuple,
    for_each_choice,
    is_certain,
    one_of,
    options_of,
    or_else,
)
from dbt_lineage_guard.model.names import UNKNOWN

# What `**rows` may have given. Unlike DATA, it outranks a parameter's default.
SPREAD = Opaque("data.spread")
_SET_OPERATIONS = {"union": "|", "intersection": "&", "difference": "-", "update": "|", "difference_update": "-"}


class DefaultDict(dict[Any, Any]):
    factory: Any = None


def spread(state: State, value: Any) -> list[Any]:
    """The items that `*value` adds."""
    runs = branches.for_each_option(state, value, lambda option: loops.items_of(state, option)[:])
    return runs if isinstance(runs, list) else [Stretch(for_each_choice(items_of, runs))]


def forget(state: State, container: Any) -> None:
    """For a change that was not followed: it may now hold anything, in any order."""
    if isinstance(container, list):
        branches.refill(state, container, [Stretch([one_of([*possible_items(container), DATA])], repeats=True)])
    elif isinstance(container, dict):
        set_item(state, container, UNKNOWN, DATA)


def set_item(state: State, container: Any, key: Any, value: Any) -> None:
    if isinstance(container, dict):
        key = key_of(key)
        if isinstance(key, str) and UNKNOWN in key:
            for other in [other for other in container if may_match(key, other)]:
                state.store(container, other, one_of([container[other], value]))
            value = container.get(key, value)
        state.store(container, key, value)
    elif isinstance(container, list):
        is_placed = is_fixed(container) and not isinstance(container, Shuffled)
        if is_placed and isinstance(key, int) and -len(container) <= key < len(container):
            state.touch(container)
            container[key] = value
        elif is_placed and isinstance(key, slice) and key.step is None:
            added = spread(state, value)
            state.touch(container)
            container[key] = added
        else:
            _extend(state, container, [value])
            forget(state, container)


def delete_item(state: State, container: Any, key: Any) -> None:
    if isinstance(container, dict):
        key = key_of(key)
        if isinstance(key, str) and UNKNOWN in key:
            set_item(state, container, key, ABSENT)
        elif key in container:
            state.touch(container)
            del container[key]
    elif isinstance(container, list):
        is_there = isinstance(key, slice) or (isinstance(key, int) and -len(container) <= key < len(container))
        if is_there and is_fixed(container) and not (isinstance(container, Shuffled) and len(container) > 1):
            state.touch(container)
            del container[key]
        else:
            forget(state, container)


def update(state: State, mapping: dict[Any, Any], given: Any) -> None:
    """As `mapping.update(given)`."""

    def add_pair(pair: Any) -> None:
        key, value = pair if isinstance(pair, list) and len(pair) == 2 and is_fixed(pair) else (DATA, SPREAD)
        branches.for_each_option(state, key, lambda option: set_item(state, mapping, option, value))

    def add(option: Any) -> None:
        if isinstance(option, list):
            loops.for_each_item(state, option, lambda pair: branches.for_each_option(state, pair, add_pair))
        elif isinstance(option, dict):
            for key, value in list(option.items()):
                if key == UNKNOWN and value is DATA:  # The rest of a context or environment, which hides nothing.
                    state.store(mapping, key, mapping.get(key, value))
                else:
                    set_item(
                        state,
                        mapping,
                        Tuple(key) if type(key) is tuple else key,
                        or_else(value, mapping.get(key, ABSENT)),
                    )
        elif option is not None:
            set_item(state, mapping, UNKNOWN, SPREAD)

    branches.for_each_option(state, given, add)


def copy_of(state: State, container: Any) -> Any:
    copied = state.new(type(container)(container))
    if isinstance(container, DefaultDict):
        copied.factory = container.factory
    return copied


def call_mapping_method(
    state: State, mapping: dict[Any, Any], name: str, args: list[Any], kwargs: dict[str, Any]
) -> Any:
    match name, args:
        case "get", [key, *rest]:
            default = rest[0] if rest else kwargs.get("default")
            if isinstance(mapping, environment.Environment):
                return for_each_choice(lambda chosen: environment.variable(state, mapping, chosen, default), key)
            return for_each_choice(lambda chosen: _found_or(mapping, chosen, default), key)
        case "pop", [key, *rest]:
            found = for_each_choice(
                lambda chosen: _found_or(mapping, chosen, rest[0] if rest else Fails(KeyError)), key
            )
            branches.for_each_option(state, key, lambda chosen: delete_item(state, mapping, chosen))
            return found
        case "setdefault", [key, *rest]:
            return branches.for_each_option(state, key, lambda chosen: set_default(state, mapping, chosen, *rest[:1]))
        case "update", _:
            for given in [*args, kwargs]:
                update(state, mapping, given)
            return None
        case "clear", []:
            branches.refill(state, mapping, {})
            return None
        case "copy", []:
            return copy_of(state, mapping)
        case "keys", []:
            return entries_of(mapping, lambda key, _: key)
        case "values", []:
            return entries_of(mapping, lambda _, value: value)
        case "items", []:
            return entries_of(mapping, lambda key, value: Tuple([key, value]))
    forget(state, mapping)
    return DATA


def _found_or(mapping: dict[Any, Any], key: Any, default: Any) -> Any:
    found = value_at(mapping, key)
    # A name that only the run knows is not taken to be None when there is nothing to use instead.
    is_a_name = any(isinstance(option, str) for option in options_of(found))
    return or_else(found, DATA if default is None and is_a_name and not is_certain(key) else default)


def set_default(state: State, mapping: dict[Any, Any], key: Any, default: Any = None) -> Any:
    found = or_else(value_at(mapping, key), default)
    if is_certain(key):
        state.store(mapping, key_of(key), found)
    else:
        state.store(mapping, key_of(key), one_of([mapping.get(key_of(key), default), default]))
    return found


def _extend(state: State, items: list[Any], added: list[Any]) -> None:
    state.spend(len(added) // 100)
    state.touch(items)
    items += added
    if len(items) > MAX_LENGTH // 10:
        items[:] = [Stretch([ANYTHING], repeats=True)]


def call_list_method(state: State, items: list[Any], name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    result: Any = None
    match name, args:
        case "append", [item]:
            _extend(state, items, [item])
        case "add", [item]:
            branches.branch(state, contains(items, item) is True, lambda: None, lambda: _extend(state, items, [item]))
        case "extend", [added]:
            _extend(state, items, spread(state, added))
        case "insert", [int(index), item] if index == 0 or is_fixed(items):
            state.touch(items)
            items.insert(index, item)
        case "pop" | "popleft", [] | [_]:
            index = args[0] if args else -1 if name == "pop" else 0
            result = for_each_choice(lambda chosen: item_at(items, chosen), index)
            delete_item(state, items, index)
        case "remove" | "discard", [item]:
            branches.for_each_option(state, item, lambda chosen: _remove(state, items, chosen))
        case "clear", []:
            branches.refill(state, items, [])
        case "sort" | "reverse", []:
            ordered = (
                built_ins.sorted_items(state, items, **kwargs) if name == "sort" else built_ins.reversed_items(items)
            )
            is_known = isinstance(ordered, list) and not isinstance(ordered, Shuffled)
            branches.refill(state, items, ordered) if is_known else forget(state, items)
        case "copy", []:
            result = copy_of(state, items)
        case "index" | "count", [item]:
            result = _position(items, item, name)
        case _:
            result = _call_set_method(state, items, name, args)
    return result


def _call_set_method(state: State, items: list[Any], name: str, args: list[Any]) -> Any:
    if name not in _SET_OPERATIONS or not isinstance(items, Set):
        if not name.startswith(("is", "symmetric")) or name.endswith("update"):
            forget(state, items)
        return DATA
    result = Set(items)
    for other in args:
        result = set_operation(_SET_OPERATIONS[name], result, set_of(spread(state, other)))
    if name.endswith("update"):
        branches.refill(state, items, result)
    return state.new(result)


def _position(items: list[Any], item: Any, name: str) -> Any:
    answers = [equals(other, item) if len(options_of(item)) == 1 else DATA for other in items]
    if isinstance(items, Shuffled) or not all(isinstance(answer, bool) for answer in answers):
        return DATA
    if name == "count":
        return sum(answers)
    return answers.index(True) if True in answers else Fails(ValueError)


def _remove(state: State, items: list[Any], item: Any) -> None:
    position = _position(list(items), item, "index")
    if isinstance(position, int):
        state.touch(items)
        del items[position]
    elif position is DATA:
        branches.refill(state, items, [*(Stretch(one_of([[other], []])) for other in items), UNKNOWN_ITEMS])
