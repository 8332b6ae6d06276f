"""Refreshing a materialized view reads the tables of its definition."""

import pytest

from dbt_lineage_guard import api
from tests.readers.dbt.manifests import manifest, model
from tests.support import write, write_export

DEFINITION = "create materialized view s.m as select * from s.a with no data"
TASKS = {"refresh": "refresh materialized view s.m"}


def refreshing_job(folder, tasks, config, files):
    write_export(folder, tasks)
    write(folder, {**files, "lineage_guard.yml": f"airflow: {{export: dags.json}}\n{config}"})
    return next(job for job in api.jobs(folder).jobs if job.job == "d:refresh")


@pytest.mark.parametrize(
    ("tasks", "config", "files"),
    [
        ({"define": DEFINITION}, "", {}),
        ({}, "views: [m.sql]", {"m.sql": DEFINITION}),
    ],
)
def test_it_is_defined_by_a_job_or_a_file(tmp_path, tasks, config, files):
    job = refreshing_job(tmp_path, TASKS | tasks, config, files)
    assert (job.reads, job.writes, job.lineage) == (("s.a",), ("s.m",), "known")


def test_it_is_defined_by_dbt(tmp_path):
    files = {"m.json": manifest(model("m", "from s.a", materialized="materialized_view"))}
    assert refreshing_job(tmp_path, TASKS, "dbt: [{manifest: m.json}]", files).reads == ("db.s.a",)


def test_without_a_definition_its_reads_are_unknown(tmp_path):
    assert refreshing_job(tmp_path, TASKS, "", {}).lineage == "partial"
