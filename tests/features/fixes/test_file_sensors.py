"""A table over files in an S3-compatible server, read by DuckDB under real Airflow."""

import json
import sys

import boto3
import pytest
from moto.server import ThreadedMotoServer

from dbt_lineage_guard import api
from tests.features.fixes.test_apply import accept_all, serious
from tests.real_airflow import Airflow
from tests.support import write

pytestmark = pytest.mark.slow

FILES = {
    "dags/rates.py": """
        import os
        from datetime import datetime
        from pathlib import Path

        from airflow.sdk import DAG, task

        with DAG("rates", schedule="0 5 * * *", start_date=datetime(2025, 1, 1)):

            @task
            def count():
                import duckdb
                import s3fs

                with duckdb.connect(config={"autoload_known_extensions": False}) as database:
                    database.register_filesystem(s3fs.S3FileSystem(skip_instance_cache=True))
                    database.execute(Path(os.environ["DEFINITIONS"]).read_text())
                    [(days,)] = database.sql("select count(distinct day) from rates").fetchall()
                Path(os.environ["RESULT"]).write_text(str(days))

            count()
        """,
    "views.sql": "create view rates as select * from read_csv('s3://landing/rates/*/*.csv');",
    "lineage_guard.yml": """
        airflow: {dags: [dags]}
        connections: {wh: {dialect: duckdb, database: memory, schema: main}}
        jobs: {"rates:count": {reads: [memory.main.rates]}}
        external: [{relation: "s3://landing/rates", fresh_within: 24h, files: "s3://landing/rates/{{ ds }}/*.csv"}]
        sensors: {timeout: 5m, poke_interval: 1s}
        """,
}
# Runs the DAG for 5 March. The day's file lands, if it is to, once the sensor has been rescheduled.
RUN = """
import os, sqlite3, sys, threading, time
from datetime import datetime, timezone
import boto3
sys.path.insert(0, os.environ["AIRFLOW__CORE__DAGS_FOLDER"])
from airflow.dag_processing.dagbag import DagBag

def land():
    home = os.environ["AIRFLOW_HOME"]
    while not sqlite3.connect(f"{home}/airflow.db", timeout=60).execute("select 1 from task_reschedule").fetchall():
        time.sleep(0.2)
    assert not os.path.exists(os.environ["RESULT"])
    boto3.client("s3").put_object(Bucket="landing", Key="rates/2025-03-05/a.csv", Body=b"day,rate\\n2025-03-05,2\\n")

threading.Thread(target=land, daemon=True).start()
DagBag().dags["rates"].test(logical_date=datetime(2025, 3, 5, 5, tzinfo=timezone.utc))
"""


@pytest.fixture
def store(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    address = "http://{}:{}".format(*server.get_host_and_port())
    settings = {"ENDPOINT_URL": address, "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}
    for name, value in (settings | {"DEFAULT_REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("AIRFLOW_CONN_AWS_DEFAULT", json.dumps({"conn_type": "aws", "extra": {"endpoint_url": address}}))
    yield boto3.client("s3")
    server.stop()


@pytest.mark.extra
def test_a_reader_misses_a_late_file_until_it_has_the_generated_sensor(tmp_path, store):
    folder, result = write(tmp_path / "project", FILES), tmp_path / "result"
    store.create_bucket(Bucket="landing")
    store.put_object(Bucket="landing", Key="rates/2025-03-04/a.csv", Body=b"day,rate\n2025-03-04,1\n")
    airflow = Airflow(sys.executable, tmp_path / "home", folder / "dags")
    airflow.environment |= {"DEFINITIONS": str(folder / "views.sql"), "RESULT": str(result)}

    airflow.run_python(RUN)
    assert (airflow.states("rates"), result.read_text()) == ({"count": "success"}, "1")
    [message] = serious(folder).values()
    assert message.startswith("rates:count reads s3://landing/rates/")

    assert [sensor.task_id for sensor in api.sensors(folder).sensors] == ["wait_for_rates_csv"]
    assert [suggestion.kind for suggestion in accept_all(folder)] == ["file-sensor"]
    assert api.apply(folder).manual == ()
    result.unlink()
    airflow.run_python(RUN)
    assert (airflow.states("rates"), result.read_text()) == (
        {"wait_for_rates_csv": "success", "count": "success"},
        "2",
    )
