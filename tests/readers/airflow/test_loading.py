"""Messy DAG folders, loaded by real Airflow."""

import json
import os
import socket
import sys

import pytest

from dbt_lineage_guard import api
from tests.support import guard, guard_json, snapshot, with_compat, write

pytestmark = pytest.mark.slow

HEAD = "from airflow_compat import BASE, DAG, Variable, sql\n"


def dag(name, table="'s.t'", before=""):
    load = f"sql('load', 'insert into ' + {table} + ' values (1)')"
    return f"{HEAD}{before}\nwith DAG({name!r}, schedule='0 2 * * *', **BASE):\n    {load}\n"


def repository(folder, config="", **dags):
    files = {f"dags/{name}.py": text for name, text in dags.items()}
    return with_compat(folder, {**files, **({"lineage_guard.yml": config} if config else {})})


def written(folder, **options):
    result = api.jobs(folder, **options)
    assert result.coverage.failed_files == ()
    return [name for job in result.jobs for name in job.writes]


@pytest.mark.extra("airflow2")
def test_bad_files_are_named_and_hide_nothing(tmp_path, airflow_python):
    with socket.create_server(("127.0.0.1", 0)) as server:
        bad = {
            "raises": ("raise ValueError('no good')", "ValueError: no good", ""),
            "exits": ("import sys; sys.exit(4)", "SystemExit", ""),
            "kills": ("import os; os._exit(5)", "status 5", ""),
            "sleeps": ("import time; time.sleep(600)", "imeout", "airflow.timeout"),
            "hangs": (
                "import signal, time; signal.signal(signal.SIGALRM, signal.SIG_IGN); time.sleep(600)",
                "timed out",
                "airflow.timeout",
            ),
            "syntax": ("def (", "SyntaxError", ""),
            "package": ("import not_installed", "not_installed", "airflow.stub_modules"),
            "helper": ("import house_rules", "house_rules", "Add lib to `airflow.python_path`"),
            "environment": (
                "import os; int(os.getenv('PORT_OF_X'))",
                "TypeError",
                "PORT_OF_X a value under `airflow.env`",
            ),
            "variable": (
                "{'wide': 1}[Variable.get('layout')]",
                "KeyError",
                "layout. Supply the real value",
            ),
            "path": ("open('/nowhere/gcs/data.json')", "FileNotFoundError", "Map /nowhere/gcs/data.json"),
            "network": (
                f"import socket; socket.create_connection({server.getsockname()})",
                "without a network",
                "allow_network",
            ),
            "twin": ("twin = DAG('good', schedule=None)", "good is already used in dags/good.py", ""),
        }
        good = (
            dag("good", before="import os; print('{noise'); os.system('echo more')")
            + "    sql('read', 'select * from s.t')"
        )
        repository(tmp_path, "airflow: {timeout: 4}", good=good, **{name: HEAD + case[0] for name, case in bad.items()})
        before = snapshot(write(tmp_path, {"lib/house_rules.py": ""}))
        done = guard(tmp_path, "check", "--format", "json", "--airflow-python", airflow_python)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    report = json.loads(done.stdout)
    failures = {file["location"]["path"]: file for file in report["coverage"]["failed_files"]}
    assert done.returncode == 3
    assert [finding["rule"] for finding in report["findings"]] == ["missing-dependency"]
    assert failures.keys() == {f"dags/{name}.py" for name in bad}
    for name, (_, cause, hint) in bad.items():
        assert cause in failures[f"dags/{name}.py"]["cause"]
        assert hint in failures[f"dags/{name}.py"]["hint"]
        assert f"dags/{name}.py" in done.stderr
    assert failures["dags/raises.py"]["location"]["line"] == 2
    assert snapshot(tmp_path) == before


def test_each_setting_mends_its_kind_of_failure(tmp_path, airflow_python):
    config = """
        airflow:
          variables: variables.json
          env: {A: a}
          env_files: [prod.env]
          python_path: [lib]
          path_map: {/nowhere/gcs: data}
          stub_modules: [cloud.secrets]
          before_import: ["import builtins; builtins.SITE = 'site'"]
        """
    repository(
        tmp_path,
        config,
        a=dag("a", "Variable.get('layout', deserialize_json=True)['table']", "int(Variable.get('unset'))"),
        b=dag("b", "os.environ['A'] + os.environ['B']", "import os"),
        c=dag("c", "TABLE", "from house_rules import TABLE"),
        d=dag("d", "Path('/nowhere/gcs/name').read_text()", "from pathlib import Path"),
        e=dag("e", "SITE", "from cloud.secrets import Client; Client().get('x').payload"),
        f=dag(
            "f",
            "open('data/name').read()",
            "from airflow.hooks.base import BaseHook; BaseHook.get_connection('x').host",
        ),
    )
    files = {"variables.json": '{"layout": {"table": "v"}}', "prod.env": "export B='b' # why", "data/name": "mapped"}
    write(tmp_path, {**files, "lib/house_rules.py": "TABLE = 'helper'"})
    assert written(tmp_path, airflow_python=airflow_python) == ["v", "ab", "helper", "mapped", "site", "mapped"]
    assert (
        "placeholders, which can change a DAG's shape: unset"
        in api.jobs(tmp_path, airflow_python=airflow_python).warnings[0]
    )


