"""Plays a job's effects in order: names are looked up, calls followed, and temporary and staging tables collapse."""

from collections.abc import Iterable
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.statements.catalog import Catalog
from dbt_lineage_guard.code.sql.statements.connection import Connection
from dbt_lineage_guard.code.sql.statements.effects import (
    AttachDatabase,
    Connect,
    Create,
    Drop,
    DropCode,
    Effect,
    Load,
    Read,
    Refresh,
    Rename,
    ResetSchema,
    Swap,
    Use,
    Write,
    dated,
)
from dbt_lineage_guard.code.sql.statements.stored_tables import StoredTables
from dbt_lineage_guard.code.sql.statements.transactions import as_committed
from dbt_lineage_guard.model.access import ANY_DAYS
from dbt_lineage_guard.model.definitions import Alias, Definition, Files, Routine, RoutineCall, TableTrigger
from dbt_lineage_guard.model.names import Name, Namespace, is_unknown
from dbt_lineage_guard.model.scripts import ScriptLineage, ViewDefinition
from dbt_lineage_guard.model.unknowns import UNKNOWN_TABLE_NAME, Unknown

# Here a temporary table is in the current schema, and answers to its full name too.
_TEMPORARY_IN_A_SCHEMA = {"mysql", "snowflake"}
# Here a routine looks for bare names in its own schema, not in its caller's.
_ROUTINES_USE_THEIR_SCHEMA = {"mysql", "oracle", "snowflake", "tsql"}
_DEEPEST_CALL = 40


def lineage_of(effects: Iterable[Effect], namespace: Namespace, catalog: Catalog | None = None) -> ScriptLineage:
    return Session(namespace, catalog or Catalog()).play(effects).lineage()


