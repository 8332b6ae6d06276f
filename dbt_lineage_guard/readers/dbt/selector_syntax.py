"""Command-line selections and YAML selectors, parsed into one tree."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

_TERM = re.compile(
    r"(?P<family>@)?(?:(?P<up>\d*)\+)?(?:(?P<method>[\w.]+):)?(?P<value>.*?)(?:\+(?P<down>\d*))?", re.DOTALL
)
UNLIMITED = 1_000_000


class SelectionError(Exception):
    """dbt would refuse this selection."""


class Term(NamedTuple):
    method: str
    value: Any
    # How many generations of parents and of children are added.
    up: int = 0
    down: int = 0
    # `@`: the children, and all of their parents.
    family: bool = False
    indirect_selection: str | None = None


class Combination(NamedTuple):
    operation: Literal["union", "intersection", "difference"]
    parts: tuple["Term | Combination", ...]


Spec = Term | Combination


def parse_arguments(select: Sequence[str], exclude: Sequence[str]) -> Spec:
    everything = ["fqn:*", "source:*", "exposure:*", "metric:*", "semantic_model:*"]
    return Combination("difference", (_union_of(select or everything), _union_of(exclude)))


def _union_of(arguments: Sequence[str]) -> Spec:
    parts = (Combination("intersection", tuple(map(parse_term, text.split(",")))) for text in arguments)
    return Combination("union", tuple(parts))


def parse_term(text: str) -> Term:
    match = _TERM.fullmatch(text)
    assert match is not None
    if match["family"] and match["down"] is not None:
        raise SelectionError(f"{text} has both @ and a trailing +")
    up, down = (0 if depth is None else int(depth[:9] or UNLIMITED) for depth in (match["up"], match["down"]))
    return Term(match["method"] or _default_method(match["value"]), match["value"], up, down, bool(match["family"]))


def _default_method(value: str) -> str:
    if "/" in value:
        return "path"
    return "file" if value.lower().endswith((".sql", ".py", ".csv")) else "fqn"


def parse_definition(definition: Any) -> Spec:
    """A selector's definition, as written in YAML or as a manifest restates it."""
    try:
        return _definition(definition)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise SelectionError("its selector's definition has a value of the wrong kind") from error


def _definition(definition: Any) -> Spec:
    if isinstance(definition, str):
        return _union_of(definition.split()) if re.search("[ ,]", definition) else parse_term(definition)
    if isinstance(definition, list):
        return _combine("union", definition)
    if not isinstance(definition, Mapping) or not definition:
        raise SelectionError(f"{definition!r} is not a selector's definition")
    base: Spec
    if "union" in definition:
        base = _combine("union", definition["union"])
    elif "intersection" in definition:
        base = _combine("intersection", definition["intersection"])
    else:
        base = _term_from(definition)
    excluded = definition.get("exclude")
    return Combination("difference", (base, _definition(excluded))) if excluded else base


def _combine(operation: Literal["union", "intersection"], items: Sequence[Any]) -> Spec:
    exclusions = [item for item in items if isinstance(item, Mapping) and set(item) == {"exclude"}]
    combined = Combination(operation, tuple(_definition(item) for item in items if item not in exclusions))
    if not exclusions:
        return combined
    return Combination("difference", (combined, _definition([item["exclude"] for item in exclusions])))


def _term_from(definition: Mapping[str, Any]) -> Term:
    if "method" not in definition:
        method, value = next(iter(definition.items()))
        return Term(method, value)

    def depth(direction: str) -> int:
        limit = definition.get(f"{direction}_depth")
        return int(UNLIMITED if limit is None or limit == "" else limit) if definition.get(direction) else 0

    return Term(
        ".".join([definition["method"], *(definition.get("method_args") or ())]),
        definition.get("value", ""),
        depth("parents"),
        depth("children"),
        bool(definition.get("childrens_parents")),
        definition.get("indirect_selection"),
    )
