"""A lexer that knows only where strings, names and comments end.

sqlglot's tokenizer swallows the rest of a statement after words such as EXECUTE or BEGIN, so scripts
are split with this one, and sqlglot gets the queries inside them.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from dbt_lineage_guard.model.names import UNKNOWN

_BACKSLASH_ESCAPES = {"bigquery", "clickhouse", "databricks", "hive", "mysql", "redshift", "snowflake", "spark"}
_DOUBLE_QUOTED_STRINGS = {"bigquery", "databricks", "hive", "mysql", "spark"}
_DOLLAR_QUOTES = {"databricks", "duckdb", "generic", "postgres", "redshift", "snowflake"}
_NESTED_COMMENTS = {"databricks", "duckdb", "postgres", "redshift", "spark", "tsql"}
_LINE_COMMENTS = {"bigquery": "--|#", "clickhouse": "--|#", "mysql": "--|#", "snowflake": "--|//"}
_COMMENT_EDGE = re.compile(r"/\*|\*/")


class UnreadableSqlError(Exception):
    """The text is not SQL that we can read; the message says where it stops making sense."""


class Token(NamedTuple):
    kind: str
    text: str
    # An unquoted word in upper case, or punctuation; empty for everything else.
    key: str
    spaced: bool
    start: int


Tokens = Sequence[Token]


@cache
def _pattern(dialect: str) -> re.Pattern[str]:
    def between(quote: str, *, escapes: bool) -> str:
        inside = rf"[^{quote}\\]|\\.|{quote}{quote}" if escapes else rf"[^{quote}]|{quote}{quote}"
        return rf"{quote}(?:{inside})*{quote}"

    escapes = dialect in _BACKSLASH_ESCAPES
    strings = ["[eE]" + between("'", escapes=True), "[nNrR]?" + between("'", escapes=escapes)]
    names = [between("`", escapes=False)]
    if dialect in _DOUBLE_QUOTED_STRINGS:
        strings.append("[rR]?" + between('"', escapes=True))
    else:
        names.append(between('"', escapes=False))
    if dialect == "bigquery":
        strings[:0] = ["[rR]?'''.*?'''", '[rR]?""".*?"""']
    if dialect in _DOLLAR_QUOTES:
        strings.append(r"\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$")
    if dialect in ("sqlite", "tsql"):
        names.append(r"\[(?:[^\]]|\]\])*\]")
    kinds = {
        "space": rf"\s+|(?:{_LINE_COMMENTS.get(dialect, '--')})[^\n]*",
        "comment": r"/\*",
        "string": "|".join(strings),
        "quoted": "|".join(names),
        "parameter": r"%\(\w+\)[sd]|(?<![\w)])%[sd]\b",
        # As in Snowflake's PUT file:///data/*.csv, which holds no comment.
        "location": r"(?:file://|@[\w.%~]+/)[^\s;(),]*" if dialect == "snowflake" else "(?!)",
        "word": r"[@#$]*\w[\w$]*",
        "unclosed": "['\"`]",
        "mark": r"%%|::|:=|.",
    }
    return re.compile("|".join(f"(?P<{kind}>{body})" for kind, body in kinds.items()), re.DOTALL)


def tokenize(script: str, dialect: str) -> Iterator[Token]:
    pattern, position, spaced, key = _pattern(dialect), 0, False, ""
    while match := pattern.match(script, position):
        kind, text, position = match.lastgroup or "", match.group(), match.end()
        if kind == "unclosed":
            raise UnreadableSqlError(f"the quote on line {line_at(script, match.start())} is never closed")
        if kind == "comment":
            position = _comment_end(script, position, nested=dialect in _NESTED_COMMENTS)
        if kind in ("space", "comment"):
            spaced = True
            continue
        # A driver fills in parameters and turns %% into % before the database sees them.
        if kind == "parameter" and key in ("FROM", "JOIN", "INTO", "UPDATE", "TABLE", "TRUNCATE", "."):
            kind, text = "word", UNKNOWN
        text = "NULL" if kind == "parameter" else "%" if text == "%%" else text
        key = text.upper() if kind in ("word", "mark") else ""
        yield Token(kind, text, key, spaced, match.start())
        spaced = False


def _comment_end(script: str, position: int, *, nested: bool) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(script, position):
        depth += -1 if edge.group() == "*/" else nested
        if depth == 0:
            return edge.end()
    raise UnreadableSqlError(f"the comment on line {line_at(script, position)} is never closed")


def line_at(script: str, position: int) -> int:
    return script.count("\n", 0, position) + 1


def text_of(tokens: Tokens) -> str:
    return "".join(f" {token.text}" if token.spaced else token.text for token in tokens).strip()


def key_at(tokens: Tokens, index: int) -> str:
    return tokens[index].key if 0 <= index < len(tokens) else ""


def string_value(token: Token) -> str:
    text = token.text.lstrip("eEnNrR")
    if text.startswith("$"):
        edge = text.index("$", 1) + 1
        return text[edge:-edge]
    quote = text[0]
    if len(text) >= 6 and text[:3] == text[-3:] == quote * 3 and text[3] != quote:
        return text[3:-3]
    return text[1:-1].replace(quote * 2, quote).replace(f"\\{quote}", quote).replace("\\n", "\n")


def outermost(tokens: Tokens, start: int = 0) -> Iterator[int]:
    """Positions outside all parentheses and CASE expressions, with each opening parenthesis."""
    parentheses = cases = 0
    for index in range(start, len(tokens)):
        key = tokens[index].key
        if parentheses == cases == 0:
            yield index
        if key in ("(", ")"):
            parentheses = max(0, parentheses + (1 if key == "(" else -1))
        elif parentheses == 0 and key == "CASE":
            cases += 1
        elif parentheses == 0 and key == "END" and cases:
            cases -= 1


def find(tokens: Tokens, *keys: str, start: int = 0) -> int:
    """The first outermost position of one of the keys, or the length if there is none."""
    return next((index for index in outermost(tokens, start) if tokens[index].key in keys), len(tokens))


def closing(tokens: Tokens, opening: int) -> int:
    depth = 0
    for index in range(opening, len(tokens)):
        depth += {"(": 1, ")": -1}.get(tokens[index].key, 0)
        if depth == 0:
            return index
    raise UnreadableSqlError("a parenthesis is never closed")


def skip(tokens: Tokens, index: int, *keys: str) -> int:
    while key_at(tokens, index) in keys:
        index += 1
    return index


def comma_separated(tokens: Tokens) -> list[Tokens]:
    commas = [index for index in outermost(tokens) if tokens[index].key == ","]
    items = (tokens[start + 1 : end] for start, end in zip([-1, *commas], [*commas, len(tokens)], strict=True))
    return [item for item in items if item]
