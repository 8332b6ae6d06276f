"""What a script does to tables that outlast it. Those that it makes and drops again collapse."""

from collections.abc import Iterable

from msgspec.structs import replace

from dbt_lineage_guard.code.sql.statements.effects import Read, Write
from dbt_lineage_guard.code.sql.statements.net_writes import net_writes
from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.names import UNKNOWN, Name, Relation, names_a_location
from dbt_lineage_guard.model.scripts import ViewDefinition


class StoredTables:
    """Every name is already qualified."""

    def __init__(self) -> None:
        self.views: dict[Name, ViewDefinition] = {}
        self.collapsed: set[Name] = set()
        # Tables that this script made, and the reads of them, which vanish if the table does.
        self.made: set[Name] = set()
        self._reads_of_made: dict[Name, dict[Read, None]] = {}
        self._reads: dict[Read, None] = {}
        self._writes: dict[Name, list[Write]] = {}
        self._loaded: set[Name] = set()
        # Dropped, or made without rows, so that what the script then adds is all that they hold.
        self._dropped: set[Name] = set()
        self._new: set[Name] = set()
        # A rename reads the old table, unless the rows are then dropped unread.
        self._renamed_from: dict[Name, Name] = {}

    def read(self, read: Read) -> None:
        if read.name in self._renamed_from:
            self._reads[Read(self._renamed_from[read.name])] = None
        kept = self._reads_of_made.setdefault(read.name, {}) if read.name in self.made else self._reads
        kept[read] = None

    def write(self, write: Write) -> None:
        writes = self._writes.setdefault(write.name, [])
        if write.kind != "amend" and (write.name in self._new or write.name in self._dropped):
            self._new.discard(write.name)
            self._dropped.discard(write.name)
            writes += [Write(write.name, "empty")] if write.kind != "empty" else []
        writes.append(write)

    def has_refilled(self, name: Name) -> bool:
        """Whether it has taken rows out of the table, and then put rows in."""
        return any(write.verbs == ("DELETE", "INSERT") for write in net_writes(self._writes.get(name, ())))

    def load(self, write: Write) -> None:
        self.write(write)
        if write.name not in self.made and write.name[-1] != UNKNOWN and not names_a_location(write.name):
            self.made.add(write.name)
            self._loaded.add(write.name)

    def create(self, write: Write, if_exists: str) -> None:
        """`write` replaces it, or is `empty` if it gets no rows."""
        self.made.add(write.name)
        was_there = if_exists == "replace" or write.name in self._dropped
        if write.kind != "empty":
            # IF NOT EXISTS fills it on the first run only.
            self.write(write if was_there or if_exists == "fail" else write._replace(kind="unknown"))
        elif was_there:
            self.write(write)
        elif if_exists == "fail":
            self._new.add(write.name)

    def drop(self, name: Name) -> None:
        # Unread, a loaded table is no staging table: it is only dropped when something went wrong.
        if name not in self._loaded or name in self._reads_of_made:
            self.forget(name)
            self._dropped.add(name)

    def forget(self, name: Name) -> None:
        if name not in self.made:
            return
        self.collapsed.add(name)
        view = self.views.pop(name, None)
        for source in view.reads if view and name in self._reads_of_made else ():
            self.read(Read(source))
        self.made.discard(name)
        self._loaded.discard(name)
        for by_name in (self._writes, self._reads_of_made, self._renamed_from):
            by_name.pop(name, None)

    def rename(self, old: Name, new: Name) -> None:
        origin = self._renamed_from.get(old) if old in self.made else old
        view = self.views.get(old)
        self.forget(old)
        self.made.add(new)
        if view:
            self.views[new] = replace(view, name=new)
        else:
            self.write(Write(new, "replace"))
        if origin:
            self._renamed_from[new] = origin

    def swap(self, first: Name, second: Name) -> None:
        for name in (first, second):
            self.write(Write(name, "replace"))
        if not self.made.intersection((first, second)):
            self._reads.update(dict.fromkeys((Read(first), Read(second))))

    def accesses(self) -> list[Access]:
        of_made = (read for reads in self._reads_of_made.values() for read in reads)
        reads: Iterable[Read] = dict.fromkeys([*self._reads, *of_made, *map(Read, self._renamed_from.values())])
        writes = (write for name in sorted(self._writes) for write in net_writes(self._writes[name]))
        return [*map(_reading, sorted(reads, key=lambda read: read.name)), *map(_writing, writes)]


def _reading(read: Read) -> Access:
    return Access(Relation.spelled(read.name), "read", slice=read.slice, days=read.days, as_of=read.as_of)


def _writing(write: Write) -> Access:
    relation = Relation.spelled(write.name)
    return Access(relation, "write", write.kind, write.slice, write.days, commits_early=write.commits_early)
