"""The built package, installed outside the checkout, on a copy of the example."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.features.check.test_example import FINDINGS
from tests.support import ROOT, commit, copy_project

pytestmark = pytest.mark.slow


def run(*command, folder):
    subprocess.run(list(map(str, command)), cwd=folder, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("dbt_lineage_guard", "airflow_plugin"):
        copy_project(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return commit(folder)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = copy_project(ROOT / "example_project", tmp_path_factory.mktemp("copy") / "example")
    run("dbt", "parse", "-q", folder=folder / "warehouse")
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.extra("git")
def test_with_airflow_elsewhere_absent_and_beside_it(origin, source, example, airflow2, tmp_path):
    environment = tmp_path / "environment"
    if origin == "wheel":
        run("uv", "build", "-q", "--wheel", "--out-dir", tmp_path, folder=source)
    package = next(tmp_path.glob("*.whl"), f"git+{source.as_uri()}")

    def install(*packages):
        pins = ("-c", ROOT / "requirements/constraints-main.txt")
        run("uv", "pip", "install", "-q", "--python", environment, *pins, *packages, folder=tmp_path)

    def guard(folder, *arguments):
        command = [environment / "bin/lineage-guard", "-C", folder, *arguments, "--format", "json"]
        bare = os.environ | {"PATH": os.defpath}
        return subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)

    def findings(folder, *arguments):
        done = guard(folder, "check", "--no-cache", *arguments)
        assert done.returncode == 1, done.stderr
        return [
            (finding["rule"], finding["job"], finding["relation"]) for finding in json.loads(done.stdout)["findings"]
        ]

    run("uv", "venv", "-q", "--python", sys.executable, environment, folder=tmp_path)
    install(package)
    assert "has no Airflow" in guard(example, "check").stderr
    assert findings(example, "--airflow-python", airflow2) == FINDINGS

    dbt_only = shutil.copytree(example, tmp_path / "dbt_only", ignore=shutil.ignore_patterns("dags"))
    assert guard(example, "probe", "--out", dbt_only / "dags.json", "--airflow-python", airflow2).returncode == 0
    config = dbt_only / "lineage_guard.yml"
    config.write_text(config.read_text().replace("dags: [dags]", "export: dags.json"))
    assert findings(dbt_only) == FINDINGS

    assert guard(dbt_only, "dbt", "install").returncode == 0
    assert (dbt_only / "warehouse/local_packages/lineage_guard/macros/check.sql").exists()

    assert guard(dbt_only, "report", "--out", "site").returncode == 0
    assert "Permission is hereby granted" in (dbt_only / "site/index.html").read_text()
    assert guard(dbt_only, "plugin", "--out", "plugins").returncode == 0
    assert (dbt_only / "plugins/lineage_guard_airflow/plugin.py").exists()

    install("apache-airflow")
    assert findings(example) == FINDINGS


@pytest.mark.extra
def test_the_oldest_libraries_that_are_allowed_handle_bad_input_too(tmp_path):
    """Installed beside Airflow, it gets the versions that Airflow's constraints name."""
    run("uv", "venv", "-q", "--python", sys.executable, tmp_path, folder=tmp_path)
    install = ("uv", "pip", "install", "-q", "--python", tmp_path)
    run(*install, "--resolution", "lowest-direct", "--editable", ROOT, folder=tmp_path)
    run(*install, "pytest", "jsonschema", "duckdb", "pyyaml", folder=tmp_path)
    tests = (
        "tests/cli",
        "tests/config",
        "tests/features/check/test_decisions.py",
        "tests/readers/runs",
        "tests/features/runs/test_observe.py",
    )
    run(tmp_path / "bin/python", "-m", "pytest", "-q", "-m", "not slow", *tests, folder=ROOT)


@pytest.mark.parametrize("resolution", ["lowest", "highest"])
def test_sql_is_read_alike_with_both_ends_of_sqlglots_range(resolution, tmp_path):
    wanted = re.search(r'"(sqlglot>=[^"]*)"', (ROOT / "pyproject.toml").read_text())[1]
    options = ("--python", sys.executable, "--resolution", resolution, "--target", tmp_path)
    run("uv", "pip", "install", "-q", *options, wanted, folder=tmp_path)
    assert (tmp_path / "sqlglot").is_dir()
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not slow", "tests/code/sql"]
    path = os.pathsep.join([str(tmp_path), str(ROOT)])
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
