"""Interprets a probed task: what it does, as clues."""

import json
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from dbt_lineage_guard.code.descriptions import (
    Filler,
    Surroundings,
    applied,
    built_in_operators,
    described_clues,
    entries_fitting,
)
from dbt_lineage_guard.code.fields import FIELD, field_value, holds
from dbt_lineage_guard.code.python.modules import Method, Modules
from dbt_lineage_guard.code.python.state import Knowledge
from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.code.values import DATA, Class, Function, Instance, as_text, one_of, options_of
from dbt_lineage_guard.config.secrets import without_secrets
from dbt_lineage_guard.model.access import Days, Mode
from dbt_lineage_guard.model.airflow import ProbedTask
from dbt_lineage_guard.model.dbt import ServiceJob
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.evidence import (
    Awaited,
    Clue,
    Correction,
    Evidence,
    RemoteWork,
    Role,
    ShellCall,
    SqlUse,
    TableUse,
)
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.job_ids import JobId, dag_of, task_of
from dbt_lineage_guard.model.names import UNKNOWN, is_unknown
from dbt_lineage_guard.model.setting_values import Texts, as_tuple
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.model.stand_in_dates import days_in
from dbt_lineage_guard.model.storage import location_named
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.readers.airflow.assets import table_of
from dbt_lineage_guard.readers.airflow.cosmos import cosmos_commands, is_cosmos, watched_producer
from dbt_lineage_guard.readers.airflow.pulls import with_pulled_values

if TYPE_CHECKING:
    from dbt_lineage_guard.code.python.interpreter import Call

Fields = dict[str, Any]
_ENVIRONMENTS = ("env", "env_vars", "environment")
# A date in one of these says nothing of the rows that a task works on.
_NOT_ARGUMENTS = {*_ENVIRONMENTS, "annotations", "cluster_name", "instance_name", "labels", "name", "python_callable"}


class _Entries(NamedTuple):
    """The entries that apply to one instance of a task."""

    # The nearest class's entry that says what it does, and that class.
    main: Description | None
    of_class: str
    is_users: bool
    # The user's entries that add to what is found, the last word first.
    added: list[Description]

    @property
    def in_order(self) -> list[Description]:
        return [*self.added, *filter(None, [self.main])]


