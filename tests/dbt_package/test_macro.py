"""The dbt package, run by real dbt."""

import json
import random
import shutil
import socket
import subprocess

import duckdb
import pytest

from dbt_lineage_guard import api
from tests.features.fixes.test_apply import accept_all
from tests.readme import block, clone_in, run_block
from tests.support import ROOT, commit, copy_project, edit, guard, guard_json, with_compat, write, write_export

pytestmark = pytest.mark.slow

OLDEST = ROOT / ".venvs/dbt17/bin/dbt"
PROJECT = "name: shop\nversion: 1.0.0\nprofile: shop\nmodels: {shop: {+materialized: table}}\n"
DUCKDB = "shop: {target: t, outputs: {t: {type: duckdb, path: shop.duckdb}}}"
SNAPSHOT = "warehouse/macros/lineage_guard_snapshot.sql"


def dbt(folder, *arguments, program="dbt"):
    return subprocess.run([program, "-q", *arguments], cwd=folder / "warehouse", capture_output=True, text=True)


def installed(folder):
    api.dbt_install(folder)
    assert dbt(folder, "deps").returncode == 0
    return folder


def macro(folder, program="dbt", **arguments):
    done = dbt(
        folder,
        "run-operation",
        "lineage_guard_check",
        "--args",
        json.dumps({"format": "json", **arguments}),
        program=program,
    )
    assert done.stdout.startswith("{"), done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[0]) | {"status": done.returncode}


def essentials(findings):
    keys = ("id", "rule", "severity", "job", "relation", "timing", "writers", "message")
    unjudged = ("ungated-test", "order-only-edge")
    return sorted([finding[key] for key in keys] for finding in findings if finding["rule"] not in unjudged)


def serious_causes(result):
    return {cause["id"]: sorted(cause["findings"]) for cause in result["causes"] if cause["severity"] != "info"}


def checked(folder):
    return json.loads(guard(folder, "check", "--format", "json").stdout)["findings"]


def test_the_example_fails_as_the_readme_shows_and_passes_once_fixed(tmp_path):
    clone, example = clone_in(tmp_path), tmp_path / "try"
    assert block("Inside dbt", "") in run_block("Inside dbt", clone)
    assert guard(example, "dbt", "export", "--check").returncode == 0

    accept_all(example)
    api.apply(example)
    assert guard(example, "dbt", "export", "--check").returncode == 1
    assert api.dbt_export(example).changed == (SNAPSHOT,)
    assert dbt(example, "run-operation", "lineage_guard_check", "--args", "{fail_on: warning}").returncode == 0


@pytest.mark.extra
def test_parity_on_the_conformance_project(tmp_path):
    folder = installed(copy_project(ROOT / "tests/conformance/project", tmp_path / "project"))
    api.dbt_export(folder)
    assert [finding["id"] for finding in macro(folder)["findings"]] == [
        other_finding["id"] for other_finding in checked(folder)
    ]

    models = folder / "warehouse/models"
    edit(models / "hidden_team/v_customer_orders.sql", "join crm", "join {{ ref('cv_view') }} using (id) join crm")
    edit(models / "hidden_ref/hr_net.sql", "hidden_ref.hr_orders", "{{ ref('hr_orders') }}")
    result = macro(folder)
    assert essentials(result["findings"]) == essentials(checked(folder))
    assert (len(result["changed_nodes"]), result["needs_export"]) == (2, [])
    assert serious_causes(result) == serious_causes(guard_json(folder, "check"))

    edit(models / "plus_selector/ps_a.sql", "select", "select (from {{ ref('nb_parent') }}),")
    result = macro(folder, models=["ps_a"])
    assert (result["findings"], result["status"]) == ([], 1)
    assert "could change a job's selection" in result["needs_export"][0]["why"]


