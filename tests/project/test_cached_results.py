"""Random edits of everything that a result depends on. After each, the cached result must be the uncached one.

Each edit renames a table, so a stale entry cannot go unseen. CACHE_TEST_ROUNDS and CACHE_TEST_SEED give longer runs.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.features.check.baseline_file import BASELINE_NAME
from tests.readers.dbt.manifests import manifest, model
from tests.support import ROOT, with_compat, write, write_export

ROUNDS = int(os.environ.get("CACHE_TEST_ROUNDS", "1"))
SEED = os.environ.get("CACHE_TEST_SEED", "1")


def shuffled(edits, rounds=ROUNDS):
    """Each edit once in a round, with a name that has never been used. All have one length, so no size changes."""
    chance = random.Random(SEED)
    order = [kind for _ in range(rounds) for kind in chance.sample(sorted(edits), len(edits))]
    return [(kind, f"t{number:05}") for number, kind in enumerate(order, start=1)]


def rewrite(folder, name, text):
    """As `cp -p` or `rsync` may, this leaves the file's time as it was."""
    before = (folder / name).stat() if (folder / name).exists() else None
    write(folder, {name: text})
    if before:
        os.utime(folder / name, ns=(before.st_atime_ns, before.st_mtime_ns))


def damage(cache, chance):
    for entry in sorted(cache.glob("*/*")):
        data = entry.read_bytes()
        cut = chance.randrange(len(data) or 1)
        entry.write_bytes(chance.choice([b"", data[:cut], data.replace(b"t0", b"t9"), chance.randbytes(99)]))


DAG = """
    import datetime, os, pathlib, airflow, library, yaml
    from airflow_compat import BASE, DAG, Variable, sql
    from lib.names import TABLE

    here = pathlib.Path(__file__).parent
    extra = here.parent / "extra" / "name"
    names = [TABLE, yaml.safe_load((here / "tables.yml").read_text())["table"], Variable.get("table")]
    names += [library.TABLE, __import__("shadow").TABLE]
    names += [os.environ[name] for name in ("FROM_SHELL", "FROM_SETTINGS")]
    names += [os.getenv("RELEASE", "first"), extra.read_text() if extra.exists() else "none"]
    names += [*(path.name for path in here.glob("listed/*")), "airflow" + airflow.__version__[0]]
    names += [f"day_{datetime.date.today():%Y%m%d}"]
    with DAG("d", schedule="0 2 * * *", **BASE):
        sql("names", "select * from " + ", ".join(names))
        sql("file", "query.sql")
"""
OTHER_DAG = """
    from airflow_compat import BASE, DAG, sql

    with DAG("other", schedule="0 2 * * *", **BASE):
        sql("fill", "delete from TABLE")
"""


def install_airflow(environment, python):
    """Puts that Python's packages in place of the environment's own, as an upgrade would."""
    [packages], [theirs] = (Path(base).glob("lib/*/site-packages") for base in (environment, Path(python).parents[1]))
    (packages / "airflow.pth").unlink(missing_ok=True)
    (packages / "airflow.pth").write_text(f"import site; site.addsitedir({str(theirs)!r})")


@pytest.mark.slow
@pytest.mark.extra
def test_dags_are_loaded_again_after_any_edit(tmp_path, cache, airflow2):
    product = shutil.copytree(ROOT / "dbt_lineage_guard", tmp_path / "release/dbt_lineage_guard")
    folder = with_compat(tmp_path / "repository", {"dags/d.py": DAG, "shadow.py": "TABLE = 'far'"})
    environment = {**os.environ, "PYTHONPATH": str(product.parent)}
    venv.create(tmp_path / "env", symlinks=True)
    install_airflow(tmp_path / "env", airflow2)
    [packages] = tmp_path.glob("env/lib/*/site-packages")

    def configure(name):
        airflow = {"python": "../env/bin/python", "variables": "v.json", "env": {"FROM_SETTINGS": name}}
        rewrite(folder, "lineage_guard.yml", json.dumps({"airflow": airflow}))

    def release(name):
        with (product / "readers/airflow/probe/main.py").open("a") as file:
            file.write(f"os.environ['RELEASE'] = {name!r}\n")

    def jobs(*options):
        command = [sys.executable, "-m", "dbt_lineage_guard", "jobs", "--format", "json", *options]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def both(*options):
        with ThreadPoolExecutor(2) as threads:
            beside = threads.submit(jobs, *options)
            return jobs(), beside.result()

    def times_of_entries():
        return [entry.stat().st_mtime_ns for entry in cache.glob("*/dags")]

    edits = {
        "a helper module": lambda name: rewrite(folder, "lib/names.py", f"TABLE = {name!r}"),
        "another DAG file": lambda name: rewrite(folder, "dags/other.py", OTHER_DAG.replace("TABLE", name)),
        # With a new time, or Python itself would go on using its bytecode.
        "an installed package": lambda name: write(packages, {"library.py": f"TABLE = {name!r}"}),
        "a SQL file": lambda name: rewrite(folder, "dags/query.sql", f"select * from {name}"),
        "a YAML file": lambda name: rewrite(folder, "dags/tables.yml", f"table: {name}"),
        "a new file in a listed folder": lambda name: write(folder, {f"dags/listed/{name}": ""}),
        "a Variable": lambda name: rewrite(folder, "v.json", json.dumps({"table": name})),
        "an environment variable": lambda name: environment.update(FROM_SHELL=name),
        "the configuration": configure,
    }
    for edit in edits.values():
        edit("t00000")
    edits["a file that was looked for"] = lambda name: rewrite(folder, "extra/name", name)
    edits["a module that hides another"] = lambda name: rewrite(folder, "dags/shadow.py", f"TABLE = {name!r}")
    edits["the product's version"] = release
    edits["a day that is written down"] = lambda name: rewrite(
        folder, "dags/other.py", f"{OTHER_DAG.replace('TABLE', name)}    # {date.today()}"
    )

    first, second = both()  # Two runs fill one empty cache at once.
    assert first == second
    for kind, name in shuffled(edits):
        stored = times_of_entries()
        edits[kind](name)
        cached, uncached = both("--no-cache")
        assert (cached, name in cached) == (uncached, True), kind
        assert times_of_entries() != stored, f"after {kind} nothing was stored, so the next edit would prove nothing"

    stored = times_of_entries()
    assert (jobs(), times_of_entries()) == (uncached, stored)
    damage(cache, random.Random(SEED))
    assert jobs() == uncached
    install_airflow(tmp_path / "env", sys.executable)
    assert jobs() == uncached.replace("airflow2", "airflow3") != uncached


