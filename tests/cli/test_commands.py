"""The command line's contract, on an export, so that no Airflow is needed."""

import json
import re
import subprocess
import sys

import pytest

from dbt_lineage_guard.reconciler.rules import RULES
from tests.readers.dbt.manifests import manifest, model
from tests.support import ROOT, guard, guard_json, write, write_export

GAP = {"load": "insert into s.a values (1)", "read": "select * from s.a join s.b using (id)"}
CONFIG = (
    "airflow: {export: dags.json}\nconnections: {wh: {dialect: duckdb, database: db}}\nteams: {t: {dags: d}, u: {}}\n"
)


@pytest.fixture
def folder(tmp_path):
    write_export(tmp_path, GAP)
    return write(tmp_path, {"lineage_guard.yml": CONFIG})


def test_json_has_the_fixed_keys_and_is_the_same_each_time(folder):
    first, second = (guard(folder, "check", "--format", "json", *more).stdout for more in ([], ["--no-cache"]))
    report = json.loads(first)
    assert first == second
    assert report["schema_version"] == 1
    assert report["coverage"]["jobs_understood"] == 2
    assert (
        report["findings"][0].items()
        >= {
            "id": "092d4c71f58d",
            "rule": "missing-dependency",
            "severity": "error",
            "job": "d:read",
            "relation": "db.s.a",
            "via": [],
            "writers": ["d:load"],
            "timing": "same-dag",
            "message": "d:read reads db.s.a, and nothing waits for it",
            "location": {"path": "dags/d.py", "line": 1},
        }.items()
    )
    job = guard_json(folder, "jobs")["jobs"][1]
    assert [job[key] for key in ("job", "reads", "writes", "lineage")] == ["d:read", ["db.s.a", "db.s.b"], [], "known"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("check", 1),
        ("check --fail-on never", 0),
        ("check --team t --dag d", 1),
        ("check --team u", 0),
        ("check --team nobody", 2),
        ("check --dag typo", 2),
        ("check --fail-on sometimes", 2),
        ("jobs", 0),
        ("explain hidden-ref", 0),
        ("explain hiden-ref", 2),
        ("explain abcdef", 2),
        ("sql missing.sql --dialect duckdb", 2),
        ("sql dags.json --dialect klingon", 2),
        ("init", 0),
    ],
)
def test_exit_status(folder, arguments, status):
    assert guard(folder, *arguments.split()).returncode == status


def test_fail_on_lowers_the_bar(folder):
    write_export(folder, {"read": "select * from s.b"})
    assert [guard(folder, "check", "--fail-on", level).returncode for level in ("error", "warning", "info")] == [
        0,
        1,
        1,
    ]


def test_the_command_that_a_finding_suggests_works(folder):
    command = re.search(r"next: lineage-guard (.*)", guard(folder, "check").stdout)[1]
    assert "add load >> read" in guard(folder, *command.split()).stdout
    assert "id: 092d4c71f58d" in guard(folder, "explain", command.split()[1][:6]).stdout
    assert "Written by: d:load" in guard(folder, "explain", "092d4c").stdout


@pytest.mark.parametrize("tasks", [None, {"opaque": "call s.everything()"}])
def test_a_check_of_nothing_is_not_green(tmp_path, tasks):
    if tasks:
        write_export(write(tmp_path, {"lineage_guard.yml": CONFIG}), tasks)
    done = guard(tmp_path, "check")
    assert (done.returncode, "Nothing to check" in done.stdout) == (3, True)
    assert guard(tmp_path, "check", "--allow-partial").returncode == 0


GOOD = manifest(model("m", "select 1"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.json", "", "is empty"),
        ("m.json", GOOD[:200], "cut short"),
        ("m.json", manifest(version=13), "v13 is newer"),
        ("m.json", manifest(version=13).replace('"nodes": {}', '"nodes": []'), "v13 is newer"),
        ("m.json", manifest(version=3), "v3 is older"),
        ("m.json", "[]", "not a dbt manifest"),
        ("dags.json", "", "cut short"),
        ("dags.json", "{}", "its format is not lineage-guard-dags"),
        ("dags.json", '{"format": "lineage-guard-dags", "format_version": 2}', "version 2 is newer"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(folder, name, text, cause):
    write(folder, {"lineage_guard.yml": CONFIG + "dbt: [{manifest: m.json}]", "m.json": GOOD, name: text})
    done = guard(folder, "check", "--format", "json")
    assert (done.returncode, done.stdout) == (2, "")
    assert re.search(f"{name}: .*{cause}", done.stderr)


def test_bad_sql_and_a_view_cycle_are_named_and_hide_nothing(folder):
    cycle = "create view s.v as select * from s.w; create view s.w as select * from s.v"
    write_export(folder, {**GAP, "broken": "select from from", "views": cycle, "through": "select * from s.v"})
    write(
        folder, {"lineage_guard.yml": CONFIG + "dbt: [{manifest: m.json}]", "m.json": manifest(model("m", "select (("))}
    )
    done = guard(folder, "check", "--format", "json")
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert {finding["job"] for finding in report["findings"] if finding["rule"] == "unknown-lineage"} == {
        "d:broken",
        "d:through",
    }
    assert (report["coverage"]["models"], report["coverage"]["models_parsed"]) == (1, 0)
    for expected in (
        "dags/d.py:1: in d:broken, the statement on line 1",
        "form a cycle",
        "models/m.sql: the statement",
    ):
        assert expected in done.stderr


def test_control_characters_in_names_do_not_reach_the_terminal(folder):
    write_export(folder, {"read": 'select * from s."a\x07\x1b[2Jb"'})
    for command in ("check", "jobs"):
        assert "a\\x07\\x1b[2jb" in guard(folder, command).stdout


def test_dbt_can_import_the_package_at_no_cost():
    code = "import sys; before = set(sys.modules); import dbt_lineage_guard as p\n"
    code += "print(set(sys.modules) - before, hasattr(p, 'plugins'))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'dbt_lineage_guard'} False\n"


def test_a_check_from_the_cache_does_without_networkx(folder):
    code = (
        "import sys, dbt_lineage_guard.cli.check as c; c.check_text(c.api.check('.')); print('networkx' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True) for _ in range(2)]
    assert runs == ["True\n", "False\n"]


def test_every_rule_is_documented():
    assert re.findall(r"^## (\S+-\S+)$", (ROOT / "docs/rules.md").read_text(), re.MULTILINE) == list(RULES)


def test_the_home_of_nobody_is_an_ordinary_missing_path(folder):
    assert guard(folder, "relationships", "--queries", "~no_such_user/x.sql").returncode == 2
    with (folder / "lineage_guard.yml").open("a") as settings:
        settings.write("\nviews: ~no_such_user/views\n")
    done = guard(folder, "check")
    assert (done.returncode, "~no_such_user/views" in done.stderr) == (2, True)