def random_project(folder, chance):
    """Models are numbered so that one may read any below it."""
    count = 40
    kinds = [chance.choice(["table", "table", "view", "view", "ephemeral"]) for _ in range(count)]
    sources = ["loaded", "fresh", "still", "unknown"]

    def reads(number, how_many):
        options = [f"ref('m{n}')" for n in range(number)] + [f"source('raw', '{name}')" for name in sources]
        return "".join(f"-- {{{{ {option} }}}}\n" for option in chance.sample(options, how_many))

    files = {
        f"warehouse/models/m{n}.sql": f"{{{{ config(materialized='{kinds[n]}', tags=['j{chance.randrange(9)}'],"
        f" meta={chance.choice([{}, {}, {'owner': 'x'}, {'owner': 'y'}])}) }}}}\n"
        f"select 1 as id\n{reads(n, chance.randint(1, 2))}"
        for n in range(count)
    }
    dags = "from airflow_compat import *\n"
    for number, schedule in enumerate(
        ["0 2 * * *", chance.choice(["0 2 * * *", "0 * * * *"]), chance.choice(["0 5 * * *", None])]
    ):
        views = [n for n in range(count) if kinds[n] == "view"]
        dags += f"with DAG('d{number}', schedule={schedule!r}, **BASE):\n"
        dags += (
            f"    t = [dbt(f'j{{n}}', f'run -s tag:j{{n}}') for n in range({number * 3}, {min(8, number * 3 + 3)})]\n"
        )
        dags += "    t += [sql('load', 'insert into raw.loaded values (1)')]\n"
        dags += f"    t += [sql('read', 'from main.m{chance.choice(views)}')]\n"
        dags += "".join(f"    t[{a}] >> t[{b}]\n" for a in range(4) for b in range(a + 1, 4) if chance.random() < 0.4)
    config = "external: [{relation: raw.still, static: true}, {relation: raw.fresh, fresh_within: 1h}]"
    declared = f"version: 2\nsources: [{{name: raw, tables: {[{'name': name} for name in sources]}}}]"
    fixed = {
        "warehouse/dbt_project.yml": PROJECT,
        "warehouse/profiles.yml": DUCKDB,
        "warehouse/models/sources.yml": declared,
    }
    with_compat(folder, {**files, **fixed, "dags/dags.py": dags, "lineage_guard.yml": config})
    return {folder / f"warehouse/models/m{n}.sql": reads(n, 1) for n in chance.sample(range(count), 14)}


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.extra("2")
def test_parity_on_random_projects_before_and_after_new_refs(tmp_path, seed):
    later = random_project(tmp_path, random.Random(seed))
    api.dbt_export(installed(tmp_path))
    before = essentials(macro(tmp_path)["findings"])
    assert before == essentials(checked(tmp_path))
    for path, line in later.items():
        path.write_text(path.read_text() + line)
    result = macro(tmp_path)
    assert result["needs_export"] == []
    assert essentials(result["findings"]) == essentials(checked(tmp_path))
    assert len(result["findings"]) > len(before) + 5
    assert serious_causes(result) == serious_causes(guard_json(tmp_path, "check"))


def small_project(folder, views=1, profile=DUCKDB):
    """`top` reads a chain of views that ends in nothing yet. Another task builds `base`, and nothing waits for it."""
    odd = "read_{{ 7 * 7 }}_{% endmacro %}_{#"
    dags = f"""
        from airflow_compat import BASE, DAG, dbt, sql
        with DAG("d", schedule="@daily", **BASE):
            dbt("base", "run -s base")
            dbt("top", "run -s top")
            sql("odd", 'from "{{% raw %}}{odd}{{% endraw %}}"', owner={odd!r})
        """
    files = {
        f"warehouse/models/v{n}.sql": f"{{{{ config(materialized='view') }}}} select * from {{{{ ref('v{n + 1}') }}}}"
        for n in range(views)
    }
    files[f"warehouse/models/v{views}.sql"] = "{{ config(materialized='view') }} select 1 as id"
    files |= {
        "warehouse/models/base.sql": "select 1 as id",
        "warehouse/models/top.sql": "select * from {{ ref('v0') }}",
    }
    return with_compat(
        folder, {**files, "dags/d.py": dags, "warehouse/dbt_project.yml": PROJECT, "warehouse/profiles.yml": profile}
    )


