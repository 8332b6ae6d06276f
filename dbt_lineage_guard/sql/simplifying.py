"""Takes out of a query what sqlglot may not know and what cannot hold a table's name."""

from collections.abc import Iterator

from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.sql.tokens import Token, Tokens, key_at

_OPERATOR_CHARACTERS = set("<>=~!@#%^&|?/+-")


def simplified(tokens: Tokens) -> Iterator[Token]:
    index = 0
    while index < len(tokens):
        token, before = tokens[index], key_at(tokens, index - 1)
        end = _operator_end(tokens, index)
        if end > index + 1:  # An extension's own operator, such as pg_trgm's <%.
            yield token._replace(text="+", key="+")
        elif token.key in ("CYCLE", "SEARCH") and before != "," and (end := _clause_end(tokens, index)):
            pass
        elif token.text.lower() == UNKNOWN and (
            before == "::" or (before == "AS" and key_at(tokens, index + 1) == ")")
        ):
            yield token._replace(text="INT", key="INT")  # A type that a macro chooses.
        else:
            yield token
        index = max(end, index + 1)


def _operator_end(tokens: Tokens, start: int) -> int:
    end = start
    while key_at(tokens, end) in _OPERATOR_CHARACTERS and (end == start or not tokens[end].spaced):
        end += 1
    return end


def _clause_end(tokens: Tokens, start: int) -> int:
    """`SEARCH ... SET column` or `CYCLE ... USING column`, after a recursive common table expression."""
    last_word = "SET" if tokens[start].key == "SEARCH" else "USING"
    for index in range(start + 1, min(start + 30, len(tokens))):
        if tokens[index].key in ("(", ")", "FROM", "JOIN"):
            break
        if tokens[index].key == last_word:
            return index + 2
    return 0
