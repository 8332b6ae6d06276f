"""Bash's arithmetic on whole numbers, as far as it is written like Python's."""

import ast
import operator
import re
from collections.abc import Callable

from dbt_lineage_guard.code.shell.state import State
from dbt_lineage_guard.model.names import UNKNOWN

_OPERATIONS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    # Bash rounds towards zero.
    ast.Div: lambda left, right: abs(left) // abs(right) * (1 if left * right >= 0 else -1),
    ast.Mod: lambda left, right: abs(left) % abs(right) * (1 if left >= 0 else -1),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_STEP = re.compile(r"(?P<before>\+\+|--)?(?P<name>[A-Za-z_]\w*)(?P<after>\+\+|--)?")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\s*([-+*/%]?)=(?!=)(.*)", re.DOTALL)
_CHANGED = re.compile(r"([A-Za-z_]\w*)\s*(?:\+\+|--|[-+*/%]?=(?!=))|(?:\+\+|--)([A-Za-z_]\w*)")
_MAX_LENGTH = 500


def calculate(expression: str, state: State) -> int | None:
    """Returns the value, or None if it is not known, and makes the assignments."""
    value = None
    for part in map(str.strip, expression.split(",")):
        step = _STEP.fullmatch(part)
        if step and (sign := step["before"] or step["after"]):
            old, new = _value(step["name"], state), _value(f"{step['name']} {sign[0]} 1", state)
            state.assign(step["name"], UNKNOWN if new is None else str(new))
            value = new if step["before"] else old
        elif assignment := _ASSIGNMENT.fullmatch(part):
            name, sign, right = assignment.groups()
            value = _value(f"{name} {sign} ({right})" if sign else right, state)
            state.assign(name, UNKNOWN if value is None else str(value))
        else:
            value = _value(part, state)
    return value


def _value(expression: str, state: State) -> int | None:
    changed = [after or before for after, before in _CHANGED.findall(expression[:_MAX_LENGTH])]
    state.variables.update(dict.fromkeys(changed, UNKNOWN))
    if changed or len(expression) > _MAX_LENGTH:
        return None
    try:
        value = _evaluate(
            ast.parse(expression.replace("&&", " and ").replace("||", " or ").strip(), mode="eval").body, state
        )
    except (SyntaxError, ValueError, KeyError, ZeroDivisionError):
        return None
    return value if abs(value) < 2**63 else None


def _evaluate(node: ast.expr, state: State) -> int:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.Name(name) if re.fullmatch(r"-?(0|[1-9]\d*)?", text := state.text_of(name)):
            return int(text or 0)
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate(operand, state)
        case ast.BinOp(left, sign, right):
            return _OPERATIONS[type(sign)](_evaluate(left, state), _evaluate(right, state))
        case ast.Compare(left, [comparison], [right]):
            return int(_OPERATIONS[type(comparison)](_evaluate(left, state), _evaluate(right, state)))
        case ast.BoolOp(joiner, values):
            return int((all if isinstance(joiner, ast.And) else any)(_evaluate(value, state) for value in values))
    raise ValueError(node)
