"""Programs of the repository, however they are started."""

import pytest

from tests.project.tasks import loaded, only_job, tables, task

PROGRAM = """
import sys
from airflow.providers.postgres.hooks.postgres import PostgresHook

def main():
    PostgresHook("wh").run(f"insert into NAME.{sys.argv[1]} select 1")

if __name__ == "__main__":
    main()
"""
FILES = {
    "jobs/loader/main.py": PROGRAM.replace("NAME", "loader"),
    "jobs/loader/Dockerfile": 'FROM x\nWORKDIR /app\nCOPY . .\nENTRYPOINT ["python", \\\n "main.py"]\nCMD ["usual"]',
    "jobs/other/main.py": PROGRAM.replace("NAME", "other"),
    "jobs/other/start.sh": '#!/bin/sh\ncd "$(dirname "$0")"\nexec python3 -u main.py "$TABLE"\n',
    "images/Dockerfile.nightly": "FROM python AS base\nENV TABLE=night\nFROM base\nCMD jobs/other/start.sh\n",
    "src/tools/__init__.py": "",
    "src/tools/cli.py": PROGRAM.replace("NAME", "tools"),
    "pyproject.toml": '[project]\nname = "tools"\n[project.scripts]\nfill-table = "tools.cli:main"\n',
    "bin/fill": "#!/usr/bin/env python3" + PROGRAM.replace("NAME", "bin"),
    "chain.py": "import subprocess\nsubprocess.run(['bash', 'jobs/other/start.sh'], env={'TABLE': 'chained'})\n",
    "forever.py": "import os\nos.system('python forever.py; python forever.py')\n",
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python /opt/repo/jobs/loader/main.py a", "> loader.a"),
        ("git clone url repo && cd repo/jobs && cd other && uv run --no-cache main.py a", "> other.a"),
        ("uv run --directory jobs/loader python main.py a", "> loader.a"),
        ("poetry run python -m tools.cli a", "> tools.a"),
        ("/venv/bin/fill-table a", "> tools.a"),
        ("./bin/fill a", "> bin.a"),
        ("TABLE=a jobs/other/start.sh", "> other.a"),
        ("ssh -p 22 etl@host 'cd ~/repo/jobs/loader; python main.py a'", "> loader.a"),
        ("docker run --rm -e X=1 registry/team/loader:2 a", "> loader.a"),
        ("python chain.py", "> other.chained"),
        ("python main.py a", "> ?"),
        ("python jobs/loader/main.py a --from=gs://b/in", "> loader.a ?"),
        ("python /opt/vendor/tool/main.py a", "> ?"),
        ("python forever.py", "> ?"),
    ],
)
def test_a_command_runs_a_program(tmp_path, command, expected):
    assert tables(only_job(tmp_path, task("BashOperator", bash_command=command), files=FILES)) == expected


@pytest.mark.parametrize(
    ("container", "expected"),
    [
        (task("KubernetesPodOperator", image="registry/loader:1"), "> loader.usual"),
        (task("KubernetesPodOperator", image="registry/loader:1", arguments=["a"]), "> loader.a"),
        (task("KubernetesPodOperator", image="loader", cmds=["python"], arguments=["/app/main.py", "a"]), "> loader.a"),
        (task("KubernetesPodOperator", image="registry/nightly@sha256:0"), "> other.night"),
        (task("KubernetesPodOperator", image="nightly", env_vars=[{"name": "TABLE", "value": "a"}]), "> other.a"),
        (task("KubernetesPodOperator", image="vendor/tool", arguments=["a"]), "> ?"),
        (task("DockerOperator", image="loader", command="a"), "> loader.a"),
        (
            task(
                "EcsRunTaskOperator", task_definition="loader:7", overrides={"containerOverrides": [{"command": ["a"]}]}
            ),
            "> loader.a",
        ),
        (task("CloudRunExecuteJobOperator", job_name="loader"), "> loader.usual"),
    ],
)
def test_a_container_runs_its_images_entry_point(tmp_path, container, expected):
    assert tables(only_job(tmp_path, container, files=FILES)) == expected


def test_an_entry_says_where_a_containers_code_comes_from(tmp_path):
    pod = task("house.Pod KubernetesPodOperator", cmds=["sh", "-c", "cd /app; python main.py a"], service="jobs/other")
    settings = "operators:\n  house.Pod: {source_folder: '{service}'}"
    assert tables(only_job(tmp_path, pod, settings, FILES)) == "> other.a"


def test_hidden_files_and_files_outside_the_repository_are_never_read(tmp_path):
    (tmp_path / "outside.sql").write_text("table s.outside")
    (folder := tmp_path / "repository").mkdir()
    (folder / "linked.sql").symlink_to(tmp_path / "outside.sql")
    command = "psql -f .hidden.sql -f ../outside.sql -f linked.sql -f shown.sql"
    files = {".hidden.sql": "table s.hidden", "shown.sql": "table s.shown"}
    result = loaded(folder, task("BashOperator", bash_command=command), files=files)
    assert list(result.files.read_from_disk) == ["shown.sql"]
    assert tables(result.assembled.pipeline.jobs["d:t"]) == "s.shown > ?"


def test_a_job_that_is_not_understood_keeps_the_words_of_its_programs(tmp_path):
    files = {"load.py": "import vendor\nvendor.load('Parcels')\n"}
    job = only_job(tmp_path, task("BashOperator", bash_command="python load.py --into depot"), files=files)
    assert {"parcels", "depot"} <= job.unknowns[0].words


@pytest.mark.parametrize(
    ("query", "subjects"), [("from {schema}.t", ["META_SCHEMA", ""]), ("from s.t where a = '{schema}'", [])]
)
def test_an_unset_variable_is_named_only_where_a_tables_name_is_unknown(tmp_path, query, subjects):
    program = f"""
        import os, psycopg2
        schema, user = os.environ.get("META_SCHEMA"), os.environ.get("META_USER")
        psycopg2.connect(user=user).cursor().execute(f"select * {query}")
    """
    job = only_job(tmp_path, task("BashOperator", bash_command="python load.py"), files={"load.py": program})
    assert [unknown.subject for unknown in job.unknowns] == subjects
