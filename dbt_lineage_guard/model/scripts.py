"""What a SQL script does to tables."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from dbt_lineage_guard.model.access import Access, Mode, relations_in
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.definitions import Definition, RoutineCall
from dbt_lineage_guard.model.names import Name, Relation
from dbt_lineage_guard.model.unknowns import Unknown


class ViewDefinition(Struct, frozen=True):
    name: Name
    reads: tuple[Name, ...]
    complete: bool = True
    # It gives rows of one table, with columns under their own names.
    is_plain: bool = False


class ScriptLineage(Struct, frozen=True, omit_defaults=True):
    """Creating a view moves no data, so views are kept apart from `accesses`."""

    accesses: tuple[Access, ...] = ()
    views: tuple[ViewDefinition, ...] = ()
    # Why there may be more than is listed.
    unknown: tuple[Unknown, ...] = ()
    # Materialized views and dynamic tables, which are also written: those that it defines, and those it refreshes.
    materialized: tuple[ViewDefinition, ...] = ()
    refreshed: tuple[Name, ...] = ()
    # The temporary and staging tables that were left out.
    collapsed: tuple[Name, ...] = ()
    definitions: tuple[Definition, ...] = ()
    # Those that were not followed. What each leaves unknown is in `unknown` too.
    calls: tuple[RoutineCall, ...] = ()

    @property
    def reads(self) -> tuple[Name, ...]:
        return self._tables("read")

    @property
    def writes(self) -> tuple[Name, ...]:
        return self._tables("write")

    def _tables(self, mode: Mode) -> tuple[Name, ...]:
        relations = relations_in(self.accesses, mode)
        return tuple(sorted(relation.spelling for relation in relations if not relation.is_location))

    @property
    def is_parsed(self) -> bool:
        """True if nothing is unknown but what its calls do, which the catalog may tell."""
        return set(self.unknown) <= {call.if_missing for call in self.calls}

    @property
    def unreadable(self) -> tuple[Unknown, ...]:
        return tuple(unknown for unknown in self.unknown if unknown.kind == "unreadable")


class SqlText(Struct, frozen=True):
    """A dbt node's query, a task's script or a file of views, with its templates rendered."""

    text: str
    dialect: str
    location: Location
    # Completes a table's name in the text. None for what is no relation of ours, such as the catalog.
    relation_of: Callable[[Name], Relation | None]
    # A dbt node's query fills its relation without naming it.
    builds: Relation | None = None
    node: str | None = None
    job: str | None = None
    # Parts of the real SQL may be missing, since macros write them from the warehouse's answers.
    is_sketch: bool = False


_NOTHING = ScriptLineage()


def merged(lineages: Iterable[ScriptLineage]) -> ScriptLineage:
    """What any of several scripts does."""
    found = [lineage for lineage in lineages if lineage != _NOTHING]
    if not found:
        return _NOTHING
    accesses = dict.fromkeys(access for lineage in found for access in lineage.accesses)
    return ScriptLineage(
        accesses=tuple(sorted(accesses, key=lambda access: (access.mode, access.relation.spelling))),
        views=tuple(dict.fromkeys(view for lineage in found for view in lineage.views)),
        unknown=tuple(dict.fromkeys(unknown for lineage in found for unknown in lineage.unknown)),
        materialized=tuple(dict.fromkeys(view for lineage in found for view in lineage.materialized)),
        refreshed=tuple(sorted({name for lineage in found for name in lineage.refreshed})),
        collapsed=tuple(sorted({name for lineage in found for name in lineage.collapsed})),
        definitions=tuple(dict.fromkeys(item for lineage in found for item in lineage.definitions)),
        calls=tuple(dict.fromkeys(call for lineage in found for call in lineage.calls)),
    )
