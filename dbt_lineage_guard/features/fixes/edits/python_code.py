"""The Python for each change, for the user's version of Airflow."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.freshness_sql import as_template_text, freshness_query
from dbt_lineage_guard.features.fixes.targets import days_to_look_back
from dbt_lineage_guard.graphs.sensor_dates import duration
from dbt_lineage_guard.model.airflow import Asset, Clock
from dbt_lineage_guard.model.setting_values import seconds_in
from dbt_lineage_guard.model.settings import SensorSettings

# Name -> its module on Airflow 2 and on Airflow 3.
_MODULES = {
    "BashOperator": ("airflow.operators.bash", "airflow.providers.standard.operators.bash"),
    "ExternalTaskSensor": ("airflow.sensors.external_task", "airflow.providers.standard.sensors.external_task"),
    "SqlSensor": ("airflow.providers.common.sql.sensors.sql",) * 2,
    "Asset": ("airflow.sdk",) * 2,
    "Dataset": ("airflow.datasets",) * 2,
    "CronDataIntervalTimetable": ("airflow.timetables.interval",) * 2,
    "CronTriggerTimetable": ("airflow.timetables.trigger",) * 2,
    "TimeRestriction": ("airflow.timetables.base",) * 2,
    "Path": ("pathlib",) * 2,
    "timedelta": ("datetime",) * 2,
    "pendulum": ("",) * 2,
}


class Style(NamedTuple):
    airflow_major: int
    sensors: SensorSettings
    airflow_minor: int = 0


def literal(text: str) -> str:
    """In ASCII, so that it fits a file of any encoding."""
    return json.dumps(text) if text.isascii() and ('"' not in text or "'" in text) else ascii(text)


@dataclass
class Code:
    """Statements for one DAG, and the imports that they need."""

    style: Style
    # The expression for a task, given its id; the keyword that ties a new task to its DAG; a free variable name.
    task: Callable[[str], str]
    dag_argument: str | None = None
    variable: Callable[[str], str] = str
    # How many folders below the workspace the file is.
    depth: int = 1
    # (module, name); a whole module has an empty first part.
    imports: set[tuple[str, str]] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)
    added: dict[str, str] = field(default_factory=dict)
    # The date function that the new sensors on each upstream DAG share.
    date_functions: dict[str, str] = field(default_factory=dict)

    def imported(self, name: str, instead: str | None = None) -> str:
        module, _, name = (
            instead.rpartition(".") if instead else (_MODULES[name][self.style.airflow_major > 2], "", name)
        )
        self.imports.add((module, name))
        return name

    def reference(self, task: str) -> str:
        return self.added.get(task) or self.task(task)

    def add_edge(self, change: changes.AddEdge) -> None:
        self.lines.append(f"{self.reference(change.upstream)} >> {self.reference(change.downstream)}")

    def add_task(self, change: changes.NewTask) -> None:
        self.lines += [""] * bool(self.lines)
        kind, arguments = self.operator_for(change)
        name = self.added[change.task] = self.variable(change.task)
        readers = [self.reference(task) for task in change.before]
        self.lines += [f"{name} = {kind}(", *(f"    {key}={value}," for key, value in arguments.items()), ")"]
        together = f"{name} >> {readers[0] if len(readers) == 1 else '[' + ', '.join(readers) + ']'}"
        self.lines += [together] if len(together) <= 100 else [f"{name} >> {reader}" for reader in readers]

    def operator_for(self, change: changes.NewTask) -> tuple[str, dict[str, str]]:
        sensors = self.style.sensors
        if isinstance(change, changes.AddTaskSensor):
            kind = self.imported("ExternalTaskSensor", sensors.task_class)
            target = self.target_arguments(change.target, self.date_functions)
            states = '["failed", "upstream_failed"]' if change.target.tasks or change.target.group else '["failed"]'
            own = {key: value for key, value in target.items() if value}
            # Once it is deferred, Airflow 2 ignores these, and Airflow 3.0.0 passes at once if it has them.
            if not sensors.deferrable or (self.style.airflow_major, self.style.airflow_minor) >= (3, 1):
                own["failed_states"] = states
            polls = sensors.deferrable and self.style.airflow_major == 2
            own |= self._waiting(deferrable=sensors.deferrable, interval="poll_interval" if polls else "poke_interval")
        elif isinstance(change, changes.AddTableSensor):
            kind = self.imported("SqlSensor", sensors.table_class)
            query = freshness_query(change.relation, change.freshness)
            pieces = "".join(f"        {literal(piece)}\n" for piece in query)
            own = {"conn_id": literal(as_template_text(change.freshness.connection)), "sql": f"(\n{pieces}    )"}
            # Airflow's own SqlSensor cannot defer.
            own |= self._waiting(deferrable=sensors.deferrable and sensors.table_class is not None)
        else:
            kind, own = self.imported("BashOperator"), self._gate(change.gate)
        dag = {"dag": self.dag_argument} if self.dag_argument else {}
        return kind, {"task_id": literal(change.task), **own, **dag}

    def _waiting(self, *, deferrable: bool, interval: str = "poke_interval") -> dict[str, str]:
        sensors = self.style.sensors
        seconds = seconds_in(sensors.timeout)
        arguments = {"deferrable": "True"} if deferrable else {"mode": '"reschedule"'}
        arguments[interval] = str(seconds_in(sensors.poke_interval))
        arguments["timeout"] = f"{seconds // 3600} * 60 * 60" if seconds % 3600 == 0 else str(seconds)
        if deferrable:  # Most versions of ExternalTaskSensor ignore `timeout` while they are deferred.
            self.imported("timedelta")
            arguments["execution_timeout"] = duration(seconds)
        return arguments | ({"pool": literal(sensors.pool)} if sensors.pool else {})

    def _gate(self, gate: changes.Gate) -> dict[str, str]:
        arguments = {"bash_command": literal(as_template_text(shlex.join(gate.command)))}
        if gate.folder and gate.folder.startswith("."):
            below = literal(gate.folder.removeprefix("./"))
            arguments["cwd"] = f"str({self.imported('Path')}(__file__).resolve().parents[{self.depth}] / {below})"
        elif gate.folder:
            arguments["cwd"] = literal(as_template_text(gate.folder))
        return arguments

    def target_arguments(self, target: changes.SensorTarget, date_functions: dict[str, str]) -> dict[str, str | None]:
        """None for an argument that must not be set."""
        if target.latest_of and target.dag not in date_functions:
            date_functions[target.dag] = self._date_function(target.latest_of, target.dag)
        tasks = [literal(task) for task in target.tasks]
        if target.delta_seconds:
            self.imported("timedelta")
        return {
            "external_dag_id": literal(target.dag),
            "external_task_id": tasks[0] if len(tasks) == 1 else None,
            "external_task_ids": f"[{', '.join(tasks)}]" if len(tasks) > 1 else None,
            "external_task_group_id": literal(target.group) if target.group else None,
            "execution_delta": duration(target.delta_seconds) if target.delta_seconds else None,
            "execution_date_fn": date_functions[target.dag] if target.latest_of else None,
        }

    def _date_function(self, clock: Clock, dag: str) -> str:
        assert clock.cron is not None
        (kind, expression, zone), days = clock.cron, days_to_look_back(clock)
        name = self.variable(f"latest_run_of_{dag}")
        self.lines += [
            f"def {name}(logical_date, data_interval_end=None, dag_run=None, **_):",
            '    """The logical date of the latest upstream run. Its timetable is repeated here."""',
            f"    timetable = {self.imported(kind)}({literal(expression)}, timezone={literal(zone)})",
            f"    due = {self.imported('pendulum')}.instance(data_interval_end or dag_run.run_after)",
            f"    span = {self.imported('TimeRestriction')}(due.subtract(days={days}), due, True)",
            "    latest, run = None, timetable.next_dagrun_info(last_automated_data_interval=None, restriction=span)",
            "    while run and run.run_after <= due:",
            "        latest = run",
            "        run = timetable.next_dagrun_info(last_automated_data_interval=run.data_interval,"
            " restriction=span)",
            "    return latest.logical_date",
            "",
        ]
        return name

    def asset(self, asset: Asset) -> str:
        if self.style.airflow_major == 2:
            return f"{self.imported('Dataset')}({literal(asset.uri or asset.name)})"
        uri = f", uri={literal(asset.uri)}" if asset.uri not in ("", asset.name) else ""
        return f"{self.imported('Asset')}({literal(asset.name or asset.uri)}{uri})"

    def new_arguments(self, change: changes.DagChange) -> Mapping[str, str | None]:
        """What changes in the call that makes a task that is already there."""
        if isinstance(change, changes.RepairSensor):
            old = Code(self.style, self.task).target_arguments(change.old, {})
            # A repair's lines go before its own call, so it can share no function.
            new = self.target_arguments(change.new, {})
            return {key: value for key, value in new.items() if value != old[key] or value is None}
        if isinstance(change, changes.SetTriggerRule):
            return {"trigger_rule": literal(change.rule)}
        return {"wait_for_completion": "True"}


def import_lines(imports: set[tuple[str, str]]) -> Iterator[str]:
    return (f"from {module} import {name}" if module else f"import {name}" for module, name in sorted(imports))
