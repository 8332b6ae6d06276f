#!/usr/bin/env python3
"""Time whole runs of `lineage-guard check` and of dbt-bouncer, in turn, on a generated project.

    compare.py --airflow-python PATH --bouncer PATH [--models 1000] [--dags 20] [--rounds 5]

`lineage-guard` and `dbt` must be on PATH. Memory is sampled from /proc, so this needs Linux.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

HERE = Path(__file__).parent


def tree_memory(process: int) -> int:
    """Resident bytes of a process and all its descendants."""
    total = 0
    with suppress(OSError):
        total += int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            total += sum(tree_memory(int(child)) for child in children.read_text().split())
    return total


def measure(command: list[str], folder: Path, environment: dict[str, str]) -> tuple[float, int, str]:
    """Wall seconds, peak bytes and standard output."""
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    samples, done = [0], threading.Event()

    def sample() -> None:
        while not done.wait(0.05):
            samples.append(tree_memory(process.pid))

    threading.Thread(target=sample).start()
    output, errors = process.communicate()
    seconds = time.perf_counter() - started
    done.set()
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exited with {process.returncode}:\n{errors.decode()}")
    return seconds, max(samples), output.decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--airflow-python", required=True, type=os.path.abspath)
    parser.add_argument("--bouncer", required=True, type=os.path.abspath)
    parser.add_argument("--models", default="1000")
    parser.add_argument("--dags", default="20")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        environment = os.environ | {"DO_NOT_TRACK": "1", "LINEAGE_GUARD_CACHE_DIR": f"{scratch}/cache"}
        generate = [
            sys.executable,
            HERE / "make_project.py",
            project,
            "--models",
            options.models,
            "--dags",
            options.dags,
        ]
        subprocess.run(generate, check=True)
        subprocess.run(["dbt", "parse", "-q"], cwd=project / "dbt", env=environment, check=True)
        for config in HERE.glob("bouncer-*.yml"):
            shutil.copyfile(config, project / config.name)
        check = ["lineage-guard", "check", "--format", "json", "--airflow-python", options.airflow_python]
        pairs = {
            "cold": ([*check, "--no-cache"], [options.bouncer, "--config-file", "bouncer-with-sql.yml"]),
            "warm": (check, [options.bouncer, "--config-file", "bouncer-manifest-only.yml"]),
        }
        print(f"{options.models} models, {options.dags} DAGs, medians of {options.rounds} rounds after one to warm up")
        for name, commands in pairs.items():
            rounds = [[measure(each, project, environment) for each in commands] for _ in range(options.rounds + 1)][1:]
            coverage = json.loads(rounds[0][0][2])["coverage"]
            if coverage["models_parsed"] != int(options.models) or coverage["jobs_understood"] != coverage["jobs"]:
                sys.exit(f"the check did not cover the whole project: {coverage}")
            ours, theirs = (statistics.median(pair[side][0] for pair in rounds) for side in (0, 1))
            ratio = statistics.median(pair[0][0] / pair[1][0] for pair in rounds)
            memory = [max(pair[side][1] for pair in rounds) / 1e6 for side in (0, 1)]
            print(
                f"{name}: lineage-guard {ours:.2f} s, {memory[0]:.0f} MB; "
                f"dbt-bouncer {theirs:.2f} s, {memory[1]:.0f} MB; paired ratio {ratio:.2f}"
            )


if __name__ == "__main__":
    main()
