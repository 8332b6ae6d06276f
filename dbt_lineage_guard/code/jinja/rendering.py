"""Renders a template with the values at hand. Whatever else it prints becomes the UNKNOWN marker."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from jinja2 import ChainableUndefined

from dbt_lineage_guard.code.jinja.sandbox import OverLimitError, Sandbox
from dbt_lineage_guard.model.names import UNKNOWN

# One that is never closed takes the rest, or else each such would search to the end again.
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|(?P<unclosed>\{[{%#].*)", re.DOTALL)
_TAG_START = re.compile(r"\{[{%#]")
_INCLUDE = re.compile(r"\{%-?\s*include")


class _Missing(ChainableUndefined):
    """A value that we do not have. Whatever is done to it gives itself, and a condition on it is false."""

    def __str__(self) -> str:
        return UNKNOWN

    def _itself(self, *_args: object, **_kwargs: object) -> Any:
        return self

    __call__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __truediv__ = __mod__ = _itself

    def __add__(self, other: object) -> Any:
        return UNKNOWN + other if isinstance(other, str) else self

    def __radd__(self, other: object) -> Any:
        return other + UNKNOWN if isinstance(other, str) else self

    def __iter__(self) -> Iterator["_Missing"]:
        yield self


class _MissingButTrue(_Missing):
    def __bool__(self) -> bool:
        return True

    def __eq__(self, _other: object) -> bool:
        return True

    __hash__ = _Missing.__hash__


def render(template: str, values: Mapping[str, object]) -> str:
    """Returns the one text that the template gives, or UNKNOWN if a missing value decides between several."""
    try:
        first, *others = render_branches(template, values)
    except OverLimitError:
        return UNKNOWN
    return UNKNOWN if others else first


def render_branches(template: str, values: Mapping[str, object]) -> list[str]:
    """Returns its text with the conditions on missing values false, and, if that differs, with them true.

    A value that is just the UNKNOWN marker counts as missing. Raises OverLimitError, and nothing else.
    """
    if not _TAG_START.search(template):
        return [template]
    try:
        texts = [_render(Sandbox(missing), template, values) for missing in (_Missing, _MissingButTrue)]
    except OverLimitError:
        raise
    except Exception:  # A template can raise anything; the rest of its text is still worth reading.
        return [render_tags(template, values)]
    return list(dict.fromkeys(texts))


def render_tags(template: str, values: Mapping[str, object]) -> str:
    """Renders each `{{ }}` by itself and drops the other tags, so that all branches and lines stay where they are."""
    sandbox = Sandbox(_Missing)

    def text_for(tag: re.Match[str]) -> str:
        if tag["unclosed"]:
            return tag[0]
        text = UNKNOWN if _INCLUDE.match(tag[0]) else ""
        if tag[0].startswith("{{"):
            try:
                text = sandbox.from_string(tag[0]).render(_known(values))
            except Exception:
                text = UNKNOWN
        return text.replace("\n", " ") + "\n" * tag[0].count("\n")

    try:
        with sandbox.limited():
            return _TAG.sub(text_for, template)
    except OverLimitError:
        return UNKNOWN


def _render(sandbox: Sandbox, template: str, values: Mapping[str, object]) -> str:
    with sandbox.limited():
        return sandbox.from_string(template).render(_known(values))


def _known(values: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in values.items() if not (isinstance(value, str) and value == UNKNOWN)}