class TaskReader:
    def __init__(
        self, export: DagExport, settings: Settings, environment: Mapping[str, str], files: Repository | None = None
    ) -> None:
        self._settings = settings
        self._tasks = {dag.id: {task.id: task for task in dag.tasks} for dag in export.dags}
        self._around = Surroundings(without_secrets(environment), files or Repository(export.files))
        self.modules = Modules(export, self._around.files)
        self.knowledge = Knowledge(settings.operators, settings.functions, export.variables, self._around)
        self._by_classes: dict[tuple[str, ...], list[tuple[Description, str, bool]]] = {}

    def read(self, job: JobId, task: ProbedTask) -> Evidence:
        """Its clues may hold calls, which are still to be followed."""
        encoded = with_pulled_values(task, lambda name, key: self._pushed(job, name, key))
        instances = [(fields, self._entries(job, task, fields)) for fields in map(self.modules.decode, encoded)]
        first, entries = instances[0]
        found: list[Clue] = []
        if Description() not in entries.added:
            found = [clue for fields, own in instances for clue in self._clues(job, task, fields, own)]
            found += [*_doubts(task, entries.main), *_declared_tables(task)]
        stated = [clue for fields, own in instances for clue in self._stated(fields, own)]
        correction = self._correction(first, entries, len(stated))
        certain = [clue for clue in found if not (correction.settles_unknowns and isinstance(clue, Unknown))]
        return Evidence(
            _role(task, first, entries, [*certain, *stated]),
            (*certain, *stated),
            job,
            only_starts=any(_only_starts(fields, own) for fields, own in instances),
            days=_days_in_arguments(encoded, entries),
            correction=correction,
            code=(json.dumps(encoded), *_source_of(first.get("python_callable"), self.modules)),
            work=tuple(dict.fromkeys(work for pair in instances for work in self._remote_work("work", *pair))),
            awaits=tuple(work for pair in instances for work in self._remote_work("waits_for_work", *pair)),
        )

    def _entries(self, job: JobId, task: ProbedTask, fields: Fields) -> _Entries:
        jobs = self._settings.jobs
        patterns = [job] * (job in jobs) + [pattern for pattern in jobs if fnmatchcase(job, pattern)]
        added = [entry for pattern in patterns if (entry := applied(jobs[pattern], fields))][:1]
        for written, kind, is_users in self._operator_entries(task.classes):
            entry = applied(written, fields)
            if entry and is_users and _only_adds(entry):
                added.append(entry)
            elif entry:
                return _Entries(entry, kind, is_users, added[:2])
        return _Entries(None, "", is_users=False, added=added[:2])

    def _operator_entries(self, classes: tuple[str, ...]) -> list[tuple[Description, str, bool]]:
        """Each entry for one of the classes, the nearest first, with that class and whether it is the user's."""
        if classes not in self._by_classes:
            self._by_classes[classes] = [
                (entry, kind, is_users)
                for kind in classes
                for is_users in (True, False)
                for entry in (entries_fitting(self._settings.operators, kind) if is_users else built_in_operators(kind))
            ]
        return self._by_classes[classes]

    def _pushed(self, job: JobId, name: str, key: str) -> list[str]:
        task = self._tasks.get(dag_of(job), {}).get(name)
        entry = next((entry for entry, _, _ in self._operator_entries(task.classes)), None) if task else None
        if not (task and entry and entry.python) or entry.shell or entry.sql or task.instance_count != 1:
            return [UNKNOWN]
        fields = self.modules.decode(task.instances[0])
        call = self._call(entry.python, fields, _context(dag_of(job), name, fields))
        values = [call.returned] if key == "return_value" else call.pushed.get(key, [])
        # A list that was built in a loop over rows would look complete, so only texts and numbers count.
        return [as_text(option) if isinstance(option, (str, int)) else UNKNOWN for option in options_of(one_of(values))]

    def _call(self, attribute: str, fields: Fields, context: Fields) -> "Call":
        args, kwargs = fields.get("op_args") or [], fields.get("op_kwargs") or {}
        args = args if isinstance(args, list) else [DATA]
        kwargs = kwargs if isinstance(kwargs, dict) and "**" not in kwargs else {UNKNOWN: kwargs}
        callee = field_value(fields, attribute.strip("{}"))
        return self._read_call(callee, args, kwargs, context)

    def _read_call(self, callee: Any, args: list[Any], kwargs: dict[str, Any], context: Fields) -> "Call":
        # It is slow to import, and tasks that run only dbt, shell or SQL do without.
        from dbt_lineage_guard.code.python.interpreter import read_call

        return read_call(callee, args, kwargs, context, self.modules, self.knowledge)

    def _clues(self, job: JobId, task: ProbedTask, fields: Fields, entries: _Entries) -> list[Clue]:
        entry, context = entries.main, _context(dag_of(job), task_of(job), fields)
        if is_cosmos(task.classes) and not entries.is_users:
            return list(cosmos_commands(task.classes, fields))
        clues: list[Clue] = []
        if entry and entry.python:
            call = self._call(entry.python, fields, context)
            clues, fields = list(call.clues), {**fields, "return": call.returned}
        elif entry and entry.names_tables and entries.of_class != task.classes[0]:
            fields = dict(fields)  # A subclass may set its SQL or its command just before it runs.
            clues += [clue for clue in self._overriding_clues(fields, context) if not _is_inherited(clue, entries)]
        if entry:
            folder = next((added.source_folder for added in entries.in_order if added.source_folder), None)
            around = self._around._replace(is_rendered=not entries.is_users)
            described = described_clues(replace(entry, source_folder=folder), fields, around)
            # `super().execute()` has shown the same commands, with less known about them.
            scripts = {clue.script for clue in described if isinstance(clue, ShellCall)}
            clues = [clue for clue in clues if not (isinstance(clue, ShellCall) and clue.script in scripts)]
            clues += self._as_service_job(described, fields, entries)
        if not entries.is_users and not (entry and entry.names_tables):
            clues += self._own_method_clues(task, fields, context, is_known=entry is not None)
        return clues

    def _as_service_job(self, clues: list[Clue], fields: Fields, entries: _Entries) -> Sequence[Clue]:
        """What these services do may be written down in a dbt project."""
        if all(isinstance(clue, Unknown) for clue in clues):
            match self._remote_work("work", fields, entries):
                case [RemoteWork("dbt-cloud" | "fivetran" | "airbyte" as service, names)]:
                    return [ServiceJob(service, names)]
        return clues

    def _overriding_clues(self, fields: Fields, context: Fields) -> list[Clue]:
        kind = fields.get("__class__")
        if not isinstance(kind, Class):
            return []
        own = [name for name in ("pre_execute", "execute") if name in _methods_of(kind)]
        methods = (Method(name, (Instance(kind, fields),)) for name in own)
        calls = [self._read_call(method, [context], {}, context) for method in methods]
        return [clue for call in calls for clue in call.clues]

    def _own_method_clues(self, task: ProbedTask, fields: Fields, context: Fields, *, is_known: bool) -> list[Clue]:
        """An operator of the repository's own is read like any other callable."""
        kind, name = fields.get("__class__"), task.classes[0]
        unknown = Unknown("not-followed", f"the operator {name} is not one that we know", "operators", name)
        methods = _methods_of(kind) if isinstance(kind, Class) else set()
        has_source = bool(methods & {"execute", "poke"})
        if not isinstance(kind, Class) or (is_known and not has_source):
            return [] if is_known else [unknown]
        entry_point = "poke" if _is_sensor(task) and "execute" not in methods else "execute"
        method = Method(entry_point, (Instance(kind, fields),))
        clues = self._read_call(method, [context], {}, context).clues
        found: list[Clue] = [clue for clue in clues if not isinstance(clue, Unknown)]
        if first := next((clue for clue in clues if isinstance(clue, Unknown)), None):
            found.append(replace(unknown, kind=first.kind, cause=first.reason, place=f"the operator {name}"))
        return found if found or has_source else [unknown]

    def _stated(self, fields: Fields, entries: _Entries) -> Iterator[Clue]:
        sides: set[str] = set()
        for entry in entries.added:
            overruled = dict.fromkeys(sides)
            yield from described_clues(replace(entry, **overruled), fields, self._around)
            sides |= {side for side in ("reads", "writes") if getattr(entry, side) is not None}

    def _correction(self, fields: Fields, entries: _Entries, clue_count: int) -> Correction:
        added = entries.added
        fillers = [Filler(entry, fields, self._around) for entry in added]
        sides: dict[Mode, bool] = {
            "read": any(entry.reads is not None for entry in added),
            "write": any(entry.writes is not None for entry in added),
        }
        # Beside tables, a connection is only theirs.
        connections = (
            filler.first(entry.connection)
            for entry, filler in zip(added, fillers, strict=True)
            if not entry.names_tables
        )
        return Correction(
            clue_count,
            replaces=tuple(side for side, is_named in sides.items() if is_named),
            settles_unknowns=any(entry.names_tables or entry.waits_for for entry in added),
            connection=next(filter(None, connections), None),
            write_kind=next((kind for filler in fillers if (kind := filler.write_kind()) != "unknown"), "unknown"),
        )

    def _remote_work(self, key: str, fields: Fields, entries: _Entries) -> list[RemoteWork]:
        for entry in entries.in_order:
            templates: Texts = getattr(entry, key)
            if texts := list(Filler(entry, fields, self._around).texts(templates)):
                return [RemoteWork(texts[0], tuple(name for name in texts[1:] if not is_unknown(name)))]
        return []


