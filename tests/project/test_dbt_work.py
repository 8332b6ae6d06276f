"""What dbt commands do to tables, from a manifest that is written out by hand."""

import json

import pytest

from dbt_lineage_guard.api._loading import load_folder
from dbt_lineage_guard.model.access import Days
from dbt_lineage_guard.model.dbt import ServiceJob
from dbt_lineage_guard.project.dbt_services import add_service_job
from dbt_lineage_guard.project.work import Work
from tests.readers.dbt.manifests import manifest, model, source
from tests.support import write, write_export


def loaded(folder, commands, *nodes, entry="", **options):
    write_export(folder, commands)
    config = f"airflow: {{export: dags.json}}\ndbt: [{{manifest: m.json, {entry}}}]"
    write(folder, {"m.json": manifest(*nodes, **options), "lineage_guard.yml": config})
    return load_folder(folder, None, False, [].append)


def job_of(folder, command, *nodes, **options):
    return loaded(folder, {"t": command}, *nodes, **options).assembled.pipeline.jobs["d:t"]


def having(node, **fields):
    return {key: value | fields for key, value in node.items()}


def accesses(job, mode):
    return {access.relation.name: access for access in job.accesses if access.mode == mode}


def incremental(code="select 1", parents=(), **config):
    return model("m", code, parents, materialized="incremental", **config)


@pytest.mark.parametrize(
    ("node", "flags", "kind"),
    [
        (model("m", "select 1"), "", "replace"),
        (incremental(), "", "append"),
        (incremental(), "--full-refresh", "replace"),
        (incremental(full_refresh=False), "-f", "append"),
        (incremental(unique_key="id"), "", "merge"),
        (incremental(unique_key="id", incremental_strategy="append"), "", "append"),
        (incremental(incremental_strategy="insert_overwrite"), "", "replace"),
        (incremental(incremental_strategy="insert_overwrite", partition_by={"field": "day"}), "", "merge"),
        (incremental("from x.a where t > (select max(t) from {{ this }})"), "", "merge"),
        (incremental(**{"pre-hook": [{"sql": "delete from {{ this }} where a = 1"}]}), "", "merge"),
        (incremental(**{"pre-hook": [{"sql": "truncate table {{ this }}"}]}), "", "replace"),
        (incremental(incremental_strategy="ours"), "", "unknown"),
    ],
)
def test_the_kind_of_a_models_write(tmp_path, node, flags, kind):
    assert accesses(job_of(tmp_path, f"dbt run {flags}", node), "write")["m"].kind == kind


def test_a_hook_keeps_its_kind_and_slice_and_a_read_its_line(tmp_path):
    hook = {"post-hook": [{"sql": "delete from x.log where site = 'north'"}]}
    job = job_of(tmp_path, "dbt run", model("m", "select *\nfrom x.a", **hook))
    log, read = accesses(job, "write")["log"], accesses(job, "read")["a"]
    assert (log.kind, log.slice) == ("amend", (("site", ("north",)),))
    assert str(read.location) == "models/m.sql:2"


def test_a_date_in_vars_dates_only_the_nodes_that_use_it(tmp_path):
    code = "from x.a, x.b {% if is_incremental() %} where a.day = '{{ var('day') }}' {% endif %}"
    job = job_of(tmp_path, "dbt run --vars '{day: 2001-02-02}'", incremental(code), model("other", "from x.c"))
    assert {name: read.days for name, read in accesses(job, "read").items()} == {
        "a": Days(-1, -1),
        "b": Days(None, None),
        "c": None,
    }
    assert {name: found.days for name, found in accesses(job, "write").items()} == {"m": Days(-1, -1), "other": None}


@pytest.mark.parametrize(
    ("flags", "read", "written"),
    [
        ("", Days(-3, None), Days(-3, 0)),
        ("--event-time-start 2001-02-03 --event-time-end 2001-02-04", Days(0, 0), Days(0, 0)),
    ],
)
def test_the_days_of_a_microbatch_model(tmp_path, flags, read, written):
    batched = incremental("from {{ ref('a') }}, {{ ref('b') }}", "ab", incremental_strategy="microbatch", lookback=3)
    parents = (model("a", "select 1", event_time="at"), model("b", "select 1"))
    job = job_of(tmp_path, f"dbt run -s m {flags}", batched, *parents)
    assert {name: found.days for name, found in accesses(job, "read").items()} == {"a": read, "b": None}
    assert accesses(job, "write")["m"].days == written


@pytest.mark.parametrize(
    ("node", "command", "reads", "is_known"),
    [
        (model("m", "from x.{{ var('t', 'a') }}"), "dbt run --vars '{t: b}'", "b", True),
        (model("m", "from x.{{ env_var('T', 'a') }}"), "dbt deps; T=b dbt run", "b", True),
        (model("m", "from x.{{ var('t', 'a') }}"), "dbt run --vars '{t: __unknown__}'", "", False),
        (model("m", "from x.{{ var('t', 'a') }}"), "dbt run --vars __unknown__", "", False),
        (model("m", "from x.a where b = '{{ var('t') }}'"), "dbt run --vars '{t: __unknown__}'", "a", True),
        (model("m", "{{ config(alias=var('t', 'm')) }} from x.a", alias="m"), "dbt run --vars '{t: n}'", "a", False),
        (model("m", "{{ config(alias=var('t', 'n')) }} from x.a", alias="m"), "dbt run --vars '{t: m}'", "a", True),
    ],
)
def test_a_commands_values_shape_its_tables(tmp_path, node, command, reads, is_known):
    job = job_of(tmp_path, command, node)
    assert (" ".join(accesses(job, "read")), not job.unknowns) == (reads, is_known)


