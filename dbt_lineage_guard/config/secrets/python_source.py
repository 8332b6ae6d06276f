"""Takes secrets out of Python source."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence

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
        for node in sorted(set(_literal_secrets(source, names)), key=lambda node: (-node.lineno, -node.col_offset)):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            quote = lines[last][(node.end_col_offset or 1) - 1 :][:1]
            stand_in = b"(" + quote + UNKNOWN.encode() + quote + b"\n" * (last - first) + b")"
            joined = lines[first][: node.col_offset] + stand_in + lines[last][node.end_col_offset :]
            lines[first : last + 1] = joined.splitlines(keepends=True)
    except (RecursionError, SyntaxError, ValueError):  # Its syntax may be newer than our Python's.
        return mask(source)
    return _COMMENT_OR_STRING.sub(inside, b"".join(lines).decode())


def _literal_secrets(source: str, names: SecretNames) -> Iterator[ast.Constant]:
    for node in ast.walk(ast.parse(source)):
        for name, value in _named_values(node):
            options: Sequence[ast.expr | None] = value.values if isinstance(value, ast.BoolOp) else (value,)
            for option in options:
                is_text = isinstance(option, ast.Constant) and isinstance(option.value, (str, bytes)) and option.value
                if isinstance(option, ast.Constant) and is_text and names.holds_a_secret(_name_of(name)):
                    yield option


def _named_values(node: ast.AST) -> Sequence[tuple[object, ast.expr | None]]:
    match node:
        case ast.Assign(targets, value):
            return [(target, value) for target in targets]
        case ast.AnnAssign(target=name, value=given) | ast.keyword(name, given):
            return [(name, given)]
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
