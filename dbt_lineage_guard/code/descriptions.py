"""Applies an `operators`, `functions` or `jobs` entry to the values that its `{field}`s name."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from dbt_lineage_guard.code.fields import MissingFieldError, TextKind, field_value, fill, holds
from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.code.sql_files import is_sql_path, sql_in
from dbt_lineage_guard.code.values import as_data, as_text
from dbt_lineage_guard.model.access import WriteKind
from dbt_lineage_guard.model.entries import Case, Description
from dbt_lineage_guard.model.evidence import Awaited, Clue, Commits, Place, Removal, ShellCall, SqlUse, TableUse
from dbt_lineage_guard.model.names import UNKNOWN, dialect_named, is_unknown, search_path_in
from dbt_lineage_guard.model.setting_values import Texts, as_tuple
from dbt_lineage_guard.model.stand_in_dates import days_in
from dbt_lineage_guard.model.unknowns import Unknown

# What libraries call each kind of write. A write that fails unless its table is empty fills it, like a replacement.
_WRITE_KINDS: dict[str, WriteKind] = {
    **dict.fromkeys(("replace", "overwrite", "write_truncate", "write_truncate_data", "write_empty"), "replace"),
    **dict.fromkeys(("merge", "upsert", "overwrite_partitions"), "merge"),
    **dict.fromkeys(("append", "write_append"), "append"),
    "amend": "amend",
    "empty": "empty",
}
_ENVIRONMENT = (
    "env|env_vars|environment|environment_variables|full_pod_spec.spec.containers.0.env"
    "|overrides.containerOverrides.0.environment|overrides.container_overrides.0.env|container_overrides.environment"
)
_EMPTY_OPTION = r" --(args|indirect-selection|project-dir|selector|target|vars)(?=\s+--|\s*$)"
_NO_KEYS = asdict(Case())


class Surroundings(NamedTuple):
    environment: Mapping[str, str]
    files: Repository
    # Airflow has rendered the fields, so braces that are left in them are plain text.
    is_rendered: bool = False

    def lookup(self, path: str) -> str | None:
        return self.files.text(path)


@cache
def built_in(section: Literal["operators", "functions"]) -> dict[str, Description]:
    """Our own files need no careful errors, and PyYAML reads them ten times as fast as ruamel does."""
    return msgspec.yaml.decode(Path(__file__).with_name(f"{section}.yml").read_bytes(), type=dict[str, Description])


def names_match(key: str, dotted: str) -> bool:
    """`house.Export` matches `house.operators.Export`, since packages re-export their modules' names."""
    if "*" in key:
        return fnmatchcase(dotted, key)
    if not key.endswith(dotted[dotted.rfind(".") + 1 :]):  # Nearly every call ends here.
        return False
    *wanted, name = key.split(".")
    *path, last = dotted.split(".")

    def within(short: list[str], long: list[str]) -> bool:
        remaining = iter(long)
        return all(part in remaining for part in short)

    # A module is also known by a shorter name when its own folder is on Python's path.
    return name == last and (within(wanted, path) or (bool(path) and wanted[-len(path) :] == path))


def entry_for(entries: Mapping[str, Description], names: Iterable[str]) -> Description | None:
    return next((entry for name in names for entry in entries_fitting(entries, name)), None)


def entries_fitting(entries: Mapping[str, Description], name: str) -> list[Description]:
    """A key that names it outranks a pattern, wherever the two stand."""
    keys = [key for key in entries if names_match(key, name)]
    return [entries[key] for key in sorted(keys, key=lambda key: "*" in key)]


@cache
def built_in_operators(name: str) -> list[Description]:
    return entries_fitting(built_in("operators"), name)


@cache
def built_in_function(name: str) -> Description | None:
    return entry_for(built_in("functions"), [name])


def applied(entry: Description, fields: Mapping[str, Any]) -> Description | None:
    """The entry with the keys of its fitting case, or None if it says nothing about a task with these fields."""
    if entry.when is None and not entry.cases:
        return entry
    fits = holds(entry.when or {}, fields)
    if fits is False:
        return None
    plain = replace(entry, when=None, cases=())
    for case in entry.cases:
        if (case_fits := holds(case.when or {}, fields)) is None and case.names_tables:
            fits = None
        elif case_fits and fits:
            keys = {key: value for key, value in asdict(case).items() if value != _NO_KEYS[key] and key != "when"}
            return replace(plain, **keys)
    if fits is None:
        return Description(reads=(), unknown="which case of its description applies is only known at run time")
    needs_a_case = any(case.names_tables for case in entry.cases) and not (plain.names_tables or plain.unknown)
    return None if needs_a_case else plain


def described_clues(
    entry: Description,
    fields: Mapping[str, Any],
    around: Surroundings,
    held: Place | None = None,
    *,
    as_function: bool = False,
) -> list[Clue]:
    """Returns what the entry says of a task or a call with these fields.

    `held` is the connection that a call's own arguments hold. A function's role is not its task's, so with
    `as_function` it decides how the tables are used.
    """
    fitting = applied(entry, fields)
    if fitting is None:
        return [Unknown("not-followed", "no case of its description applies")]
    filler = Filler(fitting, fields, around)
    if filler.first(fitting.unless):
        return []
    clues = [*filler.clues(held or Place(), as_function=as_function), *filler.missing]
    return clues or ([Unknown("not-followed", fitting.unknown)] if fitting.unknown else [])


