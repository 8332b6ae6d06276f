"""Small projects with known answers (model-labelled), one in each folder of each topic.

A case with a `repro.sh` holds if that exits with 0. Any other states its answers in comments, in any of its files:

    # expect: RULE JOB RELATION [SEVERITY]    must be reported; `-` is no relation, and `a|b` is either
    # allow: RULE JOB RELATION                may be reported
    # job: JOB reads=a,b writes=c LINEAGE     its tables; LINEAGE is known, none, unsure or known-or-unsure
    # needs: airflow2                         its Airflow, if that is not 3

A relation matches by its ending. Any other error or warning is a false alarm.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dbt_lineage_guard import api

CASES = sorted(
    folder
    for folder in Path(__file__).parent.glob("*/*")
    if (folder / "repro.sh").exists() or (folder / "lineage_guard.yml").exists()
)

# CI has time for only some. A script starts many processes, and any other case just Airflow.
SCRIPTED = [case for case in CASES if (case / "repro.sh").exists()]
IN_CI = [*SCRIPTED[::18], *[case for case in CASES if case not in SCRIPTED][::2]]
EXTRA = [case for case in CASES if case not in IN_CI]


def name_of(case):
    return f"{case.parent.name}/{case.name}"


def comments(case, kind):
    files = sorted(path for path in case.rglob("*") if path.suffix in (".py", ".yml", ".sh"))
    pattern = re.compile(rf"^\s*# {kind}: (.+)$", re.MULTILINE)
    return [text.split() for path in files for text in pattern.findall(path.read_text(errors="replace"))]


def ends_in(relation, ending):
    if ending == "-":
        return relation is None
    return f".{relation}".lower().endswith((f".{ending.lower()}", f"/{ending.lower()}"))


def is_answer(answer, finding):
    rules, jobs, relation, *severity = answer
    return (
        finding.rule in rules.split("|")
        and str(finding.job) in jobs.split("|")
        and ends_in(finding.relation, relation)
        and all(finding.severity in words.split("|") for words in severity)
    )


def finding_faults(case, python):
    expected, allowed = comments(case, "expect"), comments(case, "allow")
    result = api.check(case, airflow_python=python)
    assert result.exit_status() != 3, result.coverage
    for answer in expected:
        if not any(is_answer(answer, finding) for finding in result.findings):
            yield f"missed: {' '.join(answer)}"
    for finding in result.findings:
        if finding.severity != "info" and not any(is_answer(answer, finding) for answer in expected + allowed):
            yield f"false alarm: {finding.rule} {finding.job} {finding.relation}: {finding.message}"


def are_the_tables(found, stated):
    endings = [ending for ending in stated.split(",") if ending]
    return len(found) == len(endings) and all(any(ends_in(name, ending) for name in found) for ending in endings)


def job_faults(case, python):
    stated = comments(case, "job")
    jobs = {summary.job: summary for summary in api.jobs(case, airflow_python=python).jobs} if stated else {}
    for name, *fields, lineage in stated:
        job, tables = jobs[name], dict(field.split("=", 1) for field in fields)
        if job.lineage in ("partial", "unknown") and lineage.endswith("unsure"):
            continue
        is_exact = all(are_the_tables(getattr(job, side), tables.get(side, "")) for side in ("reads", "writes"))
        if not (is_exact and lineage.startswith(job.lineage)):
            yield f"{name}: expected {fields} {lineage}, got {job.reads} {job.writes} {job.lineage} {job.unknown}"


@pytest.mark.slow
@pytest.mark.extra(*map(name_of, EXTRA))
@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_case(case, tmp_path, request):
    needs_airflow_2 = any(words[0] == "airflow2" for words in comments(case, "needs"))
    python = request.getfixturevalue("airflow2") if needs_airflow_2 else sys.executable
    copy = Path(shutil.copytree(case, tmp_path / case.name))
    if (copy / "repro.sh").exists():
        environment = os.environ | {"AIRFLOW_PYTHON": python}
        done = subprocess.run(["bash", "repro.sh"], cwd=copy, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    else:
        assert [*finding_faults(copy, python), *job_faults(copy, python)] == []
