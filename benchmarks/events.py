"""Time and peak memory of `audit` on a million OpenLineage events.

python benchmarks/events.py FOLDER [--events N] [--dags N]
"""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import time
from datetime import datetime, timezone
from pathlib import Path
from uuid import UUID

FIRST_RUN, SPAN = 1_740_787_200, 80 * 86_400


def write_project(folder: Path, pairs: int) -> None:
    """Each reader's SQL is known only from the events."""

    def dag(name: str, sql: str) -> dict:
        place = {"path": f"dags/{name}.py"}
        task = {"id": "work", "classes": ["airflow.operators.SQLExecuteQueryOperator"], "location": place}
        return {"id": name, "location": place, "tasks": [task | {"instances": [{"sql": sql, "conn_id": "wh"}]}]}

    dags = [dag(f"load_{n}", f"insert into t{n} values (1)") for n in range(pairs)]
    dags += [dag(f"report_{n}", "__unknown__") for n in range(pairs)]
    (folder / "dags.json").write_text(json.dumps({"format": "lineage-guard-dags", "format_version": 1, "dags": dags}))
    (folder / "lineage_guard.yml").write_text(
        "airflow: {export: dags.json}\nconnections: {wh: {dialect: postgres, database: db}}\n"
        "runs: {openlineage: events.jsonl.gz}\n"
    )


def write_events(path: Path, pairs: int, count: int) -> int:
    """Every run has its own id and its own SQL text. Gives the number of stale reads."""
    chance, rounds, stale = random.Random(1), count // (4 * pairs), 0
    with gzip.open(path, "wt", compresslevel=1) as file:
        for index in range(rounds):
            due = FIRST_RUN + index * (SPAN // rounds)
            for n in range(pairs):
                is_late = chance.random() < 0.3
                stale += is_late
                write_run(
                    file,
                    f"load_{n}",
                    due,
                    (0, 9 if is_late else 2),
                    f"insert into t{n} values ({index})",
                    [],
                    f"t{n}",
                    chance,
                )
                sql = f"insert into r{n} select * from t{n} where id = {index}"
                write_run(file, f"report_{n}", due, (5, 8), sql, [f"t{n}"], f"r{n}", chance)
    return stale


def write_run(file, dag: str, due: int, span: tuple, sql: str, reads: list, writes: str, chance: random.Random) -> None:
    def stamp(seconds: int) -> str:
        return datetime.fromtimestamp(seconds, timezone.utc).isoformat()

    def datasets(names: list) -> list:
        return [{"namespace": "postgres://wh:5432", "name": f"db.public.{name}", "facets": {}} for name in names]

    dag_run = {"run_id": f"scheduled__{stamp(due)}", "logical_date": stamp(due), "data_interval_end": stamp(due)}
    event = {
        "job": {"namespace": "default", "name": f"{dag}.work", "facets": {"sql": {"query": sql}}},
        "run": {"runId": str(UUID(int=chance.getrandbits(128))), "facets": {"airflow": {"dagRun": dag_run}}},
        "inputs": datasets(reads),
        "outputs": datasets([writes]),
    }
    for kind, offset in zip(("START", "COMPLETE"), span, strict=True):
        file.write(json.dumps({"eventType": kind, "eventTime": stamp(due + offset), **event}) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--dags", type=int, default=200)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    write_project(options.folder, options.dags // 2)
    expected = write_events(options.folder / "events.jsonl.gz", options.dags // 2, options.events)
    started = time.monotonic()
    command = [sys.executable, "-m", "dbt_lineage_guard", "-C", options.folder, "audit", "--format", "json"]
    audit = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    result, usage = json.load(audit.stdout), os.wait4(audit.pid, 0)[2]
    found = sum(need["record"]["stale_count"] for need in result["needs"])
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{result['intake']['records']:,} events; {found:,} of {expected:,} stale reads found")
    print(f"{time.monotonic() - started:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, {megabytes:.0f} MB")
    sys.exit(found != expected)
