"""What a name means on one connection, by its current database, search path and temporary tables."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from dbt_lineage_guard.model.names import UNKNOWN, Name, is_catalog_table, names_a_location

# Inside quotes, for a program to fill in: `{project}.sales` or [$(database)].
_PLACEHOLDER = re.compile(r"\{\w*\}|\$\(\w+\)")
_TEMPORARY_SCHEMAS = {"_session", "global_temp", "pg_temp"}


@dataclass
class Connection:
    database: str
    # Those that it started with, and those that it has now.
    own_schemas: tuple[str, ...]
    schemas: tuple[str, ...]
    temporary: set[str] = field(default_factory=set)
    # Alias -> the database and its default schema.
    attached: dict[str, tuple[str, str]] = field(default_factory=dict)

    def is_temporary(self, name: Name) -> bool:
        if names_a_location(name):
            return False
        if name[-1].startswith(("#", "@")) or (len(name) > 1 and name[-2].lower() in _TEMPORARY_SCHEMAS):
            return True
        return name[-1] in self.temporary and (len(name) == 1 or name[0].lower() == "temp")

    def qualified(self, name: Name, exists: Callable[[Name], bool] | None = None) -> Name:
        """A bare name is in the first schema where it exists, and else in the very first."""
        meanings = self.meanings(name)
        return next(filter(exists, meanings), meanings[0]) if exists and len(meanings) > 1 else meanings[0]

    def meanings(self, name: Name) -> list[Name]:
        if names_a_location(name):
            return [self._with_full_stage(name)]
        name = tuple(UNKNOWN if _PLACEHOLDER.search(part) else part for part in name)
        if len(name) > 1 and name[0] in self.attached:
            database, schema = self.attached[name[0]]
            return [(database, *(schema, *name[1:])[-2:])]
        if len(name) == 1 and (self.schemas or self.database) and not is_catalog_table(name):
            return [self._in_database((schema, *name)) for schema in self.schemas or ("",)]
        return [self._in_database(name)]

    def _in_database(self, name: Name) -> Name:
        return (self.database, *name) if len(name) == 2 and self.database else name

    def _with_full_stage(self, location: Name) -> Name:
        if not location[0].startswith("@") or location[0] == "@~":
            return location
        return "@" + ".".join(filter(None, self.qualified(tuple(location[0][1:].split("."))))), *location[1:]
