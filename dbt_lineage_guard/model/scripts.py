"""What a SQL script does to tables."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.names import Name, Relation


class ViewDefinition(Struct, frozen=True):
    name: Name
    reads: tuple[Name, ...]
    complete: bool = True


class ScriptLineage(Struct, frozen=True, omit_defaults=True):
    """Creating a view moves no data, so views are kept apart from `reads` and `writes`."""

    reads: tuple[Name, ...] = ()
    writes: tuple[Name, ...] = ()
    views: tuple[ViewDefinition, ...] = ()
    # Why there may be more than is listed.
    unknown: tuple[str, ...] = ()
    # Materialized views and dynamic tables, which are also in `writes`: those that it defines, and those it refreshes.
    materialized: tuple[ViewDefinition, ...] = ()
    refreshed: tuple[Name, ...] = ()
    # The temporary and staging tables that were left out.
    collapsed: tuple[Name, ...] = ()

    @property
    def is_unreadable(self) -> bool:
        return any(map(is_about_bad_text, self.unknown))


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


def is_about_bad_text(reason: str) -> bool:
    """Whether something is unknown because it does not parse or render, rather than because it is dynamic."""
    return "cannot be read" in reason or "cannot be rendered" in reason


def merged(lineages: Iterable[ScriptLineage]) -> ScriptLineage:
    """What any of several scripts does."""
    found = list(lineages)
    return ScriptLineage(
        reads=tuple(sorted({name for lineage in found for name in lineage.reads})),
        writes=tuple(sorted({name for lineage in found for name in lineage.writes})),
        views=tuple(dict.fromkeys(view for lineage in found for view in lineage.views)),
        unknown=tuple(dict.fromkeys(reason for lineage in found for reason in lineage.unknown)),
        materialized=tuple(dict.fromkeys(view for lineage in found for view in lineage.materialized)),
        refreshed=tuple(sorted({name for lineage in found for name in lineage.refreshed})),
        collapsed=tuple(sorted({name for lineage in found for name in lineage.collapsed})),
    )
