"""The operator and the example DAG, on real Airflow 2 and 3."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.airflow_plugin.servers import from_a_plugins_folder
from tests.page.sample_pipeline import DAGS, sql, write_pipeline
from tests.real_airflow import Airflow
from tests.support import ROOT, write

pytestmark = [pytest.mark.slow, pytest.mark.extra("airflow2")]

# One process goes through all the cases, since Airflow is slow to import.
CASES = """
import io, json, logging, os, resource, signal, sys
from pathlib import Path

from airflow import plugins_manager

os.chdir(os.environ["AIRFLOW_HOME"])
before = set(sys.modules)
import lineage_guard_plugin
from lineage_guard_airflow.publishing import PublishReportOperator
from lineage_guard_airflow.report_location import report_location

seen = {"imported": sorted({name.partition(".")[0] for name in set(sys.modules) - before})}

class Publisher(PublishReportOperator):
    log = logging.Logger("publishing")

written = io.StringIO()
Publisher.log.addHandler(logging.StreamHandler(written))

def attempt(case, project, **options):
    try:
        seen[case] = Publisher(task_id="t", project=project, executable="./guard", **options).execute({})
    except Exception as error:
        seen[case] = f"{type(error).__name__}: {error}"

report = Path("lineage_guard/report.json")
attempt("again", "same", fail_on="warning")
with report.open("rb") as being_read:
    old = report.read_bytes()
    attempt("new gap", "worse", fail_on="error")
    seen["replaced whole"] = being_read.read() == old != report.read_bytes()
attempt("since the baseline", "worse", fail_on="error", new_since="baseline")
attempt("incomplete", "incomplete")
last = report.read_bytes()
attempt("bad project", "bad")
seen["log"] = written.getvalue()

try:
    from airflow.sdk.io import attach
except ImportError:
    from airflow.io.store import attach
from fsspec.implementations.memory import MemoryFileSystem

attach("memory", fs=MemoryFileSystem())
attempt("object store", "same", destination="memory://bucket/reports")
attempt("mistyped connection", "same", destination="memory://bucket/other", conn_id="stroe")
location = report_location("memory://bucket/reports")
seen["stored"] = [json.loads(location.read())["format"], location.version().modified is not None]

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, -1))
try:
    report_location().publish(b" " * 200_000)
except OSError:
    seen["kept"] = [report.read_bytes() == last, os.listdir(report.parent)]
Path("seen.json").write_text(json.dumps(seen))
os._exit(0)
"""


@pytest.fixture(scope="module")
def airflow(airflow_python, tmp_path_factory):
    """After one run of the example DAG. The plugin is in its plugins folder, and the command line is elsewhere."""
    home = tmp_path_factory.mktemp("home")
    dags = write_pipeline(home / "same") / "dags"
    shutil.copytree(ROOT / "airflow_plugin/lineage_guard_airflow/example_dags", dags)
    write_pipeline(home / "worse", DAGS | {"late": [sql("reader", "insert into late select * from customers")]})
    write_pipeline(home / "incomplete", failures=[{"location": {"path": "dags/x.py"}, "cause": "timed out"}])
    write(home, {"bad/lineage_guard.yml": "airflo: {}"})
    airflow = Airflow(airflow_python, home, dags)
    from_a_plugins_folder(airflow)
    program = Path(sys.executable).with_name("lineage-guard")
    write(home, {"guard": f'#!/bin/sh\nunset PYTHONPATH\nexec "{program}" "$@"'})
    (home / "guard").chmod(0o755)
    (home / "bin").mkdir()
    (home / "bin/lineage-guard").symlink_to(home / "guard")
    airflow.environment["PATH"] = f"{home / 'bin'}:{airflow.environment['PATH']}"
    airflow("dags", "test", "lineage_guard_report")
    return airflow


@pytest.fixture(scope="module")
def seen(airflow):
    airflow.run_python(CASES)
    return json.loads((airflow.home / "seen.json").read_text())


def test_the_example_dag_publishes_and_then_fails_on_the_new_gaps(airflow):
    assert airflow.states("lineage_guard_report") == {"publish": "failed"}
    assert json.loads((airflow.home / "lineage_guard/report.json").read_text())["created_at"]


def test_a_gap_fails_the_task_once_or_until_it_is_in_the_baseline(seen):
    assert seen["again"] == {"open": 6, "new": 0}
    assert seen["new gap"].startswith("AirflowFailException: Lineage Guard found 1 new gap:")
    assert not re.search("late|customers", seen["new gap"])
    assert "found 5 new gaps" in seen["since the baseline"]


def test_a_check_that_is_incomplete_or_did_not_run_fails_the_task(seen):
    assert "The check is incomplete" in seen["incomplete"]
    assert "exited with 2, so nothing was published" in seen["bad project"]


def test_the_log_says_why_nothing_was_published_and_names_no_dag(seen):
    log = seen["log"]
    assert ("unknown key 'airflo'" in log, re.search("dags/x.py|customers", log)) == (True, None)


def test_publishing_is_atomic_even_when_the_disk_is_full(seen):
    assert seen["replaced whole"]
    assert seen["kept"] == [True, ["report.json"]]


def test_it_publishes_to_an_object_store(seen):
    assert seen["object store"] == {"open": 6, "new": 6}
    assert "`stroe` isn't defined" in seen["mistyped connection"]
    assert seen["stored"] == ["lineage-guard-report", True]


def test_the_plugin_imports_nothing_heavy(seen):
    assert "lineage_guard_airflow" in seen["imported"]
    assert not {"fastapi", "flask_appbuilder", "networkx", "sqlglot"} & set(seen["imported"])
