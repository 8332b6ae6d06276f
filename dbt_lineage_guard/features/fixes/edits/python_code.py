"""The Python for each change, for the user's version of Airflow and in the team's own way."""

import ast
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits import date_functions
from dbt_lineage_guard.features.fixes.edits.freshness_sql import as_template_text, freshness_query
from dbt_lineage_guard.features.fixes.edits.habits import Habits
from dbt_lineage_guard.features.fixes.edits.sensor_helper import SensorHelper
from dbt_lineage_guard.features.fixes.edits.source_text import Import, NoSafeEditError, literal
from dbt_lineage_guard.graphs.sensor_dates import duration
from dbt_lineage_guard.model.airflow import Asset
from dbt_lineage_guard.model.schedule import Dag
from dbt_lineage_guard.model.setting_values import seconds_in
from dbt_lineage_guard.model.settings import SensorSettings

# Name -> its module on Airflow 2 and on Airflow 3.
_MODULES = {
    "BashOperator": ("airflow.operators.bash", "airflow.providers.standard.operators.bash"),
    "ExternalTaskSensor": ("airflow.sensors.external_task", "airflow.providers.standard.sensors.external_task"),
    "FileSensor": ("airflow.sensors.filesystem", "airflow.providers.standard.sensors.filesystem"),
    "SqlSensor": ("airflow.providers.common.sql.sensors.sql",) * 2,
    "S3KeySensor": ("airflow.providers.amazon.aws.sensors.s3",) * 2,
    "GCSObjectExistenceSensor": ("airflow.providers.google.cloud.sensors.gcs",) * 2,
    "GCSObjectsWithPrefixExistenceSensor": ("airflow.providers.google.cloud.sensors.gcs",) * 2,
    "WasbBlobSensor": ("airflow.providers.microsoft.azure.sensors.wasb",) * 2,
    "WasbPrefixSensor": ("airflow.providers.microsoft.azure.sensors.wasb",) * 2,
    "Asset": ("airflow.sdk",) * 2,
    "Dataset": ("airflow.datasets",) * 2,
    "CronDataIntervalTimetable": ("airflow.timetables.interval",) * 2,
    "CronTriggerTimetable": ("airflow.timetables.trigger",) * 2,
    "TimeRestriction": ("airflow.timetables.base",) * 2,
    "Path": ("pathlib",) * 2,
    "timedelta": ("datetime",) * 2,
    "pendulum": ("",) * 2,
    "os": ("",) * 2,
}
_LONGEST_LINE = 80
_OF_A_BUCKET = re.compile("bucket|container", re.IGNORECASE)
_SUCCESS_OR_SKIP, _FAILED = '["success", "skipped"]', '["failed", "upstream_failed"]'
_HOW_IT_WAITS = ("mode", "deferrable", "poke_interval", "poll_interval", "timeout", "execution_timeout")


class Style(NamedTuple):
    airflow_major: int
    sensors: SensorSettings
    airflow_minor: int = 0
    habits: Habits = Habits()
    # The environment that the settings give the DAGs.
    environment: tuple[tuple[str, str], ...] = ()


def _no_copy(_change: changes.AddFreshnessGate) -> str:
    raise NoSafeEditError("the gate can only be written beside the task whose call it copies")


