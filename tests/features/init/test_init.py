"""What `init` works out from the files that a repository already has."""

import pytest
from msgspec.structs import replace

from dbt_lineage_guard import api
from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.features.init.repairs import Repairs
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.settings import DbtSettings
from dbt_lineage_guard.readers.airflow.load_hints import explained
from dbt_lineage_guard.readers.dbt.projects import find_dbt
from tests.support import with_compat, write


def repairs_for(folder, files):
    return Repairs(load_workspace(write(folder, {"airflow/dags/d.py": "", **files})))


def after_missing(repairs, *names):
    message = "\n".join(f"Env var required but not provided: '{name}'" for name in names)
    return repairs.after_error(repairs.prepared(), message).airflow


def test_productions_env_file_is_used_and_outranks_those_that_fill_its_gaps(tmp_path):
    files = {"airflow/.production.env": "A=1", "airflow/.preprod.env": "B=1", "airflow/.env.dev": "A=2\nB=2"}
    repairs = repairs_for(tmp_path, {**files, "airflow/.test.env": "B=3", "website/.env": "B=4"})
    assert repairs.prepared().airflow.env_files == ("airflow/.production.env",)
    assert after_missing(repairs, "A", "B").env_files == ("airflow/.env.dev", "airflow/.production.env")


def test_single_values_are_copied_from_examples_and_images_but_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", "private")
    files = {
        ".env.example": "NAME=shop\nUNASKED=1\nDB_PASSWORD=hunter2\nURL=pg://u:hunter2@h\nBLANK=\nOWN=${MINE}",
        "compose.yaml": "env:\n  BASE: ${AIRFLOW_HOME}/x  # why\n  PORT: '${PORT:-5432}'\nmore:\n  - NAME=shop",
        "airflow/Dockerfile": 'ENV AIRFLOW__CORE__DEFAULT_TIMEZONE="Asia/Tokyo"',
    }
    airflow = after_missing(repairs_for(tmp_path, files), "NAME", "DB_PASSWORD", "URL", "BLANK", "OWN", "BASE", "PORT")
    assert (airflow.env_files, airflow.env) == (
        (),
        {
            "AIRFLOW__CORE__DEFAULT_TIMEZONE": "Asia/Tokyo",
            "NAME": "shop",
            "DB_PASSWORD": "placeholder",
            "URL": "placeholder",
            "BASE": "${root}/airflow/x",
            "PORT": "5432",
        },
    )


@pytest.mark.parametrize(
    ("default", "other", "chosen"), [("dev", "prod", "prod"), ("prod", "ci", None), ("a", "b", None)]
)
def test_productions_target_is_named_unless_it_is_the_default(tmp_path, default, other, chosen):
    profile = f"p: {{target: {default}, outputs: {{{default}: {{}}, {other}: {{}}}}}}"
    repairs = repairs_for(tmp_path, {"dbt_project.yml": "{name: p, profile: p}", "profiles.yml": profile})
    assert repairs.prepared().dbt[0].target == chosen


@pytest.mark.parametrize(
    ("library", "stubs"),
    [("google/cloud/secretmanager_v1/client.py:9", ("google.cloud.secretmanager",)), ("requests/api.py:9", ())],
)
def test_a_secret_manager_is_replaced_but_no_service_that_may_shape_a_dag(tmp_path, library, stubs):
    repairs = repairs_for(tmp_path, {})
    failure = explained({"path": "d.py", "line": 1, "cause": "ConnectionError", "libraries": [library]}, tmp_path)
    assert repairs.after_loading(repairs.prepared(), DagExport(failures=(failure,))).airflow.stub_modules == stubs


def test_a_slow_file_gets_more_time_once(tmp_path):
    repairs = repairs_for(tmp_path, {})
    export = DagExport(failures=(explained({"path": "d.py", "line": 1, "cause": "DagBag import timeout"}, tmp_path),))
    patient = repairs.after_loading(repairs.prepared(), export)
    assert (patient.airflow.timeout, repairs.after_loading(patient, export)) == (120, patient)


def test_the_dbt_of_the_project_then_of_airflow_comes_before_the_one_on_the_path(tmp_path):
    programs = ["warehouse/.venv/bin/dbt", "env/bin/dbt", "env/bin/python"]
    workspace, entry = load_workspace(write(tmp_path, dict.fromkeys(programs, ""))), DbtSettings(project="warehouse")
    for name in programs:
        (tmp_path / name).chmod(0o755)
    assert find_dbt(entry, workspace, "env/bin/python") == str(tmp_path / programs[0])
    assert find_dbt(replace(entry, project="other"), workspace, "env/bin/python") == str(tmp_path / programs[1])
    assert not find_dbt(replace(entry, project="other"), workspace).startswith(str(tmp_path))


@pytest.mark.slow
def test_init_alone_is_enough_for_dags_that_need_an_environment_and_variables(tmp_path, airflow2):
    source = """
        import os
        from airflow_compat import BASE, DAG, Variable, sql
        schema = open(os.environ["AIRFLOW_HOME"] + "/" + os.environ["SCHEMA_FILE"]).read()
        with DAG("d", schedule="0 2 * * *", **BASE):
            sql("load", f"delete from {schema}.{Variable.get('table')}")
        """
    files = {"prod.env": "AIRFLOW_HOME=/nowhere/airflow", "env.example": "SCHEMA_FILE=schema", "schema": "s"}
    with_compat(tmp_path, {"dags/d.py": source, "dag-variables.json": '{"table": "t"}', **files})
    assert api.init(tmp_path, airflow_python=airflow2).failed_files == ()
    assert "SCHEMA_FILE: schema  # from env.example" in (tmp_path / "lineage_guard.yml").read_text()
    assert [job.writes for job in api.jobs(tmp_path).jobs] == [("s.t",)]


def test_force_keeps_each_configuration_that_it_replaces(tmp_path):
    config = tmp_path / "lineage_guard.yml"
    for text in ("# first\n", "# second\n"):
        config.write_text(text)
        config.chmod(0o600)
        written = api.init(tmp_path, force=True)
    api.init(tmp_path, force=True)

    copies = sorted(tmp_path.glob("*.bak*"))
    assert [(copy.read_text(), copy.stat().st_mode & 0o777) for copy in copies] == [
        ("# first\n", 0o600),
        ("# second\n", 0o600),
    ]
    assert written.warnings[-1].endswith("lineage_guard.yml.bak1.")
    assert "version: 1" in config.read_text()
