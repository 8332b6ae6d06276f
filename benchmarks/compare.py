#!/usr/bin/env python3
"""Time whole runs of `lineage-guard` and of dbt-bouncer, in turn, on generated projects with a DAG for 50 models.

`dbt` must be on PATH. Memory is sampled from /proc, so this needs Linux.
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
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
WITH_AN_EMPTY_CACHE = ("sh", "-c", 'LINEAGE_GUARD_CACHE_DIR="$LINEAGE_GUARD_CACHE_DIR-$$" exec "$@"', "sh")


def tree_memory(process: int) -> int:
    """Resident bytes of a process and all its descendants."""
    total = 0
    with suppress(OSError):
        total += int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            total += sum(tree_memory(int(child)) for child in children.read_text().split())
    return total


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def measure(command: list[str], folder: Path) -> Run:
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    samples, done = [0], threading.Event()

    def sample() -> None:
        os.nice(19)  # For this thread alone, so that it takes no time from a command that uses every core.
        while not done.wait(0.05):
            samples.append(tree_memory(process.pid))

    threading.Thread(target=sample).start()
    output, errors = process.communicate()
    seconds = time.perf_counter() - started
    done.set()
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exited with {process.returncode}:\n{errors.decode()}")
    return Run(seconds, max(samples), output.decode())


def project_of(models: int, folder: Path) -> Path:
    project = folder / str(models)
    if not (project / "dbt/target/manifest.json").exists():
        size = ("--models", str(models), "--dags", str(max(2, models // 50)))
        subprocess.run([sys.executable, HERE / "make_project.py", project, *size], check=True)
        subprocess.run(["dbt", "parse", "-q"], cwd=project / "dbt", check=True)
    for config in HERE.glob("bouncer-*.yml"):
        shutil.copyfile(config, project / config.name)
    return project


def in_turn(commands: list[list[str]], project: Path, rounds: int) -> list[list[Run]]:
    """Each command's runs."""
    runs = [[measure(command, project) for command in commands] for _ in range(rounds)]
    return [list(own) for own in zip(*runs, strict=True)]


def summary(runs: list[Run]) -> str:
    return f"{median_seconds(runs):.2f} s, {max(run.peak_bytes for run in runs) / 1e6:.0f} MB"


def median_seconds(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def beside_the_peer(project: Path, rounds: int, options: argparse.Namespace) -> None:
    of_an_export = [options.command, "check", "--format", "json"]
    check = [*of_an_export, "--airflow-python", options.airflow_python]
    # This fills our cache, and the system's.
    in_turn([check, [options.bouncer, "--config-file", "bouncer-manifest-only.yml"]], project, 1)
    for name, command, config, folder in (
        ("cold check", [*check, "--no-cache"], "with-sql", project),
        ("first check, which fills the cache", [*WITH_AN_EMPTY_CACHE, *check], "with-sql", project),
        ("cold check of an export", [*of_an_export, "--no-cache"], "with-sql", with_an_export(project, options)),
        ("warm check", check, "manifest-only", project),
    ):
        peer = [options.bouncer, "--config-file", f"bouncer-{config}.yml"]
        ours, theirs = in_turn([command, peer], folder, rounds)
        coverage = json.loads(ours[0].output)["coverage"]
        if coverage["models_parsed"] != int(project.name) or coverage["jobs_understood"] != coverage["jobs"]:
            sys.exit(f"the check did not cover the whole project: {coverage}")
        ratio = statistics.median(one.seconds / other.seconds for one, other in zip(ours, theirs, strict=True))
        print(f"  {name}: {summary(ours)}; dbt-bouncer {summary(theirs)}; paired ratio {ratio:.2f}", flush=True)


def with_an_export(project: Path, options: argparse.Namespace) -> Path:
    """A copy that is checked without starting Airflow, which the peer does not start either."""
    copy = project.with_name(f"{project.name}-exported")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(project, copy)
    measure([options.command, "probe", "--out", "dags.json", "--airflow-python", options.airflow_python], copy)
    (copy / "lineage_guard.yml").write_text("airflow: {export: dags.json}\n")
    return copy


def after_an_edit(project: Path, rounds: int, options: argparse.Namespace) -> None:
    """Beside the floor: what Airflow or dbt itself needs to take the same edit in."""
    check = [options.command, "check", "--format", "json", "--airflow-python", options.airflow_python]
    dag, model = min(project.glob("dags/*.py")), min(project.glob("dbt/models/**/*.sql"))
    load_dag = loading([dag], options.airflow_python)
    parse = ["dbt", "parse", "-q", "--project-dir", "dbt", "--profiles-dir", "dbt", "--target-path", "../../floor"]
    for name, file, comment, floor in (("a DAG", dag, "#", load_dag), ("a model", model, "--", parse)):
        print(f"  after the edit of {name}: {after_edits(file, comment, check, floor, project, rounds)}", flush=True)


def loading(dags: list[Path], airflow_python: str) -> list[str]:
    """The command with which Airflow starts and runs these files."""
    program = "import runpy, sys, airflow\nfor file in sys.argv[1:]: runpy.run_path(file)"
    return [airflow_python, "-c", program, *map(str, dags)]


def after_edits(file: Path, comment: str, check: list[str], floor: list[str], project: Path, rounds: int) -> str:
    """Each run follows an edit of its own, which adds a comment and so moves every line."""
    commit(project)
    original, commands = file.read_text(), [check, [*check, "--base", "HEAD"], floor]
    runs = []
    try:
        for number in range(rounds + 1):  # The first fills the caches.
            texts = (f"{comment} {number}.{turn}\n{original}" for turn in range(len(commands)))
            runs.append([edited(file, *pair, project) for pair in zip(texts, commands, strict=True)])
    finally:
        file.write_text(original)
    ours, with_base, theirs = (summary(list(own)) for own in zip(*runs[1:], strict=True))
    return f"{ours}; with --base {with_base}; floor {theirs}"


def edited(file: Path, text: str, command: list[str], project: Path) -> Run:
    file.write_text(text)
    return measure(command, project)


def commit(project: Path) -> None:
    (project / ".gitignore").write_text("target\nlogs\n")
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=project, check=True)


