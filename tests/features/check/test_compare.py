"""`check --base`, on real git repositories."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.system.git import top_folder
from dbt_lineage_guard.system.yaml_files import read_yaml
from tests.readers.dbt.manifests import manifest, model
from tests.support import ROOT, commit, copy_project, edit, git, guard, snapshot, with_compat, write, write_export

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    top = tmp_path_factory.mktemp("repository")
    edit(
        copy_project(ROOT / "example_project", top / "data") / "dags/crm_sync.py",
        '    sql("load_c',
        '    sql("plans", "insert into crm.plans values (1)")\n    sql("load_c',
    )
    return commit(write(top, {"data/dags/old.py": "import airflow, dag_helper_that_is_gone"}))


@pytest.fixture
def example(committed):
    git(committed, "reset", "-q", "--hard")
    git(committed, "clean", "-qfd")
    return committed / "data"


@slow
@pytest.mark.parametrize(
    ("path", "old", "new", "cause"),
    [
        (
            "dags/daily_report.py",
            "job_a >> job_report",
            "job_report",
            "the edge job_a >> job_report in daily_report was removed",
        ),
        (
            "warehouse/models/report/v_customer_orders.sql",
            "orders.customer_id",
            "orders.customer_id, crm.plans",
            "the view shop.main.v_customer_orders now reads shop.crm.plans",
        ),
        (
            "dags/crm_sync.py",
            '    sql("plans"',
            '    from shop import dbt\n    dbt("new", "run -s orders_in_euros")\n    sql("plans"',
            "the job crm_sync:new is new",
        ),
        (
            "dags/finance_mart.py",
            "models/mart",
            "models/mart --exclude orders",
            "finance_mart:build_mart no longer selects shop.main.orders, but still reads it",
        ),
        (
            "dags/daily_report.py",
            "0 2 * * *",
            "0 3 * * *",
            "the schedule of daily_report moved from `0 2 * * *` to `0 3 * * *`, and the sensor no longer matches",
        ),
    ],
)
@pytest.mark.extra("dags/finance_mart.py", "dags/crm_sync.py")
def test_a_change_that_opens_a_gap_fails_with_its_cause(example, path, old, new, cause):
    edit(example / path, old, new)
    before = snapshot(example.parent)
    result = api.check(example, base="main")
    assert result.exit_status("warning" if "selects" in cause else "error") == 1
    assert {finding.cause for finding in result.findings if finding.severity != "info"} == {cause}
    assert {k: v for k, v in snapshot(example.parent).items() if ".git" not in k.parts} == {
        k: v for k, v in before.items() if ".git" not in k.parts
    }


@slow
def test_old_gaps_and_moved_files_pass_and_fixes_are_listed(example):
    git(example, "mv", "dags", "flows")
    git(example, "mv", "flows/daily_report.py", "flows/report.py")
    git(example, "mv", "warehouse/models/report", "warehouse/models/reports")
    edit(example / "lineage_guard.yml", "[dags]", "[flows]")
    edit(
        example / "warehouse/models/mart/finance_summary.sql",
        "main.revenue_by_currency",
        "{{ ref('revenue_by_currency') }}",
    )
    result = api.check(example, base="main")
    assert (result.findings, result.exit_status("info")) == ((), 0)
    assert ([finding.rule for finding in result.base.fixed], result.base.still_failing) == (
        ["hidden-ref"],
        ("flows/old.py",),
    )
    assert api.check(write(example, {"flows/new.py": "import airflow; dag = 1 / 0"}), base="main").exit_status() == 3


SAFE = {"load": "insert into s.a values (1)"}
ODD = {**SAFE, "read": 'select * from s."b|`*[x](y)<i>@me\n::error::%0A"', "late": "select * from s.a"}


@pytest.fixture
def exported(tmp_path):
    folder = write(tmp_path / "top/data é", {"lineage_guard.yml": "airflow: {export: dags.json}"})
    write_export(folder, SAFE)
    commit(folder.parent)
    write_export(folder, ODD)
    return folder


def test_what_main_did_since_the_branch_left_it_is_not_the_branchs_doing(exported):
    top = commit(exported.parent)
    git(top, "branch", "feature")
    write_export(exported, SAFE)
    git(commit(top), "switch", "-q", "feature")
    assert guard(exported, "check", "--base", "main").returncode == 0


def test_an_unknown_ref_a_shallow_clone_and_no_repository_get_their_remedy(exported, tmp_path):
    git(tmp_path, "clone", "-q", "--depth=1", commit(exported.parent).as_uri(), "shallow")
    cases = [
        (exported, "nope", "git fetch"),
        (tmp_path / "shallow" / exported.name, "HEAD~1", "--unshallow"),
        (tmp_path, "main", "not in a git"),
    ]
    for folder, ref, remedy in cases:
        done = guard(folder, "check", "--base", ref)
        assert (done.returncode, remedy in done.stderr) == (2, True)


def test_the_earlier_side_can_be_supplied_and_is_never_taken_from_this_one(tmp_path):
    config = "airflow: {export: build/dags.json}\ndbt: [{manifest: build/manifest.json}]"
    commit(write(tmp_path, {"lineage_guard.yml": config, ".gitignore": "build/\n"}))
    models = model("a", "select 1"), model("b", "select 1")
    write(
        tmp_path,
        {"build/old.json": manifest(*models), "build/manifest.json": manifest(models[0], model("b", "from s.a"))},
    )
    write_export(tmp_path, {"build": "dbt build"}, "build/dags.json")
    assert "--base-manifest" in guard(tmp_path, "check", "--base", "main").stderr
    result = api.check(tmp_path, base="main", base_manifests=["build/old.json"], base_export="build/dags.json")
    assert [finding.cause for finding in result.findings] == ["b now reads it with no ref() path"]


def test_a_table_that_loses_its_writer_fails_until_it_is_listed_as_external(tmp_path):
    config = "airflow: {export: dags.json}\nexternal:\n  - {relation: 's.*', static: true}\n"
    write_export(write(tmp_path, {"lineage_guard.yml": config}), {**SAFE, "read": "select * from s.a"})
    edit(tmp_path / "dags.json", '"id": "read"', '"id": "read", "parents": ["load"]')
    write_export(commit(tmp_path), {"read": "select * from s.a"})
    done = guard(tmp_path, "check", "--base", "main")
    assert (done.returncode, "d:load, which wrote s.a, was removed" in done.stdout) == (1, True)
    assert guard(tmp_path, "check", "--base", "main", "--fail-on", "never").returncode == 0
    write(tmp_path, {"lineage_guard.yml": config + "  - {relation: s.a, static: true}"})
    assert api.check(tmp_path, base="main").exit_status() == 0


def test_each_model_with_a_hidden_ref_is_new_by_itself(tmp_path):
    def models(*names):
        return {"m.json": manifest(model("t", "select 1"), *(model(name, "from s.t") for name in names))}

    write(tmp_path, {"lineage_guard.yml": "airflow: {export: dags.json}\ndbt: [{manifest: m.json}]", **models("m")})
    write_export(tmp_path, {"build": "dbt build"})
    api.baseline(tmp_path)
    write(commit(tmp_path), models("a", "m", "z"))
    for result in (api.check(tmp_path), api.check(tmp_path, base="main")):
        assert [finding.chain[0] for finding in result.findings] == ["a", "z"]
    # An entry that names no model covers them all.
    path = tmp_path / "lineage_guard_baseline.yml"
    path.write_text(re.sub(r", includes: \[.*\]", "", path.read_text()))
    assert api.check(tmp_path).findings == ()


@pytest.mark.parametrize("how", ["submodule", "checkout"])
def test_a_repository_inside_this_one_is_there_on_both_sides(tmp_path, how):
    inner = commit(write(tmp_path / "dbt", {"m.json": manifest(model("a", "select 1"), model("b", "select 1"))}))
    top = write(tmp_path / "top", {"lineage_guard.yml": "airflow: {export: dags.json}\ndbt: [{manifest: dbt/m.json}]"})
    write_export(top, {"build": "dbt build"})
    commit(top)
    git(top, "clone", "-q", inner, "dbt")
    if how == "submodule":
        commit(top)
    commit(write(top / "dbt", {"m.json": manifest(model("a", "select 1"), model("b", "from s.a"))}))
    # Only a submodule's commit is part of this repository's change.
    assert api.check(top, base="main").exit_status() == (how == "submodule")


@slow
@pytest.mark.extra
def test_the_recipe_for_two_repositories_checks_a_change_in_either(tmp_path):
    recipe = (ROOT / "docs/before-a-merge.md").read_text().partition("## Two repositories")[2]
    of_dbt, of_airflow = re.findall(r"```yaml\n(.*?)```", recipe, re.DOTALL)[:2]
    dag = """
        from airflow_compat import BASE, DAG, dbt
        with DAG("d", schedule="@daily", **BASE):
            dbt("a", "run -s a") >> dbt("b", "run -s b")
            dbt("c", "run -s c")
        """
    project = {
        "dbt_project.yml": "name: p\nprofile: p\nmodels: {p: {+materialized: table}}",
        "profiles.yml": "p: {target: prod, outputs: {prod: {type: duckdb, path: p.duckdb}}}",
        "models/a.sql": "select 1 as id",
        "models/b.sql": "from {{ ref('a') }}",
        "models/c.sql": "select 1 as id",
    }
    dbt = commit(write(tmp_path / "dbt", {**project, "lineage_guard.yml": of_dbt}))
    airflow = commit(with_compat(tmp_path / "airflow", {"dags/d.py": dag, "lineage_guard.yml": of_airflow}))

    def blamed(folder):
        return [finding.job for finding in api.check(folder, base="main").findings if finding.severity == "error"]

    edit(dbt / "models/c.sql", "select 1 as id", "from {{ ref('a') }}")
    edit(airflow / "dags/d.py", " >> ", "; ")
    assert (blamed(dbt), blamed(airflow)) == (["d:c"], ["d:b"])


def test_review_formats_have_true_paths_and_keep_names_as_text(exported):
    def output(name):
        return guard(exported, "check", "--base", "main", "--format", name).stdout

    [run] = json.loads(output("sarif"))["runs"]
    assert [(result["ruleId"], result["level"]) for result in run["results"]] == [
        ("missing-dependency", "error"),
        ("unknown-producer", "warning"),
    ]
    place = run["results"][0]["locations"][0]["physicalLocation"]
    assert place == {"artifactLocation": {"uri": "data%20%C3%A9/dags/d.py"}, "region": {"startLine": 1}}
    commands = [line for line in output("github").splitlines() if line.startswith("::")]
    assert [line.split(",title")[0] for line in commands] == [
        f"::{level} file=data é/dags/d.py,line=1" for level in ("error", "warning")
    ]
    assert "%0A::error::%250a" in commands[1]
    row = next(line for line in output("markdown").splitlines() if "unknown-producer" in line)
    assert r"b\|\`\*\[x\](y)&lt;i&gt;@&#8203;me ::error::" in row


FAKE_GH = """\
#!/bin/sh
case "$*" in
  *--paginate*) [ -f "$RUNNER_TEMP/posted" ] && printf '7\\n8\\n' ; true ;;
  *) echo "$4 $5" >> "$RUNNER_TEMP/posted" ;;
