"""Interprets a probed task: what it does, as clues."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product
from math import prod
from typing import Any

from msgspec.structs import replace

from dbt_lineage_guard.code.descriptions import FIELD, Surroundings, built_in, described_clues, entry_for, field_value
from dbt_lineage_guard.code.python.interpreter import Call, read_call
from dbt_lineage_guard.code.python.library_calls import Knowledge
from dbt_lineage_guard.code.python.modules import Method, Modules
from dbt_lineage_guard.code.repository import Repository
from dbt_lineage_guard.code.values import DATA, MAX_ALTERNATIVES, Class, Instance, as_text, one_of, options_of
from dbt_lineage_guard.config.environment import without_secrets
from dbt_lineage_guard.model.airflow import PULL_MARK, ProbedTask
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.evidence import Awaited, Clue, Evidence, Role, SqlUse, TableUse, without_repeats
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.job_ids import JobId, dag_of
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.model.settings import Settings
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.readers.airflow.assets import table_of
from dbt_lineage_guard.readers.airflow.cosmos import cosmos_command, is_cosmos, watched_producer


class TaskReader:
    def __init__(
        self, export: DagExport, settings: Settings, environment: Mapping[str, str], files: Repository | None = None
    ) -> None:
        self._settings = settings
        self.modules = Modules(export)
        self._dags = {dag.id: dag for dag in export.dags}
        around = Surroundings(without_secrets(environment), files or Repository(export.files))
        self.knowledge = Knowledge(settings.operators, settings.functions, export.variables, around)
        self._entries: dict[tuple[str, ...], tuple[Description | None, bool]] = {}

    def read(self, job: JobId, task: ProbedTask) -> Evidence:
        entry, is_users = self._entry(task.classes)
        job_entry = self._job_entry(job)
        instances = [self.modules.decode(instance) for instance in self._with_pulled_values(job, task)]
        clues: list[Clue] = []
        if not (job_entry and (job_entry.names_tables or job_entry == Description())):
            clues += [clue for fields in instances for clue in self._clues(task, fields, entry, is_users=is_users)]
            clues = [*_explained(clues, task, entry), *_declared_tables(task)]
        if job_entry:
            clues = [
                _on_connection(clue, job_entry.connection)
                for clue in clues
                if not (job_entry.waits_for and isinstance(clue, Unknown))
            ]
            clues += [
                clue for fields in instances for clue in described_clues(job_entry, fields, self.knowledge.around)
            ]
        return Evidence(_role(task, instances[0], [job_entry, entry], clues), without_repeats(clues))

    def _with_pulled_values(self, job: JobId, task: ProbedTask) -> Sequence[dict[str, Any]]:
        """An instance for each combination of the values that its templates may pull from XCom."""
        if not task.pulls:
            return task.instances
        dag = self._dags.get(dag_of(job))
        tasks = {task.id: task for task in dag.tasks} if dag else {}
        pulls = list(dict.fromkeys(task.pulls))
        choices = [self._pushed(tasks[name], key) if name in tasks else [UNKNOWN] for name, key in pulls]
        if prod(map(len, choices)) > MAX_ALTERNATIVES:
            choices = [[UNKNOWN]] * len(pulls)
        chosen = (dict(zip(pulls, values, strict=True)) for values in product(*choices))
        return [
            _filled(instance, [texts[pull] for pull in task.pulls]) for texts in chosen for instance in task.instances
        ]

    def _pushed(self, task: ProbedTask, key: str) -> list[str]:
        entry, _ = self._entry(task.classes)
        if not (entry and entry.python) or entry.shell or entry.sql or task.instance_count != 1:
            return [UNKNOWN]
        call = self._call(entry.python, self.modules.decode(task.instances[0]))
        values = [call.returned] if key == "return_value" else call.pushed.get(key, [])
        # A list that was built in a loop over rows would look complete, so only texts and numbers count.
        return [as_text(option) if isinstance(option, (str, int)) else UNKNOWN for option in options_of(one_of(values))]

    def _call(self, attribute: str, fields: dict[str, Any]) -> Call:
        args, kwargs = fields.get("op_args") or [], fields.get("op_kwargs") or {}
        args = args if isinstance(args, list) else [DATA]
        kwargs = kwargs if isinstance(kwargs, dict) and "**" not in kwargs else {UNKNOWN: kwargs}
        callee = field_value(fields, attribute.strip("{}"))
        return read_call(callee, args, kwargs, _context(fields), self.modules, self.knowledge)

    def _job_entry(self, job: str) -> Description | None:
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
        if entry and entry.python:
            returned, clues, _ = self._call(entry.python, fields)
            fields = {**fields, "return": returned}
        elif entry and entry.names_tables and not is_users:
            fields = dict(fields)  # A subclass may set its SQL or its command just before it runs.
            clues += self._overriding_clues(fields)
        if entry:
            clues += described_clues(entry, fields, self.knowledge.around)
        if not is_users and not (entry and entry.names_tables):
            clues += self._own_method_clues(task, fields, is_known=entry is not None)
        return clues

    def _overriding_clues(self, fields: dict[str, Any]) -> list[Clue]:
        kind, context = fields.get("__class__"), _context(fields)
        if not isinstance(kind, Class):
            return []
        own = [name for name in ("pre_execute", "execute") if name in {getattr(n, "name", "") for n in kind.node.body}]
        methods = (Method(name, (Instance(kind, fields),)) for name in own)
        calls = [read_call(method, [context], {}, context, self.modules, self.knowledge) for method in methods]
        # What it inherits is described by the entry, and is not unknown.
        return [clue for call in calls for clue in call.clues if not isinstance(clue, Unknown)]

    def _own_method_clues(self, task: ProbedTask, fields: dict[str, Any], *, is_known: bool) -> list[Clue]:
        """An operator of the repository's own is read like any other callable."""
        kind = fields.get("__class__")
        unknown = Unknown(
            "not-followed", f"the operator {task.classes[0]} is not one that we know", "operators", task.classes[0]
        )
        methods = {getattr(node, "name", "") for node in kind.node.body} if isinstance(kind, Class) else set()
        if not isinstance(kind, Class) or (is_known and not methods & {"execute", "poke"}):
            return [] if is_known else [unknown]
        method = Method(
            "poke" if _is_sensor(task) and "execute" not in methods else "execute", (Instance(kind, fields),)
        )
        context, has_source = _context(fields), bool(methods & {"execute", "poke"})
        clues = read_call(method, [context], {}, context, self.modules, self.knowledge).clues
        found: list[Clue] = [clue for clue in clues if not isinstance(clue, Unknown)]
        if first := next((clue for clue in clues if isinstance(clue, Unknown)), None):
            found.append(replace(unknown, cause=first.reason, place=f"the operator {task.classes[0]}"))
        return found if found or has_source else [unknown]


