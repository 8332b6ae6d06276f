"""Operators, built-in functions and methods on plain data. They are pure, so they are really computed."""

import ast
import json
import operator
import posixpath
import re
import shlex
import textwrap
from collections.abc import Callable
from string import Formatter, Template
from typing import Any

from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Instance,
    Opaque,
    PlainMethod,
    as_data,
    as_text,
    is_certain,
    one_of,
    truth,
)
from dbt_lineage_guard.model.names import UNKNOWN

MAX_LENGTH = 1_000_000
_TEXT_METHODS = {
    *("capitalize", "casefold", "lower", "lstrip", "partition", "removeprefix", "removesuffix", "replace"),
    *("rpartition", "rsplit", "rstrip", "split", "splitlines", "strip", "title", "upper"),
}
_TEXT_QUESTIONS = {"count", "endswith", "find", "isdigit", "startswith"}
# Paths, SQL wrappers and open files are all held as their text.
_KEEP_THE_TEXT = {
    "absolute",
    "as_posix",
    "as_string",
    "bindparams",
    "decode",
    "encode",
    "expanduser",
    "read",
    "resolve",
}
_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
}


def safely(compute: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Unknown if the operation would raise at run time, or if its result is absurdly large."""
    try:
        result = compute(*args, **kwargs)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, re.error):
        return ANYTHING
    result = list(result) if isinstance(result, tuple) else result
    return ANYTHING if isinstance(result, (str, list)) and len(result) > MAX_LENGTH else result


def items_of(value: Any) -> list[Any]:
    """What a loop over the value sees."""
    if isinstance(value, (list, dict)):
        return list(value)
    return [Opaque(value.path, value.place) if isinstance(value, Opaque) else ANYTHING]


def compare(test: ast.cmpop, left: Any, right: Any) -> Any:
    if right is None and isinstance(test, (ast.Is, ast.IsNot, ast.Eq, ast.NotEq)):
        undecided = isinstance(left, Opaque) or left == UNKNOWN
        return DATA if undecided else (left is None) == isinstance(test, (ast.Is, ast.Eq))
    right = list(right) if isinstance(right, dict) and isinstance(test, (ast.In, ast.NotIn)) else right
    return safely(_COMPARISONS[type(test)], left, right) if is_certain(left) and is_certain(right) else DATA


def binary(operation: ast.operator, left: Any, right: Any) -> Any:
    has_text = isinstance(left, str) or isinstance(right, str)
    if isinstance(operation, ast.Add) and has_text:
        return as_text(left) + as_text(right)
    if isinstance(operation, ast.Div) and has_text:
        return posixpath.join(as_text(left), as_text(right))
    if isinstance(operation, ast.Mod) and isinstance(left, str):
        return _percent_format(left, right)
    if isinstance(operation, ast.Add) and (isinstance(left, list) or isinstance(right, list)):
        return items_of(left) + items_of(right)
    if isinstance(operation, ast.BitOr) and isinstance(left, dict) and isinstance(right, dict):
        return left | right
    if isinstance(operation, (ast.Add, ast.Sub)) and isinstance(left, int) and isinstance(right, int):
        return left + right if isinstance(operation, ast.Add) else left - right
    return DATA


def _percent_format(template: str, values: Any) -> str:
    ordered = iter(values if isinstance(values, list) else [values])

    def filled(match: re.Match[str]) -> str:
        if match[0] == "%%":
            return "%"
        return as_text(item(values, match[1]) if match[1] else next(ordered, ANYTHING))

    return re.sub(r"%%|%(?:\((\w+)\))?[\d.]*[sdrif]", filled, template)


def item(container: Any, key: Any) -> Any:
    if isinstance(container, Opaque):
        return Opaque(container.path, container.place)
    if isinstance(key, slice):
        return (
            safely(operator.getitem, container, key) if isinstance(container, list) or is_certain(container) else DATA
        )
    if not is_certain(key) and isinstance(container, dict):
        # Any other key would raise, unless the mapping was filled in a way that was not followed.
        is_complete = container and is_certain(list(container))
        return one_of([*container.values(), *([] if is_complete else [ANYTHING])])
    if not is_certain(key):
        return one_of(items_of(container))
    if isinstance(container, dict) and not isinstance(key, (list, dict)):
        # JSON made every key text.
        return container.get(key, container.get(str(key), DATA))
    return safely(operator.getitem, container, key) if isinstance(container, list) or is_certain(container) else DATA


def plain_attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, str) and name in ("parent", "parents", "name", "stem", "value"):
        folders = [posixpath.dirname(owner)]
        while len(folders) < 8:
            folders.append(posixpath.dirname(folders[-1]))
        base = posixpath.basename(owner)
        return {"parent": folders[0], "parents": folders, "name": base, "stem": base.rpartition(".")[0]}.get(
            name, owner
        )
    return PlainMethod(owner, name) if isinstance(owner, (str, list, dict)) else DATA


def call_method(owner: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """None of these changes its owner; `changed` gives the owner after a method that would."""
    if isinstance(owner, str):
        return _text_method(owner, name, args, kwargs)
    if name == "copy":
        return owner
    if isinstance(owner, dict):
        if name in ("get", "pop", "setdefault") and args:
            default = args[1] if len(args) > 1 else None
            is_absent = is_certain(args[0]) and is_certain(list(owner)) and as_text(args[0]) not in map(as_text, owner)
            found = default if is_absent else item(owner, args[0])
            return found if is_certain(args[0]) else one_of([found, ANYTHING])
        views = {"keys": list(owner), "values": list(owner.values()), "items": [[*pair] for pair in owner.items()]}
        return views.get(name, DATA)
    return one_of(owner) if name == "pop" else DATA


def changed(owner: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if isinstance(owner, list) and args and name in ("append", "add", "extend", "insert"):
        added = items_of(args[-1]) if name == "extend" else [args[-1]]
        position = args[0] if name == "insert" and isinstance(args[0], int) else len(owner)
        return [*owner[:position], *added, *owner[position:]]
    if isinstance(owner, dict) and name == "update":
        given = args[0] if args else {}
        return owner | (given if isinstance(given, dict) else {UNKNOWN: ANYTHING}) | kwargs
    return owner


def _text_method(text: str, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if name == "join" and args:
        return text.join(map(as_text, items_of(args[0])))
    if name == "format":
        return safely(_format, text, args, kwargs)
    if name in ("substitute", "safe_substitute", "render"):
        return safely(_substitute, text, {**(args[0] if args and isinstance(args[0], dict) else {}), **kwargs})
    if name == "joinpath":
        return posixpath.join(text, *map(as_text, args))
    if name in _KEEP_THE_TEXT:
        return text
    if name in _TEXT_METHODS:
        result = safely(getattr(text, name), *as_data(args), **as_data(kwargs))
        return re.sub(UNKNOWN, UNKNOWN, result, flags=re.IGNORECASE) if isinstance(result, str) else result
    if name in _TEXT_QUESTIONS and is_certain(text) and is_certain(args):
        return safely(getattr(text, name), *(tuple(arg) if isinstance(arg, list) else arg for arg in args))
    return DATA


def _format(template: str, args: list[Any], kwargs: dict[str, Any]) -> str:
    """str.format itself would let the template read attributes of our own objects."""
    ordered, pieces = iter(args), []
    for literal, name, _, _ in Formatter().parse(template):
        pieces.append(literal)
        if name is not None:
            value = (
                next(ordered, ANYTHING)
                if not name
                else args[int(name)]
                if name.isdigit()
                else kwargs.get(name, ANYTHING)
            )
            pieces.append(as_text(value))
    return "".join(pieces)


def _substitute(template: str, values: dict[str, Any]) -> str:
    """string.Template, and the plain variables of a Jinja template."""
    texts = {name: as_text(value) for name, value in values.items()}
    filled = re.sub(r"\{\{(.*?)\}\}", lambda tag: texts.get(tag[1].strip(), UNKNOWN), template)
    return Template(filled).safe_substitute(texts)


def _get_attribute(owner: Any, name: str, default: Any = ANYTHING) -> Any:
    return owner.attributes.get(name, default) if isinstance(owner, Instance) and is_certain(name) else ANYTHING


def _mapping(given: Any = (), **more: Any) -> Any:
    return (dict(given) if not isinstance(given, Opaque) else {UNKNOWN: ANYTHING}) | more


def _zipped(*sequences: Any, **_options: Any) -> list[list[Any]]:
    length = min((len(sequence) for sequence in sequences if isinstance(sequence, (list, dict))), default=1)
    columns = [
        items_of(sequence) if isinstance(sequence, (list, dict)) else [ANYTHING] * length for sequence in sequences
    ]
    return [list(row) for row in zip(*columns, strict=False)]


def _listed(items: Any = (), **_options: Any) -> list[Any]:
    return [] if items == () else items_of(items)


def _path(*parts: Any) -> str:
    return posixpath.join(*map(as_text, parts))


def _same_text(text: Any, *_args: Any, **_options: Any) -> str:
    return as_text(text)


# Keyed by the end of a function's dotted name.
PURE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys((f"builtins.{name}" for name in ("list", "tuple", "set", "sorted", "reversed", "iter")), _listed),
    **dict.fromkeys(("pathlib.Path", "pathlib.PurePath", "path.join"), _path),
    **dict.fromkeys(("builtins.str", "path.abspath", "path.realpath", "path.normpath", "os.fspath"), _same_text),
    **dict.fromkeys(("sqlalchemy.text", "sql.text", "expression.text", "sql.SQL", "string.Template"), _same_text),
    **dict.fromkeys(("jinja2.Template", "inspect.cleandoc"), _same_text),
    **dict.fromkeys(("copy.copy", "copy.deepcopy", "contextlib.closing", "tqdm.tqdm"), lambda value, **_: value),
    "builtins.bool": lambda value=False: DATA if truth(value) is None else truth(value),
    "builtins.dict": _mapping,
    "builtins.enumerate": lambda items, start=0: [[DATA, item] for item in items_of(items)],
    "builtins.getattr": _get_attribute,
    "builtins.len": lambda value: len(value) if is_certain(value) else DATA,
    "builtins.range": lambda *bounds: (
        list(range(*bounds)) if is_certain(list(bounds)) and len(range(*bounds)) <= 50 else DATA
    ),
    "builtins.zip": _zipped,
    "json.dumps": lambda value, **_: json.dumps(as_data(value)),
    "json.loads": lambda text: json.loads(text) if is_certain(text) else DATA,
    "path.basename": lambda path: posixpath.basename(as_text(path)),
    "path.dirname": lambda path: posixpath.dirname(as_text(path)),
    "shlex.join": lambda words: shlex.join(map(as_text, items_of(words))),
    "shlex.quote": lambda word: shlex.quote(as_text(word)),
    "shlex.split": lambda text: shlex.split(as_text(text)),
    "sql.Identifier": lambda *parts: ".".join(f'"{as_text(part)}"' for part in parts),
    "sql.Literal": lambda _value: "NULL",
    "sql.Placeholder": lambda *_name: "NULL",
    "textwrap.dedent": lambda text: textwrap.dedent(as_text(text)),
    "typing.cast": lambda _kind, value: value,
}
