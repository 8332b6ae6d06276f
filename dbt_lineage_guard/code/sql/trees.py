"""A script as whole syntax trees, for questions about columns rather than tables."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from dbt_lineage_guard.code.sql.parsing import parse
from dbt_lineage_guard.code.sql.splitting import statements
from dbt_lineage_guard.code.sql.tokens import UnreadableSqlError, line_at, tokenize

_CAN_HOLD_A_QUERY = {"SELECT", "WITH", "(", "FROM", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER"}


class Tree(NamedTuple):
    # None if the statement does not parse, and `problem` says why.
    root: exp.Expr | None
    # The script's line on which the statement starts. Lines in the tree count from there.
    line: int
    problem: str | None = None


def trees_of(script: str, dialect: str) -> Iterator[Tree]:
    """Only the statements that can hold a query or declare a key, in order."""
    script = script.lstrip("\ufeff")
    try:
        tokens = list(tokenize(script, dialect))
    except UnreadableSqlError as error:
        yield Tree(None, 1, str(error))
        return
    for statement in statements(tokens, dialect):
        is_other = statement.is_expression or statement.defines_routine
        if statement.tokens and not is_other and statement.tokens[0].key in _CAN_HOLD_A_QUERY:
            first, last = statement.tokens[0], statement.tokens[-1]
            line = line_at(script, first.start)
            try:
                yield Tree(parse(script[first.start : last.start + len(last.text)], dialect), line)
            except UnreadableSqlError as error:
                yield Tree(None, line, str(error))
