"""Reads lists, sets and mappings whose items or keys may be uncertain."""

import re
from collections.abc import Iterator as Iterating
from typing import Any

from dbt_lineage_guard.code.values import (
    ABSENT,
    ANYTHING,
    DATA,
    SCALARS,
    Class,
    Fails,
    Function,
    Instance,
    OneOf,
    Opaque,
    Shuffled,
    Stretch,
    Tuple,
    as_text,
    for_each_choice,
    is_certain,
    is_only_unknown,
    may_be_absent,
    one_of,
    options_of,
    or_else,
)
from dbt_lineage_guard.model.names import UNKNOWN

MAX_LENGTH = 1_000_000
_MAX_STRETCH_PARTS = 3000
UNKNOWN_ITEMS = Stretch([DATA], repeats=True)


class Iterator(list[Any]):
    """The items that a generator or iterator has left."""


class Pieces(list[Any]):
    """The parts of a text with unknown stretches. Each unknown part may really be several."""


class FileText(str):
    """An open file, held as its text."""


def items_of(value: Any) -> list[Any]:
    """What a loop over plain data sees. A list is given itself, and may hold stretches."""
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        return entries_of(value, lambda key, _: key)
    if isinstance(value, FileText):
        return list(value.splitlines(keepends=True))
    if isinstance(value, str) and is_certain(value) and len(value) < 100:
        return list(value)
    if isinstance(value, Opaque):
        return [Stretch([Opaque(value.path, value.place, session=value.session)], repeats=True)]
    return [] if value is None else [UNKNOWN_ITEMS if isinstance(value, str) else Stretch([ANYTHING], repeats=True)]


def entries_of(mapping: dict[Any, Any], shape: Any) -> list[Any]:
    """An item for each key, made by `shape` from the key and its value."""
    entries: list[Any] = []
    for stored, value in mapping.items():
        key = Tuple(stored) if isinstance(stored, tuple) else stored
        if may_be_absent(value):
            runs = for_each_choice(lambda option, key=key: [] if option is ABSENT else [shape(key, option)], value)
            entries.append(Stretch(runs, repeats=_is_open(stored)))
        else:
            entries.append(Stretch([shape(key, value)], repeats=True) if _is_open(stored) else shape(key, value))
    return entries


def is_fixed(items: list[Any]) -> bool:
    return Stretch not in map(type, items)


def possible_items(items: list[Any]) -> Iterating[Any]:
    for item in items:
        if type(item) is Stretch:
            for run in options_of(item.items):
                yield from possible_items(run)
        else:
            yield item


def compacted(stretch: Stretch) -> Stretch:
    """The stretch, or a simple one in its place if it holds only unknown data or has grown too intricate."""
    pending: list[Any] = [stretch]
    tells_something = holds_objects = False
    for _ in range(_MAX_STRETCH_PARTS):
        if not pending:
            return stretch if tells_something else UNKNOWN_ITEMS
        part = pending.pop()
        if isinstance(part, (list, dict)):
            pending += part.values() if isinstance(part, dict) else part
            tells_something |= isinstance(part, dict) and bool(part)
        elif isinstance(part, (OneOf, Stretch)):
            pending += part.options if isinstance(part, OneOf) else [part.items]
        elif not (part is None or part is DATA or part is ABSENT or is_only_unknown(part)):
            is_data = isinstance(part, Opaque) and part.path.startswith("data") and not (part.place or part.made_with)
            tells_something |= not is_data
            holds_objects |= not (is_data or isinstance(part, SCALARS))
    return Stretch([ANYTHING], repeats=True) if holds_objects else UNKNOWN_ITEMS


def variants_of(items: list[Any], *, once: bool = False) -> Any:
    """The lists that it may be. What repeats stays a stretch, or with `once` is taken once."""
    if is_fixed(items):
        return items

    def run_of(item: Any) -> Any:
        if type(item) is not Stretch or (item.repeats and not once):
            return [item]
        return for_each_choice(lambda run: variants_of(run, once=once) if isinstance(run, list) else run, item.items)

    def joined(*runs: Any) -> list[Any]:
        lost = [ANYTHING if once else Stretch([ANYTHING], repeats=True)]
        return type(items)(item for run in runs for item in (run if isinstance(run, list) else lost))

    return for_each_choice(joined, *map(run_of, items))


