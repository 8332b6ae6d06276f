"""Follows a task's callable from call to call, collecting clues."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.descriptions import described_clues, entry_for
from dbt_lineage_guard.code.python import plain_operations as plain
from dbt_lineage_guard.code.python.connections import AIRFLOWS_DATABASE
from dbt_lineage_guard.code.python.library_calls import Knowledge, Outcome, call_library, fields_of
from dbt_lineage_guard.code.python.members import MemberFinder, Super
from dbt_lineage_guard.code.python.modules import Method, Modules
from dbt_lineage_guard.code.python.sqlalchemy_calls import is_statement, table_uses
from dbt_lineage_guard.code.python.statements import Ending, Yielded
from dbt_lineage_guard.code.values import (
    ANYTHING,
    DATA,
    Class,
    Function,
    Instance,
    Opaque,
    Partial,
    PlainMethod,
    Provider,
    Scope,
    as_text,
    for_each_choice,
    one_of,
    options_of,
    place_in,
    truth,
)
from dbt_lineage_guard.model.evidence import Clue, Place, SqlUse, TableUse
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.unknowns import Unknown

_MAX_STEPS = 300_000
_MAX_DEPTH = 20


class _TooLongError(Exception):
    pass


@dataclass
class _Frame:
    function: Function
    receiver: Any
    returned: list[Any] = field(default_factory=list)
    yielded: Yielded = field(default_factory=Yielded)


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
    interpreter = _Interpreter(modules, knowledge, context)
    try:
        value = interpreter.call(callee, args, {**context, **kwargs} if interpreter.takes_context(callee) else kwargs)
    except (_TooLongError, MemoryError, RecursionError):
        value, interpreter.pushed = ANYTHING, {}
        interpreter.clues.append(Unknown("not-followed", "its Python is too involved to follow to the end"))
    return Call(value, interpreter.clues or interpreter.quiet_unknowns[:1], interpreter.pushed)


def _only_drops(clue: Clue) -> bool:
    return isinstance(clue, SqlUse) and all(
        statement.split()[:1] in ([], ["drop"]) for statement in clue.text.lower().split(";")
    )


class _Interpreter(MemberFinder):
    def __init__(self, modules: Modules, knowledge: Knowledge, context: dict[str, Any]) -> None:
        super().__init__(modules, knowledge)
        self.quiet_unknowns: list[Clue] = []
        self.pushed: dict[str, list[Any]] = {}
        self._context = context
        self._frames: list[_Frame] = []
        self._calls: list[tuple[ast.Call, Scope]] = []
        self._steps = 0
        # The tables of SQLAlchemy statements that were built, and not yet run on a connection.
        self._unplaced: list[TableUse] = []

    def takes_context(self, callee: Any) -> bool:
        return self.takes_context(callee.function) if type(callee) is Partial else not isinstance(callee, Opaque)

    def spend_a_step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _TooLongError

    def give_back(self, value: Any, *, yielded: bool = False) -> None:
        if self._frames:
            (self._frames[-1].yielded if yielded else self._frames[-1].returned).append(value)

    def run(self, block: Sequence[ast.stmt], scope: Scope) -> Ending:
        start = len(self.clues)
        ending = super().run(block, scope)
        if ending == "raise":  # A table that is dropped before failing is still there after a good run.
            self.clues[start:] = [clue for clue in self.clues[start:] if not _only_drops(clue)]
        return ending

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        self._calls.append((node, scope))
        value = super()._call(node, scope)
        self._calls.pop()
        return value

    def call(self, callee: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        match callee:
            case Function():
                return self._call_function(callee, args, kwargs)
            case Method(name, (owner,)):
                self._initialize(owner)
                return self.call(self.attribute(owner, name), args, kwargs)
            case Provider(function, given, named):
                provided = {key: self._provided(value) for key, value in named.items()}
                return self.call(function, [*map(self._provided, given), *args], {**provided, **kwargs})
            case Partial(function, given, named):
                return self.call(function, [*given, *args], {**named, **kwargs})
            case Class():
                return self._construct(callee, args, kwargs)
            case Instance():
                return self.call(self.attribute(callee, "__call__"), args, kwargs)
            case PlainMethod(str(path), "read_text" | "open"):
                return self.knowledge.around.lookup(path) or DATA
            case PlainMethod(owner, name):
                return self._call_plain(owner, name, args, kwargs)
            case Opaque():
                return self._call_opaque(callee, args, kwargs)
        return one_of([self.call(option, args, kwargs) for option in options_of(callee) if option is not callee])

    def _provided(self, value: Any) -> Any:
        return self.call(value, [], {}) if isinstance(value, Provider) else value

    def _call_plain(self, owner: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        def chosen(*values: Any) -> Any:
            return plain.call_method(
                owner, name, [*values[: len(args)]], dict(zip(kwargs, values[len(args) :], strict=True))
            )

        if name == "join" and args and isinstance(args[0], list):
            return for_each_choice(lambda *items: plain.call_method(owner, name, [[*items]], {}), *args[0])
        # A list built from nothing may stand for rows, or for a data frame.
        if not hasattr(owner, name) and not isinstance(owner, str):
            return self._call_opaque(Opaque(f"data.{name}"), args, kwargs)
        return for_each_choice(chosen, *args, *kwargs.values())

    def _call_opaque(self, callee: Opaque, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if callee == ANYTHING and self._calls and isinstance(method := self._calls[-1][0].func, ast.Attribute):
            callee = Opaque(f".{method.attr}")  # Its object was lost among too many alternatives.
        if callee.path == "builtins.super" and self._frames and self._frames[-1].function.owner:
            return Super(self._frames[-1].receiver, self._frames[-1].function.owner)
        if callee.path.endswith(".get_current_context"):
            return self._context
        if callee.path.endswith(".xcom_push"):
            named = {**dict(zip(("key", "value"), args, strict=False)), **kwargs}
            self.pushed.setdefault(as_text(named.get("key")), []).append(named.get("value", ANYTHING))
            return None
        if callee.path.endswith(".__init__"):
            callee.made_with.update(kwargs)  # A library's base class keeps its arguments as attributes.
            return None
        if (found := self._built_in(callee.path, args)) is not None:
            return found
        if uses := list(table_uses(callee, args, self.attribute)):
            self.clues += uses
            self._unplaced += [] if callee.place else uses
            return Opaque("sqlalchemy.select", callee.place)
        if args and is_statement(args[0]) and (place := callee.place or place_in([*args, *kwargs.values()])):
            self._place_statements(place)
        outcome = call_library(callee, args, kwargs, self.knowledge)
        self._note(outcome)
        if not isinstance(outcome.value, Partial):
            # A function handed to a library, as to a thread pool or a retry helper, is probably called.
            for index, given in enumerate([*args, *kwargs.values()]):
                if isinstance(given, (Function, Partial)) and not isinstance(given, Provider):
                    passed = (
                        args[index + 1 :]
                        if not callee.path.endswith("map")
                        else [one_of(self.every_item(arg)) for arg in args[index + 1 :]]
                    )
                    self.call(given, passed, {UNKNOWN: DATA})
        return outcome.value

    def _built_in(self, path: str, args: list[Any]) -> Any:
        """The built-in functions that need more than their arguments' values. None for any other call."""
        match path, args:
            case "builtins.locals", [] if self._calls:
                return dict(self._calls[-1][1].names)
            case "builtins.filter", [None, items]:
                return [item for item in self.every_item(items) if truth(item) is not False]
            case "builtins.map", [function, list(items)]:
                return [self._applied(function, item) for item in items]
            case "builtins.getattr", _:
                return self.named_members(*args[:2])
        return None

    def _applied(self, function: Any, value: Any) -> Any:
        if isinstance(function, Opaque) and function.path.startswith("builtins.str."):
            return self.call(self.attribute(value, function.path.rpartition(".")[2]), [], {})
        return self.call(function, [value], {})

    def _place_statements(self, place: Place) -> None:
        self.clues[:] = [
            replace(clue, place=place) if isinstance(clue, TableUse) and clue in self._unplaced else clue
            for clue in self.clues
        ]
        self._unplaced.clear()

    def _note(self, outcome: Outcome) -> None:
        for clue in outcome.clues:
            if isinstance(clue, SqlUse) and clue.place == AIRFLOWS_DATABASE:
                continue
            if isinstance(clue, SqlUse) and clue.place.dialect == "duckdb":
                self.clues += self._variables_as_tables(clue)
            if isinstance(clue, Unknown) and clue.section == "functions" and not clue.subject and self._calls:
                self.clues.append(self._untraced_call())
            # Of a chain of unknown calls, only the first is worth naming.
            elif not (isinstance(clue, Unknown) and self._follows_a_unknown(clue.subject)):
                self.clues.append(clue)
        self.quiet_unknowns += [outcome.quiet_unknown] if outcome.quiet_unknown else []

    def _untraced_call(self) -> Unknown:
        node, scope = self._calls[-1]
        name = node.func.id if isinstance(node.func, ast.Name) else "a function"
        return Unknown(
            "not-followed", f"it calls {name} at {scope.module}:{node.lineno}, which could not be traced to its source"
        )

    def _variables_as_tables(self, use: SqlUse) -> list[SqlUse]:
        """DuckDB reads a data frame by the name of the caller's variable."""
        variables = self._calls[-1][1].names if self._calls else {}
        names = re.findall(r"(?i)\b(?:from|join)\s+(\w+)\b(?![.(])", use.text)
        frames = [name for name in names if isinstance(variables.get(name), Opaque) and not variables[name].place]
        return [SqlUse(f"CREATE TEMP TABLE {name} (x int)", use.place) for name in frames]

    def _follows_a_unknown(self, subject: str) -> bool:
        return any(isinstance(c, Unknown) and c.subject and subject.startswith(f"{c.subject}.") for c in self.clues)

    def _construct(self, kind: Class, args: list[Any], kwargs: dict[str, Any]) -> Instance:
        instance = Instance(kind)
        initializer = self.attribute(instance, "__init__")
        if isinstance(initializer, Partial):
            self.call(initializer, args, kwargs)
        else:  # A dataclass, or something like one.
            fields = [
                n.target.id for n in kind.node.body if isinstance(n, ast.AnnAssign) and isinstance(n.target, ast.Name)
            ]
            instance.attributes.update(zip(fields, args, strict=False), **kwargs)
        return instance

    def _initialize(self, seen: Any) -> None:
        """A mapped operator has only its arguments, since Airflow constructs it when it runs."""
        initializer = self.attribute(seen.kind, "__init__") if isinstance(seen, Instance) else None
        if not isinstance(initializer, Function):
            return
        assigned = (child for child in ast.walk(initializer.node) if isinstance(child, ast.Attribute))
        if any(isinstance(target.ctx, ast.Store) and target.attr not in seen.attributes for target in assigned):
            made, clues, quiet_unknowns = Instance(seen.kind), self.clues[:], self.quiet_unknowns[:]
            self.call(initializer, [made], {UNKNOWN if key == "**" else key: v for key, v in seen.attributes.items()})
            self.clues, self.quiet_unknowns = clues, quiet_unknowns
            seen.attributes = made.attributes | seen.attributes

    def _call_function(self, function: Function, args: list[Any], kwargs: dict[str, Any]) -> Any:
        scope = Scope(function.scope.module, _parameters(function, args, kwargs), function.scope)
        names = self._dotted_names(function, args)
        if entry := entry_for(self.knowledge.functions, names):
            fields = fields_of(entry, args[bool(function.owner) :], {**kwargs, **scope.names})
            self.clues += described_clues(entry, fields, self.knowledge.around, place_in(scope.names.values()))
            return DATA
        if len(self._frames) >= _MAX_DEPTH:
            raise _TooLongError
        if sum(frame.function.node is function.node for frame in self._frames) > 1:
            return DATA
        frame, clues_before = _Frame(function, args[0] if args else None), len(self.clues)
        self._frames.append(frame)
        body = [ast.Return(function.node.body)] if isinstance(function.node, ast.Lambda) else function.node.body
        ending = self.run(body, scope)
        self._frames.pop()
        if ending == "raise" and not frame.returned and len(self.clues) == clues_before:
            reason = f"it calls {names[0]}, which only raises an error as far as its source can be followed"
            self.clues.append(Unknown("not-followed", reason, "functions", names[0]))
        return frame.yielded or one_of([*frame.returned, *([None] if ending == "on" else [])])

    def _dotted_names(self, function: Function, args: list[Any]) -> list[str]:
        name = getattr(function.node, "name", "<lambda>")
        receiver = args[0] if args and function.owner and self.knowledge.functions else None
        owners = [function.owner, *(self.lineage(receiver.kind) if isinstance(receiver, Instance) else ())]
        places = [(owner.scope.module, f"{owner.node.name}.{name}") for owner in owners if isinstance(owner, Class)]
        return [
            f"{module}.{inner}"
            for path, inner in places or [(function.scope.module, name)]
            for module in self.modules.names_of(path)
        ]


def _parameters(function: Function, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    signature = function.node.args
    ordered = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    names = [*ordered, *(kwonlyarg.arg for kwonlyarg in signature.kwonlyargs)]
    # With `**unknown` any parameter may have been given.
    defaults = {} if UNKNOWN in kwargs and kwargs[UNKNOWN] is not DATA else function.defaults
    bound = {name: kwargs.get(name, defaults.get(name, kwargs.get(UNKNOWN, ANYTHING))) for name in names}
    bound.update(zip(ordered, args, strict=False))
    if signature.vararg:
        bound[signature.vararg.arg] = args[len(ordered) :]
    if signature.kwarg:
        bound[signature.kwarg.arg] = {name: value for name, value in kwargs.items() if name not in names}
    return bound
