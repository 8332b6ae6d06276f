"""The values of attributes and variables, as far as they are known. Plain data stands for itself.

A value that depends on something undecided is a `OneOf`. Each option remembers the ways that lead to it, so a schema
from one side of an `if` is never paired with a table from the other.
"""

import ast
import datetime
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from dbt_lineage_guard.code.conditions import Condition, both, new_ways, ways_for
from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import UNKNOWN

MAX_ALTERNATIVES = 64
_MAX_PARTS = 100_000
_ONLY_UNKNOWN = re.compile(rf"({UNKNOWN}(xcom\d+_)?)+")
SCALARS = (str, int, float, type(None), datetime.date, datetime.timedelta, datetime.tzinfo)


@dataclass(frozen=True)
class Opaque:
    """A value that cannot be computed. `path` is the chain of library names that led to it, if any."""

    path: str = ""
    # The database connection that it holds.
    place: Place | None = None
    # The keyword arguments that it was made with.
    made_with: dict[str, Any] = field(default_factory=dict, compare=False)
    # The number of its open connection. A hook has none: it connects anew for each call.
    session: int = field(default=0, compare=False)


@dataclass(frozen=True)
class OneOf:
    options: tuple[Any, ...]
    conditions: tuple[Condition, ...] = field(compare=False)


@dataclass(eq=False)
class Stretch:
    """Among a list's items: a run of items that is not certain. `items` is a list, or one of several."""

    items: Any
    # Whether it comes any number of times, as what a loop over rows appends.
    repeats: bool = False


class Tuple(list[Any]):
    """Tuples and sets are lists too, so that code which only reads items need not tell them apart."""


class Shuffled(list[Any]):
    """A list whose order is not known."""


class Set(Shuffled):
    pass


class Locals(dict[str, Any]):
    """A function's variables."""


@dataclass(eq=False)
class Scope:
    module: str
    names: dict[str, Any] = field(default_factory=dict)
    outer: "Scope | None" = None
    # Set for the body of a class.
    owner: "Class | None" = None
    # Where each name that was declared `global` or `nonlocal` lives.
    borrowed: "dict[str, Scope]" = field(default_factory=dict)
    # Undecided tests, by their source, with the names in them: the same test must come out the same again.
    tests: dict[str, tuple[frozenset[str], Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Module:
    """A file of the repository, or with no path a folder of them."""

    name: str
    path: str | None
    # Where its submodules lie, if it was found by its place rather than by the probe.
    folder: str | None = None


@dataclass(eq=False)
class Class:
    node: ast.ClassDef
    scope: Scope


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Any] = field(default_factory=dict)
    owner: Class | None = None
    binding: Literal["method", "staticmethod", "classmethod", "property"] = "method"
    setter: Any = None
    is_context_manager: bool = False
    # What decorators have set on it.
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Partial:
    """Also a method with its `self`."""

    function: Any
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)


class Provider(Partial):
    """A factory of dependency-injector, which first calls the providers among its arguments."""


@dataclass(eq=False)
class Instance:
    kind: Class
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Imitation:
    """A library's function that we imitate. It is given the call's positional and keyword arguments."""

    run: Callable[[list[Any], dict[str, Any]], Any]


@dataclass(eq=False)
class PlainMethod:
    """A method of text, a date, a list or a mapping."""

    owner: Any
    name: str


@dataclass(frozen=True)
class Fails:
    """The result of an operation that surely raises this built-in exception."""

    exception: type[Exception]


_EQUAL_BY_VALUE = (*SCALARS, Module, Fails)
ANYTHING = Opaque()
# Rows, numbers and other values that cannot reach a database.
DATA = Opaque("data")
# Among the options for a key or a variable: it may not be set at all.
ABSENT = Opaque("absent")
_RECORD = Class(ast.parse("class Record: pass").body[0], Scope(""))  # type: ignore[arg-type]


def record(attributes: dict[str, Any]) -> Instance:
    """An object that is nothing but its attributes."""
    return Instance(_RECORD, attributes)


def options_of(value: Any) -> tuple[Any, ...]:
    return value.options if type(value) is OneOf else (value,)


def choices_of(value: Any) -> Iterable[tuple[Any, Condition]]:
    return zip(value.options, value.conditions, strict=True) if type(value) is OneOf else ((value, {}),)


def identity_of(value: Any) -> Hashable:
    """Equal for values that can stand for each other. Two lists that are equal now are still two lists."""
    kind = type(value)
    if kind is Opaque:
        return value.path, value.place, id(value.made_with) if value.made_with else None
    if kind is Tuple:
        return kind, *(id(item) if type(item) is Tuple else identity_of(item) for item in value)
    return (kind, value) if isinstance(value, _EQUAL_BY_VALUE) else id(value)


def is_same(first: Any, second: Any) -> bool:
    return first is second or (type(first) is type(second) and identity_of(first) == identity_of(second))


def one_of(values: Iterable[Any], conditions: Sequence[Condition] | None = None) -> Any:
    """A value that is any of these. Without conditions, the choice has nothing to do with any other."""
    given = values if type(values) is list else list(values)
    if given and all(value is given[0] for value in given):
        return given[0]
    found: dict[Hashable, tuple[Any, list[Condition]]] = {}
    for value, condition in zip(given, conditions or new_ways(len(given)), strict=True):
        for option, own in choices_of(value):
            if (reason := both(condition, own)) is not None:
                found.setdefault(identity_of(option), (option, []))[1].append(reason)
    options = tuple(option for option, _ in found.values())
    if len(options) < 2:
        return options[0] if options else ANYTHING
    if len(options) > MAX_ALTERNATIVES + 2:
        return OneOf((*options[: MAX_ALTERNATIVES + 1], ANYTHING), tuple(new_ways(MAX_ALTERNATIVES + 2)))
    return OneOf(options, tuple(ways_for([reasons for _, reasons in found.values()])))


