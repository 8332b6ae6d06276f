"""Functions whose result follows from their arguments alone. They are really computed."""

import json
import math
import posixpath
import re
import shlex
import textwrap
from collections.abc import Callable
from typing import Any

from dbt_lineage_guard.code.python import texts
from dbt_lineage_guard.code.python.containers import as_python, from_python, items_of, length_of, settled
from dbt_lineage_guard.code.python.dates import DATE_FUNCTIONS, is_of_the_run
from dbt_lineage_guard.code.python.operators import is_decided
from dbt_lineage_guard.code.values import (
    DATA,
    Imitation,
    Opaque,
    Tuple,
    as_data,
    as_text,
    for_each_choice,
    is_certain,
    record,
)

_LONGEST_RANGE = 400
_FLAGS = {"I": re.I, "IGNORECASE": re.I, "M": re.M, "MULTILINE": re.M, "S": re.S, "DOTALL": re.S}


def _real(function: Callable[..., Any]) -> Callable[..., Any]:
    """Python's own function, for arguments that are the same in every run."""

    def compute(*args: Any, **kwargs: Any) -> Any:
        return (
            from_python(function(*as_python(list(args)), **as_python(kwargs))) if is_decided([args, kwargs]) else DATA
        )

    return compute


def _range(*bounds: int) -> Any:
    return list(range(*bounds)) if len(range(*bounds)) <= _LONGEST_RANGE else DATA


def _path(*parts: Any) -> str:
    return posixpath.join(*map(as_text, parts)) if parts else "."


def _same_text(text: Any, *_args: Any, **_options: Any) -> str:
    return as_text(text)


def _quoted(value: Any) -> str:
    if value is None or isinstance(value, (int, float)):
        return "NULL" if value is None else str(value)
    return "'" + as_text(value).replace("'", "''") + "'"


def _dumped(value: Any, *_stream: Any, **_options: Any) -> Any:
    """As JSON, which is also YAML."""
    return for_each_choice(
        lambda chosen: DATA if isinstance(chosen, Opaque) else json.dumps(as_data(chosen)), settled(value)
    )


def _flags(given: Any) -> int | None:
    return given if isinstance(given, int) else _FLAGS.get(getattr(given, "path", "").removeprefix("re."))


def _searched(method: str, pattern: Any, text: Any, flags: Any = 0) -> Any:
    if (
        not (isinstance(pattern, str) and isinstance(text, str) and is_decided([pattern, text]))
        or _flags(flags) is None
    ):
        return DATA
    found = getattr(re, method)(pattern, text, flags=_flags(flags))
    if not isinstance(found, re.Match):
        return from_python(found)
    methods = {name: getattr(found, name) for name in ("group", "groups", "groupdict", "start", "end", "__getitem__")}
    return record({name: _imitation(_real(function)) for name, function in methods.items()})


def _imitation(function: Callable[..., Any], *first: Any, **defaults: Any) -> Imitation:
    def run(args: list[Any], kwargs: dict[str, Any]) -> Any:
        return for_each_choice(lambda *chosen: texts.safely(function, *first, *chosen, **defaults, **kwargs), *args)

    return Imitation(run)


def _substituted(pattern: Any, replacement: Any, text: Any, count: Any = 0, flags: Any = 0) -> Any:
    if not (isinstance(text, str) and is_certain([pattern, count]) and isinstance(replacement, str)):
        return DATA
    if _flags(flags) is None or is_of_the_run(text):
        return DATA
    return texts.rewritten(
        text, lambda whole: re.sub(pattern, replacement, whole, count=count, flags=_flags(flags) or 0)
    )


def _compiled(pattern: Any, flags: Any = 0) -> Any:
    searches = {name: _imitation(_searched, name, pattern, flags=flags) for name in _SEARCHES}
    return record({**searches, "sub": _imitation(_substituted, pattern, flags=flags), "pattern": pattern})


def _search_by(method: str) -> Callable[..., Any]:
    return lambda pattern, string, flags=0: _searched(method, pattern, string, flags)


_SEARCHES = ("findall", "fullmatch", "match", "search", "split")
# Keyed by the end of a function's dotted name.
PURE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **DATE_FUNCTIONS,
    **{f"builtins.{function.__name__}": _real(function) for function in (abs, chr, divmod, float, int, ord, round)},
    **{f"math.{function.__name__}": _real(function) for function in (math.ceil, math.floor, math.trunc)},
    **{f"re.{method}": _search_by(method) for method in _SEARCHES},
    **dict.fromkeys(
        ("pathlib.Path", "pathlib.PurePath", "pathlib.PurePosixPath", "path.join", "posixpath.join"), _path
    ),
    **dict.fromkeys(("path.abspath", "path.realpath", "path.normpath"), lambda path: posixpath.normpath(as_text(path))),
    **dict.fromkeys(("sqlalchemy.text", "sql.text", "expression.text", "sql.SQL", "string.Template"), _same_text),
    **dict.fromkeys(("jinja2.Template", "inspect.cleandoc", "os.fspath", "path.expanduser"), _same_text),
    "builtins.format": lambda value, spec="": texts.formatted(value, None, spec),
    "builtins.len": length_of,
    "builtins.range": _real(_range),
    "builtins.repr": lambda value: texts.formatted(value, "r"),
    **dict.fromkeys(("json.dumps", "yaml.dump", "yaml.safe_dump"), _dumped),
    "path.basename": lambda path: posixpath.basename(as_text(path)),
    "path.dirname": lambda path: posixpath.dirname(as_text(path)),
    "path.split": lambda path: Tuple(posixpath.split(as_text(path))),
    "path.splitext": lambda path: Tuple(posixpath.splitext(as_text(path))),
    "re.compile": _compiled,
    "re.escape": _real(re.escape),
    "re.sub": _substituted,
    "shlex.join": lambda words: for_each_choice(
        lambda chosen: shlex.join(map(as_text, items_of(chosen))), settled(words)
    ),
    "shlex.quote": lambda word: shlex.quote(as_text(word)),
    "shlex.split": lambda text: shlex.split(as_text(text)),
    "sql.Composed": lambda parts: texts.joined("", parts),
    "sql.Identifier": lambda *parts: ".".join(f'"{as_text(part)}"' for part in parts),
    "sql.Literal": _quoted,
    "sql.Placeholder": lambda *_name: "NULL",
    "sqlparse.split": lambda text, **_: [text],
    "textwrap.dedent": lambda text: textwrap.dedent(as_text(text)),
}
