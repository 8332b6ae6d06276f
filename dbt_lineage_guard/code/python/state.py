"""All that changes while one callable or program is read. The functions of the other modules take it first."""

import ast
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from dbt_lineage_guard.code.conditions import Condition
from dbt_lineage_guard.code.descriptions import Surroundings
from dbt_lineage_guard.code.python.modules import Modules
from dbt_lineage_guard.code.values import Class, Function, OneOf, Opaque, Scope
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.evidence import Clue, UnsetVariable
from dbt_lineage_guard.model.unknowns import Unknown

MAX_STEPS = 300_000
MAX_DEPTH = 30
_CONDITIONS_IN_A_STEP = 8
Container = list[Any] | dict[Any, Any]
_Value = TypeVar("_Value")


class Knowledge(NamedTuple):
    """Everything outside a task's own source that reading it depends on."""

    operators: Mapping[str, Description]
    functions: Mapping[str, Description]
    variables: Mapping[str, Any]
    around: Surroundings


class TooLongError(Exception):
    pass


class Jump(Exception):  # noqa: N818
    """This way through the code does not go on here. Where it does go on has been given a snapshot."""

    def __init__(self, *, is_error: bool = False) -> None:
        self.is_error = is_error


@dataclass(eq=False)
class Snapshot:
    """All variables, lists and objects at one moment. Each is copied only when it is about to change."""

    time: int
    assumed: Condition
    saved: dict[int, tuple[Container, Container]] = field(default_factory=dict)


@dataclass
class Loop:
    breaks: list[Snapshot] = field(default_factory=list)
    continues: list[Snapshot] = field(default_factory=list)


class Raised(NamedTuple):
    snapshot: Snapshot
    # The names of the exception's class and of its bases, or None if it may be any.
    classes: tuple[str, ...] | None


@dataclass
class Attempt:
    """The body of a `try` that is being run."""

    # The names that its handlers catch.
    catches: frozenset[str]
    raised: list[Raised] = field(default_factory=list)


@dataclass
class Frame:
    function: Function | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    assumed: Condition = field(default_factory=dict)
    returns: list[tuple[Snapshot, Any]] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    # What a `yield` does with its value.
    on_yield: Callable[[Any], None] | None = None


@dataclass
class Flow:
    """Where the reading stands among the ways through the code."""

    frames: list[Frame] = field(default_factory=lambda: [Frame()])
    attempts: list[Attempt] = field(default_factory=list)
    # The ways that were taken to get here.
    assumed: Condition = field(default_factory=dict)
    # Those still needed, oldest first.
    snapshots: dict[Snapshot, None] = field(default_factory=dict)
    # When each list or mapping was made, by its id. One that is not listed is older than every snapshot.
    births: dict[int, tuple[int, Container]] = field(default_factory=dict)
    time: int = 0
    # When each variable was last read, by its name and the id of the value that it had.
    reads: dict[tuple[str, int], int] = field(default_factory=dict)


@dataclass
class Process:
    """What the operating system and Airflow give the code."""

    environment: dict[str, Any]
    context: dict[str, Any] = field(default_factory=dict)
    arguments: list[Any] = field(default_factory=list)
    folder: str | None = None
    # `sys.path`, as folders of the repository.
    search_path: list[Any] = field(default_factory=list)
    # Whether it is a program of its own, in which importing a module is part of the job.
    is_program: bool = False
    # The paths that it has opened for writing, whose text in the repository no longer counts.
    written: set[str] = field(default_factory=set)


@dataclass
class Session:
    """An open database connection."""

    autocommits: bool = False
    # Since the last commit: its first clue, and the ways that had been taken by then.
    uncommitted: tuple[Clue, Condition] | None = None


@dataclass
class State:
    modules: Modules
    knowledge: Knowledge
    process: Process
    flow: Flow = field(default_factory=Flow)
    steps: int = 0
    calls: list[tuple[ast.Call, Scope]] = field(default_factory=list)
    module_scopes: dict[str, Scope] = field(default_factory=dict)
    # The modules whose top level has been run, or is being run.
    loaded: set[str] = field(default_factory=set)
    # The globals that were looked for and not found, by module and name.
    sought: set[tuple[str, str]] = field(default_factory=set)
    class_scopes: dict[Class, Scope] = field(default_factory=dict)
    lineages: dict[Class, list[Class | Opaque]] = field(default_factory=dict)
    # The methods of the repository's objects that a library was given, and may hand back as unknown data.
    lost_methods: set[str] = field(default_factory=set)
    # By a BigQuery table's name, the files that it is to be defined over.
    external_data: dict[str, Any] = field(default_factory=dict)
    # By number. The first stands for every connection that could not be traced.
    sessions: list[Session] = field(default_factory=lambda: [Session(autocommits=True)])
    clues: list[Clue] = field(default_factory=list)
    # Calls that count as unknown only if the task shows no table at all.
    quiet_unknowns: list[Unknown] = field(default_factory=list)
    # The Variables and environment variables that nobody supplied, and the default that was taken for each.
    taken_defaults: dict[str, str] = field(default_factory=dict)
    unset_name_parts: dict[UnsetVariable, None] = field(default_factory=dict)
    # What it may push to XCom, by key.
    pushed: dict[str, list[Any]] = field(default_factory=dict)
    # The function that raised last, and whether any way has ended the process without an error.
    raised_in: Function | None = None
    has_exited: bool = False

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise TooLongError

    def spend_on(self, value: object) -> None:
        """A value with many options, each under many conditions, costs far more than one step."""
        if type(value) is OneOf:
            self.spend(sum(map(len, value.conditions)) // _CONDITIONS_IN_A_STEP)

    def new(self, value: _Value) -> _Value:
        """Notes that a list or mapping was just made, so that it is not merged with ways on which it never was."""
        if self.flow.snapshots and isinstance(value, (list, dict)):
            self.flow.births.setdefault(id(value), (self.flow.time, value))
        return value

    def touch(self, container: Container) -> None:
        """To be called before a list or mapping is changed."""
        key, copy = id(container), None
        birth = self.flow.births.get(key)
        for snapshot in reversed(self.flow.snapshots):
            if key in snapshot.saved or (birth and snapshot.time <= birth[0]):
                return
            copy = container.copy() if copy is None else copy
            snapshot.saved[key] = (container, copy)

    def store(self, names: dict[Any, Any], name: Any, value: Any) -> None:
        if self.flow.snapshots:
            self.touch(names)
        names[name] = value

    @contextmanager
    def beforehand(self) -> Iterator[None]:
        """For what happens once, whichever way is taken: running a module's top level or a class's body."""
        flow, self.flow = self.flow, Flow()
        try:
            yield
        finally:
            self.flow = flow

    @contextmanager
    def unnoticed(self) -> Iterator[None]:
        """For code that ran before the task did: it gives values, but no clues."""
        clues, quiet = len(self.clues), len(self.quiet_unknowns)
        try:
            yield
        finally:
            del self.clues[clues:], self.quiet_unknowns[quiet:]
