"""Airflow starts while dbt parses."""

import os
import venv

import pytest

from dbt_lineage_guard import api
from tests.support import with_compat, write

pytestmark = pytest.mark.slow

FILES = {
    "dbt_project.yml": "{name: p, profile: p}",
    "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: ':memory:'}}}",
    "models/a.sql": "select 1",
    "dags/d.py": """
        import json, pathlib
        from airflow_compat import BASE, DAG, sql

        manifest = json.loads((pathlib.Path(__file__).parents[1] / "target/manifest.json").read_text())
        with DAG("d", **BASE):
            for node in manifest["nodes"].values():
                sql(node["name"], "select 1")
    """,
}


def test_dags_get_the_manifest_that_was_parsed_meanwhile(tmp_path):
    said = []
    result = api.jobs(with_compat(tmp_path, FILES), progress=said.append)
    assert [job.job for job in result.jobs] == ["d:a"]
    assert said[:2] == ["Starting Airflow", "Running dbt parse for p"]


def test_a_failure_of_dbt_is_reported_and_ends_airflow(tmp_path):
    python = write(tmp_path, {"python": f"#!/bin/sh\necho $$ > {tmp_path}/pid\nexec sleep 600"}) / "python"
    python.chmod(0o755)
    folder = with_compat(tmp_path / "repository", FILES | {"models/a.sql": "select {{ ref('missing') }}"})
    with pytest.raises(api.InputError, match="missing"):
        api.jobs(folder, airflow_python=str(python))
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_a_python_without_airflow_is_explained_though_it_ended_long_before_dbt(tmp_path):
    venv.create(tmp_path / "empty", symlinks=True)
    with pytest.raises(api.InputError, match="has no Airflow"):
        api.jobs(with_compat(tmp_path / "repository", FILES), airflow_python=str(tmp_path / "empty/bin/python"))
