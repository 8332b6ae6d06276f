"""What `init` works out from the files that a repository already has."""

import pytest
from msgspec.structs import replace

from dbt_lineage_guard import api
from dbt_lineage_guard.config.editing import ConfigFile
from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.features.init.repairs import Repairs
from dbt_lineage_guard.model.export import DagExport
from dbt_lineage_guard.model.names import UNKNOWN
from dbt_lineage_guard.model.settings import DbtSettings
from dbt_lineage_guard.readers.airflow.load_hints import explained
from dbt_lineage_guard.readers.dbt.projects import find_dbt
from tests.readers.dbt.manifests import manifest, model
from tests.support import with_compat, write, write_export


def repairs_for(folder, files):
    repairs = Repairs(ConfigFile(write(folder, {"airflow/dags/d.py": "", **files})))
    repairs.prepare(None)
    return repairs


def after_missing(repairs, *names):
    repairs.after_error(DbtSettings(), "\n".join(f"Env var required but not provided: '{name}'" for name in names))
    return repairs.workspace.settings.airflow


def after_failure(repairs, **facts):
    failure = explained({"file": "d.py", "line": 1, "cause": "", **facts}, repairs.workspace.root)
    repairs.after_loading(DagExport(failures=(failure,)))
    return repairs.workspace.settings.airflow


def test_productions_env_file_is_used_and_outranks_those_that_fill_its_gaps(tmp_path):
    files = {"airflow/.production.env": "A=1", "airflow/.preprod.env": "B=1", "airflow/.env.dev": "A=2\nB=2"}
    repairs = repairs_for(tmp_path, {**files, "airflow/.test.env": "B=3", "website/.env": "B=4"})
    assert (repairs.workspace.settings.airflow.env_files, repairs.doubts) == (("airflow/.production.env",), [])
    assert after_missing(repairs, "A", "B").env_files == ("airflow/.env.dev", "airflow/.production.env")
    assert "# airflow/.env.dev is here for B. It may not be production's." in repairs.config.text
    assert repairs.doubts == ["the values of airflow/.env.dev"]


def test_single_values_are_copied_from_examples_and_images_but_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", "private")
    files = {
        ".env.example": "NAME=shop\nUNASKED=1\nDB_PASSWORD=hunter2\nURL=pg://u:hunter2@h\nBLANK=\nOWN=${MINE}",
        "compose.yaml": "env:\n  BASE: ${AIRFLOW_HOME}/x  # why\n  PORT: '${PORT:-5432}'\nmore:\n  - NAME=shop",
        "airflow/Dockerfile": 'ENV AIRFLOW__CORE__DEFAULT_TIMEZONE="Asia/Tokyo"',
    }
    repairs = repairs_for(tmp_path, files)
    airflow = after_missing(repairs, "NAME", "DB_PASSWORD", "URL", "BLANK", "OWN", "BASE", "PORT", "DAGS_DIR")
    assert (airflow.env_files, airflow.env) == (
        (),
        {
            "AIRFLOW__CORE__DEFAULT_TIMEZONE": "Asia/Tokyo",
            "NAME": "shop",
            "DB_PASSWORD": "placeholder",
            "URL": "placeholder",
            "BLANK": UNKNOWN,
            "OWN": UNKNOWN,
            "BASE": "${root}/airflow/x",
            "PORT": "5432",
            "DAGS_DIR": "${root}/airflow/dags",
        },
    )
    assert "PORT from compose.yaml" in repairs.doubts


@pytest.mark.parametrize(
    ("default", "other", "chosen"), [("dev", "prod", "prod"), ("prod", "ci", None), ("a", "b", None)]
)
def test_productions_target_is_named_unless_it_is_the_default(tmp_path, default, other, chosen):
    profile = f"p: {{target: {default}, outputs: {{{default}: {{}}, {other}: {{}}}}}}"
    repairs = repairs_for(tmp_path, {"dbt_project.yml": "{name: p, profile: p}", "profiles.yml": profile})
    assert repairs.workspace.settings.dbt[0].target == chosen


@pytest.mark.parametrize(
    ("library", "stubs"),
    [("google/cloud/secretmanager_v1/client.py:9", ("google.cloud.secretmanager",)), ("requests/api.py:9", ())],
)
def test_a_secret_manager_is_replaced_but_no_service_that_may_shape_a_dag(tmp_path, library, stubs):
    airflow = after_failure(repairs_for(tmp_path, {}), error_types=["ConnectionError"], libraries=[library])
    assert airflow.stub_modules == stubs


def test_no_stand_in_replaces_what_makes_dags_or_what_a_submodule_holds(tmp_path):
    repairs = repairs_for(tmp_path, {".gitmodules": "[submodule]\npath = lib/house\n", "lib/own.py": ""})
    airflow = after_failure(repairs, modules=["maps", "cosmos", "airflow.providers.ssh", "airflow.sdk", "house", "own"])
    assert airflow.stub_modules == ("maps", "airflow.providers.ssh")


