"""`sensors`: the sensors for external tables, as a module of their own."""

import posixpath
import textwrap
from collections.abc import Sequence

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.edits.freshness_sql import freshness_query
from dbt_lineage_guard.features.fixes.edits.python_code import Code
from dbt_lineage_guard.features.fixes.edits.source_text import import_lines
from dbt_lineage_guard.features.fixes.planner.guards import sensor_for
from dbt_lineage_guard.features.fixes.planner.naming import as_a_name
from dbt_lineage_guard.features.fixes.repository_house import files_setting, repository_of
from dbt_lineage_guard.features.fixes.results import SensorsResult, TableSensor
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.schedule import Dag
from dbt_lineage_guard.model.setting_values import as_tuple
from dbt_lineage_guard.project.load import Loaded
from dbt_lineage_guard.reconciler.needs import Need, graphs_of

HEADER = '"""Sensors for external tables, written by lineage-guard. Call one inside a DAG, before its readers."""'


def list_sensors(loaded: Loaded) -> SensorsResult:
    needs: dict[Relation, list[Need]] = {}
    for need in graphs_of(loaded.assembled.pipeline).needs:
        if not need.writers and not need.table.static:
            needs.setdefault(need.relation, []).append(need)
    dags = next(iter(as_tuple(loaded.workspace.settings.airflow.dags)), "dags")
    code = Code(
        repository_of(loaded, lambda _: None).style, Dag(""), str, path=posixpath.normpath(f"{dags}/sensors.py")
    )
    sensors: list[TableSensor] = []
    functions = []
    failed = (f"{failure.location}: failed to load: {failure.cause}" for failure in loaded.export.failures)
    warnings = [*loaded.warnings, *failed]
    for relation, (need, *others) in needs.items():
        name, table = _free_name(relation, sensors), need.table
        sensor = sensor_for(need, name, (), files_setting(need, loaded), whatever_its_pace=True)
        if sensor:
            functions.append(_function(sensor, code))
            sensors.append(_listed(sensor, tuple(one.job.id for one in (need, *others))))
        elif table.expects_freshness and not table.checked_source:
            warnings.append(
                f"{relation} has no sensor: its `external` entry needs connection, loaded_at and fresh_within."
            )
        if isinstance(sensor, changes.AddFileSensor) and sensor.is_guessed:
            warnings.append(
                f"{relation}: its files are taken to be {sensor.url}. `files` in an `external` entry says otherwise."
            )
    if not sensors:
        warnings.append("No job reads an `external` table that has loaded_at and fresh_within, or a table over files.")
    start = "\n".join([HEADER, "", *import_lines(code.imports)]).strip()
    return SensorsResult(tuple(sensors), "\n\n\n".join([start, *functions]) + "\n", tuple(warnings))


def _free_name(relation: Relation, sensors: Sequence[TableSensor]) -> str:
    base = as_a_name("_".join(filter(None, ("wait_for", relation.schema, relation.name))))
    return f"{base}_{len(sensors) + 1}" if any(sensor.task_id == base for sensor in sensors) else base


def _function(sensor: changes.NewTask, code: Code) -> str:
    kind, arguments = code.operator_for(sensor)
    lines = "".join(f"    {key}={value},\n" for key, value in arguments.items())
    body = f"settings = dict(\n{lines})\nreturn {kind}(**{{**settings, **options}})"
    return f"def {sensor.task}(**options):\n{textwrap.indent(body, '    ')}"


def _listed(sensor: changes.AddTableSensor | changes.AddFileSensor, readers: tuple[str, ...]) -> TableSensor:
    if isinstance(sensor, changes.AddFileSensor):
        return TableSensor(str(sensor.relation), sensor.task, "", "", readers, sensor.url)
    query = "".join(freshness_query(sensor.relation, sensor.freshness))
    return TableSensor(str(sensor.relation), sensor.task, sensor.freshness.connection, query, readers)