def _only_adds(entry: Description) -> bool:
    """Whether a user's entry for an operator leaves the rest to what can be found."""
    details = (entry.only_starts, entry.work, entry.waits_for_work, entry.write_kind, entry.source_folder)
    return not (entry.says_what_runs or entry.unless) and (entry.names_tables or any(details))


def _is_inherited(clue: Clue, entries: _Entries) -> bool:
    """Whether a clue from a subclass's method may come from its base, for which the entry speaks."""
    if entries.is_users:
        return not isinstance(clue, (SqlUse, TableUse))
    if isinstance(clue, Unknown):
        return clue.section != "functions" or clue.subject.startswith("airflow.")
    return isinstance(clue, ShellCall) and not clue.script


def _only_starts(fields: Fields, entries: _Entries) -> bool:
    condition = next((entry.only_starts for entry in entries.in_order if entry.only_starts), False)
    return condition if isinstance(condition, bool) else holds(condition, fields) is True


def _source_of(callee: object, modules: Modules) -> list[str]:
    if not isinstance(callee, Function) or not (module := modules.probed.at(callee.scope.module)):
        return []
    return ["\n".join(module.source.splitlines()[callee.node.lineno - 1 : callee.node.end_lineno])]


def _methods_of(kind: Class) -> set[str]:
    return {getattr(node, "name", "") for node in kind.node.body}


