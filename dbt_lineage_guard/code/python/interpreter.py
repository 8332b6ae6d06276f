"""Reads one call of a task's callable, from start to end."""

from typing import Any, NamedTuple

from dbt_lineage_guard.code.python.calls import call
from dbt_lineage_guard.code.python.library_calls import Knowledge
from dbt_lineage_guard.code.python.modules import Modules
from dbt_lineage_guard.code.python.state import State, TooLongError
from dbt_lineage_guard.code.values import ANYTHING, Opaque, Partial
from dbt_lineage_guard.model.evidence import Clue
from dbt_lineage_guard.model.unknowns import Unknown


class Call(NamedTuple):
    returned: Any
    clues: list[Clue]
    # What it may push to XCom, by key.
    pushed: dict[str, list[Any]]


def read_call(
    callee: Any,
    args: list[Any],
    kwargs: dict[str, Any],
    context: dict[str, Any],
    modules: Modules,
    knowledge: Knowledge,
) -> Call:
    """What a call returns and does. Airflow fills the parameters that are left from `context`."""
    state = State(modules, knowledge, context)
    try:
        value = call(state, callee, args, {**context, **kwargs} if _takes_context(callee) else kwargs)
    except (TooLongError, MemoryError, RecursionError):
        value, state.pushed = ANYTHING, {}
        state.clues.append(Unknown("not-followed", "its Python is too involved to follow to the end"))
    return Call(value, state.clues or state.quiet_unknowns[:1], state.pushed)


def _takes_context(callee: Any) -> bool:
    return _takes_context(callee.function) if type(callee) is Partial else not isinstance(callee, Opaque)