esac
"""


def test_the_action_fails_the_job_and_updates_one_comment(exported, tmp_path):
    runner = write(tmp_path / "runner", {"gh": FAKE_GH, "lineage-guard/bin/.keep": ""})
    (runner / "gh").chmod(0o755)
    (runner / "lineage-guard/bin/lineage-guard").symlink_to(Path(sys.executable).with_name("lineage-guard"))
    given = {"FOLDER": exported.name, "FAIL_ON": "error", "BASE": "main", "NUMBER": "3", "GITHUB_REPOSITORY": "o/r"}
    environment = os.environ | given | {"RUNNER_TEMP": str(runner), "GITHUB_STEP_SUMMARY": str(runner / "summary")}
    environment["PATH"] = f"{runner}{os.pathsep}{environment['PATH']}"
    _, check, comment = (step["run"] for step in read_yaml(ROOT / "action.yml")["runs"]["steps"])
    statuses = [
        subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=exported.parent, env=environment).returncode
        for script in (check, comment, comment)
    ]
    assert statuses == [1, 0, 0]
    assert "Cause: the job d:late is new" in (runner / "summary").read_text()
    assert (runner / "posted").read_text() == "POST repos/o/r/issues/3/comments\nPATCH repos/o/r/issues/comments/7\n"


@slow
@pytest.mark.usefixtures("cache")
def test_a_first_base_pays_only_for_what_differs_and_keeps_its_own_helpers(tmp_path, monkeypatch, airflow2):
    dag = "from airflow_compat import BASE, DAG, sql\nwith DAG({!r}, schedule='@daily', **BASE):\n    sql('t', {})"
    airflow = {"python": airflow2, "env": {"DBT_TARGET_PATH": "${root}/p/target"}}
    settings = {"dbt": [{"project": "p", "profiles_dir": "profiles"}], "airflow": airflow}
    files = {
        "lineage_guard.yml": json.dumps(settings),
        "p/dbt_project.yml": "{name: p, profile: p}",
        "p/models/a.sql": "select 1",
        "profiles/profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb}}}",
        "dags/fill.py": dag.format("fill", "'insert into s.filled values (1)'"),
        "dags/read.py": dag.format("read", "'select * from ' + __import__('names').TABLE"),
        "src/names.py": "TABLE = 'raw.t'",
    }
    folder = commit(with_compat(tmp_path / "repository", files))
    monkeypatch.setenv("PYTHONPATH", str(folder / "src"))
    write(folder, {"src/names.py": "TABLE = 's.filled'"})
    said = []
    cached = api.check(folder, base="HEAD", progress=said.append)
    of_the_base = said[said.index("Loading HEAD") + 1 :]
    assert [line for line in of_the_base if "dbt" in line or "DAG file" in line] == [
        "Loading DAG file 1 of 1: dags/read.py"
    ]
    assert [(finding.job, finding.rule) for finding in cached.findings] == [("read:t", "missing-dependency")]
    assert cached == api.check(folder, base="HEAD", use_cache=False)


def test_the_pre_commit_hook_fails_only_until_the_change_is_committed(exported):
    [hook] = read_yaml(ROOT / ".pre-commit-hooks.yaml")
    assert hook["always_run"]
    command = [*hook["entry"].split(), *hook["args"]]
    assert subprocess.run(command, cwd=exported).returncode == 1
    commit(exported.parent)
    assert subprocess.run(command, cwd=exported).returncode == 0


def test_the_hook_finds_a_project_in_a_subfolder_of_a_linked_worktree(exported, tmp_path, monkeypatch):
    git(exported.parent, "worktree", "add", "-q", tmp_path / "linked")
    monkeypatch.setenv("GIT_DIR", git(tmp_path / "linked", "rev-parse", "--absolute-git-dir").strip())
    assert top_folder(tmp_path / "linked" / exported.name) == (tmp_path / "linked").resolve()


def test_before_the_first_commit_the_message_says_so(tmp_path):
    write_export(write(tmp_path, {"lineage_guard.yml": "airflow: {export: dags.json}"}), SAFE)
    git(tmp_path, "init", "-q")
    with pytest.raises(api.InputError, match="no commit yet"):
        api.check(tmp_path, base="HEAD")


@slow
@pytest.mark.extra
def test_the_gitlab_recipe_blames_a_merge_request_only_for_its_own_findings(exported, tmp_path):
    recipe = (ROOT / "docs/before-a-merge.md").read_text().partition("## GitLab")[2].split("```")[1]
    lines = read_yaml(write(tmp_path, {"ci.yml": recipe.removeprefix("yaml")}) / "ci.yml")["lineage"]["script"]
    before, after = git(commit(exported.parent), "rev-parse", "HEAD~1", "HEAD").split()

    def status(target_branch):
        given = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": before, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": target_branch}
        # The first two lines only install.
        script = ["bash", "-eo", "pipefail", "-c", "\n".join(lines[2:])]
        return subprocess.run(script, cwd=exported, env=os.environ | given).returncode

    assert status("") == 1
    assert "missing-dependency" in (exported / "lineage.md").read_text()
    assert status(after) == 0
