"""A script as whole syntax trees, for questions about columns rather than tables."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from dbt_lineage_guard.code.sql.parsing import parse
from dbt_lineage_guard.code.sql.splitting import statements
from dbt_lineage_guard.code.sql.tokens import UnreadableSqlError, line_at, tokenize

_CAN_HOLD_A_QUERY = {"SELECT", "WITH", "(", "FROM", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER"}
_WORD = re.compile(r"\w+")


class Tree(NamedTuple):
    # None if the statement does not parse, and `problem` says why.
    root: exp.Expr | None
    # The script's line on which the statement starts. Lines in the tree count from there.
    line: int
    problem: str | None = None


def trees_of(script: str, dialect: str) -> Iterator[Tree]:
    """Only the statements that can hold a query or declare a key, in order."""
    try:
        found = _statements_of(script, dialect)
    except UnreadableSqlError as error:
        yield Tree(None, 1, str(error))
        return
    for line, text in found:
        try:
            yield Tree(parse(text, dialect), line)
        except UnreadableSqlError as error:
            yield Tree(None, line, str(error))


def statements_naming(name: str, script: str, dialect: str) -> list[str]:
    """Those that may hold the name, each as a script of its own in which it starts on the same line."""
    words = _WORD.findall(name.lower())
    try:
        found = _statements_by_word(script, dialect).get(words[0], []) if words else _statements_of(script, dialect)
    except UnreadableSqlError:
        return [script]
    return ["\n" * (line - 1) + text for line, text in found]


@lru_cache(maxsize=32)  # One file may define a thousand views.
def _statements_by_word(script: str, dialect: str) -> dict[str, list[tuple[int, str]]]:
    by_word: dict[str, list[tuple[int, str]]] = {}
    for line, text in _statements_of(script, dialect):
        for word in set(_WORD.findall(text.lower())):
            by_word.setdefault(word, []).append((line, text))
    return by_word


def _statements_of(script: str, dialect: str) -> list[tuple[int, str]]:
    """Each one's first line and its text."""
    script, found = script.lstrip("\ufeff"), []
    for statement in statements(list(tokenize(script, dialect)), dialect):
        is_other = statement.is_expression or statement.defines_routine
        if statement.tokens and not is_other and statement.tokens[0].key in _CAN_HOLD_A_QUERY:
            first, last = statement.tokens[0], statement.tokens[-1]
            found.append((line_at(script, first.start), script[first.start : last.start + len(last.text)]))
    return found
