"""Interprets a probed task: what it does, as clues."""

import posixpath
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from msgspec.structs import replace

from dbt_lineage_guard.model.airflow import DagExport, ProbedTask
from dbt_lineage_guard.model.evidence import Awaited, Clue, Evidence, Gap, Role, SqlUse, TableUse, distinct
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.settings import Description, Settings, each
from dbt_lineage_guard.readers.airflow.assets import table_of
from dbt_lineage_guard.readers.airflow.callables.interpreter import read_call
from dbt_lineage_guard.readers.airflow.callables.library_calls import Knowledge
from dbt_lineage_guard.readers.airflow.callables.modules import Method, Modules
from dbt_lineage_guard.readers.airflow.cosmos import cosmos_command, is_cosmos, watched_producer
from dbt_lineage_guard.readers.airflow.descriptions import (
    FIELD,
    Surroundings,
    built_in,
    described_clues,
    entry_for,
    field_value,
)
from dbt_lineage_guard.readers.airflow.values import DATA, Class, Instance


class TaskReader:
    def __init__(self, export: DagExport, settings: Settings, environment: Mapping[str, str]) -> None:
        self._files, self._settings = export.files, settings
        self._modules = Modules(export)
        around = Surroundings(environment, self._file_named)
        self._knowledge = Knowledge(settings.operators, settings.functions, export.variables, around)
        self._entries: dict[tuple[str, ...], tuple[Description | None, bool]] = {}

    def read(self, job: str, task: ProbedTask) -> Evidence:
        entry, is_users = self._entry(task.classes)
        last_word = self._last_word(job)
        instances = [self._modules.decode(instance) for instance in task.instances]
        clues: list[Clue] = []
        if not (last_word and last_word.names_tables):
            clues += [clue for fields in instances for clue in self._clues(task, fields, entry, is_users=is_users)]
            clues = [*_explained(clues, task, entry), *_declared_tables(task)]
        if last_word:
            clues = [
                _on_connection(clue, last_word.connection)
                for clue in clues
                if not (last_word.waits_for and isinstance(clue, Gap))
            ]
            clues += [
                clue for fields in instances for clue in described_clues(last_word, fields, self._knowledge.around)
            ]
        return Evidence(_role(task, instances[0], [last_word, entry], clues), distinct(clues))

    def _last_word(self, job: str) -> Description | None:
        jobs = self._settings.jobs
        return jobs.get(job) or next((entry for pattern, entry in jobs.items() if fnmatchcase(job, pattern)), None)

    def _entry(self, classes: tuple[str, ...]) -> tuple[Description | None, bool]:
        """The entry for the nearest class that has one, and whether it is the user's."""
        if classes not in self._entries:
            tables = ((self._settings.operators, True), (built_in("operators"), False))
            found = ((entry_for(table, [name]), is_users) for name in classes for table, is_users in tables)
            self._entries[classes] = next((pair for pair in found if pair[0] is not None), (None, False))
        return self._entries[classes]

    def _clues(
        self, task: ProbedTask, fields: dict[str, Any], entry: Description | None, *, is_users: bool
    ) -> list[Clue]:
        if is_cosmos(task.classes) and not is_users:
            return [command] if (command := cosmos_command(fields)) else []
        clues: list[Clue] = []
        context = {"params": fields.get("params", {}), "templates_dict": fields.get("templates_dict"), UNKNOWN: DATA}
        if entry and entry.python:
            callee = field_value(fields, entry.python.strip("{}"))
            args, kwargs = fields.get("op_args") or [], fields.get("op_kwargs") or {}
            args = args if isinstance(args, list) else [DATA]
            kwargs = kwargs if isinstance(kwargs, dict) and "**" not in kwargs else {UNKNOWN: kwargs}
            returned, clues = read_call(callee, args, kwargs, context, self._modules, self._knowledge)
            fields = {**fields, "return": returned}
        if entry:
            clues += described_clues(entry, fields, self._knowledge.around)
        if not is_users and not (entry and entry.names_tables):
            clues += self._own_method_clues(task, fields, context, is_known=entry is not None)
        return clues

    def _own_method_clues(
        self, task: ProbedTask, fields: dict[str, Any], context: dict[str, Any], *, is_known: bool
    ) -> list[Clue]:
        """An operator of the repository's own is read like any other callable."""
        kind = fields.get("__class__")
        unknown = Gap(f"the operator {task.classes[0]} is not one that we know", "operators", task.classes[0])
        methods = {getattr(node, "name", "") for node in kind.node.body} if isinstance(kind, Class) else set()
        if not isinstance(kind, Class) or (is_known and not methods & {"execute", "poke"}):
            return [] if is_known else [unknown]
        method = Method(
            "poke" if _is_sensor(task) and "execute" not in methods else "execute", (Instance(kind, fields),)
        )
        _, clues = read_call(method, [context], {}, context, self._modules, self._knowledge)
        found: list[Clue] = [clue for clue in clues if not isinstance(clue, Gap)]
        return found if found and len(found) == len(clues) else [*found, unknown]

    def _file_named(self, path: str) -> str | None:
        """The file whose path shares the longest ending with one that may start anywhere."""
        wanted = posixpath.normpath(path).split("/")[::-1]

        def shared(file: str) -> int:
            return len(posixpath.commonprefix([wanted, file.split("/")[::-1]]))

        best = max(map(shared, self._files), default=0)
        matches = {text for file, text in self._files.items() if best and shared(file) == best}
        return matches.pop() if len(matches) == 1 else None


def _is_sensor(task: ProbedTask) -> bool:
    return any(name.endswith(".BaseSensorOperator") for name in task.classes)


def _role(task: ProbedTask, fields: Mapping[str, Any], entries: list[Description | None], clues: list[Clue]) -> Role:
    chosen = next((entry.role for entry in entries if entry and entry.role), None)
    is_described = any(not isinstance(clue, Gap) for clue in clues)
    if chosen and not (chosen == "control" and is_described and entries[0] and entries[0].names_tables):
        return chosen
    if is_cosmos(task.classes):
        return "sensor" if watched_producer(task.classes, fields) else "work"
    only_waits = is_described and all(isinstance(clue, Awaited) for clue in clues)
    return "sensor" if _is_sensor(task) or only_waits else "work"


def _explained(clues: list[Clue], task: ProbedTask, entry: Description | None) -> Iterator[Clue]:
    """Adds what the probe noticed while it rendered the attributes that the entry uses."""
    yield from clues
    templates = [text for key in ("reads", "writes", "sql", "dbt", "shell") for text in each(getattr(entry, key, None))]
    paths = [path for template in templates for match in FIELD.finditer(template) for path in match[1].split("|")]
    used = {path.partition(".")[0] for path in paths}
    yield from (Gap(doubt) for attribute, doubt in task.doubts.items() if attribute in used)


def _declared_tables(task: ProbedTask) -> Iterator[TableUse]:
    for inlet in filter(None, map(table_of, task.inlets)):
        yield TableUse(inlet[0], "read", inlet[1])
    for outlet in filter(None, map(table_of, task.outlets)):
        yield TableUse(outlet[0], "write", outlet[1])


def _on_connection(clue: Clue, connection: str | None) -> Clue:
    if connection and isinstance(clue, (SqlUse, TableUse)):
        return replace(clue, place=replace(clue.place, connection=connection))
    return clue