def keeping(value: Any, keeps: Callable[[Any, Condition], bool], otherwise: Any) -> Any:
    """The value with only some of its options, or `otherwise` if none is left."""
    kept = [choice for choice in choices_of(value) if keeps(*choice)]
    if len(kept) == len(options_of(value)):
        return value
    if len(kept) < 2:
        return kept[0][0] if kept else otherwise
    return OneOf(tuple(option for option, _ in kept), tuple(condition for _, condition in kept))


def or_else(value: Any, default: Any) -> Any:
    """The value, with the default wherever it is absent."""
    if not may_be_absent(value):
        return value
    return for_each_choice(lambda option: default if option is ABSENT else option, value)


def may_be_absent(value: Any) -> bool:
    return value is ABSENT or (type(value) is OneOf and any(option is ABSENT for option in value.options))


def present(value: Any) -> Any:
    return keeping(value, lambda option, _: option is not ABSENT, ANYTHING) if may_be_absent(value) else value


def for_each_choice(compute: Callable[..., Any], *values: Any) -> Any:
    """Applies a function to every possible combination of the values' options."""
    if OneOf not in map(type, values):
        return compute(*values)
    places = [place for place, value in enumerate(values) if type(value) is OneOf]
    rows: list[tuple[tuple[Any, ...], Condition]] = [((), {})]
    for place in places:
        wider = [
            ((*chosen, option), joined)
            for chosen, condition in rows
            for option, own in choices_of(values[place])
            if (joined := both(condition, own)) is not None
        ]
        fits = 0 < len(wider) <= MAX_ALTERNATIVES + 2
        rows = wider if fits else [((*chosen, ANYTHING), condition) for chosen, condition in rows]
    results, arguments = [], list(values)
    for chosen, _ in rows:
        for place, option in zip(places, chosen, strict=True):
            arguments[place] = option
        results.append(compute(*arguments))
    return one_of(results, [condition for _, condition in rows])


def as_text(value: Any) -> str:
    """What `str` gives, with the UNKNOWN marker for what is not known."""
    if isinstance(value, SCALARS):
        return str(value)
    if not isinstance(value, (list, dict)):
        return UNKNOWN
    if type(value) is Tuple:
        return repr(tuple(items)) if isinstance(items := as_data(value), list) else UNKNOWN
    return str(as_data(value))


def as_data(value: Any) -> Any:
    """With the UNKNOWN marker in place of whatever is not plain data."""
    budget = iter(range(_MAX_PARTS))

    def plain(part: Any, depth: int) -> Any:
        if isinstance(part, (list, dict)) and (not depth or next(budget, None) is None):
            return UNKNOWN
        if isinstance(part, dict):
            return {as_text(key): plain(item, depth - 1) for key, item in part.items()}
        if isinstance(part, list):
            return [plain(item, depth - 1) for item in part]
        if isinstance(part, datetime.date):
            return str(part)
        return part if part is None or isinstance(part, (str, int, float)) else UNKNOWN

    return plain(value, 20)


def parts_of(value: Any) -> Iterator[Any]:
    """All that a value holds, at any depth, but for the lists and mappings themselves."""
    pending = [value]
    for _ in range(_MAX_PARTS):
        if not pending:
            return
        part = pending.pop()
        if isinstance(part, dict):
            pending += [*part, *part.values()]
        elif isinstance(part, (list, tuple)):
            pending += part
        else:
            yield part
    yield ANYTHING


def is_certain(value: Any) -> bool:
    if isinstance(value, str):
        return UNKNOWN not in value
    if isinstance(value, (list, dict, tuple)):
        return all(map(is_certain, parts_of(value)))
    return isinstance(value, SCALARS)


def is_only_unknown(value: Any) -> bool:
    """Whether it is text that stands for a value of any type, as a template that failed gives."""
    return isinstance(value, str) and value.startswith(UNKNOWN) and bool(_ONLY_UNKNOWN.fullmatch(value))


def truth(value: Any) -> bool | None:
    if type(value) is bool:
        return value
    if isinstance(value, OneOf):
        answers = {truth(option) for option in value.options}
        return answers.pop() if len(answers) == 1 else None
    if isinstance(value, Opaque) or is_only_unknown(value):
        return None
    if isinstance(value, list) and value:
        return any(type(item) is not Stretch for item in value) or None
    if isinstance(value, dict) and value:
        return any(key != UNKNOWN and not may_be_absent(item) for key, item in value.items()) or None
    return bool(value)


def connection_in(values: Iterable[Any], depth: int = 2) -> Opaque | None:
    """The first value that has a database connection, among these or held by one of them."""
    for value in (option for given in values for option in options_of(given)):
        if isinstance(value, Opaque) and value.place:
            return value
        held = value.attributes if isinstance(value, Instance) else value if isinstance(value, dict) else {}
        if depth and held and (found := connection_in(held.values(), depth - 1)):
            return found
    return None


def place_in(values: Iterable[Any], depth: int = 2) -> Place | None:
    found = connection_in(values, depth)
    return found.place if found else None
