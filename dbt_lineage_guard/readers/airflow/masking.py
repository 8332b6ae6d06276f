"""Takes secrets out of what the probe found, before any of it is shown, exported or cached."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dbt_lineage_guard.config.secrets import Secrets, with_texts_changed
from dbt_lineage_guard.model.names import UNKNOWN

_LONGEST_DOUBT = 200
_COMMENT_OR_STRING = re.compile(r"""#[^\n]*|(\"\"\"|\'\'\'|"|')((?:\\.|[^\\])*?)\1""", re.DOTALL)


def secrets_of(
    environment: Mapping[str, str], variables: Mapping[str, Any], result: Mapping[str, Any] | None = None
) -> Secrets:
    known = Secrets(environment, variables)
    seen = [text for name, text in (result or {}).get("secrets", ()) if known.holds_a_secret(name)]
    return Secrets(environment, variables, seen=seen) if seen else known


def masked_export(export: dict[str, Any], secrets: Secrets) -> dict[str, Any]:
    """Ids, classes and paths stay, since everything is looked up by them."""

    def masked(value: Any) -> Any:
        return with_texts_changed(value, secrets.masked)

    for task in (task for dag in export["dags"] for task in dag["tasks"]):
        task.update({key: masked(task[key]) for key in ("instances", "inlets", "outlets")})
        task["doubts"] = {name: masked(doubt)[:_LONGEST_DOUBT] for name, doubt in task["doubts"].items()}
    for dag in export["dags"]:
        dag["condition"] = masked(dag["condition"])
    for module in export["modules"].values():
        module.update(source=masked_source(module["source"], secrets), values=masked(module["values"]))
    return export | {key: masked(export[key]) for key in ("files", "variables")}


def masked_source(source: str, secrets: Secrets) -> str:
    """Only strings and comments change, and every statement stays on its line."""
    if not secrets.is_sensitive(source) and secrets.masked(source) == source:
        return source

    def inside(token: re.Match[str]) -> str:
        text = token[2] if token[1] else token[0]
        masked = secrets.masked(text)
        padding = "\\\n" * (text.count("\n") - masked.count("\n"))
        return f"{token[1]}{masked}{padding}{token[1]}" if token[1] else masked

    try:
        lines = source.encode().splitlines(keepends=True)
        for node in sorted(set(_literal_secrets(source, secrets)), key=lambda n: (-n.lineno, -n.col_offset)):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            quote = lines[last][(node.end_col_offset or 1) - 1 :][:1]
            stand_in = b"(" + quote + UNKNOWN.encode() + quote + b"\n" * (last - first) + b")"
            joined = lines[first][: node.col_offset] + stand_in + lines[last][node.end_col_offset :]
            lines[first : last + 1] = joined.splitlines(keepends=True)
    except (RecursionError, SyntaxError, ValueError):  # Its syntax may be newer than our Python's.
        return secrets.masked(source)
    return _COMMENT_OR_STRING.sub(inside, b"".join(lines).decode())


def _literal_secrets(source: str, secrets: Secrets) -> Iterator[ast.Constant]:
    for node in ast.walk(ast.parse(source)):
        for name, value in _named_values(node):
            options: Sequence[ast.expr | None] = value.values if isinstance(value, ast.BoolOp) else (value,)
            for option in options:
                is_text = isinstance(option, ast.Constant) and isinstance(option.value, (str, bytes)) and option.value
                if isinstance(option, ast.Constant) and is_text and secrets.holds_a_secret(_name_of(name)):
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
