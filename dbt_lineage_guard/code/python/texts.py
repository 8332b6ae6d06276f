"""Methods and formatting of text that may have unknown stretches. Paths and SQL wrappers are held as text too."""

import datetime
import re
from collections.abc import Callable, Sequence
from string import Formatter, Template
from typing import Any

from msgspec.structs import replace

from dbt_lineage_guard.code.python import dates
from dbt_lineage_guard.code.python.containers import (
    MAX_LENGTH,
    Pieces,
    as_python,
    from_python,
    is_fixed,
    items_of,
    settled,
    value_at,
    variants_of,
)
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    SCALARS,
    Fails,
    Instance,
    Opaque,
    Shuffled,
    Tuple,
    as_data,
    as_text,
    for_each_choice,
    is_certain,
    is_only_unknown,
    place_in,
    present,
)
from dbt_lineage_guard.model.names import UNKNOWN, dialect_named

_MARKER = re.compile(rf"{UNKNOWN}(?:xcom\d+_)?")
# Takes the marker's place while a method runs: it has no case, and no pattern names it.
_HOLE = "\ue000"
_CONNECTION_STRING = re.compile(r"^(?!https?:|gs:|s3:)[\w+]+://|\b(host|dbname)=")
_PERCENT_FIELD = re.compile(r"%(?:\(([^)]*)\))?([-#0 +]*[\d.*]*)([a-zA-Z%])")
_FIELD_PART = re.compile(r"\.(\w+)|\[([^\]]*)\]")
_TOO_WIDE = re.compile(r"\d{5}")
_REWRITE = {
    *("capitalize", "casefold", "expandtabs", "lower", "lstrip", "removeprefix", "removesuffix", "replace"),
    *("rstrip", "strip", "swapcase", "title", "upper"),
}
_CUT = {"partition", "rpartition", "rsplit", "split", "splitlines"}
_PAD = {"center", "ljust", "rjust", "zfill"}
_ASK = {"count", "endswith", "find", "index", "rfind", "rindex", "startswith"}
_KEEP_THE_TEXT = {"as_string", "bindparams", "columns", "decode", "encode", "execution_options", "getvalue", "read"}


class Member(str):
    """A member of an enumeration, which stands for its value."""

    name = ""
    value: Any = None


def safely(compute: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Runs one of Python's own functions. An error that may come from how we hold values makes the result unknown."""
    try:
        result = compute(*args, **kwargs)
    except (IndexError, KeyError, ValueError, ZeroDivisionError) as error:
        return Fails(type(error))
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, re.error):
        return ANYTHING
    return ANYTHING if isinstance(result, (str, list)) and len(result) > MAX_LENGTH else result


def known_pieces(text: str) -> list[str]:
    return _MARKER.split(text)


def holding_connection(text: Any, parts: Sequence[Any]) -> Any:
    """A connection string that was built from a connection's fields stands for that connection."""
    place = place_in(parts, depth=0)
    if place and (_CONNECTION_STRING.search(as_text(text)) or parts[0] == Opaque("data.address", place)):
        scheme = re.match(r"(\w+)[\w+]*://", as_text(text))
        dialect = place.dialect or (dialect_named(scheme[1]) if scheme else None)
        return Opaque("data.address", replace(place, dialect=dialect))
    return text


def rewritten(text: str, rewrite: Callable[[str], Any]) -> Any:
    """Applies a function to the text, leaving its unknown stretches as they are."""
    if is_certain(text):
        return safely(rewrite, str(text))
    result = safely(rewrite, _MARKER.sub(_HOLE, text))
    if isinstance(result, (list, tuple)) and any(_HOLE in piece for piece in result):
        return Pieces(piece.replace(_HOLE, UNKNOWN) for piece in result)
    return result.replace(_HOLE, UNKNOWN) if isinstance(result, str) and _HOLE in result else DATA


def part_of(text: str, key: Any) -> Any:
    if not isinstance(key, (int, slice)):
        return DATA
    if not is_certain(text):
        return _known_end(text, key)
    return dates.unless_cut(text, safely(text.__getitem__, key))


def _known_end(text: str, key: int | slice) -> Any:
    """A part of text with unknown stretches, if its bounds lie in the known start or end."""
    start, *_, end = known_pieces(text)
    if isinstance(key, int):
        return start[key] if 0 <= key < len(start) else end[key] if -len(end) <= key < 0 else DATA
    fits = all(bound is None or -len(end) <= bound <= len(start) for bound in (key.start, key.stop))
    return text[key] if fits and key.step is None else DATA


def formatted(value: Any, conversion: str | None = None, spec: Any = "") -> str:
    """What `{value!conversion:spec}` gives."""
    if conversion in ("r", "a") and isinstance(value, (str, Opaque)):
        value = repr(as_text(value))
    elif conversion:
        value = as_text(value)
    if not spec:
        return as_text(value)
    if not isinstance(value, SCALARS) or not is_certain([value, spec]) or _TOO_WIDE.search(spec):
        return UNKNOWN
    return as_text(dates.text_of(value, spec) if isinstance(value, datetime.date) else safely(format, value, spec))


def percent_format(template: str, values: Any) -> Any:
    fields = [field for field in _PERCENT_FIELD.finditer(template) if field[3] != "%"]
    # The probe gives a tuple as a list.
    is_spread = type(values) is Tuple or (isinstance(values, list) and len(fields) > 1)
    ordered = values if is_spread and is_fixed(values) else [] if is_spread else [values]
    if len(ordered) != len(fields):
        ordered = [DATA] * len(fields)
    if isinstance(values, dict):
        ordered = [present(value_at(values, field[1])) if field[1] else values for field in fields]

    def filled(*chosen: Any) -> Any:
        remaining = iter(chosen)
        text = _PERCENT_FIELD.sub(lambda field: "%" if field[3] == "%" else _percent(field, next(remaining)), template)
        return holding_connection(text, chosen)

    return for_each_choice(filled, *ordered)