class Session:
    def __init__(self, namespace: Namespace, catalog: Catalog) -> None:
        self._namespace, self._catalog = namespace, catalog
        self._connection = Connection(namespace.database, namespace.schemas, namespace.schemas)
        self._connections: dict[int, Connection] = {}
        self._tables = StoredTables()
        self._materialized: dict[Name, ViewDefinition] = {}
        self._refreshed: set[Name] = set()
        # Temporary tables that have a full name.
        self._passing: set[Name] = set()
        self._definitions: dict[object, Definition] = {}
        self._unfollowed: dict[RoutineCall, None] = {}
        self._unknown: list[Unknown] = []
        # The bodies that the current statement has run, and how deep among them it is.
        self._ran: set[Routine | TableTrigger] = set()
        self._depth = 0
        # Whatever its names may mean; those that no search path had to choose; and the tables that it made.
        self.mentioned: set[Name] = set()
        self.sure_names: set[Name] = set()
        self.created: set[Name] = set()

    def play(self, effects: Iterable[Effect]) -> "Session":
        for effect in as_committed(effects, self._namespace.dialect, is_routine=self._depth > 0):
            if not self._depth:
                self._ran.clear()
            self._apply(effect)
        return self

    def _apply(self, effect: Effect) -> None:
        if isinstance(effect, (Connect, Use, AttachDatabase, ResetSchema)):
            self._set_up(effect)
        elif isinstance(effect, (Read, Write, Load, Refresh)):
            self._touch(effect)
        elif isinstance(effect, Create):
            self._create(effect)
        elif isinstance(effect, (Drop, Rename, Swap)):
            self._move(effect)
        elif isinstance(effect, RoutineCall):
            self._call(effect)
        elif isinstance(effect, DropCode):
            self._definitions = {key: item for key, item in self._definitions.items() if not _is_dropped(item, effect)}
        elif isinstance(effect, Definition):
            self._define(effect)
        elif isinstance(effect, Unknown):
            self._unknown.append(effect)

    def _set_up(self, effect: Connect | Use | AttachDatabase | ResetSchema) -> None:
        connection = self._connection
        if isinstance(effect, Connect):
            # What DuckDB attaches, it attaches for all connections of the process.
            new = Connection(self._namespace.database, effect.schemas, effect.schemas, attached=connection.attached)
            self._connection = self._connections.setdefault(effect.session, new)
        elif isinstance(effect, Use):
            connection.database = effect.database or connection.database
            connection.schemas = effect.schemas or (() if effect.database else connection.schemas)
        elif isinstance(effect, AttachDatabase):
            connection.attached[effect.alias] = (effect.database, effect.schema)
        else:
            connection.schemas = connection.own_schemas

    def _found(self, name: Name) -> Name:
        found = self._connection.qualified(name, lambda full: full in self._tables.made or self._catalog.has(full))
        self.mentioned.update(self._connection.meanings(name))
        if len(name) > 1 or len(self._connection.schemas) < 2:
            self.sure_names.add(found)
        return found

    def _stored(self, names: Iterable[Name]) -> list[Name]:
        return [self._found(name) for name in names if name and not self._connection.is_temporary(name)]

    def _touch(self, effect: Read | Write | Load | Refresh) -> None:
        for name in self._stored([effect.write.name if isinstance(effect, Load) else effect.name]):
            if isinstance(effect, Read):
                # What a routine has just rebuilt is a step of its work, and no input.
                if not (self._depth and self._tables.has_refilled(name)):
                    self._tables.read(effect._replace(name=name))
            elif isinstance(effect, Refresh):
                self._refreshed.add(name)
                self._tables.write(Write(name, "replace"))
            elif isinstance(effect, Load):
                self._tables.load(effect.write._replace(name=name))
                self.fire_triggers(effect.write)
            else:
                self._tables.write(effect._replace(name=name))
                self.fire_triggers(effect)

    def _create(self, effect: Create) -> None:
        name = self._connection.qualified(effect.name)
        self.sure_names.add(name)
        if effect.kind == "view":
            view = self._tables.views[name] = self._view(name, effect)
            self._tables.made.add(name)
            if not view.complete:
                self._unknown.append(Unknown("run-time", "a view reads tables that are only known at run time"))
            return
        if effect.materialized:
            self._materialized[name] = self._view(name, effect)
        sources: list[Effect] = [*effect.sources, *effect.calls]
        for source in sources if effect.kind != "empty" else ():
            self._apply(source)
        own_name = name if self._namespace.dialect in _TEMPORARY_IN_A_SCHEMA else effect.name
        if effect.kind == "temporary" and len(own_name) == 1:
            self._connection.temporary.add(effect.name[0])
            self._tables.collapsed.add(effect.name)
        elif effect.kind == "temporary":
            self._tables.made.add(name)
            self._passing.add(name)
        elif not self._connection.is_temporary(effect.name):
            self.created.add(name)
            write = Write(name, "replace" if effect.kind == "table" else "empty", (), days=effect.days)
            self._tables.create(write, effect.if_exists)

    def _view(self, name: Name, effect: Create) -> ViewDefinition:
        """A view reads what its functions do, but only when it is itself read."""
        sources, is_complete = self._stored(read.name for read in effect.sources), effect.complete
        if effect.calls:
            inner = Session(self._namespace, self._catalog)
            inner._connection, inner._depth, inner._ran = replace_fields(self._connection), self._depth, set(self._ran)
            called = inner.play(effect.calls).lineage()
            sources += called.reads
            is_complete &= not called.unknown
            self._unknown += called.unknown
            self.mentioned |= inner.mentioned
        return ViewDefinition(name, _known(sources), is_complete, effect.is_plain)

    def _move(self, effect: Drop | Rename | Swap) -> None:
        connection = self._connection
        if isinstance(effect, Swap):
            self._tables.swap(self._found(effect.first), self._found(effect.second))
            return
        given = effect.name if isinstance(effect, Drop) else effect.old
        if connection.is_temporary(given):
            connection.temporary.discard(given[-1])
            connection.temporary.update(effect.new[-1:] if isinstance(effect, Rename) else ())
            return
        old = self._found(given)
        if isinstance(effect, Drop):
            self._tables.drop(old)
        else:
            new = connection.qualified(effect.new)
            self._passing.update([new] if old in self._passing else ())
            self._tables.rename(old, new)
        self._passing.discard(old)

    def _define(self, definition: Definition) -> None:
        """A later definition of one thing replaces the earlier."""
        is_of_a_table = isinstance(definition, TableTrigger)
        name = self._found(definition.name) if is_of_a_table else self._connection.qualified(definition.name)
        detail: object = None
        if isinstance(definition, Alias) and definition.server is None:
            definition = replace(definition, table=self._found(definition.table))
        elif isinstance(definition, Files):
            detail = definition.locations
            definition = replace(definition, locations=tuple(map(self._found, definition.locations)))
        elif isinstance(definition, Routine):
            detail = definition.parameters
        elif isinstance(definition, TableTrigger):
            detail = definition.trigger
        if not is_unknown(".".join(name)):
            self._definitions[type(definition), name, detail] = replace(definition, name=name)

    def _call(self, call: RoutineCall) -> None:
        name = self._connection.qualified(call.name, lambda full: bool(self._catalog.routines(full, None)))
        routines = self._catalog.routines(name, call.argument_count)
        # A key such as `house.*` is for Python, and must not take in the engine's own functions.
        if (routines or call.if_missing) and (entry := self._catalog.entry_for(name)) is not None:
            for effect in self._catalog.described_effects(entry, self._namespace.dialect):
                self._apply(effect)
            return
        if not routines:
            self.mentioned.update(self._connection.meanings(call.name))
            self._unfollowed[call] = None
            self._unknown += filter(None, [call.if_missing])
        for routine in routines:
            has_own_schema = self._namespace.dialect in _ROUTINES_USE_THEIR_SCHEMA
            schemas = routine.schemas or (name[-2:-1] if has_own_schema else ())
            self._run(routine, f"the routine {'.'.join(name[-2:])}", schemas, is_dated=call.is_dated)

    def fire_triggers(self, write: Write) -> None:
        for trigger in self._catalog.triggers(self._found(write.name)):
            if not set(trigger.verbs).isdisjoint(write.verbs):
                added = set(trigger.row_tables) - self._connection.temporary
                self._connection.temporary |= added
                self._run(trigger, f"the trigger {trigger.trigger}", (), is_dated=write.days is not None)
                self._connection.temporary -= added

    def _run(self, code: Routine | TableTrigger, place: str, schemas: tuple[str, ...], *, is_dated: bool) -> None:
        if code in self._ran:
            return
        self._ran.add(code)
        if code.body is None or self._depth >= _DEEPEST_CALL:
            cause = "its language is not SQL" if code.body is None else f"calls go more than {_DEEPEST_CALL} deep"
            self._unknown.append(Unknown("not-followed", cause).within(place))
            return
        effects = self._catalog.effects_of(code.body, self._namespace.dialect, True)
        before, known_unknowns = self._connection.schemas, len(self._unknown)
        self._connection.schemas = schemas or before
        self._depth += 1
        self.play(map(_of_any_days, effects) if is_dated else effects)
        self._depth -= 1
        self._connection.schemas = before if schemas else self._connection.schemas
        self._unknown[known_unknowns:] = [
            gap if gap.place else gap.within(place) for gap in self._unknown[known_unknowns:]
        ]

    def lineage(self) -> ScriptLineage:
        tables = self._tables
        for name in self._passing:
            tables.forget(name)
        accesses = tables.accesses()
        kept = tuple(
            access for access in accesses if access.relation.is_location or not is_unknown(str(access.relation))
        )
        if len(kept) < len(accesses) or len(_known(tables.views)) < len(tables.views):
            self._unknown.append(UNKNOWN_TABLE_NAME)
        return ScriptLineage(
            kept,
            tuple(tables.views[name] for name in _known(tables.views)),
            tuple(dict.fromkeys(self._unknown)),
            materialized=tuple(self._materialized[name] for name in _known(self._materialized)),
            refreshed=_known(self._refreshed),
            collapsed=_known(tables.collapsed - tables.made),
            definitions=tuple(self._definitions.values()),
            calls=tuple(self._unfollowed),
        )


def _is_dropped(definition: Definition, drop: DropCode) -> bool:
    if isinstance(definition, TableTrigger):
        return drop.is_trigger and definition.trigger == drop.name[-1] and drop.table in (None, definition.name[-1])
    return isinstance(definition, Routine) and not drop.is_trigger and definition.name[-len(drop.name) :] == drop.name


def _of_any_days(effect: Effect) -> Effect:
    """The body of a routine that is given a date may use it in any way."""
    return effect._replace(days=effect.days or ANY_DAYS) if isinstance(effect, (Write, Create)) else dated(effect)


def _known(names: Iterable[Name]) -> tuple[Name, ...]:
    return tuple(sorted({name for name in names if not is_unknown(".".join(name))}))
