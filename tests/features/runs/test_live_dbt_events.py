"""The OpenLineage events of dbt-ol and of Cosmos, from a live Airflow on PostgreSQL."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from dbt_lineage_guard import api
from tests.live_airflow import ONE_DAY, LiveAirflow
from tests.support import copy_project, edit, with_compat

pytestmark = [pytest.mark.slow, pytest.mark.extra]

DBT = str(Path(sys.executable).with_name("dbt"))
MODELS = {
    "seeds/zones.csv": "zone\nnorth\n",
    "models/staged.sql": "{{ config(materialized='view') }} select * from {{ source('raw', 'orders') }}",
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('staged') }}",
    "models/orders.sql": "{{ config(alias='all_orders') }} select id from {{ ref('inlined') }}, {{ ref('zones') }}",
    "models/growing.sql": """
        {{ config(materialized='incremental', unique_key='id') }}
        select id from {{ ref('orders') }}
        {% if is_incremental() %} where id not in (select id from {{ this }}) {% endif %}
        """,
    "models/by_name.sql": "select * from raw.refunds",
    "models/only_a_view.sql": "{{ config(materialized='view') }} select * from {{ source('raw', 'visits') }}",
    "snapshots/history.sql": """
        {% snapshot history %} {{ config(unique_key='id', strategy='check', check_cols='all') }}
        select * from {{ ref('orders') }} {% endsnapshot %}
        """,
    "tests/no_blocked_orders.sql": "select id from {{ ref('orders') }} join {{ source('raw', 'blocked') }} using (id)",
    "models/schema.yml": """
        sources: [{name: raw, tables: [{name: orders}, {name: visits}, {name: blocked}]}]
        models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]
        """,
}
DAGS = f"""
    from datetime import datetime
    from pathlib import Path

    from airflow_compat import DAG, BashOperator, sql
    from cosmos import DbtBuildLocalOperator, DbtTaskGroup, ExecutionConfig, ProfileConfig, ProjectConfig
    from cosmos.constants import InvocationMode

    ONCE, SHOP = dict(schedule="0 2 * * *", **{ONE_DAY}), Path(__file__).parents[1] / "shop"
    PARENT = dict(
        OPENLINEAGE_PARENT_ID="{{{{ macros.OpenLineageProviderPlugin.lineage_parent_id(task_instance) }}}}",
        OPENLINEAGE_CONFIG=str(SHOP / "openlineage.yml"),
    )
    SELECTION = "{{{{ var.value.selection }}}}"

    with DAG("load", **ONCE):
        for table in ("orders", "refunds", "visits", "blocked"):
            sql(table, f"insert into raw.{{table}} values ({{len(table)}})")

    for name, program in dict(plain="dbt-ol", structured="dbt-ol --consume-structured-logs").items():
        with DAG(name, **ONCE):
            build, test = (
                BashOperator(
                    task_id=verb, bash_command=f"{{program}} {{verb}} -s {{SELECTION}}", cwd=str(SHOP), env=PARENT,
                    append_env=True,
                )
                for verb in ("build", "test")
            )
            build >> test

    PROFILE = ProfileConfig("shop", "prod", profiles_yml_filepath=SHOP / "profiles.yml")
    HOW = dict(invocation_mode=InvocationMode.SUBPROCESS, dbt_executable_path={DBT!r})

    with DAG("cosmos_whole", **ONCE):
        DbtBuildLocalOperator(task_id="build", project_dir=str(SHOP), profile_config=PROFILE, select=SELECTION, **HOW)

    with DAG("cosmos_nodes", **ONCE):
        DbtTaskGroup(
            group_id="shop",
            project_config=ProjectConfig(SHOP, manifest_path=SHOP / "manifest.json"),
            profile_config=PROFILE,
            execution_config=ExecutionConfig(**HOW),
        )
    """
CONFIG = """
    dbt: [{project: shop}]
    connections: {wh: {dialect: postgres, database: events}}
    runs: {openlineage: [airflow.jsonl, dbt.jsonl]}
    """


@pytest.fixture(scope="module")
def dbt_ol(tmp_path_factory):
    """In an environment of its own, since it holds OpenLineage's libraries at its own version."""
    folder = tmp_path_factory.mktemp("dbt-ol")
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder / "env"], check=True)
    packages = ("openlineage-dbt==1.54.*", f"dbt-core=={version('dbt-core')}")
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", folder / "env", *packages], check=True)
    (folder / "dbt-ol").symlink_to(folder / "env/bin/dbt-ol")
    return folder


