"""Random pipelines of SQL tasks and dbt models on DuckDB. Every table has the columns `day` and `kilos`."""

import json
from datetime import date, timedelta
from types import SimpleNamespace
from typing import NamedTuple

from jinja2 import Template

from dbt_lineage_guard.model.airflow import STAND_IN_DAY
from tests.support import DAY, HOUR, every

# Recent, since a microbatch model with no last wrong day is built up to today. It starts on a Monday.
FIRST_DAY = date.today() - timedelta(date.today().weekday() + 21)
DAYS = [FIRST_DAY + timedelta(offset) for offset in range(18)]
# 2025-01-01 was a Wednesday.
CLOCKS = {"daily": every(DAY, 2 * HOUR), "weekly": every(7 * DAY, 5 * DAY + 2 * HOUR)}


def _day(offset):
    return f"'{{{{ macros.ds_add(ds, {offset}) }}}}'"


def _for_its_day(query, offset=0):
    return f"delete from OWN where day = {_day(offset)}; insert into OWN {query}"


def _load(offset):
    return [_for_its_day(f"select day, kilos from PARENT where day = {_day(offset)}", offset)]


TASKS = {
    "load": _load(0),
    "yesterday": _load(-1),
    "late": _load(-3),
    "window": [_for_its_day(f"select {_day(0)}, sum(kilos) from PARENT where day between {_day(-3)} and {_day(0)}")],
    "weekly": [_for_its_day(f"select {_day(0)}, sum(kilos) from PARENT where day >= {_day(-7)} and day < {_day(0)}")],
    "so_far": [_for_its_day(f"select {_day(0)}, sum(kilos) from PARENT where day <= {_day(0)}")],
    "balance": [
        _for_its_day(
            f"select {_day(0)}, sum(kilos) from (select kilos from PARENT where day = {_day(0)} "
            f"union all select kilos from OWN where day = {_day(-1)})"
        )
    ],
    "staged": [
        f"create or replace table OWN_stage as select day, kilos from PARENT where day = {_day(-1)}",
        _for_its_day("select * from OWN_stage", -1),
    ],
    "copy": ["create or replace table OWN as select day, kilos from PARENT"],
    "running": ["create or replace table OWN as select day, sum(kilos) over (order by day) as kilos from PARENT"],
}
_NEW_ROWS = "{% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}"
MODELS = {
    "table": ("materialized='table'", ""),
    "microbatch": (
        f"materialized='incremental', incremental_strategy='microbatch', batch_size='day', begin='{FIRST_DAY}', "
        "full_refresh=false",
        "",
    ),
    "keyed": ("materialized='incremental', unique_key='day'", _NEW_ROWS),
}


class Table(NamedTuple):
    name: str
    kind: str
    parent: str

    def scripts(self, day):
        """Each task's SQL in the run of a day."""
        macros = SimpleNamespace(ds_add=lambda ds, days: date.fromisoformat(ds) + timedelta(days))
        texts = (text.replace("OWN", self.name).replace("PARENT", self.parent) for text in TASKS[self.kind])
        return {f"t{index}": Template(text).render(ds=str(day), macros=macros) for index, text in enumerate(texts)}

    @property
    def run_days(self):
        return DAYS[::7] if self.kind == "weekly" else DAYS


def random_pipeline(source, chance):
    tables = []
    for index in range(chance.randint(2, 4)):
        parent = chance.choice([source, *(table.name for table in tables[-2:] * 2)])
        tables.append(Table(f"{source}_{index}", chance.choice([*TASKS, *MODELS]), parent))
    return tables


def project_files(tables):
    """A dbt project, and an export with a DAG for each table."""
    models = {table.name: table for table in tables if table.kind in MODELS}
    sources = sorted({table.parent for table in models.values()} - models.keys())
    listed = [{"name": name, "config": {"event_time": "day"}} for name in sources]
    files = {
        "dbt_project.yml": "name: p\nprofile: p",
        "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb}}}",
        "models/sources.yml": json.dumps({"sources": [{"name": "main", "tables": listed}]}),
        "lineage_guard.yml": "dbt: [{project: .}]\nairflow: {export: dags.json}\nconnections: {wh: {dialect: duckdb}}",
    }
    for table in models.values():
        config, condition = MODELS[table.kind]
        parent = f"ref('{table.parent}')" if table.parent in models else f"source('main', '{table.parent}')"
        files[f"models/{table.name}.sql"] = (
            f"{{{{ config({config}, event_time='day') }}}} select day, kilos from {{{{ {parent} }}}} {condition}"
        )
    clocks = {key: {"description": key, "starts": c.starts, "logical_dates": c.starts} for key, c in CLOCKS.items()}
    export = {"format": "lineage-guard-dags", "format_version": 1, "dags": list(map(_dag, tables)), "clocks": clocks}
    return files | {"dags.json": json.dumps(export)}


def _dag(table):
    if table.kind in MODELS:
        work = {"t0": ("BashOperator", {"bash_command": f"dbt run -s {table.name}"})}
    else:
        scripts = table.scripts(STAND_IN_DAY)
        work = {key: ("SQLExecuteQueryOperator", {"sql": text, "conn_id": "wh"}) for key, text in scripts.items()}
    location = {"path": "d.py"}
    tasks = [
        {
            "id": key,
            "classes": [f"airflow.{kind}"],
            "location": location,
            "instances": [given],
            "parents": [*work][:index],
            "traits": {},
        }
        for index, (key, (kind, given)) in enumerate(work.items())
    ]
    return {
        "id": table.name,
        "location": location,
        "clock": table.kind if table.kind in CLOCKS else "daily",
        "tasks": tasks,
    }
