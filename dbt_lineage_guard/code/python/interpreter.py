"""Reads one call of a task's callable, from start to end."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dbt_lineage_guard.code.python import calls
from dbt_lineage_guard.code.python.containers import settled
from dbt_lineage_guard.code.python.dates import dates_in_context
from dbt_lineage_guard.code.python.environment import environment_of
from dbt_lineage_guard.code.python.modules import Method, Modules
from dbt_lineage_guard.code.python.state import Jump, Knowledge, Process, State, TooLongError
from dbt_lineage_guard.code.values import ANYTHING, DATA, Instance, Opaque, Partial
from dbt_lineage_guard.model.evidence import Clue, SqlUse, TableUse, TakenDefault
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown
from dbt_lineage_guard.model.unknowns import Unknown

# Code may use a value in a way that we have not provided for. That costs one job, and not the whole check.
UNFORESEEN: tuple[type[Exception], ...] = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_OBJECTS_IN_CONTEXT = ("ti", "task_instance", "task", "dag", "dag_run")
_NOT_IN_CONTEXT = ("dag_id", "task_id")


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
    whole = _whole_context(context)
    args = [whole if arg is context else arg for arg in args]
    state = State(modules, knowledge, Process(environment_of(knowledge.around.environment), whole, [DATA]))
    value = follow(state, lambda: calls.call(state, callee, args, whole | kwargs if _takes_context(callee) else kwargs))
    for owner in callee.args if isinstance(callee, Method) else ():
        if isinstance(owner, Instance):  # An operator's entry goes on to read the attributes that were set.
            owner.attributes.update(settled(owner.attributes))
    return Call(settled(value), clues_of(state), state.pushed)


def _whole_context(given: dict[str, Any]) -> dict[str, Any]:
    dates = dates_in_context()
    ids = {name: given[name] for name in _NOT_IN_CONTEXT if name in given}
    objects = {name: Opaque("data.context", None, ids | dates) for name in _OBJECTS_IN_CONTEXT}
    own = {name: value for name, value in given.items() if name not in _NOT_IN_CONTEXT}
    return {**dates, **objects, "macros": Opaque("airflow.macros"), "run_id": DATA, **own, UNKNOWN: DATA}


def _takes_context(callee: Any) -> bool:
    return _takes_context(callee.function) if type(callee) is Partial else not isinstance(callee, (Opaque, Method))


def follow(state: State, start: Callable[[], Any]) -> Any:
    """Reads to the end, and gives the result. Code that is cut short leaves an unknown."""
    try:
        return start()
    except Jump:
        if not state.has_exited:
            name = calls.dotted_names(state, state.raised_in)[0] if state.raised_in else ""
            subject = f"it calls {name}, which" if name else "it"
            reason = f"{subject} only raises an error as far as its source can be followed"
            state.clues.append(Unknown("not-followed", reason, "functions" if name else "jobs", name))
    except (TooLongError, MemoryError, RecursionError):
        state.pushed = {}
        state.clues.append(Unknown("not-followed", "its Python is too involved to follow to the end"))
    except UNFORESEEN as error:
        state.pushed = {}
        reason = f"its Python could not be followed to the end ({type(error).__name__})"
        state.clues.append(Unknown("not-followed", reason))
    return ANYTHING


def clues_of(state: State) -> list[Clue]:
    shows_a_table = any(not (isinstance(clue, TableUse) and "://" in clue.name) for clue in state.clues)
    clues = [*state.clues, *_unset_in_names(state)]
    return clues if shows_a_table else [*clues, *state.quiet_unknowns[:1]]


def _unset_in_names(state: State) -> list[Clue]:
    """The variables that nobody supplied: those whose default is in a name, and those that a name may lack."""
    if not (state.taken_defaults or state.unset_name_parts):
        return []
    texts = [f"{use.name} {use.place}" for use in state.clues if isinstance(use, TableUse)]
    texts += [f"{use.text} {use.place}" for use in state.clues if isinstance(use, SqlUse)]
    taken = (TakenDefault(name, value) for name, value in state.taken_defaults.items() if not value.isdigit())
    lacking = state.unset_name_parts if any(map(is_unknown, texts)) else ()
    return [*(default for default in taken if any(default.value in text for text in texts)), *lacking]
