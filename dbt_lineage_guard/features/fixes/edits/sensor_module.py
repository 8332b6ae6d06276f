"""The sensors for external tables, as a module of their own."""

import re

from dbt_lineage_guard.features.fixes.changes import AddTableSensor
from dbt_lineage_guard.features.fixes.edits.python_code import Code, Style, import_lines
from dbt_lineage_guard.features.fixes.freshness_sql import freshness_query
from dbt_lineage_guard.features.fixes.results import SensorsResult, TableSensor
from dbt_lineage_guard.reconciler.needs import Graphs

HEADER = '"""Sensors for external tables, written by lineage-guard. Call one inside a DAG, before its readers."""'


def table_sensors(graphs: Graphs, style: Style) -> SensorsResult:
    code = Code(style, str)
    sensors: list[TableSensor] = []
    functions, warnings = [], []
    for relation, table in graphs.pipeline.tables.items():
        readers = tuple(need.job.id for need in graphs.needs if need.relation == relation and not need.writers)
        if readers and table.freshness:
            base = re.sub(r"[^a-z0-9]+", "_", f"wait_for_{relation.schema}_{relation.name}".lower()).strip("_")
            name = f"{base}_{len(sensors) + 1}" if any(sensor.task_id == base for sensor in sensors) else base
            kind, arguments = code.operator_for(AddTableSensor("", name, (), relation, table.freshness))
            lines = "".join(f"    {key}={value},\n" for key, value in arguments.items())
            body = re.sub(
                r"(?m)^(?=.)", "    ", f"settings = dict(\n{lines})\nreturn {kind}(**{{**settings, **options}})"
            )
            functions.append(f"def {name}(**options):\n{body}")
            query = "".join(freshness_query(relation, table.freshness))
            sensors.append(TableSensor(str(relation), name, table.freshness.connection, query, readers))
        elif readers and table.expects_freshness and not table.checked_source:
            warnings.append(
                f"{relation} has no sensor: its `external` entry needs connection, loaded_at and fresh_within."
            )
    if not sensors:
        warnings.append("No job reads an `external` table that has loaded_at and fresh_within.")
    start = "\n".join([HEADER, "", *import_lines(code.imports)]).strip()
    return SensorsResult(tuple(sensors), "\n\n\n".join([start, *functions]) + "\n", tuple(warnings))