@pytest.mark.slow
@pytest.mark.extra
def test_dbt_parses_again_after_any_edit(tmp_path, cache, monkeypatch):
    folder = write(
        tmp_path / "repository",
        {
            "lineage_guard.yml": "airflow: {export: dags.json}",
            "dbt_project.yml": "{name: p, profile: p, models: {+materialized: table}}",
            "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: ':memory:'}}}",
            "models/a.sql": "{{ config(alias=env_var('ALIAS')) }} from {{ table() }}, {{ source('raw', 'r') }}",
        },
    )
    write_export(folder, {"build": "dbt run"})
    macro = "{%% macro table() %%}s.%s{%% endmacro %%}"
    source = """sources: [{name: raw, loader: "{{ env_var('API_TOKEN') }}", tables: [{name: r, identifier: %s}]}]"""
    monkeypatch.setenv("API_TOKEN", "hunter2")
    edits = {
        "a macro": lambda name: rewrite(folder, "macros/table.sql", macro % name),
        "a YAML file": lambda name: rewrite(folder, "models/sources.yml", source % name),
        "an environment variable": lambda name: monkeypatch.setenv("ALIAS", name),
    }
    for edit in edits.values():
        edit("t00000")
    api.jobs(folder)
    for kind, name in shuffled(edits):
        edits[kind](name)
        assert name in str(api.jobs(folder)), kind
        said = []
        cached = api.jobs(folder, progress=said.append)
        assert not [line for line in said if "dbt" in line]
        if int(name[1:]) >= len(edits):  # A parse is slow, so the first round is compared only at its end.
            assert cached == api.jobs(folder, use_cache=False), kind
    assert not [entry for entry in cache.glob("*/*") if b"hunter2" in entry.read_bytes()]


def test_models_are_read_again_after_any_edit(tmp_path, cache, monkeypatch):
    """With a ready manifest, so that many edits are quick. Any few of them are made between two runs."""
    folder, chance = write(tmp_path / "repository", {"dbt_project.yml": "name: p"}), random.Random(SEED)
    kinds = "code macro inner_macro var project_var shell settings parent stranger hook config target damage".split()
    kinds += ["command", "command_env", "command_code", "only_in_backfill"]
    now = dict.fromkeys(kinds, "t00000")

    def write_all():
        def aliased(name):
            return {key: node | {"alias": now[name]} for key, node in model(name, "select 1").items()}

        commands = {f"build_{name}": f"dbt run -s {name}" for name in "abcdefgh"}
        for day in ("one", "two"):
            values = f"{{month: {now['command']}, day: {day}_{now['only_in_backfill']}}}"
            commands[day] = f"export SITE={now['command_env']}; dbt run -s i --vars '{values}'"
        write_export(folder, commands)
        backfill = (
            "from s.{{ var('month', 'now') }}, {{ outer() }}, s.{{ var('w') }}, {{ env_var('FROM_SHELL') }}",
            "{{ ref('parent') }}, {{ ref('stranger') }}, s.{{ target.name }}",
            # The usual rendering never looks these two up.
            "{% if var('month', '') %}s.{{ var('day') }}, s.{{ env_var('SITE') }}, {% endif %}s." + now["command_code"],
        )
        nodes = (
            model("i", ", ".join(backfill), ["parent"]),
            model("a", f"from s.{now['code']}", **{"post-hook": [{"sql": f"delete from s.{now['hook']}"}]}),
            model("b", "from {{ outer() }}"),
            model("c", "from s.{{ var('v') }}, s.{{ var('w') }}"),
            model("d", "from s.{{ env_var('FROM_SHELL') }}, s.{{ env_var('FROM_SETTINGS') }}"),
            model("e", "from {{ ref('parent') }}", ["parent"]),
            model("f", "from {{ ref('stranger') }}"),
            model("g", "from s.{{ config.get('table') }}", table=now["config"]),
            model("h", "from s.{{ target.name }}"),
        )
        macros = {
            "outer": f"{{% macro outer() %}}s.{now['macro']}, {{{{ inner() }}}}{{% endmacro %}}",
            "inner": f"{{% macro inner() %}}s.{now['inner_macro']}{{% endmacro %}}",
        }
        entry = {"project": ".", "manifest": "m.json", "target": now["target"], "vars": {"v": now["var"]}}
        settings = {"dbt": [entry | {"env": {"FROM_SETTINGS": now["settings"]}}], "airflow": {"export": "dags.json"}}
        rewrite(folder, "m.json", manifest(*nodes, aliased("parent"), aliased("stranger"), macros=macros))
        rewrite(folder, "dbt_project.yml", f"{{name: p, vars: {{w: {now['project_var']}}}}}")
        rewrite(folder, "lineage_guard.yml", json.dumps(settings))
        monkeypatch.setenv("FROM_SHELL", now["shell"])

    read_whole = []
    for kind, name in shuffled(kinds, 4 * ROUNDS):
        now[kind] = name
        write_all()
        if kind == "damage":
            damage(cache, chance)
        if kind == "damage" or chance.random() < 0.7:
            said = []
            cached = api.jobs(folder, progress=said.append)
            assert cached == api.jobs(folder, use_cache=False), kind
            assert kind == "damage" or name in str(cached), kind
            read_whole.append("Reading the SQL of 11 dbt nodes in p" in said)
    assert read_whole[0]
    assert read_whole.count(False) > 10


