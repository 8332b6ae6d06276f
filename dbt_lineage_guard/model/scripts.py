"""What a SQL script does to tables."""

from msgspec import Struct

from dbt_lineage_guard.model.names import Name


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
