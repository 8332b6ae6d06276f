"""Plays a script's effects in order, so that temporary and staging tables collapse."""

import re
from collections.abc import Iterable

from dbt_lineage_guard.code.sql.statements.effects import (
    Create,
    Drop,
    Effect,
    Load,
    Rename,
    ResetSchema,
    Swap,
    Transfer,
    Use,
)
from dbt_lineage_guard.model.access import accesses_to
from dbt_lineage_guard.model.names import UNKNOWN, Name, Relation, is_catalog_table, is_unknown
from dbt_lineage_guard.model.scripts import ScriptLineage, ViewDefinition
from dbt_lineage_guard.model.unknowns import UNKNOWN_TABLE_NAME, Unknown

# Inside quotes, for a program to fill in: `{project}.sales` or [$(database)].
_PLACEHOLDER = re.compile(r"\{\w*\}|\$\(\w+\)")
_TEMPORARY_SCHEMAS = {"_session", "global_temp", "pg_temp"}
# Here a temporary table is in the current schema, and answers to its full name too.
_TEMPORARY_IN_A_SCHEMA = {"mysql", "snowflake"}


def lineage_of(effects: Iterable[Effect], dialect: str, database: str = "", schema: str = "") -> ScriptLineage:
    session = _Session(dialect, database, schema)
    for effect in effects:
        session.apply(effect)
    return session.lineage()


class _Session:
    def __init__(self, dialect: str, database: str, schema: str) -> None:
        self.dialect, self.database = dialect, database
        self.schema = self.first_schema = schema
        self.reads: set[Name] = set()
        self.writes: set[Name] = set()
        self.views: dict[Name, ViewDefinition] = {}
        self.materialized: dict[Name, ViewDefinition] = {}
        self.refreshed: set[Name] = set()
        self.collapsed: set[Name] = set()
        self.unknown: list[Unknown] = []
        self.temporary: set[str] = set()
        # Tables that this script made, and the reads of them, which vanish if the table does.
        self.made: set[Name] = set()
        self.reads_of_made: set[Name] = set()
        self.loaded: set[Name] = set()
        # A rename reads the old table, unless the rows are then dropped unread.
        self.renamed_from: dict[Name, Name] = {}

    def apply(self, effect: Effect) -> None:
        match effect:
            case Transfer(sources, targets, refreshes):
                self.refreshed.update(self.stored(targets) if refreshes else ())
                self.read(sources)
                self.writes.update(self.stored(targets))
            case Create():
                self.create(effect)
            case Load(name):
                self.load(name)
            case Drop(name) if self.is_temporary(name):
                self.temporary.discard(name[-1])
            case Drop(name) if self.qualified(name) in self.loaded - self.reads_of_made:
                pass  # Unread, it is no staging table: it is only dropped when something went wrong.
            case Drop(name):
                self.forget(self.qualified(name))
            case Rename(old, new) if self.is_temporary(old):
                self.temporary = self.temporary - {old[-1]} | {new[-1]}
            case Rename(old, new):
                self.rename(self.qualified(old), self.qualified(new))
            case Swap(first, second):
                self.swap(self.qualified(first), self.qualified(second))
            case Use(database, schema):
                self.database, self.schema = database or self.database, schema or ("" if database else self.schema)
            case ResetSchema():
                self.schema = self.first_schema
            case Unknown():
                self.unknown.append(effect)

    def is_temporary(self, name: Name) -> bool:
        if name[-1].startswith(("#", "@")) or (len(name) > 1 and name[-2].lower() in _TEMPORARY_SCHEMAS):
            return True
        return name[-1] in self.temporary and (len(name) == 1 or name[0].lower() == "temp")

    def qualified(self, name: Name) -> Name:
        name = tuple(UNKNOWN if _PLACEHOLDER.search(part) else part for part in name)
        if len(name) == 1 and (self.schema or self.database) and not is_catalog_table(name):
            name = (self.schema, *name)
        return (self.database, *name) if len(name) == 2 and self.database else name

    def stored(self, names: Iterable[Name]) -> list[Name]:
        return [self.qualified(name) for name in names if name and not self.is_temporary(name)]

    def read(self, names: Iterable[Name]) -> None:
        for name in self.stored(names):
            if name in self.renamed_from:
                self.reads.add(self.renamed_from[name])
            (self.reads_of_made if name in self.made else self.reads).add(name)

    def load(self, given: Name) -> None:
        for name in self.stored([given]):
            self.writes.add(name)
            if name not in self.made and name[-1] != UNKNOWN:
                self.made.add(name)
                self.loaded.add(name)

    def create(self, effect: Create) -> None:
        name = self.qualified(effect.name)
        if effect.kind == "view":
            self.made.add(name)
            self.views[name] = ViewDefinition(name, _known(self.stored(effect.sources)), effect.complete)
            if not effect.complete:
                self.unknown.append(Unknown("run-time", "a view reads tables that are only known at run time"))
            return
        if effect.materialized:
            self.materialized[name] = ViewDefinition(name, _known(self.stored(effect.sources)), effect.complete)
        self.read(effect.sources if effect.kind != "empty" else ())
        own_name = name if self.dialect in _TEMPORARY_IN_A_SCHEMA else effect.name
        if effect.kind == "temporary" and len(own_name) == 1:
            self.temporary.add(effect.name[0])
            self.collapsed.add(effect.name)
        elif effect.kind == "temporary":
            self.made.add(name)
            self.temporary.add(".".join(name))
        elif not self.is_temporary(effect.name):
            self.made.add(name)
            if effect.kind == "table":
                self.writes.add(name)

    def forget(self, name: Name) -> None:
        if name not in self.made:
            return
        self.collapsed.add(name)
        view = self.views.pop(name, None)
        if view and name in self.reads_of_made:
            self.read(view.reads)
        for names in (self.made, self.writes, self.reads_of_made, self.loaded):
            names.discard(name)
        self.temporary.discard(".".join(name))
        self.renamed_from.pop(name, None)

    def rename(self, old: Name, new: Name) -> None:
        origin = self.renamed_from.get(old) if old in self.made else old
        view = self.views.get(old)
        if ".".join(old) in self.temporary:
            self.temporary.add(".".join(new))
        self.forget(old)
        self.made.add(new)
        if view:
            self.views[new] = ViewDefinition(new, view.reads, view.complete)
        else:
            self.writes.add(new)
        if origin:
            self.renamed_from[new] = origin

    def swap(self, first: Name, second: Name) -> None:
        self.writes.update((first, second))
        if not self.made.intersection((first, second)):
            self.reads.update((first, second))

    def lineage(self) -> ScriptLineage:
        for name in [name for name in self.made if ".".join(name) in self.temporary and len(name) > 1]:
            self.forget(name)
        reads = self.reads | self.reads_of_made | set(self.renamed_from.values())
        if any(is_unknown(".".join(name)) for name in (*reads, *self.writes, *self.views)):
            self.unknown.append(UNKNOWN_TABLE_NAME)
        views = tuple(self.views[name] for name in _known(self.views))
        return ScriptLineage(
            (
                *accesses_to(map(Relation.spelled, _known(reads)), "read"),
                *accesses_to(map(Relation.spelled, _known(self.writes)), "write"),
            ),
            views,
            tuple(dict.fromkeys(self.unknown)),
            materialized=tuple(self.materialized[name] for name in _known(self.materialized)),
            refreshed=_known(self.refreshed),
            collapsed=_known(self.collapsed - self.made),
        )


def _known(names: Iterable[Name]) -> tuple[Name, ...]:
    return tuple(sorted({name for name in names if not is_unknown(".".join(name))}))
