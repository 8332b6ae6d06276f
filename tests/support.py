"""What the tests share: files on disk, the command line, and small pipelines in memory."""

import json
import re
import shutil
import subprocess
import sys
import textwrap
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator

from dbt_lineage_guard import api
from dbt_lineage_guard.model.access import accesses_to
from dbt_lineage_guard.model.airflow import WINDOW_END, WINDOW_START, Clock
from dbt_lineage_guard.model.names import Relation
from dbt_lineage_guard.model.pipeline import Job, Pipeline
from dbt_lineage_guard.model.schedule import Dag

ROOT = Path(__file__).resolve().parents[1]
HOUR, DAY = 3600, 86_400


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return folder


def copy_project(source, destination):
    generated = shutil.ignore_patterns("target", "logs", "*.duckdb", "__pycache__", ".user.yml")
    return Path(shutil.copytree(source, destination, ignore=generated))


def snapshot(folder):
    """Every file's content and time, to show that nothing changed."""
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) if path.is_file() else None for path in folder.rglob("*")
    }


def guard(folder, *arguments, typed=""):
    command = [sys.executable, "-m", "dbt_lineage_guard", "-C", folder, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, input=typed)
    assert "Traceback" not in done.stdout + done.stderr, done.stderr
    return done


def guard_json(folder, *arguments):
    done = guard(folder, *arguments, "--format", "json")
    assert done.stdout, done.stderr
    document = json.loads(done.stdout)
    output_validator("_".join(arguments[: 2 if arguments[0] in ("dbt", "runs") else 1])).validate(document)
    return document


@cache
def output_validator(command):
    return Draft202012Validator({"$ref": f"#/$defs/{command}", "$defs": api.schema("output")["$defs"]})


def relation(name):
    return Relation("db", *(name.split(".") if "." in name else ("s", name)))


def every(step, offset=0):
    """A clock whose logical dates are its start times, as on Airflow 3."""
    first = WINDOW_START - 70 * DAY + offset
    series = ((first, step, (WINDOW_END + 70 * DAY - first) // step),)
    return Clock(f"every {step}", series, series)


DAILY = every(DAY, 2 * HOUR)


def job(name, after="", reads="", writes="", guards="", **details):
    dag, _, task = name.rpartition(":")
    named = {"read": reads, "write": writes, "guard": guards}
    accesses = [access for mode, names in named.items() for access in accesses_to(map(relation, names.split()), mode)]
    return Job(
        dag or "d",
        task,
        parents=tuple(after.split()),
        accesses=(*accesses, *details.pop("accesses", ())),
        **details,
    )


def pipeline(*jobs, dags=(), **details):
    """A DAG that is not given runs daily at 02:00."""
    known = {job.dag: Dag(job.dag, clock=DAILY) for job in jobs} | {dag.id: dag for dag in dags}
    return Pipeline(known, {job.id: job for job in jobs}, **details)


def write_export(folder, tasks, name="dags.json"):
    """One daily DAG `d`, for tests that need no Airflow. `tasks` maps an id to its SQL or its dbt command."""

    def task(key, text):
        is_shell = re.match(r"dbt |export \w+=", text)
        return {
            "id": key,
            "classes": [f"airflow.operators.{'BashOperator' if is_shell else 'SQLExecuteQueryOperator'}"],
            "location": {"path": "dags/d.py", "line": 1},
            "instances": [{"bash_command": text} if is_shell else {"sql": text, "conn_id": "wh"}],
        }

    dag = {
        "id": "d",
        "location": {"path": "dags/d.py"},
        "clock": "daily",
        "tasks": [task(*pair) for pair in tasks.items()],
    }
    clock = {"description": "daily", "starts": DAILY.starts, "logical_dates": DAILY.starts}
    export = {"format": "lineage-guard-dags", "format_version": 1, "dags": [dag], "clocks": {"daily": clock}}
    (folder / name).write_text(json.dumps(export))


def git(folder, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    return subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def commit(folder):
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "change")
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def with_compat(folder, files):
    """A repository whose DAGs can import the conformance project's names for Airflow 2 and 3."""
    return write(
        folder,
        {"dags/airflow_compat.py": (ROOT / "tests/conformance/project/dags/airflow_compat.py").read_text(), **files},
    )
