"""Reads the names of tables and files from tokens, for the statements that sqlglot does not parse."""

from collections.abc import Collection
from itertools import takewhile

from dbt_lineage_guard.code.sql.tokens import Tokens, UnreadableSqlError, closing, key_at, skip, string_value, text_of
from dbt_lineage_guard.model.names import UNKNOWN, Name, fold, parse_name
from dbt_lineage_guard.model.storage import location_named, stage_name


def name_at(tokens: Tokens, start: int, dialect: str) -> tuple[Name, int]:
    """The name that starts at a position, and the position after it."""
    start = skip(tokens, start, "IF", "NOT", "EXISTS", "ONLY")
    if key_at(tokens, start) == "IDENTIFIER" and key_at(tokens, start + 1) == "(":
        end = closing(tokens, start + 1) + 1
        is_literal = end == start + 4 and tokens[start + 2].kind == "string"
        return name_in(string_value(tokens[start + 2]), dialect) if is_literal else (UNKNOWN,), end
    parts: list[str] = []
    index = start
    while True:
        if index >= len(tokens) or tokens[index].kind not in ("word", "quoted"):
            raise UnreadableSqlError(f"a table's name is missing after {text_of(tokens[:index][-3:])!r}")
        token = tokens[index]
        quoted = token.kind == "quoted"
        parts.append(fold(token.text[1:-1].replace('""', '"') if quoted else token.text, dialect, quoted=quoted))
        index += 1
        if key_at(tokens, index) == "." == key_at(tokens, index + 1):
            parts.append("")  # database..table leaves the schema to the default
            index += 1
        if key_at(tokens, index) != "." and not (dialect == "bigquery" and key_at(tokens, index) == "-"):
            break
        index += 1
    return name_in(text_of(tokens[start:index]), dialect) if dialect == "bigquery" else tuple(parts), index


def name_in(text: str, dialect: str) -> Name:
    if name := parse_name(text, dialect):
        return name
    raise UnreadableSqlError(f"{text[:30]!r} is no table's name")


def names_at(tokens: Tokens, start: int, dialect: str) -> list[Name]:
    """The names of a comma-separated list."""
    name, end = name_at(tokens, start, dialect)
    names = [name]
    while key_at(tokens, end) == ",":
        name, end = name_at(tokens, end + 1, dialect)
        names.append(name)
    return names


def is_location(tokens: Tokens, index: int) -> bool:
    """Whether a file or a Snowflake stage stands where a table could."""
    return index < len(tokens) and (tokens[index].kind == "string" or tokens[index].text.startswith("@"))


def locations_at(tokens: Tokens, start: int, dialect: str, *, is_prefix: bool = False) -> tuple[Name, ...]:
    """With `is_prefix`, keys need only start so."""
    texts = location_texts_at(tokens, start)
    return tuple(name for text in texts for name in locations_in(_as_prefix(text) if is_prefix else text, dialect))


def location_texts_at(tokens: Tokens, start: int) -> list[str]:
    """A string, a list of strings or a stage's name."""
    start = skip(tokens, start, "=")
    texts = strings_at(tokens, start)
    if not texts and start < len(tokens) and (tokens[start].kind == "location" or tokens[start].text.startswith("@")):
        end = start + 1
        while end < len(tokens) and not tokens[end].spaced and tokens[end].key not in (")", ","):
            end += 1
        texts = [text_of(tokens[start:end])]
    return texts


def _as_prefix(text: str) -> str:
    """What looks like a whole file is taken for one."""
    folder, _, last = text.partition("://")[2].rpartition("/") if "://" in text else text.rpartition("/")
    return f"{text}*" if folder and last and "." not in last else text


def locations_after(tokens: Tokens, keys: Collection[str], dialect: str) -> tuple[Name, ...]:
    """The value of the first of these options that names any."""
    values = (locations_at(tokens, index + 1, dialect) for index, token in enumerate(tokens) if token.key in keys)
    return next(filter(None, values), ())


def locations_in(text: str, dialect: str) -> tuple[Name, ...]:
    if text.startswith("@"):
        return (stage_name(text, dialect),)
    location = location_named(text)
    return (location.spelling,) if location else ()


def strings_at(tokens: Tokens, start: int) -> list[str]:
    """The values of `'a'`, `('a', 'b')` or `= ['a', 'b']`."""
    start = skip(tokens, start, "=")
    is_a_list = key_at(tokens, start) in ("(", "[")
    items = takewhile(lambda token: token.kind == "string" or token.key == ",", tokens[start + is_a_list :])
    strings = [string_value(token) for token in items if token.kind == "string"]
    return strings if is_a_list else strings[:1]


def search_path_at(tokens: Tokens, start: int, dialect: str) -> tuple[str, ...]:
    """The schemas of `a, "B"` or `'a, b'`, without the user's own."""
    texts: list[str] = []
    for index in range(start, len(tokens), 2):
        token = tokens[index]
        is_variable = token.key == ":" or token.kind == "parameter"
        texts += string_value(token).split(",") if token.kind == "string" else [UNKNOWN if is_variable else token.text]
        if key_at(tokens, index + 1) != ",":
            break
    return tuple(name[-1] for text in texts if "$user" not in text and (name := parse_name(text, dialect)))
