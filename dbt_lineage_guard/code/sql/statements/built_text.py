"""The SQL that a procedure puts together with `||`, `+`, concat() or format(). A variable becomes UNKNOWN."""

import re

from dbt_lineage_guard.code.sql.tokens import Tokens, closing, comma_separated, key_at, outermost, string_value
from dbt_lineage_guard.model.names import UNKNOWN

_SPECIFIER = re.compile(r"%(?:(\d+)\$)?[-\d]*([sILdtT%])")
_DEEPEST = 20


def built_text(tokens: Tokens, depth: int = 0) -> str:
    joins = [index for index in outermost(tokens) if tokens[index].key in ("|", "+")]
    pieces = (tokens[start + 1 : end] for start, end in zip([-1, *joins], [*joins, len(tokens)], strict=True))
    return "".join(_piece(piece, depth) for piece in pieces if piece)


def _piece(tokens: Tokens, depth: int) -> str:
    if len(tokens) == 1 and tokens[0].kind == "string":
        return string_value(tokens[0])
    opening = 0 if tokens[0].key == "(" else 1
    if key_at(tokens, opening) != "(" or closing(tokens, opening) != len(tokens) - 1 or depth > _DEEPEST:
        return UNKNOWN
    arguments = [built_text(argument, depth + 1) for argument in comma_separated(tokens[opening + 1 : -1])]
    function = tokens[0].key
    if function in ("(", "CONCAT", "QUOTE_IDENT", "QUOTENAME"):
        return "".join(arguments)
    if function == "FORMAT" and arguments:
        return _formatted(arguments[0], arguments[1:])
    return f"'{UNKNOWN}'" if function in ("QUOTE_LITERAL", "QUOTE_NULLABLE") else UNKNOWN


def _formatted(template: str, values: list[str]) -> str:
    position = 0

    def filled(specifier: re.Match[str]) -> str:
        nonlocal position
        if specifier[2] == "%":
            return "%"
        position = int(specifier[1]) if specifier[1] else position + 1
        value = values[position - 1] if 0 < position <= len(values) else UNKNOWN
        if specifier[2] in "LT":
            return "'" + value.replace("'", "''") + "'"
        return '"' + value.replace('"', '""') + '"' if specifier[2] == "I" and value != UNKNOWN else value

    return _SPECIFIER.sub(filled, template)
