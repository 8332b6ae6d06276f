"""Python's operators on single values. Each gives Python's own answer, or an unknown value."""

import ast
import datetime
import operator
import posixpath
from collections.abc import Callable
from typing import Any

from dbt_lineage_guard.code.python import dates, texts
from dbt_lineage_guard.code.python.containers import (
    MAX_LENGTH,
    UNKNOWN_ITEMS,
    Pieces,
    as_python,
    compacted,
    is_fixed,
    item_at,
    items_of,
    may_match,
    possible_items,
    value_at,
    variants_of,
)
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
    Set,
    Shuffled,
    Stretch,
    as_text,
    for_each_choice,
    is_certain,
    is_only_unknown,
    is_same,
    keeping,
    one_of,
    or_else,
    parts_of,
)

_Operation = Callable[[Any, Any], Any]
_ORDERINGS: dict[type[ast.AST], _Operation] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ARITHMETIC: dict[type[ast.AST], _Operation] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.Pow: lambda base, power: base**power if abs(power) <= 64 else DATA,
}
_SET_SIGNS: dict[type[ast.AST], str] = {ast.BitOr: "|", ast.BitAnd: "&", ast.Sub: "-"}
_NUMBERS = (int, float, datetime.date, datetime.timedelta)
_LARGEST_NUMBER = 10**30


def is_decided(value: Any) -> bool:
    """Whether it is certain, and the same in every run."""
    if isinstance(value, (list, dict)):
        return all(map(is_decided, parts_of(value)))
    return is_certain(value) and not dates.is_of_the_run(value)


def negated(answer: Any) -> Any:
    return for_each_choice(lambda option: not option if isinstance(option, bool) else DATA, answer)


