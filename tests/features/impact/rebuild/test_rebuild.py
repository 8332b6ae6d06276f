"""The commands that `rebuild` prints, run by real Airflow and dbt."""

import subprocess
import sys
from datetime import date

import duckdb
import pytest

from dbt_lineage_guard import api
from tests.real_airflow import Airflow
from tests.support import ROOT, copy_project, guard, with_compat, write, write_export

pytestmark = pytest.mark.slow


def tables_of(folder):
    with duckdb.connect(folder / "warehouse/shop.duckdb") as warehouse:
        names = warehouse.sql("select schema_name || '.' || table_name from duckdb_tables()").fetchall()
        rows = "select columns(lambda name: name != 'loaded_at') from {} order by all"
        return {name: warehouse.sql(rows.format(name)).fetchall() for (name,) in names}


@pytest.mark.extra
def test_after_a_repair_the_printed_commands_alone_equal_a_full_rebuild(tmp_path):
    example = copy_project(ROOT / "example_project", tmp_path / "an example")
    database, orders = example / "warehouse/shop.duckdb", example / "landing/orders.csv"
    subprocess.run([sys.executable, example / "build.py"], check=True)
    right, text = tables_of(example), orders.read_text()
    database.unlink()
    orders.write_text(f"{text}99,1,2024-01-01,5000.00,EUR\n".replace("USD", "EUR"))
    subprocess.run([sys.executable, example / "build.py"], check=True)
    wrong = {name for name, rows in tables_of(example).items() if rows != right[name]}
    assert len(wrong) == 12
    orders.write_text(text)
    with duckdb.connect(database) as warehouse:
        # Replacing a table loses its comment.
        for name in right:
            warehouse.execute(f"comment on table {name} is 'untouched'")

    printed = guard(example, "rebuild", "stg_orders").stdout
    airflow = Airflow(
        sys.executable, tmp_path / "home", example / "dags", warehouse={"conn_type": "duckdb", "host": str(database)}
    )
    subprocess.run(["bash"], input=printed, text=True, cwd=example, env=airflow.environment, check=True)

    assert tables_of(example) == right
    with duckdb.connect(database) as warehouse:
        kept = warehouse.sql("select schema_name || '.' || table_name from duckdb_tables() where comment = 'untouched'")
        assert {name for (name,) in kept.fetchall()} == right.keys() - wrong


DATED = """
    from airflow_compat import BASE, DAG, sql

    with DAG("d", schedule="@daily", **BASE) as dag:
        sql("load.a", "insert into s.t select * from s.raw where day = '{{ ds }}'")
        sql("load_a", "select 1")
        sql("load.again", "select 1")
"""


@pytest.mark.extra("airflow2")
def test_with_dates_it_clears_those_runs_of_that_task(airflow_python, tmp_path):
    with_compat(tmp_path, {"dags/d.py": DATED, "lineage_guard.yml": "version: 1\nconnections: {wh: {dialect: duckdb}}"})
    period = {"start": date(2025, 3, 2), "end": date(2025, 3, 3)}
    [step] = api.rebuild(tmp_path, target="s.raw", airflow_python=airflow_python, **period).steps
    airflow = Airflow(airflow_python, tmp_path / "home", tmp_path / "dags")
    day = "execution_date" if airflow.is_2 else "logical_date"
    airflow.run_python(
        f"import sys, pendulum; sys.path.insert(0, {str(tmp_path / 'dags')!r}); import d\n"
        f"for day in range(1, 5): d.dag.test({day}=pendulum.datetime(2025, 3, day, 12), mark_success_pattern='.*')"
    )
    subprocess.run(step.command, shell=True, env=airflow.environment, check=True)

    cleared = airflow.rows(
        f"select task_id, substr({day}, 1, 10) from task_instance as task join dag_run using (dag_id, run_id) "
        "where task.state is null"
    )
    also = [] if airflow.is_2 else ["load.again"]
    assert set(cleared) == {(task, day) for task in ("load.a", *also) for day in ("2025-03-02", "2025-03-03")}
    assert [warning.kind for warning in step.warnings] == ["unsafe-to-repeat", *(["also-clears"] if also else [])]