@pytest.fixture(scope="module")
def folder(airflow_python, postgres, dbt_ol, tmp_path_factory):
    (port, run_sql), folder = postgres, tmp_path_factory.mktemp("events")
    output = {"type": "postgres", "host": "127.0.0.1", "port": port, "user": "test", "password": "", "dbname": "events"}
    files = {
        **{f"shop/{path}": text for path, text in MODELS.items()},
        "shop/dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}",
        "shop/profiles.yml": json.dumps({"shop": {"target": "prod", "outputs": {"prod": output | {"schema": "mart"}}}}),
        "dags/dags.py": DAGS,
        "lineage_guard.yml": CONFIG,
    }
    with_compat(folder, files)
    subprocess.run(["dbt", "parse"], cwd=folder / "shop", check=True)
    shutil.copy(folder / "shop/target/manifest.json", folder / "shop")
    run_sql("drop database if exists events with (force)")
    run_sql("create database events")
    tables = "; ".join(f"create table raw.{name} (id int)" for name in ("orders", "refunds", "visits", "blocked"))
    run_sql(f"create schema raw; {tables}", "events")
    warehouse = {"conn_type": "postgres", "host": "127.0.0.1", "port": port, "login": "test", "schema": "events"}
    airflow = LiveAirflow(airflow_python, tmp_path_factory.mktemp("airflow"), folder / "dags", postgres, wh=warehouse)
    transport = {"type": "file", "append": True}
    (folder / "shop/openlineage.yml").write_text(
        json.dumps({"transport": transport | {"log_file_path": str(folder / "dbt.jsonl")}})
    )
    airflow.environment |= {
        "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport | {"log_file_path": str(folder / "airflow.jsonl")}),
        # The provider gives up on an event after ten seconds, which a busy machine may need.
        "AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT": "200",
        "AIRFLOW__CORE__TASK_SUCCESS_OVERTIME": "200",
        "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "200",
        "AIRFLOW__CORE__MAX_ACTIVE_TASKS_PER_DAG": "2",
        "AIRFLOW_VAR_SELECTION": "package:shop",
        "PATH": f"{airflow.environment['PATH']}:{dbt_ol}",
    }
    with airflow.at_work():
        for dag in ("load", "plain", "structured", "cosmos_whole", "cosmos_nodes"):
            airflow.finish(dag)
        assert set(airflow.runs().values()) == {"success"}
    return folder


@pytest.mark.parametrize("job", ["plain:build", "structured:build", "cosmos_whole:build"])
def test_a_job_with_an_unknown_selection_gets_its_models_tables_and_not_those_of_views_or_tests(
    folder, airflow_python, job
):
    found = next(summary for summary in api.jobs(folder, airflow_python=airflow_python).jobs if summary.job == job)
    written = {name.removeprefix("events.mart.") for name in found.writes} - {"zones"}
    assert (found.lineage, written) == ("known", {"all_orders", "by_name", "growing", "history"})
    findings = api.check(folder, airflow_python=airflow_python).findings
    assert sorted(
        (finding.relation, finding.writers) for finding in findings if finding.job == job and finding.writers
    ) == [
        ("events.raw.orders", ("load:orders",)),
        ("events.raw.refunds", ("load:refunds",)),
    ]


def test_the_events_agree_with_the_code_and_their_observed_file_stands_for_them(folder, airflow_python, tmp_path):
    folder, options = copy_project(folder, tmp_path / "copy"), {"airflow_python": airflow_python}
    before = api.check(folder, **options).findings
    assert api.observe(folder, **options).intake.oddities == ()
    edit(folder / "lineage_guard.yml", "runs:", "# runs:")
    assert [finding.id for finding in api.check(folder, **options).findings] == [
        other_finding.id for other_finding in before
    ]
    edit(folder / "lineage_guard.yml", "# runs:", "airflow: {variables: {selection: 'package:shop'}}\nruns:")
    assert api.jobs(folder, **options).disagreements == ()