def compare(test: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(test, (ast.Is, ast.IsNot)):
        answer = _is_identical(left, right)
    elif isinstance(test, (ast.Eq, ast.NotEq)):
        answer = equals(left, right)
    elif isinstance(test, (ast.In, ast.NotIn)):
        answer = contains(right, left)
    elif is_decided(left) and is_decided(right) and not isinstance(left, Shuffled):
        return texts.safely(_ORDERINGS[type(test)], as_python(left), as_python(right))
    else:
        return DATA
    return negated(answer) if isinstance(test, (ast.IsNot, ast.NotEq, ast.NotIn)) else answer


def _is_any_value(value: Any) -> bool:
    return isinstance(value, (Opaque, OneOf, Stretch)) or is_only_unknown(value)


def _is_identical(left: Any, right: Any) -> Any:
    if _is_any_value(left) or _is_any_value(right):
        return DATA
    if any(value is None or isinstance(value, bool) for value in (left, right)):
        return left is right
    return equals(left, right) if isinstance(left, SCALARS) else left is right


def equals(left: Any, right: Any) -> Any:
    if _is_any_value(left) or _is_any_value(right):
        return DATA
    if left is None or right is None:
        return left is right
    if isinstance(left, (Class, Function)):
        return left is right
    if isinstance(left, Instance) or isinstance(right, Instance):
        return left is right or DATA
    if isinstance(left, str) and isinstance(right, str) and not (is_certain(left) and is_certain(right)):
        return DATA if may_match(left, right) else False
    if not (is_decided(left) and is_decided(right)):
        return DATA
    if isinstance(left, Shuffled) or isinstance(right, Shuffled):
        are_sets = isinstance(left, Set) and isinstance(right, Set)
        return len(left) == len(right) and all(item in right for item in left) if are_sets else DATA
    # The probe gives tuples as lists, so only their items can be compared.
    is_tuple_and_list = isinstance(left, list) and left == right and type(left) is not type(right)
    return DATA if is_tuple_and_list else bool(left == right)


def contains(container: Any, item: Any) -> Any:
    if isinstance(container, dict):
        if dates.is_of_the_run(item):
            return DATA
        return for_each_choice(lambda found: found is not ABSENT, value_at(container, item))
    if isinstance(container, list):
        answer: Any = False
        for other in container:
            if type(other) is Stretch:
                found = for_each_choice(contains, other.items, item)
                found = DATA if other.repeats and found is not False else found
            else:
                found = for_each_choice(equals, other, item)
            if found is True:
                return True
            answer = answer if found is False else for_each_choice(_either_holds, answer, found)
        return answer
    if isinstance(container, str) and isinstance(item, str) and is_decided(item) and not dates.is_of_the_run(container):
        return any(item in piece for piece in texts.known_pieces(container)) or (not is_certain(container) and DATA)
    return DATA


def _either_holds(first: Any, second: Any) -> Any:
    return True if first is True or second is True else second if first is False else DATA


def set_of(items: list[Any]) -> Set:
    unique = Set()
    seen: set[Any] = set()
    for item in items:
        if isinstance(item, SCALARS) and is_certain(item):
            unique += [] if item in seen else [item]
            seen.add(item)
        elif type(item) is Stretch or not any(is_same(item, other) for other in unique[-100:]):
            # It may equal another item, so the set's size is not known.
            unique.append(item if type(item) is Stretch or is_certain(item) else Stretch([item], repeats=True))
    return unique


def set_operation(sign: str, left: list[Any], right: list[Any]) -> Set:
    if sign == "|":
        return set_of([*left, *right])

    def kept(item: Any) -> Any:
        if type(item) is Stretch:
            return Stretch(
                for_each_choice(lambda run: set_operation(sign, items_of(run), right), item.items), item.repeats
            )
        stays = contains(right, item) if sign == "&" else negated(contains(right, item))
        runs = for_each_choice(
            lambda answer: [item] if answer is True else [] if answer is False else one_of([[item], []]), stays
        )
        return item if stays is True else ABSENT if stays is False else Stretch(runs)

    return Set(compacted(item) if type(item) is Stretch else item for item in map(kept, left) if item is not ABSENT)


def binary(operation: ast.operator, left: Any, right: Any) -> Any:
    kind = type(operation)
    if isinstance(left, str) or isinstance(right, str):
        return _on_text(kind, left, right)
    if isinstance(left, list) or isinstance(right, list):
        return _on_lists(kind, left, right)
    if isinstance(left, _NUMBERS) and isinstance(right, _NUMBERS) and kind in _ARITHMETIC:
        if isinstance(right, datetime.date) and dates.is_of_the_run([left, right]):
            return DATA  # How far apart a run's dates are depends on its schedule.
        result = texts.safely(_ARITHMETIC[kind], left, right)
        return DATA if isinstance(result, (int, float)) and abs(result) > _LARGEST_NUMBER else result
    return DATA


def _on_text(kind: type[ast.operator], left: Any, right: Any) -> Any:
    if kind is ast.Mod and isinstance(left, str):
        return texts.percent_format(left, right)
    if kind is ast.Mult:
        text, count = (left, right) if isinstance(left, str) else (right, left)
        return text * count if isinstance(count, int) and len(text) * count <= MAX_LENGTH else DATA
    if not all(isinstance(side, (str, Opaque)) for side in (left, right)):
        # Text that stands for a value of any type, or a sum that Python refuses.
        return DATA if is_only_unknown(left) or is_only_unknown(right) else Fails(TypeError)
    if kind is ast.Add:
        return texts.holding_connection(as_text(left) + as_text(right), [left, right])
    return posixpath.join(as_text(left), as_text(right)) if kind is ast.Div else DATA


def _on_lists(kind: type[ast.operator], left: Any, right: Any) -> Any:
    if kind is ast.Add:
        shape = type(left) if isinstance(left, list) and not isinstance(right, Shuffled) else Shuffled
        return (shape if isinstance(left, list) else list)([*items_of(left), *items_of(right)])
    if kind in _SET_SIGNS and isinstance(left, list):
        return set_operation(_SET_SIGNS[kind], left, items_of(right))
    if kind is ast.Mult:
        items, count = (left, right) if isinstance(left, list) else (right, left)
        is_small = isinstance(count, int) and len(items) * count <= 1000
        return type(items)(items * count) if is_small else [Stretch(items[:], repeats=True)]
    return DATA


def item(container: Any, key: Any) -> Any:
    """`container[key]`, where a slice with unknown bounds is `...`."""
    if isinstance(container, Opaque):
        return Opaque(container.path, container.place, session=container.session) if container is not DATA else DATA
    if isinstance(container, dict):
        found = value_at(container, key)
        # Where it may be there, a good run finds it.
        return keeping(found, lambda option, _: option is not ABSENT, or_else(found, Fails(KeyError)))
    if isinstance(container, list):
        if key is ... or isinstance(key, slice):
            return for_each_choice(lambda items: _sliced(items_of(items), key), variants_of(container))
        return item_at(container, key)
    if isinstance(container, str):
        return texts.part_of(container, key)
    return Fails(TypeError) if container is None else ANYTHING


def _sliced(items: list[Any], bounds: Any) -> list[Any]:
    is_placed = is_fixed(items) and not isinstance(items, (Shuffled, Pieces))
    if bounds is not ... and bounds.step != 0 and (is_placed or bounds == slice(None)):
        return type(items)(items[bounds])
    return [Stretch([one_of(list(possible_items(items)) or [DATA])], repeats=True), UNKNOWN_ITEMS]
