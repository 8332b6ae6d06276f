"""What the DDL of a whole project defines, by full name."""

from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import get_args

from dbt_lineage_guard.code.sql.statements.effects import Effect, Load, Read, Write
from dbt_lineage_guard.model.access import Slice, WriteKind
from dbt_lineage_guard.model.definitions import (
    Alias,
    Definition,
    Files,
    PartitionKey,
    Routine,
    Server,
    Stage,
    TableTrigger,
)
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.names import Name, Relation, parse_name
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.stand_in_dates import undated
from dbt_lineage_guard.model.storage import below

# Takes a script, its dialect, and whether it is the body of a routine.
EffectsOf = Callable[[str, str, bool], list[Effect]]


class Catalog:
    def __init__(self, described: Mapping[str, Description] | None = None, effects_of: EffectsOf | None = None) -> None:
        """`described` are the entries under `functions`, some of which may be for routines."""
        self._described = {key.lower(): entry for key, entry in (described or {}).items()}
        # The tables and views that are known to exist, among which a search path chooses.
        self.relations: set[Relation] = set()
        # Those that a job creates as tables, whatever a file says.
        self.tables: set[Relation] = set()
        self.aliases: dict[Relation, Alias] = {}
        self.files: dict[Relation, tuple[Name, ...]] = {}
        self._routines: dict[Relation, dict[Routine, None]] = {}
        self._routine_names: set[str] = set()
        self._triggers: dict[Relation, dict[TableTrigger, None]] = {}
        self._partition_keys: dict[Relation, str] = {}
        self._servers: dict[str, str] = {}
        self._stages: dict[str, Relation] = {}
        self.effects_of = effects_of or cache(parsed_effects)

    def add(self, definitions: Iterable[Definition]) -> None:
        """Of two routines with one name, either may be the current one, so both count."""
        for definition in definitions:
            key = Relation.spelled(definition.name)
            match definition:
                case Routine():
                    self._routines.setdefault(key, {})[definition] = None
                    self._routine_names.add(key.name)
                case TableTrigger():
                    self._triggers.setdefault(key, {})[definition] = None
                case Alias():
                    self.aliases[key] = definition
                case Files():
                    self.files[key] = tuple(dict.fromkeys((*self.files.get(key, ()), *definition.locations)))
                case PartitionKey():
                    self._partition_keys[key] = definition.column
                case Server():
                    self._servers[key.name] = definition.database
                case Stage():
                    self._stages[f"@{key}"] = Relation(*definition.location)

    def has(self, name: Name) -> bool:
        key = Relation.spelled(name)
        return key in self.relations or key in self.aliases or key in self.files

    def routines(self, name: Name, argument_count: int | None) -> list[Routine]:
        """The overloads that a call may mean."""
        overloads = list(self._routines.get(Relation.spelled(name), ()))
        return [routine for routine in overloads if _accepts(routine, argument_count)] or overloads

    def entry_for(self, name: Name) -> Description | None:
        dotted = ".".join(name[-2:]).lower()
        return next((entry for key, entry in self._described.items() if fnmatchcase(dotted, key)), None)

    def described_effects(self, entry: Description, dialect: str) -> list[Effect]:
        kinds: list[WriteKind] = [kind for kind in get_args(WriteKind) if kind in as_tuple(entry.write_kind)]
        kind: WriteKind = kinds[0] if kinds else "unknown"
        return [
            *(effect for script in as_tuple(entry.sql) for effect in self.effects_of(script, dialect, True)),
            *(Read(parse_name(name, dialect)) for name in as_tuple(entry.reads)),
            *(Load(Write(parse_name(name, dialect), kind), is_in_order=False) for name in as_tuple(entry.writes)),
        ]

    @property
    def has_code(self) -> bool:
        return bool(self._routines or self._triggers or self._described)

    def has_routine_named(self, name: str) -> bool:
        return name in self._routine_names

    def triggers(self, name: Name) -> list[TableTrigger]:
        """A table's own, and those of the table that it is a partition of or another name for."""
        tables = [Relation.spelled(name)] if self._triggers else []
        while tables and (behind := self.behind(tables[-1])) and behind not in tables:
            tables.append(behind)
        return [trigger for table in tables for trigger in self._triggers.get(table, ())]

    def has_trigger(self, relation: Relation) -> bool:
        return relation in self._triggers

    def behind(self, relation: Relation) -> Relation | None:
        """The table whose rows an alias has. None also for a foreign table whose server is not defined."""
        alias = self.aliases.get(relation)
        if alias is None or alias.server is None:
            return Relation.spelled(alias.table) if alias else None
        database = self._servers.get(alias.server)
        return Relation(database, alias.table[-2] or relation.schema, alias.table[-1]) if database else None

    def slice_of(self, relation: Relation) -> Slice:
        """No two partitions of a table share a row, whatever their bounds."""
        alias = self.aliases[relation]
        if not alias.is_partition:
            return ()
        parent = Relation.spelled(alias.table)
        column = self._partition_keys.get(parent)
        by_name = (f"partition of {parent}", (undated(str(relation))[0],))
        return tuple(sorted([by_name, (column, alias.values)])) if column and alias.values else (by_name,)

    def unstaged(self, location: Relation) -> Relation:
        """A path in an external stage as the URL that it stands for."""
        url = self._stages.get(location.database)
        return below(url, location.name) if url else location


def _accepts(routine: Routine, argument_count: int | None) -> bool:
    given = [parameter for parameter in routine.parameters if not parameter.startswith("out ")]
    required = [parameter for parameter in given if "=" not in parameter and " default " not in parameter]
    return argument_count is None or len(required) <= argument_count <= len(routine.parameters)


def parsed_effects(script: str, dialect: str, procedural: bool) -> list[Effect]:
    from dbt_lineage_guard.code.sql.statements.scripts import effects_in  # sqlglot is slow to import.

    return list(effects_in(script, dialect, procedural=procedural))
