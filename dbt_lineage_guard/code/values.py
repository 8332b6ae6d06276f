"""The values of attributes and variables, as far as they are known. Plain data stands for itself."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

from dbt_lineage_guard.model.evidence import Place
from dbt_lineage_guard.model.names import UNKNOWN

MAX_ALTERNATIVES = 64


@dataclass(frozen=True)
class Opaque:
    """A value that cannot be computed. `path` is the chain of library names that led to it, if any."""

    path: str = ""
    # The database connection that it holds.
    place: Place | None = None
    # The keyword arguments that it was made with.
    made_with: dict[str, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class OneOf:
    options: tuple[Any, ...]


@dataclass(eq=False)
class Scope:
    module: str
    names: dict[str, Any] = field(default_factory=dict)
    outer: "Scope | None" = None


@dataclass(frozen=True)
class Module:
    """A file of the repository, or with no path a folder of them."""

    name: str
    path: str | None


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


@dataclass(frozen=True)
class PlainMethod:
    """A method of text, a list or a mapping."""

    owner: Any
    name: str


ANYTHING = Opaque()
# Rows, numbers and other values that cannot reach a database.
DATA = Opaque("data")


def options_of(value: Any) -> tuple[Any, ...]:
    return value.options if isinstance(value, OneOf) else (value,)


def one_of(values: Iterable[Any]) -> Any:
    if type(values) is list and len(values) == 1:
        return values[0]
    options: list[Any] = []
    for option in (option for given in values for option in options_of(given)):
        if len(options) > MAX_ALTERNATIVES:
            return OneOf((*options, ANYTHING))
        if not any(option is other or (type(option) is type(other) and option == other) for other in options):
            options.append(option)
    return OneOf(tuple(options)) if len(options) > 1 else options[0] if options else ANYTHING


def for_each_choice(compute: Callable[..., Any], *values: Any) -> Any:
    """Applies a function to every combination of the values' alternatives."""
    if OneOf not in map(type, values):
        return compute(*values)
    choices = [list(options_of(value)) for value in values]
    while prod(map(len, choices)) > MAX_ALTERNATIVES + 2:
        max(choices, key=len)[:] = [ANYTHING]
    return one_of([compute(*choice) for choice in product(*choices)])


def as_text(value: Any) -> str:
    if isinstance(value, (list, dict)):
        return repr(as_data(value))
    return str(value) if value is None or isinstance(value, (str, int, float)) else UNKNOWN


def as_data(value: Any, depth: int = 20) -> Any:
    """With the UNKNOWN marker in place of whatever is not plain data."""
    if depth and isinstance(value, dict):
        return {as_text(key): as_data(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list):
        return [as_data(item, depth - 1) for item in value]
    return value if value is None or isinstance(value, (str, int, float)) else UNKNOWN


def is_certain(value: Any) -> bool:
    if isinstance(value, (list, dict)):
        return UNKNOWN not in as_text(value)
    return value is None or isinstance(value, (int, float)) or (isinstance(value, str) and UNKNOWN not in value)


def truth(value: Any) -> bool | None:
    if isinstance(value, OneOf):
        answers = {truth(option) for option in value.options}
        return answers.pop() if len(answers) == 1 else None
    return None if isinstance(value, Opaque) or (isinstance(value, str) and value == UNKNOWN) else bool(value)


def place_in(values: Iterable[Any], depth: int = 2) -> Place | None:
    """The first database connection among some values, or held by one of them."""
    for value in (option for given in values for option in options_of(given)):
        if isinstance(value, Opaque) and value.place:
            return value.place
        held = value.attributes if isinstance(value, Instance) else value if isinstance(value, dict) else {}
        if depth and (found := place_in(held.values(), depth - 1)):
            return found
    return None
