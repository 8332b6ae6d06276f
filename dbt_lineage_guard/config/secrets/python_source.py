"""Takes secrets out of Python source."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence

from dbt_lineage_guard.config.secrets.credentials import masked_arguments
from dbt_lineage_guard.config.secrets.names import SecretNames
from dbt_lineage_guard.model.names import UNKNOWN

_COMMENT_OR_STRING = re.compile(r"""#[^\n]*|(\"\"\"|\'\'\'|"|')((?:\\.|[^\\])*?)\1""", re.DOTALL)


def masked_python(source: str, names: SecretNames, mask: Callable[[str], str]) -> str:
    """Masks strings and comments only, and leaves every statement on its line."""

    def inside(token: re.Match[str]) -> str:
        text = token[2] if token[1] else token[0]
        masked = mask(text)
        padding = "\\\n" * (text.count("\n") - masked.count("\n"))
        return f"{token[1]}{masked}{padding}{token[1]}" if token[1] else masked

    try:
        lines = source.encode().splitlines(keepends=True)
        for node in sorted(
            set(_literal_secrets(source, names, mask)), key=lambda node: (-node.lineno, -node.col_offset)
        ):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            quote = lines[last][(node.end_col_offset or 1) - 1 :][:1]
            stand_in = b"(" + quote + UNKNOWN.encode() + quote + b"\n" * (last - first) + b")"
            joined = lines[first][: node.col_offset] + stand_in + lines[last][node.end_col_offset :]
            lines[first : last + 1] = joined.splitlines(keepends=True)
    except (RecursionError, SyntaxError, ValueError):  # Its syntax may be newer than our Python's.
        return mask(source)
    return _COMMENT_OR_STRING.sub(inside, b"".join(lines).decode())


def _literal_secrets(source: str, names: SecretNames, mask: Callable[[str], str]) -> Iterator[ast.expr]:
    for node in ast.walk(ast.parse(source)):
        for name, value in _named_values(node):
            options: Sequence[ast.expr | None] = value.values if isinstance(value, ast.BoolOp) else (value,)
            yield from (option for option in options if option and names.is_secret(_name_of(name), _text_of(option)))
        if isinstance(node, (ast.List, ast.Tuple)):
            words = list(map(_text_of, node.elts))
            for item, word, masked in zip(node.elts, words, masked_arguments(words, mask), strict=True):
                # One that shows by itself what in it is secret keeps the rest.
                yield from [item] if word and masked != word and mask(word) == word else ()


def _text_of(node: ast.expr) -> str:
    """The text of a literal, or nothing."""
    value = node.value if isinstance(node, ast.Constant) else None
    return value if isinstance(value, str) else repr(value)[2:-1] if isinstance(value, bytes) else ""


def _named_values(node: ast.AST) -> Sequence[tuple[object, ast.expr | None]]:
    match node:
        case ast.Assign(targets, value):
            return [(target, value) for target in targets]
        case ast.keyword("auth", ast.Tuple([_, password])):
            return [("password", password)]
        case ast.Call(function, [_, password]) if re.fullmatch(r"login|\w*(Basic|Digest)Auth", _name_of(function)):
            return [("password", password)]
        case ast.Call(keywords=[ast.keyword("name" | "key", ast.Constant() as key), ast.keyword("value", given), *_]):
            return [(key, given)]
        case ast.AnnAssign(target=name, value=given) | ast.keyword(name, given):
            return [(name, given)]
        case ast.Dict([ast.Constant("name"), ast.Constant("value")], [ast.Constant() as key, given]):
            return [(key, given)]
        case ast.Dict(keys, values):
            return list(zip(keys, values, strict=True))
        case ast.arguments():
            ordered = zip([*node.posonlyargs, *node.args][::-1], node.defaults[::-1], strict=False)
            return [*ordered, *zip(node.kwonlyargs, node.kw_defaults, strict=True)]
        case ast.Call(function, [ast.Constant() as name, *others], keywords) if re.fullmatch(
            "get|getenv|set|setdefault", _name_of(function)
        ):
            return [(name, argument) for argument in (*others, *(keyword.value for keyword in keywords))]
    return []


def _name_of(node: object) -> str:
    if isinstance(node, ast.Subscript):
        return _name_of(node.slice)
    names = (node, *(getattr(node, field, None) for field in ("id", "attr", "arg", "value")))
    return next((name for name in names if isinstance(name, str)), "")