def other_commands(project: Path, rounds: int, options: argparse.Namespace) -> dict[str, list[Run]]:
    """With the cache filled, as after a check."""
    models = json.loads((project / "truth.json").read_text())["models"]
    [(busiest, _)] = Counter(parent for model in models.values() for parent in model["parents"]).most_common(1)
    commands = {
        "suggest": ["suggest"],
        "impact": ["impact", busiest, "--event", "failed"],
        "impact of a column": ["impact", f"{busiest}.account_id"],
    }
    tail = ("--format", "json", "--airflow-python", options.airflow_python)
    runs = in_turn([[options.command, *words, *tail] for words in commands.values()], project, rounds)
    return dict(zip(commands, runs, strict=True))


def first_and_again(project: Path, options: argparse.Namespace) -> None:
    """Each starts from a cache that only a check has filled."""
    tail = ("--format", "json", "--airflow-python", options.airflow_python)
    # A new folder inside the project would make the next command load the DAGs again.
    for words in (["relationships"], ["report", "--out", f"../report-{project.name}"]):
        shutil.rmtree(os.environ["LINEAGE_GUARD_CACHE_DIR"])
        measure([options.command, "check", *tail], project)
        first, again = (measure([options.command, *words, *tail], project) for _ in range(2))
        print(f"  {words[0]}: {summary([first])}; again {summary([again])}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default=shutil.which("lineage-guard"), type=os.path.abspath)
    parser.add_argument("--airflow-python", required=True, type=os.path.abspath)
    parser.add_argument("--bouncer", required=True, type=os.path.abspath)
    parser.add_argument("--models", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--rounds", type=int, default=3, help="from 10,000 models there is one")
    parser.add_argument("--keep", type=Path, help="a folder for the projects, since dbt takes minutes to parse one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(DO_NOT_TRACK="1", LINEAGE_GUARD_CACHE_DIR=f"{scratch}/cache", AIRFLOW_HOME=scratch)
        smaller: dict[str, list[Run]] = {}
        for models in options.models:
            project = project_of(models, (options.keep or Path(scratch)).resolve())
            print(f"{models:,} models", flush=True)
            rounds = options.rounds if models < 10_000 else 1
            beside_the_peer(project, rounds, options)
            found = other_commands(project, rounds, options)
            for name, runs in found.items():
                growth = (
                    f"; {median_seconds(runs) / median_seconds(smaller[name]):.1f} times the last" if smaller else ""
                )
                print(f"  {name}: {summary(runs)}{growth}", flush=True)
            smaller = found
            first_and_again(project, options)
            after_an_edit(project, rounds, options)


if __name__ == "__main__":
    main()