def open_the_gap(folder, views=1):
    edit(folder / f"warehouse/models/v{views}.sql", "1 as id", "* from {{ ref('base') }}")


@pytest.mark.extra
def test_a_chain_of_300_views(tmp_path):
    api.dbt_export(installed(small_project(tmp_path, 299)))
    open_the_gap(tmp_path, 299)
    [finding] = macro(tmp_path, models="top")["findings"]
    assert (finding["job"], finding["relation"]) == ("d:top", "shop.main.base")
    assert finding["via"] == [f"shop.main.v{n}" for n in range(300)]


@pytest.mark.parametrize("warehouse", ["duckdb", "postgres"])
@pytest.mark.extra
def test_both_dbt_versions_with_and_without_a_connection(tmp_path, warehouse, postgres):
    def profile(port):
        output = {
            "type": "postgres",
            "host": "127.0.0.1",
            "port": port,
            "user": "test",
            "pass": "",
            "dbname": "postgres",
            "schema": "s",
        }
        return json.dumps({"shop": {"target": "t", "outputs": {"t": output}}}) if warehouse == "postgres" else DUCKDB

    folder = small_project(tmp_path, profile=profile(postgres[0]))
    api.dbt_export(installed(folder))
    open_the_gap(folder)
    for program in (OLDEST, "dbt"):
        result = macro(folder, program)
        assert (result["status"], result["changed_nodes"], result["needs_export"]) == (1, ["model.shop.v1"], [])
        assert [finding["job"] for finding in result["findings"]] == ["d:top", "d:odd"]
        assert result["findings"][1]["relation"].endswith("read_{{ 7 * 7 }}_{% endmacro %}_{#")
    if warehouse == "postgres":
        inline = (
            "--no-populate-cache",
            "compile",
            "--no-introspect",
            "--inline",
            "{{ lineage_guard.lineage_guard_check() }}",
        )
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setblocking(False)
            write(folder, {"warehouse/profiles.yml": profile(listener.getsockname()[1])})
            for done in (dbt(folder, *inline, program=program) for program in (OLDEST, "dbt")):
                assert (done.returncode, "top <- v0 (view) <- v1 (view) <- s.base" in done.stdout) == (2, True)
            with pytest.raises(BlockingIOError):
                listener.accept()


def test_new_refs_get_the_rules_about_writes_and_new_names_ask_for_an_export(tmp_path):
    loads = dict.fromkeys(("web", "store"), "insert into raw.orders values (1)")
    write_export(tmp_path, {**loads, "half": "dbt run -s half", "anyway": "dbt run -s anyway"})
    edit(tmp_path / "dags.json", '"id": "half"', '"id": "half", "parents": ["web"]')
    edit(tmp_path / "dags.json", '"id": "anyway"', '"id": "anyway", "parents": ["web"], "trigger_rule": "all_done"')
    idle = ("half", "anyway", "joined", "listed", "templated", "renamed", "harmless")
    files = {f"warehouse/models/{name}.sql": "select 1 as id from raw.old" for name in idle}
    files |= {"warehouse/dbt_project.yml": PROJECT, "warehouse/profiles.yml": DUCKDB}
    files["lineage_guard.yml"] = "airflow: {export: dags.json}\nconnections: {wh: {dialect: duckdb, database: shop}}"
    files["warehouse/models/sources.yml"] = "version: 2\nsources: [{name: raw, tables: [{name: orders}]}]"
    api.dbt_export(installed(write(tmp_path, files)))
    edits = {
        "half": "select 1 from raw.old, {{ source('raw', 'orders') }}",
        "anyway": "select 1 from raw.old join {{ source('raw', 'orders') }} on true",
        "joined": 'select 1 from raw.old JOIN "raw"."orders" on true',
        "listed": "select 1 from raw.old, raw.orders",
        "templated": "select 1 from {{ target.schema }}.half",
        "renamed": "{{ config(alias='other') }} select 1 as id from raw.old",
        "harmless": "with o as (select * from raw.old) select extract(day from o.at), o.id from o -- from raw.orders",
    }
    write(tmp_path, {f"warehouse/models/{name}.sql": code for name, code in edits.items()})
    result = macro(tmp_path)
    assert {stale["node"].rpartition(".")[2] for stale in result["needs_export"]} == set(idle[2:-1])
    assert {"partial-wait", "reads-after-failure"} <= {finding["rule"] for finding in result["findings"]}
    # The edits that need an export are in models that no job builds.
    assert essentials(result["findings"]) == essentials(finding for finding in checked(tmp_path) if finding["job"])


