"""The SQL in a cell of Python, which is read and never run."""

import ast
import re
import warnings
from collections.abc import Iterator

from dbt_lineage_guard.model.names import UNKNOWN

_IS_SQL = re.compile(
    r"(?:\s|\(|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*"
    r"(?:select\s.*\bfrom\s|with\s+(?:recursive\s+)?\S+\s*(?:\([^()]*\)\s*)?as\s*\("
    r"|(?:create|insert)\s.*\bselect\s|update\s+\S+.*\sset\s.*=|delete\s+from\s|merge\s+into\s)",
    re.IGNORECASE | re.DOTALL,
)
_MAGIC_LINE = re.compile(r"^([ \t]*)(?:\w+\s*=\s*)?(?:%%?[A-Za-z]|!).*$|^[ \t]*[\w.]+\?{1,2}$", re.MULTILINE)
_FIELD = re.compile(r"(?<!\{)\{(\w*)(?:[!:][^{}]*)?\}(?!\})")
# A cell that doubles a string again and again must not fill the memory.
_LONGEST_TEXT = 1_000_000


def is_sql(text: str) -> bool:
    """A sentence can start with "Select" too, but no query ends as a sentence does."""
    return bool(_IS_SQL.match(text)) and not re.search(r"^[^\n]*[.:!]\s*\Z", text)


def sql_strings(code: str, variables: dict[str, str]) -> Iterator[tuple[int, str]]:
    """Each with its line. `variables` holds the text that earlier cells assigned, and takes this one's.

    Raises SyntaxError if the cell is not Python.
    """
    pending: list[ast.AST] = [_parsed(code)]
    while pending:
        node = pending.pop()
        text = None if isinstance(node, ast.Name) else _text_of(node, variables)
        if assigned := _assignment(node):
            name, expression = assigned
            value = _text_of(expression, variables)
            yield from [(_first_line(node), value)] if value and is_sql(value) else []
            variables[name] = UNKNOWN if value is None else value
            pending += [expression] if value is None else []
        elif text is None:
            pending += reversed(list(ast.iter_child_nodes(node)))
        elif is_sql(text):
            yield _first_line(node), text


def _assignment(node: ast.AST) -> tuple[str, ast.expr] | None:
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return node.target.id, ast.BinOp(node.target, node.op, node.value)
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        return node.targets[0].id, node.value
    return None


def _parsed(code: str) -> ast.AST:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About the user's escape sequences.
        try:
            return ast.parse(code)
        except SyntaxError:
            return ast.parse(_MAGIC_LINE.sub(lambda line: f"{line[1] or ''}pass", code))


def _first_line(node: ast.AST) -> int:
    return int(getattr(node, "lineno", 1))


def _text_of(node: ast.AST, variables: dict[str, str]) -> str | None:
    """A string's value, with a mark for each part that is only known at run time."""
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else None
    if isinstance(node, (ast.Name, ast.FormattedValue)):
        return variables.get(node.id) if isinstance(node, ast.Name) else _text_of(node.value, variables)
    if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node.left, node.right]
        texts = [_text_of(part, variables) for part in parts]
        joined = "".join(UNKNOWN if text is None else text for text in texts)
        return joined if any(texts) and len(joined) < _LONGEST_TEXT else None
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "format":
        template = _text_of(node.func.value, variables)
        named = {keyword.arg: _text_of(keyword.value, variables) for keyword in node.keywords}
        placed = (_text_of(arg, variables) for arg in node.args)
        filled = _FIELD.sub(
            lambda field: (named.get(field[1]) if field[1] else next(placed, None)) or UNKNOWN, template or ""
        )
        return filled if template and len(filled) < _LONGEST_TEXT else None
    return None


def with_variables(sql: str, variables: dict[str, str]) -> str:
    """The %%sql magic fills in `{name}` and `{{name}}` from Python's."""
    return re.sub(r"\{\{\s*(\w+)\s*\}\}|\{(\w+)\}", lambda field: variables.get(field[1] or field[2], UNKNOWN), sql)