def test_a_view_selects_what_the_command_that_builds_it_says(tmp_path):
    view = model("v", "from x.{{ var('t', 'a') }}", materialized="view")
    [found] = loaded(tmp_path, {"t": "dbt run --vars '{t: b}'"}, view).assembled.pipeline.views.values()
    assert [relation.name for relation in found.reads] == ["b"]


@pytest.mark.parametrize(("package", "writes"), [("audit", ["m", "runs"]), ("elementary", ["m"])])
def test_a_packages_hooks_count_unless_they_only_log_the_run(tmp_path, package, writes):
    [hook] = model("end", "insert into x.runs values (1)", package=package).values()
    node = {f"operation.{package}.end": hook | {"resource_type": "operation"}}
    assert list(accesses(job_of(tmp_path, "dbt run", model("m", "select 1"), node), "write")) == writes


@pytest.mark.parametrize(
    ("fields", "location"),
    [
        ({"external": {"location": "s3://b/in/"}}, "s3://b/in"),
        ({"external": {"location": "gs://b/old", "options": {"uris": ["gs://b/new/*"]}}}, "gs://b/new/*"),
        ({"meta": {"external_location": "x"}, "relation_name": "read_csv('s3://b/a.csv', sep='|')"}, "s3://b/a.csv"),
    ],
)
def test_an_external_source_has_its_location(tmp_path, fields, location):
    [table] = loaded(tmp_path, {"t": "dbt run"}, having(source("a"), **fields)).assembled.pipeline.tables.values()
    assert list(map(str, table.locations)) == [location]


@pytest.mark.parametrize(
    ("config", "location"),
    [
        ({"location": "s3://b/x.csv"}, "s3://b/x.csv"),
        ({}, "s3://lake/m.parquet"),
        ({"options": {"partition_by": "a"}}, "s3://lake/m"),
    ],
)
def test_an_external_model_writes_its_files(tmp_path, config, location):
    profile = "p: {target: a, outputs: {a: {type: duckdb, external_root: 's3://lake'}}}"
    write(tmp_path, {"dbt_project.yml": "{name: p, profile: p}", "profiles.yml": profile})
    job = job_of(tmp_path, "dbt run", model("m", "select 1", materialized="external", **config), entry="project: .")
    assert set(map(str, job.writes)) == {"db.s.m", location}


def test_staging_writes_only_the_selected_sources_that_need_a_refresh(tmp_path):
    partitioned = {"location": "s3://b/in", "partitions": [{"name": "day"}]}
    externals = {"a": partitioned, "b": {"location": "s3://b/flat"}, "c": partitioned}
    sources = [having(source(name), external=external) for name, external in externals.items()]
    command = "dbt run-operation stage_external_sources --args 'select: raw.a raw.b'"
    job = job_of(tmp_path, command, *sources, adapter="redshift")
    assert [list(accesses(job, mode)) for mode in ("write", "define", "read")] == [["a"], ["b"], ["in"]]
    assert not job.unknowns


def test_a_source_names_its_writer_or_is_proposed(tmp_path):
    sources = (
        having(source("a"), meta={"lineage_guard": {"fivetran_connector": "one", "written_by": ["d:t", "d:typo"]}}),
        having(source("b"), loader="Fivetran"),
    )
    found = loaded(tmp_path, {"t": "select 1"}, *sources)
    assert list(accesses(found.assembled.pipeline.jobs["d:t"], "write")) == ["a"]
    assert [warning for warning in found.warnings if "'d:typo' matches no job" in warning]
    named, other = Work(), Work()
    add_service_job(named, ServiceJob("fivetran", ("one",)), found.assembled.lineages, {})
    add_service_job(other, ServiceJob("fivetran", ("two",)), found.assembled.lineages, {})
    assert (list(accesses(named, "write")), named.unknowns) == (["a"], [])
    assert "source raw, give that `meta: {lineage_guard: {fivetran_connector: two}}`" in other.unknowns[0].reason


def test_a_cloud_job_runs_the_steps_in_its_file(tmp_path):
    job = {"name": "Night", "account_id": "{{ account }}", "execute_steps": ["dbt seed", "dbt run -s 'b'"]}
    files = {"dbt_project.yml": "name: p", "jobs/prod.yml": f"jobs:\n  night: {json.dumps(job)}"}
    write(tmp_path, files | {"models/a.sql": "select 1", "models/b.sql": "select 1"})
    found = loaded(tmp_path, {"t": "select 1"}, model("a", "select 1"), model("b", "select 1"), entry="project: .")
    named, other = Work(), Work()
    add_service_job(named, ServiceJob("dbt-cloud", ("Night [[night]]",)), found.assembled.lineages, {})
    add_service_job(other, ServiceJob("dbt-cloud", ("7",)), found.assembled.lineages, {})
    assert (named.dbt_nodes, named.unknowns, len(other.unknowns)) == ({"model.p.b"}, [], 1)
