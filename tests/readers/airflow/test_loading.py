"""Messy DAG folders, loaded by real Airflow."""

import json
import os
import shutil
import socket
import sys
from datetime import date
from pathlib import Path

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.project.load import LoadOptions, load_dags
from dbt_lineage_guard.readers.airflow.exports import read_export
from tests.support import commit, git, guard, guard_json, snapshot, with_compat, write

pytestmark = pytest.mark.slow

HEAD = "from airflow_compat import BASE, DAG, Variable, sql\n"
WHY_NOT_KEPT = (("fails", "fails"), ("runs", "runs true"))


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
            "retries": (
                "import socket, time\nfor last in (0, 1):\n"
                f"    try: socket.create_connection({server.getsockname()})\n"
                "    except OSError:\n        if last: raise\n        time.sleep(60)",
                "without a network",
                "allow_network",
            ),
            "twin": ("twin = DAG('good', schedule=None)", "good is already used in dags/good.py", ""),
        }
        good = (
            dag("good", before="import os; print('{noise'); os.system('echo more')")
            + "    sql('read', 'select * from s.t')\n    from time import sleep\n"
            + "    from airflow_compat import PythonOperator\n"
            + "    PythonOperator(task_id='nap', python_callable=lambda: sleep(1))"
        )
        repository(tmp_path, "airflow: {timeout: 4}", good=good, **{name: HEAD + case[0] for name, case in bad.items()})
        before = snapshot(write(tmp_path, {"lib/house_rules.py": ""}))
        done = guard(tmp_path, "check", "--format", "json", "--airflow-python", airflow_python)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    report = json.loads(done.stdout)
    failures = {file["location"]["path"]: file for file in report["coverage"]["failed_files"]}
    assert (done.returncode, report["coverage"]["jobs_understood"]) == (3, report["coverage"]["jobs"])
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


def loop_over(name, items, before=""):
    tasks = f"    for table in {items}:\n        sql(f'load_{{table}}', f'delete from {{table}}')\n"
    return f"{HEAD}import glob, json, os, pathlib\n{before}\nwith DAG({name!r}, schedule=None):\n{tasks}"


@pytest.mark.extra("airflow2")
def test_what_was_not_there_is_named_and_a_missing_list_is_not_green(tmp_path, airflow_python):
    read = "def read(path):\n    return open(path).read().split() if os.path.exists(path) else []"
    repository(
        tmp_path,
        "airflow: {absent: [DEBUG, gone.csv]}",
        listed=loop_over("listed", "['a', *read('/deployed/tables.yml')]", read),
        globbed=loop_over("globbed", "['a', *(path.stem for path in pathlib.Path('/deployed/sql').glob('*.sql'))]"),
        variable=loop_over("variable", "json.loads(Variable.get('tables'))"),
        optional=loop_over("optional", "['a', *read('local.yml'), *read('gone.csv')]", read),
        one_of_many=loop_over("one_of_many", "[t for t in 'ab' if os.path.exists(f'{t}.json')]"),
        defaults=loop_over(
            "defaults",
            "[os.getenv('SHOP', 'main'), Variable.get('region', 'eu')]",
            "os.getenv('DEBUG'), 'CI_ONLY' in os.environ, os.getenv('API_TOKEN', 'hunter2-x'), os.environ.copy()",
        ),
    )
    result = api.check(write(tmp_path, {"a.json": ""}), airflow_python=airflow_python)
    assert (result.exit_status(), result.coverage.failed_files) == (3, ())
    reasons, warnings = result.coverage.not_production, " ".join(result.warnings)
    assert [reason.partition(":")[0] for reason in reasons] == ["dags/globbed.py", "dags/listed.py", "dags/variable.py"]
    assert "not set: API_TOKEN, CI_ONLY, SHOP ('main')." in warnings
    for text in ("region ('eu')", "b.json and local.yml,"):
        assert text in warnings


