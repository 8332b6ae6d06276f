"""Projects and SQL with known answers, model-labelled. score.py describes the `# expect:` comments.

A `# job:` comment in wider/ gives the endings of a job's reads and writes, and how well it is understood.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import copy_project, guard_json

HERE = Path(__file__).parent
STATED_JOB = re.compile(r"^# job: (\S+)(?: reads=(\S*))? writes=(\S*) (\w+)$", re.MULTILINE)


def score(*arguments):
    done = subprocess.run([sys.executable, HERE / "score.py", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_all_sql_cases_are_exact():
    assert "84 of 84" in score("sql", HERE / "sql-cases.jsonl")


@pytest.mark.slow
@pytest.mark.parametrize("project", ["project", "wider"])
@pytest.mark.extra("airflow2-wider")
def test_every_expected_finding_and_no_false_alarm(project, airflow_python):
    assert " 0 false alarms" in score("project", HERE / project, "--airflow-python", airflow_python)


def fit(names, endings):
    wanted = [ending for ending in endings.split(",") if ending]
    return len(names) == len(wanted) and all(any(f".{name}".endswith(f".{end}") for name in names) for end in wanted)


@pytest.mark.slow
@pytest.mark.extra("airflow2")
def test_jobs_have_their_stated_tables(tmp_path, airflow_python):
    # With no manifest on disk, so the Cosmos DAGs are given the one that we parse.
    project = copy_project(HERE / "wider", tmp_path / "wider")
    result = guard_json(project, "jobs", "--airflow-python", airflow_python)
    assert result["coverage"]["failed_files"] == []
    jobs = {job["job"]: job for job in result["jobs"]}
    stated = [match for path in project.glob("dags/*.py") for match in STATED_JOB.finditer(path.read_text())]
    wrong = {
        match[0]: job and {key: job[key] for key in ("reads", "writes", "lineage", "unknown")}
        for match in stated
        if not (job := jobs.get(match[1]))
        or not (match[2] is None or fit(job["reads"], match[2]))
        or not (fit(job["writes"], match[3]) and job["lineage"] == match[4])
    }
    assert len(stated) > 40
    assert wrong == {}
    assert not (project / "warehouse/target").exists()
