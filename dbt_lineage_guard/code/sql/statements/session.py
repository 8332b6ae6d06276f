"""Plays a script's effects in order, so that temporary and staging tables collapse."""

import re
from collections.abc import Iterable

from dbt_lineage_guard.code.sql.statements.effects import (
    Create,
    Drop,
    Effect,
    Load,
    Read,
    Refresh,
    Rename,
    ResetSchema,
    Swap,
    Use,
    Write,
)
from dbt_lineage_guard.code.sql.statements.net_writes import net_writes
from dbt_lineage_guard.code.sql.statements.transactions import as_committed
from dbt_lineage_guard.model.access import Access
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
    for effect in as_committed(effects, dialect):
        session.apply(effect)
    return session.lineage()


class _Session:
    def __init__(self, dialect: str, database: str, schema: str) -> None:
        self.dialect, self.database = dialect, database
        self.schema = self.first_schema = schema
        self.reads: dict[Read, None] = {}
        self.writes: dict[Name, list[Write]] = {}
        # Tables that it dropped or made anew, so that what it then adds is all that they hold.
        self.emptied: set[Name] = set()
        self.views: dict[Name, ViewDefinition] = {}
        self.materialized: dict[Name, ViewDefinition] = {}
        self.refreshed: set[Name] = set()
        self.collapsed: set[Name] = set()
        self.unknown: list[Unknown] = []
        self.temporary: set[str] = set()
        # Tables that this script made, and the reads of them, which vanish if the table does.
        self.made: set[Name] = set()
        self.reads_of_made: dict[Name, dict[Read, None]] = {}
        self.loaded: set[Name] = set()
        # A rename reads the old table, unless the rows are then dropped unread.
        self.renamed_from: dict[Name, Name] = {}

    def apply(self, effect: Effect) -> None:
        match effect:
            case Read():
                self.read([effect])
            case Write():
                self.change(effect)
            case Refresh():
                self.refreshed.update(self.stored([effect.name]))
                self.change(Write(effect.name, "replace"))
            case Create():
                self.create(effect)
            case Load(write):
                self.load(write)
            case Drop(name):
                self.drop(name)
            case Rename(old, new) if self.is_temporary(old):
                self.temporary = self.temporary - {old[-1]} | {new[-1]}
            case Rename(old, new):
                self.rename(self.qualified(old), self.qualified(new))
            case Swap(first, second):
                self.swap(self.qualified(first), self.qualified(second))
            case Use(database, schemas):
                schema = schemas[0] if schemas else ""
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

    def read(self, reads: Iterable[Read]) -> None:
        for read in reads:
            for name in self.stored([read.name]):
                if name in self.renamed_from:
                    self.reads[Read(self.renamed_from[name])] = None
                kept = self.reads_of_made.setdefault(name, {}) if name in self.made else self.reads
                kept[read._replace(name=name)] = None

    def write(self, write: Write) -> None:
        writes = self.writes.setdefault(write.name, [])
        if write.name in self.emptied and write.kind != "amend":
            self.emptied.discard(write.name)
            writes.append(Write(write.name, "empty"))
        writes.append(write)

    def change(self, write: Write) -> None:
        for name in self.stored([write.name]):
            self.write(write._replace(name=name))

    def drop(self, given: Name) -> None:
        name = self.qualified(given)
        if self.is_temporary(given):
            self.temporary.discard(given[-1])
        # Unread, a loaded table is no staging table: it is only dropped when something went wrong.
        elif name not in self.loaded or name in self.reads_of_made:
            self.forget(name)
            self.emptied.add(name)

    def load(self, write: Write) -> None:
        for name in self.stored([write.name]):
            self.write(write._replace(name=name))
            if name not in self.made and name[-1] != UNKNOWN:
                self.made.add(name)
                self.loaded.add(name)

    def create(self, effect: Create) -> None:
        name = self.qualified(effect.name)
        sources = _known(self.stored(read.name for read in effect.sources))
        if effect.kind == "view":
            self.made.add(name)
            self.views[name] = ViewDefinition(name, sources, effect.complete)
            if not effect.complete:
                self.unknown.append(Unknown("run-time", "a view reads tables that are only known at run time"))
            return
        if effect.materialized:
            self.materialized[name] = ViewDefinition(name, sources, effect.complete)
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
                # IF NOT EXISTS fills it on the first run only.
                is_once = effect.if_exists == "keep" and name not in self.emptied
                self.write(Write(name, "unknown" if is_once else "replace", days=effect.days))
            elif effect.if_exists != "keep":
                self.emptied.add(name)

    def forget(self, name: Name) -> None:
        if name not in self.made:
            return
        self.collapsed.add(name)
        view = self.views.pop(name, None)
        if view and name in self.reads_of_made:
            self.read(map(Read, view.reads))
        self.made.discard(name)
        self.loaded.discard(name)
        self.writes.pop(name, None)
        self.reads_of_made.pop(name, None)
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
            self.write(Write(new, "replace"))
        if origin:
            self.renamed_from[new] = origin

    def swap(self, first: Name, second: Name) -> None:
        self.write(Write(first, "replace"))
        self.write(Write(second, "replace"))
        if not self.made.intersection((first, second)):
            self.reads.update(dict.fromkeys((Read(first), Read(second))))

    def lineage(self) -> ScriptLineage:
        for name in [name for name in self.made if ".".join(name) in self.temporary and len(name) > 1]:
            self.forget(name)
        of_made = (read for reads in self.reads_of_made.values() for read in reads)
        reads = dict.fromkeys([*self.reads, *of_made, *map(Read, self.renamed_from.values())])
        if any(is_unknown(".".join(name)) for name in (*(read.name for read in reads), *self.writes, *self.views)):
            self.unknown.append(UNKNOWN_TABLE_NAME)
        views = tuple(self.views[name] for name in _known(self.views))
        return ScriptLineage(
            (
                *(_reading(read) for read in sorted(reads, key=lambda read: read.name) if _known([read.name])),
                *(_writing(write) for name in _known(self.writes) for write in net_writes(self.writes[name])),
            ),
            views,
            tuple(dict.fromkeys(self.unknown)),
            materialized=tuple(self.materialized[name] for name in _known(self.materialized)),
            refreshed=_known(self.refreshed),
            collapsed=_known(self.collapsed - self.made),
        )


def _reading(read: Read) -> Access:
    return Access(Relation.spelled(read.name), "read", slice=read.slice, days=read.days, as_of=read.as_of)


def _writing(write: Write) -> Access:
    relation = Relation.spelled(write.name)
    return Access(relation, "write", write.kind, write.slice, write.days, commits_early=write.commits_early)


def _known(names: Iterable[Name]) -> tuple[Name, ...]:
    return tuple(sorted({name for name in names if not is_unknown(".".join(name))}))
