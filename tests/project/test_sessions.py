"""What one job does in several steps: hooks around a model, or a wait before a read."""

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.model.schedule import Wait
from dbt_lineage_guard.reconciler.needs import graphs_of
from tests.project.test_pipeline import check, serious
from tests.readers.dbt.manifests import manifest, model
from tests.support import job, pipeline

TEMPORARY = "create temp table w as select * from s.a"


def hooks(*scripts):
    return [{"sql": script} for script in scripts]


@pytest.mark.parametrize(
    "reader",
    [
        model("m", "from w", **{"pre-hook": hooks(TEMPORARY)}),
        model("m", "from w", sql_header=TEMPORARY),
        model("m", f"{{% call set_sql_header(config) %}}{TEMPORARY};{{% endcall %}} from w"),
        model("m", f"{{% do run_query('{TEMPORARY}') %}}{{% do run_query('from w') %}} select 1"),
        model(
            "m", "from s.w", **{"pre-hook": hooks("create table s.w as from s.a"), "post-hook": hooks("drop table s.w")}
        ),
    ],
)
def test_a_table_that_lasts_only_for_one_model_is_collapsed(tmp_path, reader):
    found = serious(check(tmp_path, {"build": "dbt run"}, manifest(reader)))
    assert found == [("unknown-producer", "d:build", "db.s.a", "warning")]


def test_a_view_that_a_hook_creates_is_looked_through(tmp_path):
    built = model("m", "select 1", **{"post-hook": hooks("create view s.v as from {{ this }}")})
    found = serious(check(tmp_path, {"build": "dbt run", "read": "from s.v"}, manifest(built)))
    assert found == [("missing-dependency", "d:read", "db.s.m", "error")]


def test_a_job_that_waits_for_a_table_and_reads_it_waits_first(tmp_path):
    tasks = {"load": "insert into s.t values (1)", "read": "select * from s.t"}
    assert serious(check(tmp_path, tasks, config='jobs: {"d:read": {waits_for: s.t, reads: s.t}}')) == []


def test_a_job_that_waits_for_the_writer_and_reads_waits_first():
    reader = job("read", reads="t", waits=(Wait("other", ("load",), dates="trusted"),))
    assert [need.is_met for need in graphs_of(pipeline(job("other:load", writes="t"), reader)).needs] == [True]


def test_an_empty_jobs_entry_touches_no_table(tmp_path):
    check(tmp_path, {"run": "call s.p()"}, config='jobs: {"d:run": {}}')
    assert [job.lineage for job in api.jobs(tmp_path).jobs] == ["none"]
