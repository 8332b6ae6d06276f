"""Reads a table's name from tokens, for the statements that sqlglot does not parse."""

from dbt_lineage_guard.code.sql.tokens import Tokens, UnreadableSqlError, closing, key_at, skip, string_value, text_of
from dbt_lineage_guard.model.names import UNKNOWN, Name, fold, parse_name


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