def _context(dag: str, task: str, fields: Fields) -> Fields:
    given = {"params": fields.get("params", {}), "templates_dict": fields.get("templates_dict")}
    return {**given, "dag_id": dag, "task_id": task, UNKNOWN: DATA}


def _is_sensor(task: ProbedTask) -> bool:
    return any(name.endswith(".BaseSensorOperator") for name in task.classes)


def _role(task: ProbedTask, fields: Fields, entries: _Entries, clues: list[Clue]) -> Role:
    chosen = next((entry.role for entry in entries.in_order if entry.role), None)
    is_described = any(not isinstance(clue, Unknown) for clue in clues)
    if chosen and not (chosen == "control" and is_described and any(entry.names_tables for entry in entries.added)):
        return chosen
    if is_cosmos(task.classes):
        return "sensor" if watched_producer(task.classes, fields) else "work"
    only_waits = is_described and all(
        isinstance(clue, Awaited) or (isinstance(clue, TableUse) and clue.access == "guard") for clue in clues
    )
    return "sensor" if _is_sensor(task) or only_waits else "work"


def _attributes_in(entry: Description | None, *keys: str) -> set[str]:
    templates = (template for key in keys for template in as_tuple(getattr(entry, key, None)))
    paths = (path for template in templates for field in FIELD.finditer(template) for path in field[1].split("|"))
    return {path.partition(".")[0] for path in paths}


def _doubts(task: ProbedTask, entry: Description | None) -> list[Unknown]:
    """What the probe noticed while it rendered the attributes that the entry uses."""
    used = _attributes_in(entry, "reads", "writes", "sql", "dbt", "shell", "entry_point")
    return [Unknown("run-time", doubt) for attribute, doubt in task.doubts.items() if attribute in used]


def _days_in_arguments(instances: Sequence[Fields], entries: _Entries) -> Days | None:
    """SQL has days of its own, statement by statement. A variable counts only if the command names it."""
    left_out = _NOT_ARGUMENTS | _attributes_in(entries.main, "sql", "writes_sql")
    text = json.dumps([{key: value for key, value in fields.items() if key not in left_out} for fields in instances])
    used = []
    for given in (fields[key] for fields in instances for key in _ENVIRONMENTS if key in fields):
        pairs = given.items() if isinstance(given, dict) else ()
        if isinstance(given, list):
            pairs = {item.get("name"): item.get("value") for item in given if isinstance(item, dict)}.items()
        used += [str(value) for name, value in pairs if f"${name}" in text or f"${{{name}" in text]
    return days_in(" ".join([text, *used]))


def _declared_tables(task: ProbedTask) -> Iterator[TableUse]:
    for assets, is_written in ((task.inlets, False), (task.outlets, True)):
        for asset in assets:
            if table := table_of(asset):
                yield TableUse(table[0], "write" if is_written else "read", table[1])
            elif "://" in asset.uri and location_named(asset.uri):
                yield TableUse(asset.uri, "write" if is_written else "read")
