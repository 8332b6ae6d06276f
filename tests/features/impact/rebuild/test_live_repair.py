"""The printed script under a live scheduler, with PostgreSQL as the warehouse, and `plan` on the runs that it made."""

import csv
import subprocess
import uuid
from contextlib import closing
from datetime import date

import psycopg2
import pytest

from dbt_lineage_guard import api
from tests.live_airflow import LiveAirflow
from tests.real_airflow import until
from tests.support import edit, guard, with_compat

DAGS = """
    from datetime import datetime
    from airflow_compat import DAG, ExternalTaskSensor, sql

    THREE_DAYS = dict(start_date=datetime(2025, 3, 4), end_date=datetime(2025, 3, 6, 23), catchup=True)
    YESTERDAY = "'{{ macros.ds_add(ds, -1) }}'"

    with DAG("loader", schedule="@daily", max_active_runs=1, **THREE_DAYS):
        stage = sql("stage", f"truncate staged; insert into staged select * from landing where day = {YESTERDAY}")
        stage >> sql("load", f"delete from crates where day = {YESTERDAY}; insert into crates select * from staged")
        sql("load_log", "insert into log values (1)")

    with DAG("report", schedule="@daily", max_active_runs=1, **THREE_DAYS):
        wait = ExternalTaskSensor(
            task_id="wait", external_dag_id="loader", external_task_id="load", poke_interval=1
        )
        wait >> sql("total", "truncate total; insert into total select sum(kilos) from crates")
"""
TABLES = """
    create table landing as select date '2025-03-03' + n as day, 100 as kilos from generate_series(0, 2) as n;
    create table staged (like landing); create table crates (like landing);
    create table log (n int); create table total (kilos int)
"""
SETTINGS = "connections: {wh: {dialect: postgres}}\n"


@pytest.mark.slow
@pytest.mark.extra
def test_the_script_stops_at_a_failure_and_then_goes_on_to_the_end(airflow_python, postgres, tmp_path):
    (port, run_sql), name = postgres, f"farm_{uuid.uuid4().hex}"
    run_sql(f"create database {name}")
    run_sql(TABLES, name)

    def value(query):
        with closing(psycopg2.connect(host="127.0.0.1", port=port, user="test", dbname=name)) as database:
            cursor = database.cursor()
            cursor.execute(query)
            return cursor.fetchone()[0]

    with_compat(tmp_path, {"dags/flows.py": DAGS, "lineage_guard.yml": SETTINGS})
    days = ("--from", "2025-03-03", "--to", "2025-03-04", "--airflow-python", airflow_python)
    (tmp_path / "repair.sh").write_text(guard(tmp_path, "rebuild", "landing", *days).stdout)
    connection = {"conn_type": "postgres", "host": "127.0.0.1", "port": port, "login": "test", "schema": name}
    airflow = LiveAirflow(airflow_python, tmp_path / "home", tmp_path / "dags", postgres, wh=connection)

    def repair():
        return subprocess.run(["bash", "repair.sh"], cwd=tmp_path, env=airflow.environment, timeout=600).returncode

    def tries():
        return airflow.query("select task_id, sum(try_number) from task_instance group by 1")

    with airflow.at_work():
        airflow.unpause("loader")
        airflow.unpause("report")
        until(lambda: airflow.rows("select count(*) from dag_run where state = 'success'") == [(6,)])
        records = airflow.rows("select dag_id, task_id, run_id, state, start_date, end_date from task_instance")
        assert value("select kilos from total") == 300

        run_sql("update landing set kilos = 1 where day < '2025-03-05'; alter table total rename to away", name)
        assert repair() == 1
        after_the_failure = tries()
        run_sql("alter table away rename to total", name)
        assert repair() == 0

        assert (value("select kilos from total"), value("select max(day) from staged")) == (102, date(2025, 3, 5))
        assert tries() == after_the_failure | {"total": after_the_failure["total"] + 1}
        assert (after_the_failure["load"], after_the_failure["load_log"], value("select count(*) from log")) == (
            5,
            3,
            3,
        )

    with (tmp_path / "runs.csv").open("w") as file:
        csv.writer(file).writerows([("dag_id", "task_id", "run_id", "state", "start_date", "end_date"), *records])
    (tmp_path / "lineage_guard.yml").write_text(SETTINGS + "runs: {task_runs: runs.csv}")
    # The end only held the scheduler to three runs. A DAG that has ended has no usual day to compare with.
    edit(tmp_path / "dags/flows.py", " end_date=datetime(2025, 3, 6, 23),", "")
    last = {row[1]: row for row in sorted(records, key=lambda row: row[-1])}
    path = api.plan(tmp_path, target="total", day=last["total"][-1].date(), airflow_python=airflow_python)
    had_to_wait = last["wait"][-2] < last["load"][-1]
    held_by = ["loader:stage", "loader:load"] if had_to_wait else []
    assert [job.job for job in path.readiness.recorded.path] == [*held_by, "report:wait", "report:total"]