@pytest.mark.parametrize(
    ("since", "last_run"),
    [
        ("macros.ds_add(ds, -2)", date(2025, 3, 4)),
        ("(logical_date - macros.timedelta(days=5)) | ds", date(2025, 3, 7)),
        ("logical_date.start_of('week') | ds", date(2025, 3, 8)),
        ("ds[:8] ~ '01'", date(2025, 4, 1)),
    ],
)
def test_a_fixed_offset_is_told_from_a_date_cut_to_its_week_or_month(tmp_path, since, last_run):
    window = f"day between '{{{{ {since} }}}}' and '{{{{ ds }}}}'"
    dag = DATED.replace("day = '{{ ds }}'", window)
    with_compat(tmp_path, {"dags/d.py": dag, "lineage_guard.yml": "connections: {wh: {dialect: duckdb}}"})
    [step] = api.rebuild(tmp_path, target="s.raw", start=date(2025, 3, 2), end=date(2025, 3, 2)).steps
    assert step.reruns[0].runs.last == last_run


MODELS = {
    "dbt_project.yml": "name: p\nprofile: p\nmodels: {+materialized: table}",
    "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb}}}",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: events}]}]",
    "models/base.sql": "{{ config(event_time='at') }} select * from {{ source('raw', 'events') }}",
    "models/base/unaffected.sql": "select 1 as id",
    "models/shown.sql": "{{ config(materialized='view') }} select * from {{ ref('base') }}",
    "models/log.sql": "{{ config(materialized='incremental') }} select * from {{ ref('shown') }}",
    "models/keyed.sql": "{{ config(materialized='incremental', unique_key='id') }} select * from {{ ref('base') }}",
    "models/daily.sql": "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='at', "
    "batch_size='day', begin='2025-01-01') }} select * from {{ ref('base') }}",
    "models/sales_v1.sql": "select 1 as id",
    "models/sales_v2.sql": "select * from {{ ref('base') }}",
    "models/versions.yml": "models: [{name: sales, latest_version: 2, versions: [{v: 1}, {v: 2}]}]",
    "snapshots/history.sql": "{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    "select * from {{ ref('base') }}{% endsnapshot %}",
    "lineage_guard.yml": "version: 1\ndbt: [{project: .}]\nairflow: {export: dags.json}",
}


def test_dbt_selects_exactly_the_affected_nodes_and_the_risky_ones_are_named(tmp_path):
    write_export(write(tmp_path, MODELS), {"build": "dbt build --target t"})
    step, batches = api.rebuild(tmp_path, target="raw.events", start=date(2025, 3, 1), end=date(2025, 3, 2)).steps
    selection = step.command.removeprefix("dbt build")
    listing = subprocess.run(
        f"dbt ls -q --output name {selection}", shell=True, cwd=tmp_path, capture_output=True, text=True
    )
    assert sorted(listing.stdout.split()) == ["base", "history", "keyed", "log", "sales.v2"]
    assert selection.endswith("--target t")
    assert batches.command.endswith("daily --target t --event-time-start 2025-03-01 --event-time-end 2025-03-03")
    assert [(warning.kind, warning.message.split(": ")[-1].split(".")[0]) for warning in step.warnings[:3]] == [
        ("unsafe-to-repeat", "log"),
        ("unsafe-to-repeat", "history"),
        ("keeps-old-rows", "log"),
    ]
    refused = subprocess.run(["bash"], input=guard(tmp_path, "rebuild", "base").stdout, text=True, capture_output=True)
    assert (refused.returncode, refused.stdout, "Nothing was run" in refused.stderr) == (2, "", True)

    [whole] = api.rebuild(tmp_path, target="base", full_refresh=True, downstream_only=True).steps
    assert "model.p.base" not in whole.nodes
    assert whole.command.endswith("--full-refresh")
    assert [warning.kind for warning in whole.warnings] == ["unsafe-to-repeat"]
