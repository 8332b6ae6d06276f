"""Takes out of a query what sqlglot may not know and what cannot hold a table's name."""

from collections.abc import Iterator

from dbt_lineage_guard.code.sql.statements.spelled_names import name_at
from dbt_lineage_guard.code.sql.tokens import Token, Tokens, UnreadableSqlError, find, key_at, text_of
from dbt_lineage_guard.model.names import UNKNOWN

_OPERATOR_CHARACTERS = set("<>=~!@#%^&|?/+-")

_SAID_MORE_PLAINLY = {
    ("REMOVE", "DUPLICATES"): "WHEN MATCHED THEN DELETE",
    ("WITH", "SCHEMA", "EVOLUTION"): "",
    ("WHERE", "CURRENT", "OF"): "WHERE",
    (".", "*", "FROM"): " FROM",
    (".", "*", ","): ",",
}


def simplified(tokens: Tokens) -> Iterator[Token]:
    index = 0
    while index < len(tokens):
        token, before = tokens[index], key_at(tokens, index - 1)
        end = _operator_end(tokens, index)
        if end > index + 1:  # An extension's own operator, such as pg_trgm's <%.
            yield token._replace(text="+", key="+")
        elif words := _phrase_at(tokens, index):
            yield token._replace(text=_SAID_MORE_PLAINLY[words])
            end = index + len(words)
        elif token.key == "TABLE" and before in ("(", ",", ">") and (end := _name_end(tokens, index + 1)):
            # A table as a function's argument.
            yield token._replace(text=f"(SELECT * FROM {text_of(tokens[index + 1 : end])})")
        elif token.key == "[" and before in ("FROM", "JOIN") and (end := find(tokens, "]", start=index) + 1):
            # BigQuery's legacy [project:dataset.table].
            yield token._replace(text=f"`{text_of(tokens[index + 1 : end - 1]).replace(':', '.')}`")
        elif token.key in ("CYCLE", "SEARCH") and before != "," and (end := _clause_end(tokens, index)):
            pass
        elif token.text.lower() == UNKNOWN and (
            before == "::" or (before == "AS" and key_at(tokens, index + 1) == ")")
        ):
            yield token._replace(text="INT", key="INT")  # A type that a macro chooses.
        else:
            yield token
        index = max(end, index + 1)


def _phrase_at(tokens: Tokens, start: int) -> tuple[str, ...]:
    ahead = tuple(token.key for token in tokens[start : start + 3])
    return next((words for words in _SAID_MORE_PLAINLY if ahead[: len(words)] == words), ())


def _name_end(tokens: Tokens, start: int) -> int:
    """0 if no name starts there."""
    try:
        return name_at(tokens, start, "bigquery")[1]
    except UnreadableSqlError:
        return 0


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
