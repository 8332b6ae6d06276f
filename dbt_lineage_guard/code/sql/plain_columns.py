"""Spares the parser the plain columns of a query, which are half of most models' text and can name no table.

Each token becomes one letter, and a pattern of letters says what a plain column is. What does not fit is left as it
is, so a query parses with these columns exactly if it parses without them.
"""

import re

from sqlglot.tokenizer_core import Token, TokenType

_LETTERS = {
    TokenType[name]: letter
    for letter, names in {
        "S": "SELECT",
        "D": "DISTINCT",
        "n": "VAR IDENTIFIER",
        "1": "NUMBER STRING NULL TRUE FALSE",
        "+": "PLUS DASH SLASH EQ NEQ GT LT GTE LTE AND OR",
        "*": "STAR",
        ".": "DOT",
        ",": "COMMA",
        "(": "L_PAREN",
        ")": "R_PAREN",
        "a": "ALIAS",
        "i": "IN",
        "t": "BIGINT BOOLEAN DATE DECIMAL DOUBLE FLOAT INT TEXT TIMESTAMP TIMESTAMPNTZ TIMESTAMPTZ VARCHAR",
        "C": "CASE",
        "W": "WHEN",
        "T": "THEN",
        "L": "ELSE",
        "E": "END",
        "!": "INSERT UPDATE DELETE MERGE",
    }.items()
    for name in names.split()
}
# Every engine has these. Any other function may be a routine that reads tables.
_FUNCTION_LETTERS = {
    **dict.fromkeys(("abs", "avg", "lower", "sum", "trim", "upper"), "f"),
    **dict.fromkeys(("coalesce", "count", "max", "min"), "g"),
    **dict.fromkeys(("nullif", "round"), "h"),
    "cast": "c",
}

_VALUE = r"(?:n(?:\.n){0,2}|1)"
_FLAT = rf"{_VALUE}(?:[+*]{_VALUE})*"
_ARGUMENT = rf"(?:{_FLAT}|f\({_FLAT}\))"
_CALL = rf"f?\({_ARGUMENT}\)|g\({_ARGUMENT}(?:,{_FLAT})*\)|h\({_FLAT},{_FLAT}\)|c\({_FLAT}at\)"
_CASE = rf"C(?:W{_FLAT}(?:i\(1(?:,1)*\))?T{_FLAT})+(?:L{_FLAT})?E"
_COLUMN = rf"(?:{_FLAT}|{_CALL}|{_CASE})(?:an)?,"
# The first column stays, so that no other is taken for a word such as ALL or TOP.
_PLAIN_COLUMNS = re.compile(rf"SD?(?:\*|{_VALUE}(?:an)?),((?:{_COLUMN})+)")
_NAME_OF_A_FUNCTION = re.compile(r"n(?=\()")


def without_plain_columns(tokens: list[Token]) -> list[Token]:
    """Leaves out the plain columns at the start of each select list."""

    def function_letter(name: re.Match[str]) -> str:
        token = tokens[name.start()]
        return _FUNCTION_LETTERS.get(token.text.lower(), "?") if token.token_type == TokenType.VAR else "?"

    letters = "".join([_LETTERS.get(token.token_type, "?") for token in tokens])
    if "!" in letters:  # The columns may tell which rows a change writes.
        return tokens
    kept, position = [], 0
    for found in _PLAIN_COLUMNS.finditer(_NAME_OF_A_FUNCTION.sub(function_letter, letters)):
        kept += tokens[position : found.start(1)]
        position = found.end(1)
    return kept + tokens[position:]