def test_the_cache_is_used_until_something_that_the_dags_read_changes(tmp_path, monkeypatch):
    before = "import os, glob; from names import TABLE; from pathlib import Path"
    table = "TABLE + Path('data/suffix').read_text() + str(len(glob.glob('data/*'))) + os.getenv('MORE', '')"
    write(repository(tmp_path, a=dag("a", table, before), names="TABLE = 'a'"), {"data/suffix": "x"})

    def load():
        said = []
        return written(tmp_path, progress=said.append)[0], "Starting Airflow" in said

    assert [load(), load()] == [("ax1", True), ("ax1", False)]
    for change, expected in (
        ({"dags/names.py": "TABLE = 'b'"}, "bx1"),
        ({"data/suffix": "y"}, "by1"),
        ({"data/new": ""}, "by2"),
    ):
        write(tmp_path, change)
        assert load() == (expected, True)
    monkeypatch.setenv("MORE", "z")
    assert load() == ("by2z", True)


def test_a_wrapper_command_needs_none_of_our_files(tmp_path, airflow2):
    wrapper = ["env", "-i", f"PATH={os.environ['PATH']}", "sh", "-c", 'echo starting; exec "$0" "$@"', airflow2]
    repository(
        tmp_path,
        f"airflow: {{command: {json.dumps(wrapper)}, env: {{T: wrapped}}}}",
        a=dag("a", "os.environ['T']", "import os"),
    )
    assert written(tmp_path) == ["wrapped"]


def test_an_export_is_the_same_from_any_checkout_and_holds_no_secret(tmp_path):
    source = (
        HEAD + "from airflow_compat import BashOperator\nwith DAG('a', schedule=None):\n    BashOperator(task_id='t', "
    )
    source += "bash_command=f'cd {__file__}; x {{{{ var.value.api_token }}}} pg://u:hunter1@h', "
    source += "env={'DB_PASSWORD': 'hunter2'})"
    exports = []
    for name in ("one", "the other é"):
        folder = repository(tmp_path / name, "airflow: {variables: {api_token: hunter3}}", a=source)
        assert guard_json(folder, "probe", "--out", "dags.json")["dags"] == 1
        exports.append((folder / "dags.json").read_text())
    assert exports[0] == exports[1]
    assert "hunter" not in exports[0]
    assert guard(folder, "probe", "--out", "lineage_guard.yml").returncode == 2


def test_a_python_without_airflow_is_explained(tmp_path):
    repository(tmp_path, a=dag("a"))
    bare = write(tmp_path, {"bare": f'#!/bin/sh\nexec {sys.executable} -S "$@"'}) / "bare"
    bare.chmod(0o755)
    for python, cause in ((bare, "has no Airflow"), (tmp_path / "missing", "was not found")):
        done = guard(tmp_path, "check", "--airflow-python", python)
        assert (done.returncode, cause in done.stderr, "airflow.export" in done.stderr) == (2, True, True)


def test_a_dag_file_that_imports_another_is_no_duplicate(tmp_path, airflow_python):
    repository(tmp_path, a=dag("a", "'first'", "import b"), b=dag("b", "'second'"))
    jobs = api.jobs(tmp_path, airflow_python=airflow_python).jobs
    assert [str(job.location) for job in jobs] == ["dags/a.py:4", "dags/b.py:4"]
    assert written(tmp_path, airflow_python=airflow_python) == ["first", "second"]


def test_a_folder_with_no_dags_is_not_green(tmp_path):
    done = guard(repository(tmp_path), "check")
    assert (done.returncode, "no DAGs were found in dags" in done.stdout) == (3, True)


def test_init_writes_what_loading_took_and_what_is_left(tmp_path):
    tasks = "    [Rare(task_id='r'), Common(task_id='c1'), Common(task_id='c2')]\n"
    tasks += "    sql('v', 'from {{ var.value.region }}')"
    before = "from house import Common, Rare; open('/nowhere/gcs/lookup/names.txt')"
    operators = "from airflow_compat import BaseOperator as B\nclass Rare(B): pass\nclass Common(B): pass"
    write(
        repository(tmp_path, a=dag("a", before=before) + tasks),
        {"lib/house.py": operators, "data/lookup/names.txt": ""},
    )
    assert guard_json(tmp_path, "init")["failed_files"] == []
    config = (tmp_path / "lineage_guard.yml").read_text()
    assert "python_path: [lib]" in config
    assert "/nowhere/gcs/lookup: data/lookup" in config
    assert "#   region:" in config
    assert config.index("house.Common") < config.index("house.Rare")
    assert written(tmp_path) == ["s.t"]
