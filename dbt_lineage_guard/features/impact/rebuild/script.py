"""`rebuild`'s result as a bash script that can run unattended."""

import shlex
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import groupby
from pathlib import Path

from click import style, unstyle

from dbt_lineage_guard.features.check.cautions import closing_lines
from dbt_lineage_guard.features.impact.rebuild.results import RebuildResult, Rerun, Step
from dbt_lineage_guard.model.phrases import listed
from dbt_lineage_guard.system.files import read_text
from dbt_lineage_guard.system.terminal import counted, printable, wrapped

# These are about Airflow's command line, which the script does not use to clear.
_ONLY_FOR_THE_COMMAND = ("also-clears", "one-run-at-a-time")
_STEP_FUNCTIONS = """\
is_done() { export STEP=$1; grep -qxF "$1" "$DONE" 2>/dev/null; }
finish() {
  [ "$1" = 0 ] || { echo "Step $STEP failed. Mend it, and run this script again to go on." >&2; exit 1; }
  echo "$STEP" >>"$DONE"
}"""
_RUNS_FUNCTION = """\
AIRFLOW_PYTHON=${AIRFLOW_PYTHON:-$(dirname "$(command -v airflow || echo /usr/bin/airflow)")/python3}
runs() { "$AIRFLOW_PYTHON" -c "$RERUN_TASKS" "$1" "$DONE" "${@:2}"; }"""
_REVIEW = """\
[ -n "${{REVIEWED:-}}" ] || {{
  echo "Nothing was run: {steps} would leave wrong rows. See to the warnings, then set REVIEWED=1." >&2
  exit 2
}}"""


def rebuild_script(result: RebuildResult) -> str:
    steps = [*result.steps, *result.tests]
    lines = ["#!/usr/bin/env bash", *_functions(steps), ""] if steps else []
    lines += _summary(result)
    lines += _start(steps)
    numbered = enumerate(steps, 1)
    for level, own in groupby(numbered, lambda pair: pair[1].level):
        is_tests = bool(result.tests) and level == result.tests[0].level
        lines += ["", style("# Tests" if is_tests else f"# Level {level}", bold=True)]
        lines += (line for number, step in own for line in _step_lines(number, step))
    lines += ["", 'rm -f "$DONE"'] if steps else []
    cycles = [
        f"These are built from each other, so one more round may be needed: {', '.join(cycle)}."
        for cycle in result.cycles
    ]
    closing = closing_lines([*cycles, *result.cautions], result.coverage)
    return "\n".join([*lines, "", *(f"# {part}" for line in closing for part in unstyle(line).splitlines())])


def _functions(steps: Sequence[Step]) -> Iterator[str]:
    # Another repair must not take this one's steps for its own.
    identity = sha256(repr([(step.command, step.reruns) for step in steps]).encode()).hexdigest()[:8]
    yield f'DONE=${{DONE:-"$PWD/.rebuild-{identity}.done"}}'
    yield _STEP_FUNCTIONS
    if any(step.reruns for step in steps):
        yield "IFS= read -r -d '' RERUN_TASKS <<'PYTHON' || true"
        yield from filter(None, read_text(Path(__file__).with_name("rerun_tasks.py")).splitlines())
        yield "PYTHON"
        yield _RUNS_FUNCTION


def _summary(result: RebuildResult) -> Iterator[str]:
    dates = f" from {result.start} to {result.end}" if result.start else ""
    if not result.steps:
        yield from wrapped(f"To rebuild {result.target}{dates}: no known job has to run.", "# ")
        return
    size = f"{counted(len(result.steps), 'step')} in {counted(result.steps[-1].level, 'level')}"
    yield from wrapped(f"To rebuild {result.target}{dates}: {size}.", "# ")
    yield "# Save this as a file, and run it with bash where dbt and airflow reach production."


def _start(steps: Sequence[Step]) -> Iterator[str]:
    risky = [str(number) for number, step in enumerate(steps, 1) if _stops(step)]
    if risky:
        yield _REVIEW.format(steps=f"{'step' if len(risky) == 1 else 'steps'} {listed(risky, 5)}")
    if requests := [_request(rerun) for step in steps for rerun in step.reruns]:
        yield printable(f"runs list {' '.join(requests)} </dev/null || exit 1")


def _stops(step: Step) -> bool:
    return any(warning.stops_script for warning in step.warnings)


def _request(rerun: Rerun) -> str:
    days = ("latest", "latest") if rerun.runs is None else (rerun.runs.first or "0000", rerun.runs.last or "9999")
    return shlex.quote(" ".join(map(str, (rerun.dag, *days, *rerun.tasks))))


def _step_lines(number: int, step: Step) -> Iterator[str]:
    if step.relations or step.jobs:
        builds = f" {'build' if len(step.jobs) > 1 else 'builds'} {listed(step.relations, 3)}" if step.relations else ""
        yield from wrapped(f"{listed(step.jobs) if step.jobs else 'No job'}{builds}", "# ")
    for warning in step.warnings:
        if warning.kind not in _ONLY_FOR_THE_COMMAND:
            yield from (style(line, fg="yellow") for line in wrapped(f"{warning.kind}: {warning.message}", "#   "))
    command = f"runs repeat {' '.join(map(_request, step.reruns))}" if step.reruns else step.command
    yield printable(f"is_done {number} || {{ {command}; finish $?; }} </dev/null")