@pytest.mark.parametrize(
    ("path", "mapping"),
    [
        ("/gcs/data/lookup/names.txt", {"/gcs/data/lookup": "static/lookup"}),
        ("checkout/static/lookup/names.txt", {"checkout/static": "static"}),
        ("/gcs/warehouse/target/manifest.json", {"/gcs/warehouse": "warehouse"}),
        ("/gcs/artifacts/manifest.json", {"/gcs/artifacts/manifest.json": "warehouse/target/manifest.json"}),
        ("/gcs/twice.txt", {}),
    ],
)
def test_a_path_is_mapped_only_to_its_one_namesake(tmp_path, path, mapping):
    files = dict.fromkeys(("static/lookup/names.txt", "a/twice.txt", "b/twice.txt"), "")
    repairs = repairs_for(tmp_path, {**files, "warehouse/dbt_project.yml": "name: p"})
    assert after_failure(repairs, path=path).path_map == mapping


def test_a_slow_file_gets_more_time_unless_the_user_has_set_it(tmp_path):
    assert after_failure(repairs_for(tmp_path, {}), error_types=["AirflowTaskTimeout"]).timeout == 120
    repairs = repairs_for(tmp_path, {"lineage_guard.yml": "airflow: {timeout: 5}"})
    assert after_failure(repairs, error_types=["AirflowTaskTimeout"]).timeout == 5


def test_a_broken_package_is_not_blamed_on_the_dag_file(tmp_path):
    failure = {"file": "d.py", "line": 1, "cause": "", "error_types": ["ImportError"], "libraries": ["arrow/a.py"]}
    assert "An installed package" in explained(failure, tmp_path).hint
    assert "another version" in explained({**failure, "libraries": ["airflow/models/dagbag.py:1"]}, tmp_path).hint


def test_a_second_run_keeps_every_line_and_renews_its_suggestions(tmp_path):
    mine = "# mine\nairflow:\n    export: dags.json   # from CI\n"
    config = write(tmp_path, {"lineage_guard.yml": mine}) / "lineage_guard.yml"
    write_export(tmp_path, {"read": "select * from crm.people"})
    api.init(tmp_path)
    first = config.read_text()
    assert (first.startswith(mine), "#   crm.*" in first) == (True, True)
    api.init(tmp_path)
    assert config.read_text() == first

    write_export(tmp_path, {"read": "select * from ads.clicks"})
    api.init(tmp_path)
    assert config.read_text() == first.replace("crm.*", "ads.*")


def test_a_configuration_that_cannot_be_read_is_replaced_only_by_force(tmp_path):
    config = write(tmp_path, {"lineage_guard.yml": "airflow: ["}) / "lineage_guard.yml"
    with pytest.raises(api.InputError, match="--force"):
        api.init(tmp_path)
    assert config.read_text() == "airflow: ["
    api.init(tmp_path, force=True)
    assert ("version: 1" in config.read_text(), (tmp_path / "lineage_guard.yml.bak").read_text()) == (
        True,
        "airflow: [",
    )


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
        import absent_one, absent_two
        with DAG("d", schedule="0 2 * * *" if os.getenv("MODE") == "production" else None, **BASE):
            sql("load", f"delete from {schema}.{Variable.get('table')}")
        """
    files = {"prod.env": "AIRFLOW_HOME=/nowhere/airflow", "env.example": "SCHEMA_FILE=schema", "schema": "s"}
    with_compat(tmp_path, {"dags/d.py": source, "dag-variables.json": '{"table": "t"}', **files})
    assert api.init(tmp_path, airflow_python=airflow2).failed_files == ()
    assert (
        "SCHEMA_FILE: schema  # from env.example. It may not be production's."
        in (tmp_path / "lineage_guard.yml").read_text()
    )
    result = api.jobs(tmp_path)
    assert ([job.writes for job in result.jobs], result.coverage.not_production) == ([("s.t",)], ())
    assert load_workspace(tmp_path).settings.airflow.env["MODE"] == "production"


def test_force_keeps_each_configuration_that_it_replaces(tmp_path):
    config = write(tmp_path, {"w/dbt_project.yml": "name: ["}) / "lineage_guard.yml"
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
    assert config.read_text().startswith("# second\n")


def test_all_that_a_dbt_project_lacks_is_supplied_after_one_parse(tmp_path):
    files = {
        "dbt_project.yml": "{name: p, models: {+database: \"{{ env_var('FIRST') }}\"}}",
        "models/sources.yml": "sources: [{schema: \"{{ env_var('SECOND') }}{{ env_var('THIRD', 'x') }}\"}]",
    }
    repairs = repairs_for(tmp_path, files)
    repairs.after_error(DbtSettings(project="."), "Env var required but not provided: 'FIRST'")
    assert repairs.workspace.settings.airflow.env.keys() == {"FIRST", "SECOND"}


@pytest.mark.slow
def test_a_default_that_leads_away_from_dbts_database_is_not_productions(tmp_path):
    dag = """
        import os
        from airflow_compat import BASE, DAG, sql

        with DAG("d", schedule="@daily", **BASE):
            for name in "abc":
                sql(name, f"select * from {os.getenv('PROJECT', 'playground')}.s.{name}")
    """
    settings = "dbt: [{manifest: m.json}]\nconnections: {wh: {dialect: postgres, database: db}}\n"
    nodes = (model(name, "select 1") for name in "abc")
    with_compat(tmp_path, {"dags/d.py": dag, "m.json": manifest(*nodes), "lineage_guard.yml": settings})
    [problem] = api.check(tmp_path).coverage.not_production
    assert "took 'playground' for PROJECT, so tasks name tables there that dbt has in db" in problem
    api.init(tmp_path)
    assert "PROJECT: db" in (tmp_path / "lineage_guard.yml").read_text()
    assert api.check(tmp_path).coverage.not_production == ()