@pytest.mark.extra
def test_the_hook_stops_only_builds_with_a_gap_and_decisions_are_honoured(tmp_path):
    hook = 'on-run-start: ["{{ lineage_guard.lineage_guard_hook() }}"]\n'
    folder = installed(write(small_project(tmp_path), {"warehouse/dbt_project.yml": PROJECT + hook}))
    open_the_gap(folder)
    api.dbt_export(folder)
    assert api.check(folder).coverage.jobs_understood == 3
    stopped = dbt(folder, "run")
    assert (stopped.returncode, "d:top reads shop.main.base" in stopped.stdout) == (2, True)
    with duckdb.connect(folder / "warehouse/shop.duckdb") as warehouse:
        assert warehouse.sql("show tables").fetchall() == []
    assert dbt(folder, "run", "-s", "base").returncode == 0

    session = api.review(folder)
    session.reject(session.result.suggestions[0].id, reason="{{ 1 / 0 }} {% endmacro %}")
    assert api.dbt_export(folder, check=True).changed == (SNAPSHOT,)
    api.dbt_export(folder)
    assert [finding["job"] for finding in macro(folder)["findings"]] == ["d:odd"]
    api.baseline(folder)
    api.dbt_export(folder)
    assert macro(folder, fail_on="info")["status"] == 0

    for old, new, cause in (
        ('"project": "shop"', '"project": "other"', "of the project other"),
        ('version": 1', 'version": 2', "is newer"),
    ):
        edit(folder / SNAPSHOT, old, new)
        done = dbt(folder, "run-operation", "lineage_guard_check")
        assert (done.returncode, cause in done.stdout) == (1, True)


@pytest.mark.extra
def test_from_git_and_with_no_snapshot_it_checks_what_dbt_can_see(tmp_path):
    shutil.copytree(ROOT / "dbt_lineage_guard/dbt_package", tmp_path / "source/dbt_lineage_guard/dbt_package")
    package = {
        "git": commit(tmp_path / "source").as_uri(),
        "subdirectory": "dbt_lineage_guard/dbt_package",
        "revision": "main",
    }
    schema = """
        version: 2
        groups: [{name: people, owner: {name: People}}]
        models: [{name: salaries, group: people, access: private}]
        sources:
          - {name: own, schema: main, tables: [{name: base}]}
          - {name: raw, tables: [{name: orphan}, {name: owned, meta: {owner: crm}}]}
        """
    reader = "from {{ source('own', 'base') }}, {{ source('raw', 'orphan') }}, {{ source('raw', 'owned') }}"
    reader += " join main.salaries"
    models = {
        "base": "select 1",
        "salaries": "select 1",
        "reader": reader,
        "innocent": "select 1 -- from main.salaries",
    }
    files = {
        "dbt_project.yml": PROJECT,
        "profiles.yml": DUCKDB,
        "packages.yml": json.dumps({"packages": [package]}),
        "models/s.yml": schema,
    }
    write(tmp_path / "warehouse", files | {f"models/{name}.sql": code for name, code in models.items()})
    assert dbt(tmp_path, "deps").returncode == 0
    assert [(finding["rule"], finding["relation"]) for finding in macro(tmp_path)["findings"]] == [
        ("hidden-ref", "shop.main.base"),
        ("undeclared-cross-team-read", "shop.main.salaries"),
        ("unknown-producer", "shop.raw.orphan"),
    ]
    said = dbt(tmp_path, "run-operation", "lineage_guard_check", program=OLDEST).stdout
    assert "errors 2, warnings 1" in said
    assert "The schedule was NOT checked" in said