def test_findings_are_judged_again_after_any_edit(tmp_path, cache):
    folder, chance = tmp_path / "repository", random.Random(SEED)
    now = {"jobs": {"d:l*": {"reads": "s.one"}, "d:*st": {"reads": "s.two"}}}

    def configure(**changes):
        now.update(changes)
        rewrite(folder, "lineage_guard.yml", json.dumps({"airflow": {"export": "dags.json"}, "views": "v", **now}))

    def export(name):
        tasks = {"fill": f"delete from s.{name}", "read": f"select * from s.{name}, s.v", "last": ""}
        write_export(folder, tasks)

    def decide(name):
        export(name)
        (folder / BASELINE_NAME).unlink(missing_ok=True)
        api.check(folder)
        api.reject([api.suggest(folder).suggestions[0].id], folder=folder, reason=name, by="me")

    def adopt(name):
        export(name)
        api.check(folder)
        api.baseline(folder)

    edits = {
        "the export": export,
        "a view": lambda name: rewrite(folder, "v/v.sql", f"create view s.v as select * from s.{name}"),
        "the configuration": lambda name: configure(external=[{"relation": "s.one", "fresh_within": f"{name[1:]}h"}]),
        "the order of patterns": lambda _: configure(jobs=dict(reversed(now["jobs"].items()))),
        "the decisions": decide,
        "the baseline": adopt,
        "no baseline": lambda _: (folder / BASELINE_NAME).unlink(missing_ok=True),
        "damage": lambda _: damage(cache, chance),
    }
    configure(connections={"wh": {"dialect": "postgres"}})
    edits["a view"]("t00000")
    export("t00000")
    results = set()
    for kind, name in shuffled(edits, 4 * ROUNDS):
        api.check(folder)
        edits[kind](name)
        uncached = api.check(folder, use_cache=False)
        assert [api.check(folder), api.check(folder)] == [uncached, uncached], kind
        results.add(str(uncached))
    assert len(results) > 15
    assert list(cache.glob("*/check"))


@pytest.mark.slow
@pytest.mark.extra
def test_a_dag_that_runs_dbt_ls_is_kept_until_its_project_changes(tmp_path, cache):
    source = """
        import pathlib, shutil
        from cosmos import DbtDag, InvocationMode, ProfileConfig, ProjectConfig, RenderConfig  # An Airflow DAG.

        project = pathlib.Path(__file__).parents[1] / "p"
        dag = DbtDag(
            dag_id="d",
            project_config=ProjectConfig(project),
            profile_config=ProfileConfig("p", "t", project / "profiles.yml"),
            render_config=RenderConfig(invocation_mode=InvocationMode.SUBPROCESS, dbt_deps=False),
        )
    """
    files = {
        "dags/d.py": source,
        "lineage_guard.yml": "{dbt: [], airflow: {timeout: 300}}",
        "p/dbt_project.yml": "{name: p, profile: p}",
        "p/profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: ':memory:'}}}",
        "p/models/a.sql": "select 1",
    }
    folder = write(tmp_path / "repository", files)

    def load():
        said = []
        return len(api.jobs(folder, progress=said.append).jobs), "Starting Airflow" in said

    assert [load(), load()] == [(1, True), (1, False)]
    write(folder, {"p/models/a.sql": "{{ config(enabled=false) }} select 1"})
    assert load() == (0, True)