def settled(value: Any, depth: int = 4) -> Any:
    """The value as a library gets it: with no stretch in its lists, and None for a key that may be absent."""

    def one(option: Any) -> Any:
        if isinstance(option, dict):
            return {key: settled(or_else(item, None), depth - 1) for key, item in option.items()}
        if not isinstance(option, list):
            return option
        variants = variants_of(option, once=True)
        return for_each_choice(
            lambda items: type(option)(settled(item, depth - 1) for item in items_of(items)), variants
        )

    return for_each_choice(one, value) if depth else value


def key_of(value: Any) -> Any:
    """The key under which a mapping holds the value. It holds the UNKNOWN marker if the value is not known."""
    if isinstance(value, (Class, Function, Instance)):
        return value
    if isinstance(value, list):
        return tuple(map(key_of, value)) if is_certain(value) else UNKNOWN
    return value if is_certain(value) and not isinstance(value, dict) else as_text(value)


def _is_open(key: Any) -> bool:
    return isinstance(key, str) and UNKNOWN in key


def may_match(first: Any, second: Any) -> bool:
    """Whether two keys or texts could be equal when their unknown parts are filled in."""
    if not _is_open(first):
        first, second = second, first
    if not _is_open(first):
        return bool(first == second)
    if _is_open(second):
        return True
    start, *_, end = re.split(rf"{UNKNOWN}(?:xcom\d+_)?", first)
    return not (start or end) or (isinstance(second, str) and second.startswith(start) and second.endswith(end))


def value_at(mapping: dict[Any, Any], key: Any) -> Any:
    """What a mapping holds for a key, with ABSENT among the options if it may hold nothing."""
    key = key_of(key)
    if not _is_open(key):
        # JSON has made the keys of the probe's mappings text.
        found = mapping.get(key, mapping.get(str(key), ABSENT) if type(key) is int else ABSENT)
        if not may_be_absent(found):
            return found
        others = [value for other, value in mapping.items() if _is_open(other) and may_match(other, key)]
        return or_else(found, one_of([*others, ABSENT]))
    return one_of([*(value for other, value in mapping.items() if may_match(key, other)), ABSENT])


def any_item(items: list[Any]) -> Any:
    """One that only the run picks. It counts as unknown too, since some of them may never come up."""
    return one_of([*possible_items(items), DATA])


def item_at(items: list[Any], index: Any) -> Any:
    if not isinstance(index, int):
        return any_item(items)
    if isinstance(items, Shuffled) and len(items) > 1:
        return any_item(items)
    passed = items[: index + 1] if index >= 0 else items[index:]
    if type(items) is Pieces and not (is_certain(passed) or index in (0, -1)):
        return DATA
    if is_fixed(passed):
        return items[index] if -len(items) <= index < len(items) else Fails(IndexError)
    variants = variants_of(items)
    return for_each_choice(lambda variant: _item_of_variant(variant, index), variants)


def _item_of_variant(items: Any, index: int) -> Any:
    if not isinstance(items, list):
        return ANYTHING
    if is_fixed(items[: index + 1] if index >= 0 else items[index:]):
        return item_at(items, index)
    return one_of(list(possible_items(items)))


def length_of(value: Any) -> Any:
    if isinstance(value, str):
        return len(value) if is_certain(value) else DATA
    if not isinstance(value, (list, dict)) or type(value) is Pieces:
        return DATA
    variants = variants_of(items_of(value))
    return for_each_choice(lambda items: len(items) if isinstance(items, list) and is_fixed(items) else DATA, variants)


def like(original: Any, items: list[Any]) -> list[Any]:
    """A new list of these items, in no known order if the original was in none."""
    return Shuffled(items) if isinstance(original, Shuffled) else list(items)


def as_python(value: Any) -> Any:
    """Certain data with real tuples, for one of Python's own functions."""
    if isinstance(value, dict):
        return {key: as_python(item) for key, item in value.items()}
    if isinstance(value, list):
        return (tuple if type(value) is Tuple else list)(map(as_python, value))
    return value


def from_python(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: from_python(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return (Tuple if isinstance(value, tuple) else list)(map(from_python, value))
    if isinstance(value, (str, list)) and len(value) > MAX_LENGTH:
        return ANYTHING
    return value if is_certain(value) or isinstance(value, str) else DATA
