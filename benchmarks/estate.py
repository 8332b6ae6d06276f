#!/usr/bin/env python3
"""Time `check` on a generated estate of many SQL DAGs, beside the floor: Airflow loading the same files."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import HERE, WITH_AN_EMPTY_CACHE, after_edits, in_turn, loading, measure, summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", required=True, type=os.path.abspath)
    parser.add_argument("--airflow-python", required=True, type=os.path.abspath)
    parser.add_argument("--dags", type=int, default=150)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    check = [options.command, "check", "--format", "json", "--airflow-python", options.airflow_python]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(DO_NOT_TRACK="1", LINEAGE_GUARD_CACHE_DIR=f"{scratch}/cache", AIRFLOW_HOME=scratch)
        estate = Path(scratch, "estate")
        subprocess.run([sys.executable, HERE / "make_estate.py", estate, "--dags", str(options.dags)], check=True)
        dags = sorted(estate.glob("dags/*.py"))
        measure(check, estate)
        commands = [[*WITH_AN_EMPTY_CACHE, *check], loading(dags, options.airflow_python), check]
        first, floor, unchanged = map(summary, in_turn(commands, estate, options.rounds))
        print(f"{options.dags:,} DAGs\n  first check: {first}; floor {floor}\n  unchanged: {unchanged}", flush=True)
        edited = dags[len(dags) // 2]
        timed = after_edits(edited, "#", check, loading([edited], options.airflow_python), estate, options.rounds)
        print(f"  after the edit of a DAG: {timed}", flush=True)


if __name__ == "__main__":
    main()
