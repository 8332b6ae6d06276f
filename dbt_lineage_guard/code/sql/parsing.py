"""sqlglot's parser, kept from running for ever and from overflowing the stack."""

import logging
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from dbt_lineage_guard.code.sql.plain_columns import without_plain_columns
from dbt_lineage_guard.code.sql.tokens import UnreadableSqlError

# sqlglot logs each statement that it cannot read; we report those ourselves.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

MAX_NESTING = 100
MAX_TOKENS = 500_000
# sqlglot backtracks, and on some nested forms it doubles its work at each level.
_SPARE_NODES, _NODES_FOR_A_TOKEN = 100_000, 5
# Compiled, it recurses on the machine's stack without a check, at most once for each token.
_TOKENS_FOR_ANY_STACK = 1000
_ROOMY_STACK_BYTES = 1 << 30
_ROOMY_FRAMES = 60 * MAX_NESTING
_STEPS = {
    **dict.fromkeys((TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE), 1),
    **dict.fromkeys((TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END), -1),
}
# Athena's queries are Trino's. Its own parser takes no limit of nodes in the earlier releases of sqlglot.
_ENGINES = {"generic": None, "athena": "trino"}
_TOO_DEEP = f"it is nested too deeply (the limit is {MAX_NESTING} levels)"


def parse(text: str, dialect: str, *, with_plain_columns: bool = True) -> exp.Expr:
    try:
        tokens = _engine(dialect).tokenize(text)
        _refuse_excess(tokens, text)
        tokens = tokens if with_plain_columns else without_plain_columns(tokens)
        if len(tokens) <= _TOKENS_FOR_ANY_STACK:
            try:
                return _tree(tokens, text, dialect)
            except RecursionError:
                tokens = _engine(dialect).tokenize(text)
        return _tree_with_room(tokens, text, dialect)
    except ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise UnreadableSqlError(f"it does not parse as {dialect}" + (f" near {near!r}" if near else "")) from error
    except RecursionError as error:
        raise UnreadableSqlError(_TOO_DEEP) from error
    except (SqlglotError, ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise UnreadableSqlError(f"it does not parse as {dialect}") from error


@cache
def _engine(dialect: str) -> Dialect:
    return Dialect.get_or_raise(_ENGINES.get(dialect, dialect))


def _refuse_excess(tokens: list[Token], text: str) -> None:
    if len(tokens) > MAX_TOKENS:
        raise UnreadableSqlError(f"it has more than {MAX_TOKENS:,} words and marks")
    if sum(map(text.lower().count, ("(", "[", "{", "case"))) > MAX_NESTING:
        depth = 0
        for token in tokens:
            depth = max(0, depth + _STEPS.get(token.token_type, 0))
            if depth > MAX_NESTING:
                raise UnreadableSqlError(_TOO_DEEP)


def _tree(tokens: list[Token], text: str, dialect: str) -> exp.Expr:
    budget = _SPARE_NODES + _NODES_FOR_A_TOKEN * len(tokens)
    parser = _engine(dialect).parser(max_nodes=budget)
    try:
        trees = parser.parse(tokens, text)
    finally:
        # The parser swallows errors while it backtracks, so its own report of this cannot be relied on.
        if parser._node_count > budget:
            raise UnreadableSqlError("its nesting takes too long to parse")
    if not trees or trees[0] is None:
        raise ParseError("there is no statement")
    return exp.Block(expressions=trees) if len(trees) > 1 else trees[0]


def _tree_with_room(tokens: list[Token], text: str, dialect: str) -> exp.Expr:
    """In a thread, whose stack can be chosen. It takes only the memory that it uses."""
    frames, size = sys.getrecursionlimit(), threading.stack_size()
    sys.setrecursionlimit(max(frames, _ROOMY_FRAMES))
    try:
        with ThreadPoolExecutor(1) as thread:
            threading.stack_size(min(_ROOMY_STACK_BYTES, (4096 + len(tokens)) * 4096))
            tree = thread.submit(_tree, tokens, text, dialect)
            threading.stack_size(size)
            return tree.result()
    finally:
        sys.setrecursionlimit(frames)