def test_stand_ins_keep_tasks_in_place_and_never_swallow_a_dag(tmp_path, airflow_python):
    tasks = """
    first = Mine(task_id='mine', retries=1)
    first >> vendor.push(task_id='odd') >> vendor.SyncOperator.partial(task_id='many').expand(x=[1]) >> sql('last', '')
    BaseHook.get_connection('drop').extra_dejson.get('region').upper()
    """
    before = """
import vendor
from airflow.hooks.base import BaseHook
class Mine(vendor.SyncOperator):
    def __init__(self, **kwargs):
        super().__init__(connector='ads', **kwargs)
"""
    repository(
        tmp_path,
        "airflow: {stub_modules: vendor}",
        a=dag("a", before=before) + tasks,
        factory="import vendor  # An Airflow DAG.\nvendor.Factory('dags.yml').generate(globals())",
    )
    failure, *others = api.probe(tmp_path, out="dags.json", airflow_python=airflow_python).failed_files
    assert (failure.location.path, "makes DAGs or tasks" in failure.cause, others) == ("dags/factory.py", True, [])
    [found] = read_export(tmp_path / "dags.json").dags
    parents = {task.id: task.parents for task in found.tasks if task.parents}
    assert parents == {"odd": ("mine",), "many": ("odd",), "last": ("many",)}


def test_a_file_costs_only_itself(tmp_path, monkeypatch, airflow2):
    installed = write(tmp_path / "site-packages", {"library.py": "TABLE = 'one'"})
    monkeypatch.setenv("PYTHONPATH", str(installed))
    folder = repository(
        tmp_path / "repository",
        a=dag("a", "library.TABLE", "import library, shared; shared.NAMES.append('x')"),
        b=dag("b", "''.join(shared.NAMES)", "import shared"),
        shared=f"NAMES = ['b']\nprint('loaded', file=open({str(tmp_path / 'load.log')!r}, 'a'))",
        fails=HEAD + "1 / 0",
        runs=dag("runs", "'r'", "import os; os.system('true')"),
    )

    def load(root=folder, **options):
        said = []
        loaded = load_workspace(root), [], LoadOptions(airflow2, progress=said.append, **options)
        tables = [task.instances[0]["sql"].split()[2] for found in load_dags(*loaded).dags for task in found.tasks]
        return tables, {Path(line).stem for line in said if line.startswith("Loading")} - {"fails", "runs"}, said[-2:]

    notes = [f"The cache cannot keep dags/{name}.py, since loading {why}" for name, why in WHY_NOT_KEPT]
    assert load() == (["one", "b", "r"], {"a", "airflow_compat", "b"}, notes)
    write(folder, {"dags/b.py": dag("b", "'edited'"), "dags/c.py": dag("c", "'new'")})
    assert load() == (["one", "edited", "new", "r"], {"b", "c"}, notes)

    copy = write(shutil.copytree(folder, tmp_path / "copy"), {"dags/c.py": dag("c", "'old'")})
    assert load(copy, cache_for=folder / "--base") == (["one", "edited", "old", "r"], {"c"}, notes)


def test_a_dag_with_a_date_from_the_clock_is_kept_until_somebody_writes_that_date(tmp_path, airflow2):
    today = f"{date.today():%Y%m%d}"
    folder = repository(tmp_path, a=dag("a", "f's.t_{date.today():%Y%m%d}'", "from datetime import date"))

    def load(files):
        said = []
        [table] = written(write(folder, files), airflow_python=airflow2, progress=said.append)
        return table.rpartition("_")[2], "Starting Airflow" in said

    assert load({"reports/old.sql": "select 1"}) == ("{date}", True)
    assert load({"reports/old.sql": "select 2", "reports/new.sql": "select 3"}) == ("{date}", False)
    assert load({"reports/new.sql": f"select * from s.t_{today}"}) == (today, True)


def test_commits_and_a_terminal_each_pay_only_for_what_changed(tmp_path, airflow2):
    log = tmp_path / "load.log"

    def logging_dag(name, table):
        return dag(name, repr(table), f"print({name!r}, file=open({str(log)!r}, 'a'))")

    def loaded_by(action, *arguments):
        log.write_text("")
        action(folder, *arguments)
        return log.read_text().split()

    config = f"airflow: {{python: {airflow2}}}"
    folder = commit(repository(tmp_path / "repository", config, a=logging_dag("a", "one"), b=logging_dag("b", "two")))
    write(folder, {".git/hooks/pre-commit": "#!/bin/sh\nexec lineage-guard check"})
    (folder / ".git/hooks/pre-commit").chmod(0o755)
    assert loaded_by(git, "commit", "--allow-empty", "-m", "First") == ["a", "b"]
    assert loaded_by(guard, "check") == ["a", "b"]

    write(folder, {"dags/b.py": logging_dag("b", "edited")})
    assert loaded_by(guard, "check") == ["b"]
    # Git tells the hook the time, and for named files an index of its own.
    assert loaded_by(git, "commit", "-m", "Second", "dags/b.py") == ["b"]
    assert loaded_by(guard, "check") == []