def _percent(field: re.Match[str], value: Any) -> str:
    flags, kind = field[2], field[3]
    if not flags and kind in "sr":
        return formatted(value, kind)
    if not isinstance(value, SCALARS) or not is_certain(value) or _TOO_WIDE.search(flags):
        return UNKNOWN
    return as_text(safely(f"%{flags}{kind}".__mod__, (value,)))


def brace_format(template: str, args: list[Any], kwargs: dict[Any, Any]) -> Any:
    """`str.format`, which itself would let the template read attributes of our own objects."""
    parsed = safely(lambda: list(Formatter().parse(template)))
    if not isinstance(parsed, list):
        return ANYTHING
    numbers = iter(range(len(template)))

    def value_of(field: str) -> Any:
        first = re.split(r"[.\[]", field)[0] or str(next(numbers))
        if first.isdigit():
            value = args[int(first)] if int(first) < len(args) else ANYTHING
        else:
            value = present(value_at(kwargs, first))
        for name, key in _FIELD_PART.findall(field):
            value = for_each_choice(_field_part, value, name or key)
        return value

    values = []
    for _, field, spec, _ in parsed:
        if field is not None:
            values.append(value_of(field))
            values.append(re.sub(r"\{([^{}]*)\}", lambda inner: as_text(value_of(str(inner[1]))), spec or ""))

    def filled(*chosen: Any) -> Any:
        remaining, pieces = iter(chosen), []
        for literal, field, _, conversion in parsed:
            pieces += [literal, "" if field is None else formatted(next(remaining), conversion, next(remaining))]
        return holding_connection("".join(pieces), chosen)

    return for_each_choice(filled, *values)


def _field_part(owner: Any, name: str) -> Any:
    if isinstance(owner, list) and is_fixed(owner) and name.isdigit() and int(name) < len(owner):
        return owner[int(name)]
    members = owner.attributes if isinstance(owner, Instance) else owner
    return present(value_at(members, name)) if isinstance(members, dict) else DATA


def joined(separator: str, value: Any) -> Any:
    if isinstance(value, str) and not separator:
        return str(value)
    items = items_of(value)
    if isinstance(items, Shuffled) and len(items) > 1 and not re.search(r"[\s,;]", separator):
        return UNKNOWN

    def join(*chosen: Any) -> Any:
        parts = [as_text(part) for part in chosen]
        size = sum(map(len, parts)) + len(separator) * len(parts)
        return separator.join(parts) if size <= MAX_LENGTH else ANYTHING

    return for_each_choice(lambda variant: for_each_choice(join, *items_of(variant)), variants_of(items, once=True))


def call_text_method(text: str, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if name == "format":
        return brace_format(text, args, kwargs)
    if name in _KEEP_THE_TEXT:
        return str(text)
    if name == "readlines":
        return text.splitlines(keepends=True)
    if name in ("substitute", "safe_substitute", "render", "format_map"):
        return for_each_choice(lambda given: _filled(text, name, given, kwargs), args[0] if args else {})

    def call(*chosen: Any) -> Any:
        return _call_with(text, name, [*chosen[: len(args)]], dict(zip(kwargs, chosen[len(args) :], strict=True)))

    return for_each_choice(call, *args, *kwargs.values())


def _call_with(text: str, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if name == "join" and args:
        return joined(text, args[0])
    if name == "replace" and args[1:] and is_certain(args[0]):
        args = [args[0], as_text(args[1]), *args[2:]]
        if text.count(as_text(args[0])) * len(args[1]) > MAX_LENGTH:
            return ANYTHING
    elif not is_certain([args, kwargs]):
        return DATA
    real = [tuple(arg) if isinstance(arg, list) else arg for arg in as_python(args)]
    if name in _REWRITE or name in _CUT:
        result = rewritten(text, lambda whole: getattr(whole, name)(*real, **kwargs))
        return dates.unless_cut(text, from_python(result) if isinstance(result, tuple) else result)
    if name in ("startswith", "endswith") and not is_certain(text) and len(real) == 1 and isinstance(real[0], str):
        known = known_pieces(text)[0 if name == "startswith" else -1]
        return getattr(known, name)(real[0]) if len(known) >= len(real[0]) else DATA
    is_safe = name in _ASK or name.startswith("is") or (name in _PAD and not _TOO_WIDE.search(str(real)))
    if is_safe and is_certain(text) and not dates.is_of_the_run(text) and hasattr(text, name):
        return safely(getattr(text, name), *real)
    return DATA


def _filled(template: str, method: str, given: Any, kwargs: dict[str, Any]) -> Any:
    """Fills a `string.Template`, a Jinja template or a format string from a mapping."""
    values = {**(given if isinstance(given, dict) else {UNKNOWN: DATA}), **kwargs}
    if method == "format_map":
        return brace_format(template, [], values)
    used = {name: settled(value) for name, value in values.items() if isinstance(name, str) and name in template}

    def fill(*chosen: Any) -> Any:
        if method != "render":
            texts = dict(zip(used, map(as_text, chosen), strict=True))
            missing = dict.fromkeys(re.findall(r"\$\{?(\w+)", template), UNKNOWN) if UNKNOWN in values else {}
            return Template(template).safe_substitute(missing | texts)
        from dbt_lineage_guard.code.jinja.rendering import render  # Jinja is slow to import.

        data = (as_data(value.attributes if isinstance(value, Instance) else value) for value in chosen)
        return UNKNOWN if is_only_unknown(template) else render(template, dict(zip(used, data, strict=True)))

    return for_each_choice(fill, *used.values())
