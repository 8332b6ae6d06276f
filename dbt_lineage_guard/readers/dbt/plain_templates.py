"""Renders the commonest models without Jinja, since compiling a template costs more than parsing its SQL.

Such a model holds only `{{ this }}`, calls with plain text such as `{{ ref('a') }}`, and `{% if is_incremental() %}`.
"""

import re
from collections.abc import Callable
from typing import Any

Render = Callable[[], str]
Resolve = Callable[[str], Any]

_ARGUMENT = re.compile(r"""(?:(\w+)\s*=\s*)?(?:'([\w .]*)'|"([\w .]*)")""")
_ARGUMENTS = r"""(?:\s*(?:\w+\s*=\s*)?(?:'[\w .]*'|"[\w .]*")(?:\s*,)?)*"""
_TAG = re.compile(rf"\{{\{{\s*(?:this|(\w+)\(({_ARGUMENTS})\s*\))\s*\}}\}}")
_IF_INCREMENTAL = re.compile(r"\{%\s*if\s+is_incremental\(\)\s*%\}((?:[^{]|\{(?!%))*)\{%\s*endif\s*%\}")
_STARTS_A_TAG = re.compile(r"\{[{%#]")


def plain_template(code: str, resolve: Resolve) -> Render | None:
    """None if the code needs Jinja."""
    parts = []
    for index, text in enumerate(_IF_INCREMENTAL.split(code)):
        part = _with_tags_filled(text, resolve)
        if part is None:
            return None
        parts.append(_if_incremental(part, resolve) if index % 2 else part)
    return lambda: "".join(part() for part in parts)


def _if_incremental(block: Render, resolve: Resolve) -> Render:
    return lambda: block() if resolve("is_incremental")() else ""


def _with_tags_filled(code: str, resolve: Resolve) -> Render | None:
    pieces = _TAG.split(code)
    texts, names, arguments = pieces[::3], pieces[1::3], pieces[2::3]
    functions = {name: resolve(name) for name in names if name}
    # In `{{{ this }}`, the tag starts one brace earlier.
    if any(_STARTS_A_TAG.search(text) or text.endswith("{") for text in texts):
        return None
    if not all(map(callable, functions.values())):
        return None

    def value_of(name: str | None, written: str) -> object:
        if name is None:
            return resolve("this")
        given = [(key, single or double) for key, single, double in _ARGUMENT.findall(written)]
        return functions[name](*(text for key, text in given if not key), **{key: text for key, text in given if key})

    def render() -> str:
        tags = zip(names, arguments, texts[1:], strict=True)
        return texts[0] + "".join(str(value_of(name, written)) + text for name, written, text in tags)

    return render
