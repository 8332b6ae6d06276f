"""Fills the `{field}`s in an entry's texts, and decides its conditions."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from itertools import islice, product
from typing import Any, Literal

from dbt_lineage_guard.code.values import (
    ANYTHING,
    Instance,
    Opaque,
    as_data,
    as_text,
    for_each_choice,
    options_of,
    truth,
)
from dbt_lineage_guard.model.entries import Condition
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown

FIELD = re.compile(r"\{([\w.|-]+)(\??)\}")
TextKind = Literal["name", "sql", "shell", "dbt"]

_MAX_EXPANSIONS = 2000
_PARTS_OF_A_PATH: dict[str, Callable[[str], str]] = {
    "name": posixpath.basename,
    "folder": posixpath.dirname,
    "top": lambda path: path.partition("/")[0],
    "stem": lambda path: re.sub(r"\.(csv|json|parquet|sql)(\.gz)?$", "", path),
    # Every key that starts with it.
    "prefix": lambda path: path if re.search(r"(/|\*|\.\w+)$", path) else f"{path}*",
    # Every key that it could match as a regular expression.
    "regex": lambda text: re.split(r"[^\\]?[?*{]|(?<!\\)[.\[(+$]|\\\w", text.lstrip("^"))[0].replace("\\", "") + "*",
}


class MissingFieldError(Exception):
    pass


def field_value(fields: Mapping[str, Any], expression: str) -> Any:
    """The first of `a.b|c` that is set, or None."""
    values = (_at(fields, path) for path in expression.split("|"))
    return next((value for value in values if truth(value) is not False), None)


def _at(fields: Mapping[str, Any], path: str) -> Any:
    first, *rest = path.split(".")
    # Under "**" are arguments whose very names are only known at run time.
    value = fields.get(first, ANYTHING if "**" in fields else None)
    for name in rest:
        value = for_each_choice(lambda owner, name=name: _member(owner, name), value)
    return value


def _member(owner: Any, name: str) -> Any:
    if isinstance(owner, Opaque):
        return owner.made_with.get(name, ANYTHING)
    if isinstance(owner, str) and owner == UNKNOWN:
        return ANYTHING
    if isinstance(owner, str):
        return _PARTS_OF_A_PATH[name](owner) if name in _PARTS_OF_A_PATH else _item(_words(owner), name)
    if isinstance(owner, list):
        return _item(owner, name)
    members = owner.attributes if isinstance(owner, Instance) else owner
    return members.get(name) if isinstance(members, dict) else None


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def _item(items: list[Any], name: str) -> Any:
    """An item by its position, the value of a flag, or the same member of each item."""
    if re.fullmatch(r"-?\d{1,9}", name):
        return items[int(name)] if -len(items) <= int(name) < len(items) else None
    if not name.startswith("-"):
        return [member for item in items if (member := _member(item, name)) is not None]
    texts = [as_text(item) for item in items]
    for text, following in zip(reversed(texts), ["-", *reversed(texts)], strict=False):
        option, has_value, value = text.partition("=")
        if option == name:
            return value if has_value else True if following.startswith("-") else following
    return ANYTHING if UNKNOWN in texts else None


def holds(condition: Condition, fields: Mapping[str, Any]) -> bool | None:
    """Whether each field has one of the values given for it. None if only a run can tell."""
    answers = set()
    for path, wanted in condition.items():
        choices = wanted if isinstance(wanted, tuple) else (wanted,)
        fits = {_fits(_at(fields, path), choice) for choice in choices}
        answers.add(True if True in fits else None if None in fits else False)
    return False if False in answers else None if None in answers else True


def _fits(value: Any, wanted: object) -> bool | None:
    if truth(value) is None:
        return None
    if isinstance(wanted, bool):
        return truth(value) is wanted
    if value is None:
        return False
    texts = map(as_text, value if isinstance(value, list) else options_of(value))
    return any(fnmatchcase(text, str(wanted)) for text in texts)


def fill(template: str, fields: Mapping[str, Any], kind: TextKind) -> list[str]:
    """One text for each combination of the fields' values. Raises MissingFieldError."""
    pieces: list[list[str]] = []
    position, last_is_absent = 0, False
    for found in FIELD.finditer(template):
        expression, is_optional = found[1], bool(found[2])
        value = field_value(fields, expression)
        if value is None and not is_optional and not any(name in fields for name in expression.split("|")):
            if kind != "name" and _is_plain_text(found):
                continue
            raise MissingFieldError(expression)
        last_is_absent, is_alone = value is None, found[0] == template
        options = [option for option in options_of(value) if option is not None]
        texts = [text for option in options for text in _texts(option, kind, is_alone=is_alone)]
        pieces += [[template[position : found.start()]], texts or [""]]
        position = found.end()
    if last_is_absent and kind in ("name", "sql") and "://" not in template:
        return []
    filled = ("".join(choice) for choice in islice(product(*pieces, [template[position:]]), _MAX_EXPANSIONS))
    if kind == "name" and pieces:
        filled = (_tidy(text) for text in filled)
    return [text for text in dict.fromkeys(filled) if text.strip()]


def _is_plain_text(braces: re.Match[str]) -> bool:
    """Whether these are the language's own braces: `${NAME}`, `{{name}}`, `[0-9]{5}`, `'{a}'` or `{1..3}`."""
    before = braces.string[: braces.start()]
    is_a_number = braces[1][0].isdigit() and braces[0] != braces.string
    return before.endswith(("$", "{")) or before.count("'") % 2 == 1 or is_a_number


def _tidy(name: str) -> str:
    """Closes the gaps that absent fields leave. A key that is a whole URL needs no bucket before it."""
    if "://" not in name:
        return name if "/" in name else re.sub(r"\.{2,}", ".", name).strip(".")
    name = re.sub(r"^\w+://(?:[^/]*/)?(?=\w+://)", "", name)
    # A bucket that is not named is the connection's.
    return re.sub(r"^(?!file:)(\w+://)(?=/|$)", rf"\1{UNKNOWN}", name)


def _texts(value: Any, kind: TextKind, *, is_alone: bool) -> list[str]:
    if isinstance(value, dict) and kind == "name":
        parts = [value.get(f"{part}Id", value.get(f"{part}_id")) for part in ("project", "dataset", "table")]
        return [".".join(as_text(part) for part in parts if part) or UNKNOWN]
    if isinstance(value, dict):
        return [UNKNOWN if kind == "sql" or is_alone else shlex.quote(json.dumps(as_data(value)))]
    if kind == "dbt" and not is_alone and as_text(value).startswith("{"):  # The text of --vars or --args.
        return [shlex.quote(as_text(value))]
    if not isinstance(value, list):
        return [as_text(value)]
    if kind == "shell":
        return list(options_of(for_each_choice(lambda *words: shlex.join(map(_argument, words)), *value)))
    if kind == "dbt" and not is_alone:
        return [" ".join(map(as_text, value))]
    return [text for item in value for option in options_of(item) for text in _texts(option, kind, is_alone=is_alone)]


def _argument(value: Any) -> str:
    """Kubernetes fills in $(NAME) by itself."""
    text = as_text(value)
    return text if is_unknown(text) else re.sub(r"\$\([A-Z_][A-Z0-9_]*\)", UNKNOWN, text)
