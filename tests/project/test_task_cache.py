"""Random edits of the files that a task runs. After each, the cached result must be the uncached one."""

import json
import random

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.project import task_cache
from tests.project.test_cached_results import ROUNDS, SEED, damage, rewrite, shuffled
from tests.support import commit, write, write_export

PROGRAM = """
    import os, psycopg2
    from names import TABLE

    psycopg2.connect().cursor().execute(f"select * from s.NAME, s.{TABLE}, s.{os.environ['FROM_SETTINGS']}")
    psycopg2.connect().cursor().execute(f"select '{os.environ['API_TOKEN']}'")
"""
SCRIPT = """
    psql -c "select * from s.NAME where note = '$API_TOKEN'"
    python jobs/load.py
    for file in sql/*.sql; do psql -f "$file"; done
"""


@pytest.fixture
def edits(tmp_path):
    folder = tmp_path / "repository"

    def configure(name):
        airflow = {"export": "dags.json", "env": {"FROM_SETTINGS": name, "API_TOKEN": "hunter2-hunter2"}}
        rewrite(folder, "lineage_guard.yml", json.dumps({"airflow": airflow}))

    edits = {
        "the settings": configure,
        "the command": lambda name: write_export(
            folder, {"t": f"dbt --version; psql -c 'table s.{name}'; bash run.sh"}
        ),
        "a script": lambda name: rewrite(folder, "run.sh", SCRIPT.replace("NAME", name)),
        "a program": lambda name: rewrite(folder, "jobs/load.py", PROGRAM.replace("NAME", name)),
        "a module": lambda name: rewrite(folder, "jobs/names.py", f"TABLE = {name!r}"),
        "a file that a pattern finds": lambda name: rewrite(folder, f"sql/{name}.sql", f"select * from s.{name}"),
    }
    for edit in edits.values():
        edit("t00000")
    return edits


def test_tasks_are_read_again_after_any_edit(tmp_path, cache, edits):
    folder = tmp_path / "repository"
    for kind, name in shuffled(edits, 2 * ROUNDS):
        api.jobs(folder)
        edits[kind](name)
        uncached = api.jobs(folder, use_cache=False)
        assert name in str(uncached.jobs[0].reads), kind
        assert [api.jobs(folder), api.jobs(folder)] == [uncached, uncached], kind
    damage(cache, random.Random(SEED))
    assert api.jobs(folder) == uncached


@pytest.mark.usefixtures("edits")
def test_a_command_after_a_check_reads_no_task_and_no_secret_is_kept(tmp_path, cache, monkeypatch):
    folder = tmp_path / "repository"
    uncached = api.jobs(folder, use_cache=False)
    api.check(folder)
    monkeypatch.delattr(task_cache, "_read")
    assert api.jobs(folder) == uncached
    assert not [entry for entry in cache.glob("*/*") if b"hunter2" in entry.read_bytes()]


@pytest.mark.usefixtures("cache")
def test_a_check_sees_the_edit_of_a_script_that_another_command_had_read(tmp_path, edits):
    folder = tmp_path / "repository"
    api.jobs(folder)
    api.check(folder)
    edits["a module"]("t00001")
    assert "t00001" in str(api.check(folder).findings)


@pytest.mark.usefixtures("cache")
def test_an_edit_costs_only_the_dags_that_look_at_the_file(tmp_path, monkeypatch):
    write_export(tmp_path, {"t": "dbt --version; python jobs/d.py"})
    export = json.loads((tmp_path / "dags.json").read_text())
    other = json.loads(json.dumps(export["dags"][0]).replace("jobs/d.py", "jobs/e.py")) | {"id": "e"}
    program = "import psycopg2\npsycopg2.connect().cursor().execute('table s.{}')"
    files = {"jobs/d.py": program.format("a"), "jobs/e.py": program.format("b")}
    write(tmp_path, files | {"dags.json": json.dumps(export | {"dags": [*export["dags"], other]})})
    write(tmp_path, {"lineage_guard.yml": "airflow: {export: dags.json}"})
    api.jobs(tmp_path)
    read, original = [], task_cache._read
    monkeypatch.setattr(task_cache, "_read", lambda dag, *rest: read.append(dag.id) or original(dag, *rest))
    write(tmp_path, {"jobs/e.py": program.format("c"), "models/new.sql": "select 1"})
    assert [job.reads for job in api.jobs(tmp_path).jobs] == [("s.a",), ("s.c",)]
    assert read == ["e"]


@pytest.mark.usefixtures("cache")
@pytest.mark.parametrize(("sql", "read_again"), [("table s.a", []), ("select '$HOME_OF_DAGS' from s.a", ["d"])])
def test_a_base_reads_only_the_tasks_that_hold_its_own_path(tmp_path, monkeypatch, sql, read_again):
    folder = tmp_path / "repository"
    settings = {"airflow": {"export": "dags.json", "env": {"HOME_OF_DAGS": "${root}/dags"}}}
    write_export(write(folder, {"lineage_guard.yml": json.dumps(settings)}), {"t": f'export A=1; psql -c "{sql}"'})
    api.check(commit(folder))
    read, original = [], task_cache._read
    monkeypatch.setattr(task_cache, "_read", lambda dag, *rest: read.append(dag.id) or original(dag, *rest))
    write(folder, {"lineage_guard.yml": json.dumps(settings | {"rules": {"order-only-edge": "off"}})})
    cached = api.check(folder, base="HEAD")
    assert read == read_again
    assert cached == api.check(folder, base="HEAD", use_cache=False)


CALLABLE = """
def load():
    import psycopg2
    from lib.names import TABLE
    psycopg2.connect().cursor().execute(f"table s.{TABLE}")
"""


@pytest.mark.usefixtures("cache")
def test_a_new_module_costs_only_the_dags_that_import_it(tmp_path, monkeypatch):
    write_export(write(tmp_path, {"lineage_guard.yml": "airflow: {export: dags.json}"}), {"t": ""})
    export, chance = json.loads((tmp_path / "dags.json").read_text()), random.Random(SEED)
    function = {"$": "function", "path": "dags/d.py", "name": "load", "line": 2, "closure": {}, "defaults": {}}
    task = {"classes": ["airflow.operators.PythonOperator"], "instances": [{"python_callable": function}]}
    export["dags"][0]["tasks"][0] |= task
    export |= {"modules": {"dags/d.py": {"name": "d", "source": CALLABLE}}, "import_names": {}}
    read, original = [], task_cache._read
    monkeypatch.setattr(task_cache, "_read", lambda dag, *rest: read.append(dag.id) or original(dag, *rest))

    def add_module(dotted, name):
        export["modules"][f"{name}.py"] = {"name": dotted, "source": f"TABLE = {name!r}"}
        export["import_names"][dotted] = f"{name}.py"
        write(tmp_path, {"dags.json": json.dumps(export)})

    add_module("lib.names", "first")
    for kind, name in shuffled(["imported", "stranger"], 4 * ROUNDS):
        api.jobs(tmp_path)
        read.clear()
        add_module("lib.names" if kind == "imported" else chance.choice(["lib.", "other.", ""]) + name, name)
        cached = api.jobs(tmp_path)
        assert (read, cached.jobs[0].reads == (f"s.{name}",)) == ((["d"], True) if kind == "imported" else ([], False))
        assert cached == api.jobs(tmp_path, use_cache=False)
