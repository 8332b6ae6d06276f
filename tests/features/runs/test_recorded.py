"""Real Airflow runs real DAGs on PostgreSQL, and each kind of record that this leaves is held against the warehouse."""

import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import psycopg2
import pytest

from dbt_lineage_guard import api
from tests.real_airflow import Airflow
from tests.recordings import project, write_csv
from tests.support import ROOT, copy_project, edit, guard, write

pytestmark = [pytest.mark.slow, pytest.mark.extra("airflow2")]

# The writer is on time on the 1st, starts late on the 2nd, fails on the 3rd, succeeds at its second try on the 4th,
# and is late again on the 5th: in Airflow 2, whose process can be forked, it is at work when the reader starts.
CAUSES = ["late", "failed", "late"]
RACE = """
from datetime import timedelta

from airflow.providers.postgres.hooks.postgres import PostgresHook
from shop import DAG, DEFAULTS, PythonOperator, sql

TAG = "/* dag_id={{ dag.dag_id }} task_id={{ task.task_id }} run_id={{ run_id }} */ "
FAILS = "{{ (ds == '2025-03-03' or (ds == '2025-03-04' and ti.try_number == 1)) | int }}"

with DAG("rates", schedule="0 2 * * *", default_args={"retries": 1, "retry_delay": timedelta(0)}, **DEFAULTS):
    sql("load", TAG + "insert into race.rates select date '{{ ds }}' where 1 / (1 - " + FAILS + ") = 1")

with DAG("prices", schedule="0 2 * * *", **DEFAULTS):
    sql("convert", TAG + "insert into race.prices select '{{ run_id }}', '{{ ds }}', max(day) from race.rates")


def count(var):
    PostgresHook("warehouse").get_records(var["value"].get("count_query"))


with DAG("hooks", schedule=None, **DEFAULTS):
    sql("fill", "insert into race.filled values (1)") >> PythonOperator(task_id="count", python_callable=count)
"""
RUN_THEM = """
import contextlib, multiprocessing, time
from datetime import datetime, timezone
import psycopg2
from airflow import __version__, settings
from airflow.models import DagBag
from airflow.utils.types import DagRunType

dags, is_2 = DagBag().dags, __version__.startswith("2")

def run(name, day):
    dag, date = dags[name], datetime(2025, 3, day, 2, tzinfo=timezone.utc)
    if not is_2:
        return dag.test(run_after=date, logical_date=date)
    # In Airflow 2, dag.test() records no start.
    dag.sync_to_db()
    dag_run = dag.create_dagrun("running", execution_date=date, run_type=DagRunType.MANUAL, data_interval=(date, date))
    for task in dag.topological_sort():
        instance = dag_run.get_task_instance(task.task_id)
        while instance.state in (None, "up_for_retry"):
            instance.refresh_from_task(task)
            dag_run.schedule_tis([instance])
            with contextlib.suppress(psycopg2.Error):
                instance.run(ignore_all_deps=True)

for day, order in enumerate(["rates prices", "prices rates", "rates prices", "rates prices"], start=1):
    for dag in order.split():
        run(dag, day)

if is_2:
    settings.engine.dispose()
    writer = multiprocessing.get_context("fork").Process(target=run, args=("rates", 5), daemon=True)
    warehouse = psycopg2.connect(host="127.0.0.1", port={port}, user="test", dbname="shop")
    cursor = warehouse.cursor()
    cursor.execute("lock race.rates in share mode")
    writer.start()
    while writer.is_alive() and not (cursor.execute("select 1 from pg_locks where not granted") or cursor.fetchall()):
        time.sleep(0.1)
    run("prices", 5)
    warehouse.commit()
    writer.join()
else:
    run("prices", 5)
    run("rates", 5)
run("hooks", 1)
run("newsletter", 1)
"""
TABLES = """
create schema crm; create schema race; create table crm.customers as select 'Corner Bakery' as name;
create table race.rates (day date); create table race.prices (run_id text, day date, rates_of date);
create table race.filled (x int); create table race.counted (x int)
"""
LOGS = {"log_destination": "csvlog,jsonlog", "log_filename": "queries.log", "log_min_duration_statement": "0"}


@pytest.fixture(scope="module")
def ran(airflow_python, postgres, tmp_path_factory):
    (port, run_sql), scratch = postgres, tmp_path_factory.mktemp("recorded")
    folder = write(copy_project(ROOT / "example_project", scratch / "example"), {"dags/race.py": RACE})
    run_sql("drop database if exists shop")
    run_sql("create database shop")
    with closing(psycopg2.connect(host="127.0.0.1", port=port, user="test", dbname="shop")) as warehouse:
        warehouse.autocommit = True

        def rows(sql):
            with warehouse.cursor() as cursor:
                cursor.execute(sql)
                return cursor.fetchall() if cursor.description else None

        rows(TABLES)
        for name, value in (LOGS | {"log_directory": scratch.name}).items():
            rows(f"alter system set {name} = '{value}'")
        rows("select pg_reload_conf()")
        address = {"conn_type": "postgres", "host": "127.0.0.1", "port": port, "login": "test", "schema": "shop"}
        airflow = Airflow(airflow_python, scratch / "airflow", folder / "dags", warehouse=address)
        transport = {"type": "file", "log_file_path": str(folder / "events.jsonl"), "append": True}
        airflow.environment |= {
            "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport),
            "PYTHONPATH": str(folder / "dags"),
            "AIRFLOW_VAR_COUNT_QUERY": "select count(*) from race.counted",
        }
        airflow.rows("pragma journal_mode = wal")
        airflow.run_python(RUN_THEM.format(port=port))
        for kind in ("csv", "json"):
            ((log,),) = rows(f"select pg_read_file('{scratch.name}/queries.{kind}')")
            (folder / f"queries.{kind}").write_text(log)
        rows("alter system reset all")
        rows("select pg_reload_conf()")
        assert rows("select * from main.audience") == [("Corner Bakery",)]
        stale = [run_id for (run_id,) in rows("select run_id from race.prices where rates_of < day order by day")]
    assert len(stale) == 3
    assert guard(folder, "probe", "--out", "dags.json", "--airflow-python", airflow_python).returncode == 0
    return SimpleNamespace(folder=folder, airflow=airflow, stale=stale)


