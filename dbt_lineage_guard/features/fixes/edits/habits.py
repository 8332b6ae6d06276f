"""How the team makes its sensors, as its DAGs show: with which function or class, arguments and names."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dbt_lineage_guard.features.fixes.changes import SensorTarget
from dbt_lineage_guard.features.fixes.edits.python_files import (
    Function,
    PythonFiles,
    callee_name,
    holds,
    keyword_value,
    texts_in,
)
from dbt_lineage_guard.features.fixes.edits.sensor_helper import SensorHelper, helper_in
from dbt_lineage_guard.features.fixes.edits.source_text import Import
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.settings import SensorSettings

# This many files show a habit as well as all of them would.
_FILES_READ = 40
# How a sensor waits and whom it alerts. Its other arguments say what it waits for, or could let a reader through.
_COPIED = (
    *("mode", "deferrable", "poke_interval", "poll_interval", "timeout", "execution_timeout", "check_existence"),
    *("retries", "retry_delay", "pool", "queue", "priority_weight"),
    *("on_failure_callback", "on_retry_callback", "email", "email_on_failure", "email_on_retry"),
)


class Habits(NamedTuple):
    helper: SensorHelper | None = None
    # The helpers that only their own file can use, by its path.
    local_helpers: Mapping[str, SensorHelper] = {}
    sensor_class: Import | None = None
    # The arguments that most calls of that class share, as source, and the imports that these need.
    arguments: Mapping[str, str] = {}
    imports: frozenset[Import] = frozenset()
    # Such as "await_{dag}_{task}".
    naming: str | None = None

    def helper_for(self, path: str) -> SensorHelper | None:
        return self.local_helpers.get(path, self.helper)

    def name_for(self, target: SensorTarget) -> str | None:
        task = target.tasks[0] if len(target.tasks) == 1 else target.group
        if self.naming is None or task:
            return self.naming and self.naming.format(dag=target.dag, task=task)
        return self.naming.replace("{task}", "" if "{dag}" in self.naming else "{dag}").format(dag=target.dag)


class SensorCall(NamedTuple):
    """The call in a DAG file that makes a sensor."""

    job: Job
    call: ast.Call
    helper: SensorHelper | None


def habits_of(pipeline: Pipeline, files: PythonFiles, settings: SensorSettings) -> Habits:
    by_file: dict[str, list[Job]] = {}
    for job in pipeline.jobs.values():
        if len(job.waits) == 1 and job.waits[0].dates != "trusted":
            by_file.setdefault(job.location.path, []).append(job)
    sensors = [job for path in sorted(by_file)[:_FILES_READ] for job in by_file[path]]
    # A loop that makes a hundred sensors is one example.
    calls = list({found.call: found for job in sensors if (found := sensor_call(job, files))}.values())
    plain = [found for found in calls if not found.helper and found.job.waits[0].dates != "unknown"]
    habits = _of_plain_calls(plain, files)._replace(naming=_naming([found.job for found in calls] or sensors))
    if settings.factory:
        module, _, name = settings.factory.rpartition(".")
        function = files.function_of(module, name)
        return habits._replace(helper=(function and helper_in(function, module)) or SensorHelper(name, module))
    if settings.task_class:
        return habits
    helpers = [found.helper for found in calls if found.helper]
    uses = Counter((helper.module, helper.name) for helper in helpers if helper.module)
    most_used = [key for key, count in uses.most_common(1) if count >= len(plain)]
    return habits._replace(
        helper=next((helper for helper in helpers if (helper.module, helper.name) in most_used), None),
        local_helpers={helper.function.path: helper for helper in helpers if helper.function and not helper.module},
    )


def sensor_call(job: Job, files: PythonFiles) -> SensorCall | None:
    path, line = job.location.path, job.location.line
    tree = files.tree(path)
    statement = next((statement for statement in tree.body if holds(statement, line)), None)
    if statement is None:
        return None
    # A task's line is the innermost in its DAG's file, so for a helper there it is the helper's own.
    if isinstance(statement, ast.FunctionDef) and (local := helper_in(Function(path, statement), None)):
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and callee_name(node) == local.name)
        fitting = [call for call in calls if texts_in(call) >= {job.waits[0].dag}]
        exact = [call for call in fitting if texts_in(call) >= set(job.waits[0].tasks)] or fitting
        return SensorCall(job, exact[0], local) if exact else None
    found = [found for call in _calls_at(statement, line) if (found := _as_a_sensor(job, call, files))]
    named = [one for one in found if texts_in(one.call) >= {job.waits[0].dag, *job.waits[0].tasks}]
    named = named or [one for one in found if job.waits[0].dag in texts_in(one.call)]
    return next(iter(named or found), None)


def _calls_at(node: ast.AST, line: int) -> Iterator[ast.Call]:
    if isinstance(node, ast.Call) and node.lineno == line:
        yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (ast.stmt, ast.expr)) or holds(child, line):
            yield from _calls_at(child, line)


def _as_a_sensor(job: Job, call: ast.Call, files: PythonFiles) -> SensorCall | None:
    path = job.location.path
    function = files.function_called(call.func, path)
    if function is None:
        return SensorCall(job, call, None) if keyword_value(call, "external_dag_id") else None
    if isinstance(call.func, ast.Attribute):
        module = files.module_named(call.func.value, path)
    else:
        module = (files.import_of(callee_name(call), path) or (None,))[0]
    helper = helper_in(function, module)
    return SensorCall(job, call, helper) if helper else None


def _of_plain_calls(calls: Sequence[SensorCall], files: PythonFiles) -> Habits:
    classes = [files.import_of(ast.unparse(found.call.func), found.job.location.path) for found in calls]
    usual = next((imported for imported, _ in Counter(filter(None, classes)).most_common(1)), None)
    examples = [found for found, imported in zip(calls, classes, strict=True) if imported == usual]
    written: dict[tuple[str, str], list[tuple[ast.expr, str]]] = {}
    for found in examples:
        for keyword in found.call.keywords:
            if keyword.arg in _COPIED:
                key = (keyword.arg, ast.unparse(keyword.value))
                written.setdefault(key, []).append((keyword.value, found.job.location.path))
    arguments: dict[str, str] = {}
    imports: set[Import] = set()
    for (name, _), uses in written.items():
        value, path = uses[0]
        needed = [files.import_of(node.id, path) for node in ast.walk(value) if isinstance(node, ast.Name)]
        if 2 * len(uses) > len(examples) and None not in needed and value.lineno == value.end_lineno:
            arguments[name] = files.source(path).text_of(value)
            imports.update(filter(None, needed))
    return Habits(sensor_class=usual, arguments=arguments, imports=frozenset(imports))


def _naming(sensors: Sequence[Job]) -> str | None:
    patterns = Counter(map(_pattern_of, sensors)).most_common(1)
    return next((pattern for pattern, count in patterns if "{" in pattern and 2 * count > len(sensors)), None)


def _pattern_of(sensor: Job) -> str:
    wait, name = sensor.waits[0], sensor.task.rpartition(".")[2]
    parts = {"dag": wait.dag, "task": wait.tasks[0] if len(wait.tasks) == 1 else wait.group or ""}
    for mark, (_, text) in enumerate(ordered := sorted(parts.items(), key=lambda pair: -len(pair[1]))):
        before, found, after = name.rpartition(text) if text else ("", "", "")
        name = f"{before}{chr(mark)}{after}" if found else name
    return name.translate({mark: f"{{{key}}}" for mark, (key, _) in enumerate(ordered)})
