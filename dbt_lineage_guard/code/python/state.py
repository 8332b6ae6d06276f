"""All that changes while one call is read. The functions of the other modules take it first."""

import ast
from dataclasses import dataclass, field
from typing import Any

from dbt_lineage_guard.code.python.library_calls import Knowledge
from dbt_lineage_guard.code.python.modules import Modules
from dbt_lineage_guard.code.values import Class, Function, Instance, Opaque, Scope
from dbt_lineage_guard.model.evidence import Clue, TableUse

MAX_STEPS = 300_000
MAX_DEPTH = 20
UNSET = object()
Attributes = dict[tuple[Instance, str], Any]


class TooLongError(Exception):
    pass


class Yielded(list[Any]):
    """What a generator gives. As a context manager, it gives the first."""


@dataclass
class Frame:
    function: Function
    receiver: Any
    returned: list[Any] = field(default_factory=list)
    yielded: Yielded = field(default_factory=Yielded)


@dataclass
class State:
    modules: Modules
    knowledge: Knowledge
    context: dict[str, Any]
    clues: list[Clue] = field(default_factory=list)
    quiet_unknowns: list[Clue] = field(default_factory=list)
    pushed: dict[str, list[Any]] = field(default_factory=dict)
    frames: list[Frame] = field(default_factory=list)
    calls: list[tuple[ast.Call, Scope]] = field(default_factory=list)
    steps: int = 0
    # The tables of SQLAlchemy statements that were built, and not yet run on a connection.
    unplaced: list[TableUse] = field(default_factory=list)
    # For each undecided way that is being taken, the earlier values of the attributes that it has set.
    changes: list[Attributes] = field(default_factory=list)
    globals: dict[tuple[str, str], Any] = field(default_factory=dict)
    lineages: dict[Class, list[Class | Opaque]] = field(default_factory=dict)

    def spend_a_step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TooLongError

    def give_back(self, value: Any, *, yielded: bool = False) -> None:
        if self.frames:
            (self.frames[-1].yielded if yielded else self.frames[-1].returned).append(value)

    def note_change(self, owner: Instance, name: str) -> None:
        if self.changes:
            self.changes[-1].setdefault((owner, name), owner.attributes.get(name, UNSET))
