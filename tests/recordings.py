"""Small projects that need no Airflow, and run records for them in the shapes that real producers write."""

import csv
import json
from datetime import datetime, timedelta, timezone
from uuid import uuid4

import msgspec

from tests.support import DAILY, write

DYNAMIC = "__unknown__"
FIRST_DAY = datetime(2025, 3, 1, tzinfo=timezone.utc)


def project(folder, jobs, runs="{}", clocks=None, settings=""):
    """`jobs` maps an id to its SQL, its dbt command, or the fields of its task. DAGs run daily at 02:00."""
    dags = {}
    for key, work in jobs.items():
        dag, _, task = key.partition(":")
        fields = work
        if isinstance(work, str):
            is_dbt = work.startswith("dbt ")
            fields = {
                "classes": [f"airflow.operators.{'BashOperator' if is_dbt else 'SQLExecuteQueryOperator'}"],
                "instances": [{"bash_command": work} if is_dbt else {"sql": work, "conn_id": "wh"}],
            }
        dags.setdefault(dag, []).append({"id": task, "location": {"path": f"dags/{dag}.py"}, **fields})
    clocks = {dag: clock for dag, clock in (dict.fromkeys(dags, DAILY) | (clocks or {})).items() if clock}
    export = {
        "format": "lineage-guard-dags",
        "format_version": 1,
        "dags": [
            {"id": dag, "location": {"path": f"dags/{dag}.py"}, "clock": dag if dag in clocks else None, "tasks": tasks}
            for dag, tasks in dags.items()
        ],
        "clocks": msgspec.to_builtins(clocks),
    }
    connection = "connections: {wh: {dialect: postgres, database: db, schema: s}}"
    config = f"airflow: {{export: dags.json}}\n{connection}\nruns: {runs}\n{settings}\n"
    return write(folder, {"dags.json": json.dumps(export), "lineage_guard.yml": config})


def at(day, time="02:00"):
    """Day 1 is 2025-03-01."""
    hours, minutes, *seconds = map(float, time.split(":"))
    return (FIRST_DAY + timedelta(days=day - 1, hours=hours, minutes=minutes, seconds=sum(seconds))).isoformat()


def event(name, kind, time, run, reads="", writes="", sql=None, facets=None, job_type=None):
    def datasets(names):
        return [{"namespace": "postgres://wh:5432", "name": n if "." in n else f"db.s.{n}"} for n in names.split()]

    job_facets = ({"sql": {"query": sql}} if sql else {}) | ({"jobType": {"jobType": job_type}} if job_type else {})
    return {
        "eventTime": time,
        "eventType": kind,
        "inputs": datasets(reads),
        "outputs": datasets(writes),
        "job": {"namespace": "default", "name": name, "facets": job_facets},
        "run": {"runId": run, "facets": facets or {}},
    }


def ran(name, day=1, start="02:00", end="02:05", ending="COMPLETE", run=None, **details):
    """A run's two events."""
    run = run or str(uuid4())
    return [event(name, kind, at(day, time), run, **details) for kind, time in (("START", start), (ending, end))]


def child_of(name, run="parent"):
    return {"parent": {"job": {"namespace": "default", "name": name}, "run": {"runId": run}}}


def write_events(path, events):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(event) + "\n" for event in events))


def tried(job, day, start, end, state="success", due="02:00", **columns):
    """A row of Airflow's task_instance table."""
    dag, _, task = job.partition(":")
    return {
        "dag_id": dag,
        "task_id": task,
        "run_id": f"scheduled__{at(day, due)}",
        "map_index": -1,
        "state": state,
        "start_date": start and at(day, start),
        "end_date": end and at(day, end),
        **columns,
    }


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)


def oddities(result):
    return {oddity.kind: (oddity.count, *oddity.examples) for oddity in result.intake.oddities}