def _context(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {"params": fields.get("params", {}), "templates_dict": fields.get("templates_dict"), UNKNOWN: DATA}


def _filled(value: Any, pulled: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, pulled) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, pulled) for item in value]
    texts = {str(index): text for index, text in enumerate(pulled)}
    return re.sub(PULL_MARK, lambda mark: texts.get(mark[1], UNKNOWN), value) if isinstance(value, str) else value


def _is_sensor(task: ProbedTask) -> bool:
    return any(name.endswith(".BaseSensorOperator") for name in task.classes)


def _role(task: ProbedTask, fields: Mapping[str, Any], entries: list[Description | None], clues: list[Clue]) -> Role:
    chosen = next((entry.role for entry in entries if entry and entry.role), None)
    is_described = any(not isinstance(clue, Unknown) for clue in clues)
    if chosen and not (chosen == "control" and is_described and entries[0] and entries[0].names_tables):
        return chosen
    if is_cosmos(task.classes):
        return "sensor" if watched_producer(task.classes, fields) else "work"
    only_waits = is_described and all(isinstance(clue, Awaited) for clue in clues)
    return "sensor" if _is_sensor(task) or only_waits else "work"


def _explained(clues: list[Clue], task: ProbedTask, entry: Description | None) -> Iterator[Clue]:
    """Adds what the probe noticed while it rendered the attributes that the entry uses."""
    yield from clues
    templates = [
        text for key in ("reads", "writes", "sql", "dbt", "shell") for text in as_tuple(getattr(entry, key, None))
    ]
    paths = [path for template in templates for match in FIELD.finditer(template) for path in match[1].split("|")]
    used = {path.partition(".")[0] for path in paths}
    yield from (Unknown("run-time", doubt) for attribute, doubt in task.doubts.items() if attribute in used)


def _declared_tables(task: ProbedTask) -> Iterator[TableUse]:
    for inlet in filter(None, map(table_of, task.inlets)):
        yield TableUse(inlet[0], "read", inlet[1])
    for outlet in filter(None, map(table_of, task.outlets)):
        yield TableUse(outlet[0], "write", outlet[1])


def _on_connection(clue: Clue, connection: str | None) -> Clue:
    if connection and isinstance(clue, (SqlUse, TableUse)):
        return replace(clue, place=replace(clue.place, connection=connection))
    return clue