class Filler:
    """One entry with one set of fields."""

    def __init__(self, entry: Description, fields: Mapping[str, Any], around: Surroundings) -> None:
        self._entry, self._fields, self._around = entry, fields, around
        self.missing: list[Unknown] = []

    def texts(self, templates: Texts | None, kind: TextKind = "name") -> Iterator[str]:
        for template in as_tuple(templates):
            try:
                yield from fill(template, self._fields, kind)
            except MissingFieldError as error:
                self.missing.append(Unknown("run-time", f"its description uses {{{error}}}, which has no value"))

    def first(self, templates: Texts | None) -> str | None:
        return next(self.texts(templates), None)

    def write_kind(self) -> WriteKind:
        return _WRITE_KINDS.get((self.first(self._entry.write_kind) or "").lower(), "unknown")

    def clues(self, held: Place, *, as_function: bool) -> Iterator[Clue]:
        entry, place = self._entry, self._place(held)
        target = place
        if entry.writes_connection:
            target = Place(self.first(entry.writes_connection), database=self.first(entry.writes_database))
        yield from self._sql(entry.sql, place)
        yield from self._sql(entry.writes_sql, target)
        for name in self.texts(None if self.first(entry.reads_unless) else entry.reads):
            yield TableUse(name, self._way_of_reading(name, as_function=as_function), place, entry.exact_names)
        for name in self.texts(entry.writes):
            kind = "unknown" if "://" in name else self.write_kind()
            yield TableUse(name, "write", target, entry.exact_names, kind)
        yield from self._sql(entry.sql_after, target)
        yield from map(Removal, self.texts(entry.removes))
        yield from (Awaited(name, place) for name in self.texts(entry.waits_for))
        yield from self._commands(place if entry.connection else Place())

    def _place(self, held: Place) -> Place:
        entry = self._entry
        connection = self.first(entry.connection)
        inherited = Place() if connection else held
        options = as_text(field_value(self._fields, "runtime_parameters|hook_params.options"))
        return Place(
            connection or held.connection,
            dialect_named(self.first(entry.dialect) or "") or held.dialect,
            self.first(entry.database) or inherited.database,
            search_path_in(options) or self.first(entry.schema) or inherited.schema,
        )

    def _way_of_reading(self, name: str, *, as_function: bool) -> Literal["read", "guard", "inspect"]:
        if self._entry.passes_on_old_files and "://" in name and not (days_in(name) or is_unknown(name)):
            return "inspect"
        role = self._entry.role if as_function else None
        return "guard" if role == "sensor" else "inspect" if role == "test" else "read"

    def _sql(self, templates: Texts | None, place: Place) -> Iterator[Clue]:
        commits: Commits = "session"
        if self._fields.get("autocommit") is True:
            commits = "statement" if self._fields.get("split_statements") is True else "script"
        for given in self.texts(templates, "sql"):
            text = self._around.lookup(given.strip()) if is_sql_path(given) else given
            if text is None:
                yield Unknown("not-followed", f"it runs {given.strip()}, which was not found")
                continue
            params = as_data(self._fields.get("params"))
            is_final = self._around.is_rendered and not is_sql_path(given)
            scripts = [text] if is_final else sql_in(text, params if isinstance(params, dict) else None)
            yield from (SqlUse(script, place, commits=commits) for script in scripts)

    def _commands(self, place: Place) -> Iterator[ShellCall]:
        entry, fields = self._entry, self._fields
        if entry.dbt is None and entry.shell is None:
            return
        scripts = [_dbt_line(line) for line in self.texts(entry.dbt, "dbt")]
        given = list(self.texts(entry.shell, "shell"))
        folder = field_value(fields, "cwd|working_dir|full_pod_spec.spec.containers.0.working_dir")
        call = ShellCall(
            "",
            tuple(self._environment().items()),
            folder if isinstance(folder, str) else None,
            place=place,
            source_folder=self.first(entry.source_folder),
        )
        if entry.image is None:
            image = field_value(fields, "image")
            call = replace(call, image=None if image is None else as_text(image))
        else:
            entry_point = next(self.texts(entry.entry_point, "shell"), None)
            given = [f"{entry_point or ''} {arguments}".strip() for arguments in given or [""]]
            call = replace(call, image=self.first(entry.image) or "", uses_entry_point=entry_point is None)
        yield from (replace(call, script=script, uses_entry_point=False) for script in scripts)
        yield from (replace(call, script=script) for script in given)

    def _environment(self) -> dict[str, str]:
        given = field_value(self._fields, _ENVIRONMENT)
        if isinstance(given, list):
            given = {item.get("name"): item.get("value", UNKNOWN) for item in given if isinstance(item, dict)}
        own = {str(name): as_text(value) for name, value in given.items()} if isinstance(given, dict) else {}
        return {**self._around.environment, **own}


def _dbt_line(line: str) -> str:
    """Starts it with `dbt`, and drops the options whose fields had no value."""
    return re.sub(_EMPTY_OPTION, "", re.sub(r"^\s*(dbt\s)?", "dbt ", line, count=1))