def configured(ran, runs):
    """The example's own settings, with the DAGs as they were probed, and without its dbt project."""
    kept = (ROOT / "example_project/lineage_guard.yml").read_text().partition("connections:")[1:]
    text = f"dbt: []\nairflow: {{export: dags.json}}\nruns: {runs}\n{''.join(kept)}"
    return write(ran.folder, {"lineage_guard.yml": text})


def documented(start):
    return start + (ROOT / "docs/run-records.md").read_text().partition(start)[2].partition("```")[0]


def audited(folder):
    record = next(need.record for need in api.audit(folder).needs if need.job == "prices:convert")
    return record.runs, [read.run_id for read in record.stale], [other_read.cause for other_read in record.stale]


def test_events_show_the_tables_of_sql_that_came_by_xcom_and_the_gap_behind_them(ran):
    def about_the_newsletter(runs):
        findings = api.check(configured(ran, runs)).findings
        return [
            (finding.rule, finding.relation, finding.writers)
            for finding in findings
            if finding.job == "newsletter:pick_audience"
        ]

    assert about_the_newsletter("{}") == [("unknown-lineage", None, ())]
    assert about_the_newsletter("{openlineage: events.jsonl}") == [
        ("undeclared-cross-team-read", "shop.crm.customers", ("crm_sync:load_customers",))
    ]
    jobs = {job.job: (job.lineage, job.reads, job.writes) for job in api.jobs(ran.folder).jobs}
    assert jobs["newsletter:pick_audience"] == ("known", ("shop.crm.customers",), ("shop.main.audience",))
    # dag.test() reports the queries of earlier tasks again, as those of later Python tasks.
    assert jobs["hooks:count"] == ("known", ("shop.race.counted",), ())
    assert jobs["newsletter:write_query"] == ("none", (), ())


def test_the_audit_of_the_events_names_the_runs_whose_rows_are_stale(ran):
    assert audited(configured(ran, "{openlineage: events.jsonl}")) == (5, ran.stale, CAUSES)


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_so_does_the_audit_of_postgresqls_own_log(ran, kind):
    assert audited(configured(ran, f"{{query_history: queries.{kind}}}")) == (5, ran.stale, CAUSES)


def test_so_does_the_audit_of_the_export_that_the_manual_gives(ran):
    query = documented("select t.*").replace(
        "r.logical_date", "r.execution_date" if ran.airflow.is_2 else "r.logical_date"
    )
    with closing(sqlite3.connect(ran.airflow.home / "airflow.db")) as database:
        database.row_factory = sqlite3.Row
        write_csv(ran.folder / "tasks.csv", [dict(row) for row in database.execute(query)])
    assert audited(configured(ran, "{task_runs: tasks.csv}")) == (5, ran.stale, CAUSES)


def test_so_does_the_audit_of_what_is_pulled_from_the_rest_api(ran, monkeypatch):
    folder = configured(ran, "{pulled: pulled.jsonl}")
    ran.airflow.environment["AIRFLOW__API__MAXIMUM_PAGE_LIMIT"] = "4"
    monkeypatch.setattr("dbt_lineage_guard.readers.runs.pulling._PAGE", 8)  # Airflow 2 limits only its DAG runs.
    monkeypatch.setenv("LINEAGE_GUARD_AIRFLOW_USER", "viewer")
    with ran.airflow.serving("viewer", "right-password") as url:
        monkeypatch.setenv("LINEAGE_GUARD_AIRFLOW_PASSWORD", "wrong-password")
        refused = guard(folder, "runs", "pull", "--url", url)
        monkeypatch.setenv("LINEAGE_GUARD_AIRFLOW_PASSWORD", "right-password")
        said = []
        result = api.runs_pull(folder, url=url, progress=said.append)
    assert refused.returncode == 2
    assert "refused the login" in refused.stderr
    assert "Pulled 8 of 14 task instances" in said
    assert (result.airflow_version[0], result.pulled) == ("2" if ran.airflow.is_2 else "3", 16)
    assert "-password" not in refused.stderr + (folder / "pulled.jsonl").read_text() + repr((result, said))
    assert audited(folder) == (5, ran.stale, CAUSES)


def test_the_manuals_query_exports_the_views_that_no_file_defines(postgres, tmp_path):
    port, run_sql = postgres
    run_sql('create schema old; create table old.t (x int); create view old."V" as select * from old.t')
    project(tmp_path, {"d:read": 'select * from old."V"'}, "{query_history: views.csv}")
    edit(tmp_path / "lineage_guard.yml", "database: db", "database: postgres")
    with (
        closing(psycopg2.connect(host="127.0.0.1", port=port, user="test", dbname="postgres")) as database,
        (tmp_path / "views.csv").open("w") as file,
    ):
        database.cursor().copy_expert(f"copy ({documented('select format')}) to stdout csv header", file)
    assert [(finding.relation, finding.via) for finding in api.check(tmp_path).findings] == [
        ("postgres.old.t", ("postgres.old.V",))
    ]