@dataclass
class Code:
    """Statements for one DAG, and the imports that they need."""

    style: Style
    dag: Dag
    # The expression for a task, given its id, and a free variable name.
    task: Callable[[str], str]
    variable: Callable[[str], str] = str
    # The expression for the DAG, and whether a new task must be given it.
    dag_variable: Callable[[], str] = lambda: "dag"
    needs_dag: bool = False
    copied_gate: Callable[[changes.AddFreshnessGate], str] = _no_copy
    # The file that the statements go to, if that is not the DAG's own.
    path: str | None = None
    # The functions that are there already, and those that have been added.
    functions: dict[str, ast.FunctionDef] = field(default_factory=dict)
    imports: set[Import] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)

    def imported(self, name: str, instead: str | None = None) -> str:
        usual = (_MODULES[name][self.style.airflow_major > 2], "", name)
        module, _, name = instead.rpartition(".") if instead else usual
        self.imports.add((module, name))
        return name

    def _duration(self, seconds: int) -> str:
        self.imported("timedelta")
        return duration(seconds)

    def _function(self, wanted: str, lines_of: Callable[[str], list[str]]) -> str:
        """Defines a function, unless the block has the same one already."""
        for name, known in self.functions.items():
            if ast.dump(known) == ast.dump(ast.parse("\n".join(lines_of(name))).body[0]):
                return name
        name = self.variable(wanted)
        lines = lines_of(name)
        [defined] = ast.parse("\n".join(lines)).body
        assert isinstance(defined, ast.FunctionDef)
        self.functions[name] = defined
        self.lines += [*[""] * bool(self.lines and self.lines[-1]), *lines, ""]
        return name

    def add_edge(self, change: changes.AddEdge) -> None:
        self.lines.append(f"{self.task(change.upstream)} >> {self.task(change.downstream)}")

    def add_task(self, change: changes.NewTask) -> None:
        if isinstance(change, changes.AddFreshnessGate) and change.gate.copy_of:
            call = self.copied_gate(change)
        else:
            kind, arguments = self.operator_for(change)
            call = "\n".join([f"{kind}(", *(f"    {key}={value}," for key, value in arguments.items()), ")"])
        name, readers = self.variable(change.task.replace("-", "_")), list(map(self.task, change.before))
        self.lines += [*[""] * bool(self.lines and self.lines[-1]), *f"{name} = {call}".split("\n")]
        together = f"{name} >> {readers[0] if len(readers) == 1 else '[' + ', '.join(readers) + ']'}"
        is_short = len(together) <= _LONGEST_LINE or len(readers) == 1
        self.lines += [together] if is_short else [f"{name} >> [", *(f"    {reader}," for reader in readers), "]"]

    def operator_for(self, change: changes.NewTask) -> tuple[str, dict[str, str]]:
        sensors = self.style.sensors
        if isinstance(change, changes.AddTaskSensor):
            helper = self.style.habits.helper_for(self.dag.location.path) if change.by_helper else None
            if helper and self._can_call(helper):
                return self._by_helper(change, helper)
            kind, own = self._task_sensor(change.target)
        elif isinstance(change, changes.AddTableSensor):
            kind = self.imported("SqlSensor", sensors.table_class)
            query = freshness_query(change.relation, change.freshness)
            pieces = "".join(f"        {literal(piece)}\n" for piece in query)
            own = {"conn_id": literal(as_template_text(change.freshness.connection)), "sql": f"(\n{pieces}    )"}
            # Airflow's own SqlSensor cannot defer.
            own |= self._waiting(deferrable=sensors.deferrable and sensors.table_class is not None)
        elif isinstance(change, changes.AddFileSensor):
            kind, own = self._file_sensor(change)
            own |= self._waiting(deferrable=sensors.deferrable)
        else:
            kind, own = self.imported("BashOperator"), self._gate(change.gate)
        dag = {"dag": self.dag_variable()} if self.needs_dag else {}
        return kind, {"task_id": literal(change.task), **own, **dag}

    def _task_sensor(self, target: changes.SensorTarget) -> tuple[str, dict[str, str]]:
        sensors, habits, major = self.style.sensors, self.style.habits, self.style.airflow_major
        kind = self.imported("ExternalTaskSensor", sensors.task_class or ".".join(habits.sensor_class or ()))
        own = {key: value for key, value in self.target_arguments(target, for_manual_runs=True).items() if value}
        # The settings outrank the team's habits.
        has_settings = sensors != SensorSettings(task_class=sensors.task_class, table_class=sensors.table_class)
        usual = {
            key: value
            for key, value in habits.arguments.items()
            if not (has_settings and key in (*_HOW_IT_WAITS, "pool"))
        }
        deferrable = sensors.deferrable or usual.get("deferrable") == "True"
        if target.tasks or target.group:
            own["allowed_states"] = _SUCCESS_OR_SKIP
        # Once it is deferred, Airflow 2 ignores these, and Airflow 3.0.0 passes at once if it has them.
        if not deferrable or (major, self.style.airflow_minor) >= (3, 1):
            own["failed_states"] = _FAILED if target.tasks or target.group else '["failed"]'
        interval = "poll_interval" if deferrable and major == 2 else "poke_interval"
        waiting = self._waiting(deferrable=deferrable, interval=interval, lead_seconds=target.dates.lead_seconds)
        if target.dates.lead_seconds:
            usual = {key: value for key, value in usual.items() if not key.endswith("timeout")}
        used = set(re.findall(r"\w+", " ".join(usual.values())))
        self.imports.update(imported for imported in habits.imports if imported[1] in used)
        return kind, own | waiting | usual

    def _can_call(self, helper: SensorHelper) -> bool:
        is_in_reach = bool(helper.module) or self.path is None
        return is_in_reach and not (self.needs_dag and helper.parameter_for("dag") is None)

    def _by_helper(self, change: changes.AddTaskSensor, helper: SensorHelper) -> tuple[str, dict[str, str]]:
        target = change.target
        wanted: dict[str, str | None] = {"task_id": literal(change.task)}
        if self.needs_dag or "dag" in helper.parameters:
            wanted["dag"] = self.dag_variable()
        takes_a_function = helper.parameter_for("execution_date_fn") and "execution_delta" not in helper.parameters
        if helper.finds_its_own_dates:
            wanted |= self.target_arguments(changes.SensorTarget(target.dag, target.tasks, target.group))
        else:
            for_manual_runs = bool(takes_a_function) and "execution_delta" not in helper.fixed
            wanted |= self.target_arguments(target, helper=helper, for_manual_runs=for_manual_runs)
        if (target.may_skip or not helper.function) and (target.tasks or target.group):
            wanted["allowed_states"] = None if helper.has_state("allowed_states", "skipped") else _SUCCESS_OR_SKIP
            wanted["failed_states"] = (
                _FAILED if helper.has_state("failed_states", "skipped") or not helper.function else None
            )
            wanted["skipped_states"] = "[]" if helper.has_state("skipped_states", "skipped") else None
        if target.dates.lead_seconds:
            wanted["timeout"] = _in_seconds(seconds_in(self.style.sensors.timeout) + target.dates.lead_seconds)
        self.imports.update([(helper.module, helper.name)] if helper.module else ())
        named = ((helper.parameter_for(key), value) for key, value in wanted.items())
        return helper.name, {name: value for name, value in named if name and value}

    def _file_sensor(self, change: changes.AddFileSensor) -> tuple[str, dict[str, str]]:
        url = change.url
        if self.style.airflow_major > 2 and not change.has_dated_readers:
            # A run that assets or a person start may have no logical date.
            url = url.replace("{{ ds }}", "{{ ds | default(dag_run.run_after | ds) }}")
        scheme, _, rest = url.partition("://")
        bucket, _, key = rest.partition("/")
        fixed, star, after = key.partition("*")
        from_variable = self._bucket_from_a_variable(scheme, bucket)
        named = from_variable or literal(bucket)
        if scheme == "s3":
            where = (
                {"bucket_name": named, "bucket_key": literal(key)} if from_variable else {"bucket_key": literal(url)}
            )
            return self.imported("S3KeySensor"), {**where, **({"wildcard_match": "True"} if star else {})}
        if scheme == "gs" and star and not after:
            return self.imported("GCSObjectsWithPrefixExistenceSensor"), {
                "bucket": named,
                "prefix": literal(fixed),
            }
        if scheme == "gs":
            arguments = {
                "bucket": named,
                "object": literal(re.sub(r"\*+", "**", key)),
                **({"use_glob": "True"} if star else {}),
            }
            return self.imported("GCSObjectExistenceSensor"), arguments
        if scheme == "az":
            kind, name = ("WasbPrefixSensor", "prefix") if star else ("WasbBlobSensor", "blob_name")
            return self.imported(kind), {"container_name": named, name: literal(fixed)}
        return self.imported("FileSensor"), {
            "filepath": self._in_the_workspace(rest) if rest.startswith(".") else literal(rest)
        }

    def _bucket_from_a_variable(self, scheme: str, bucket: str) -> str | None:
        """Where one variable names the bucket, it differs from stage to stage, and the sensor has to follow."""
        spellings = (bucket, f"{scheme}://{bucket}")
        naming = [pair for pair in self.style.environment if pair[1] in spellings and _OF_A_BUCKET.search(pair[0])]
        if len(naming) != 1:
            return None
        [(name, value)] = naming
        lookup = f"{self.imported('os')}.environ[{literal(name)}]"
        return lookup if value == bucket else f"{lookup}.split({literal('://')})[1]"

    def _in_the_workspace(self, path: str) -> str:
        """The expression for a path that starts with a dot, from the place of the file that it is written in."""
        depth = (self.path or self.dag.location.path).count("/")
        return f"str({self.imported('Path')}(__file__).resolve().parents[{depth}] / {literal(path.removeprefix('./'))})"

    def _waiting(self, *, deferrable: bool, interval: str = "poke_interval", lead_seconds: int = 0) -> dict[str, str]:
        sensors = self.style.sensors
        seconds = seconds_in(sensors.timeout) + lead_seconds
        arguments = {"deferrable": "True"} if deferrable else {"mode": '"reschedule"'}
        arguments[interval] = str(seconds_in(sensors.poke_interval))
        arguments["timeout"] = _in_seconds(seconds)
        if deferrable:  # Most versions of ExternalTaskSensor ignore `timeout` while they are deferred.
            arguments["execution_timeout"] = self._duration(seconds)
        return arguments | ({"pool": literal(sensors.pool)} if sensors.pool else {})

    def _gate(self, gate: changes.Gate) -> dict[str, str]:
        command = shlex.join(["dbt", "source", "freshness", "--select", *gate.selectors, *gate.options])
        arguments = {"bash_command": literal(as_template_text(command))}
        if gate.folder and gate.folder.startswith("."):
            arguments["cwd"] = self._in_the_workspace(gate.folder)
        elif gate.folder:
            arguments["cwd"] = literal(as_template_text(gate.folder))
        return arguments

    def target_arguments(
        self, target: changes.SensorTarget, *, helper: SensorHelper | None = None, for_manual_runs: bool = False
    ) -> dict[str, str | None]:
        """None for an argument that must not be set."""
        dates, clock, major = target.dates, self.dag.clock, self.style.airflow_major
        delta = function = None
        if dates.latest_of:
            wanted = f"latest_run_of_{re.sub(r'[^A-Za-z0-9]', '_', target.dag)}"
            function = self._function(wanted, lambda name: date_functions.latest_run(name, dates, self.imported))
        elif for_manual_runs and clock and date_functions.lets_manual_runs_through(clock, major):
            name = self._function(
                "earlier_by", lambda name: date_functions.earlier_by(name, clock, major, self.imported)
            )
            function = f"{name}({self._duration(dates.delta_seconds)})"
        elif helper and "execution_delta" in helper.parameters:
            delta = helper.delta_as_given(dates.delta_seconds) or self._duration(dates.delta_seconds)
        elif dates.delta_seconds:
            delta = self._duration(dates.delta_seconds)
        tasks = [literal(task) for task in target.tasks]
        return {
            "external_dag_id": literal(target.dag),
            "external_task_id": tasks[0] if len(tasks) == 1 else None,
            "external_task_ids": f"[{', '.join(tasks)}]" if len(tasks) > 1 else None,
            "external_task_group_id": literal(target.group) if target.group else None,
            "execution_delta": delta,
            "execution_date_fn": function,
        }

    def asset(self, asset: Asset) -> str:
        if self.style.airflow_major == 2:
            return f"{self.imported('Dataset')}({literal(asset.uri or asset.name)})"
        uri = f", uri={literal(asset.uri)}" if asset.uri not in ("", asset.name) else ""
        return f"{self.imported('Asset')}({literal(asset.name or asset.uri)}{uri})"

    def new_arguments(
        self, change: changes.NewArguments, helper: SensorHelper | None = None
    ) -> Mapping[str, str | None]:
        """What changes in the call that makes a task that is already there. None removes an argument."""
        if isinstance(change, changes.SetTriggerRule):
            return {"trigger_rule": literal(change.rule)}
        if isinstance(change, changes.WaitForCompletion):
            return {"wait_for_completion": "True"}
        old = Code(self.style, self.dag, self.task).target_arguments(change.old, helper=helper)
        new = self.target_arguments(change.new, helper=helper)
        arguments = {key: value for key, value in new.items() if value != old[key]}
        if change.had_date_function:
            arguments |= {key: new[key] for key in ("execution_delta", "execution_date_fn")}
        return arguments | ({"allowed_states": _SUCCESS_OR_SKIP} if change.new.may_skip > change.old.may_skip else {})

    def assign_arguments(self, change: changes.NewArguments, operator: str) -> None:
        """The same change, made to the task once it exists."""
        arguments = dict(self.new_arguments(change))
        if isinstance(change, changes.RepairSensor) and change.new.tasks != change.old.tasks:
            # The constructor would have copied a single task's id into the list, which is what the sensor uses.
            tasks = change.new.tasks
            arguments["external_task_ids"] = f"[{', '.join(map(literal, tasks))}]" if tasks else None
        self.lines += [f"{operator}.{name} = {value}" for name, value in arguments.items()]


def _in_seconds(seconds: int) -> str:
    return f"{seconds // 3600} * 60 * 60" if seconds % 3600 == 0 else str(seconds)
