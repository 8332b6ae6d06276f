"""Entries: the user's, and the built-in ones for Airflow's operators."""

import msgspec
import pytest

from dbt_lineage_guard.code.descriptions import built_in
from dbt_lineage_guard.model.access import Days
from dbt_lineage_guard.model.entries import Description
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.yaml_files import read_yaml
from tests.project.tasks import loaded, only_job, tables, task
from tests.support import ROOT

FILES = {"queries/a/query.sql": "select * from s.a", "queries/b/query.sql": "select * from {{ params.zone }}.b"}
COPY = "insert into s.b select * from s.a"


@pytest.mark.parametrize(
    ("entry", "fields", "expected"),
    [
        ('sql: "{file}"', {"file": "/opt/app/queries/a/query.sql"}, "s.a >"),
        ('sql: "queries/{query}/query.sql"', {"query": "b", "params": {"zone": "eu"}}, "eu.b >"),
        ('sql: "{file}"', {"file": "queries/c/query.sql"}, "> ?"),
        ("sql: \"select '{a}', x ~ '[0-9]{5}' from s.{t}\"", {"t": "a"}, "s.a >"),
        ('sql: "select * from s.{tabel}"', {"table": "a"}, "> ?"),
        ("shell: 'T={t}; psql -c \"table s.${T}\"'", {"t": "a"}, "s.a >"),
        ('writes: "{args.--to}.{args.-t}"', {"args": ["--to=s", "-t", "b", "-v"]}, "> s.b"),
        ('reads: "{args.-1}"', {"args": ["-v", "s.a"]}, "s.a >"),
        ('writes: "{command.--to}"', {"command": "load --to 's.b'"}, "> s.b"),
        ('writes: "s.{file.name.stem}"', {"file": "in/b.csv"}, "> s.b"),
        ('reads: "{inputs.table}"', {"inputs": [{"table": "s.a"}, {"table": "s.c"}]}, "s.a s.c >"),
        ("cases: [{when: {mode: 'ex*'}, reads: s.a}, {writes: s.a}]", {"mode": "export"}, "s.a >"),
        ("cases: [{when: {mode: 'ex*'}, reads: s.a}, {writes: s.a}]", {"mode": "import"}, "> s.a"),
        ("cases: [{when: {mode: 'ex*'}, reads: s.a}, {writes: s.a}]", {"mode": "__unknown__"}, "> ?"),
        ("cases: [{when: {mode: export}, reads: s.a}]", {"mode": "import"}, "> ?"),
        ("when: {dry: false}, writes: s.a", {}, "> s.a"),
        ("when: {dry: false}, writes: s.a", {"dry": True}, "> ?"),
    ],
)
def test_an_entry_for_an_operator(tmp_path, entry, fields, expected):
    settings = f"operators:\n  house.Run: {{{entry}, connection: wh}}"
    assert tables(only_job(tmp_path, task("house.Run", **fields), settings, FILES)) == expected


@pytest.mark.parametrize("section", ['jobs:\n  "d:t"', "operators:\n  house.Query"])
@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("writes: s.c", "s.a > s.c"),
        ("reads: s.c", "s.c > s.b"),
        ("reads: [], writes: s.c", "> s.c"),
        ("", ">"),
        ("only_starts: true", "s.a > s.b ?"),
    ],
)
def test_an_entry_replaces_only_the_side_that_it_names(tmp_path, section, entry, expected):
    query = task("house.Query SQLExecuteQueryOperator", conn_id="wh", sql=f"{COPY}; call s.publish()")
    assert tables(only_job(tmp_path, query, f"{section}: {{{entry}}}")) == expected


def test_an_entry_that_names_an_operator_outranks_a_pattern_before_it(tmp_path):
    settings = 'operators:\n  "house.*": {}\n  house.Run: {writes: s.a, connection: wh}'
    assert tables(only_job(tmp_path, task("house.Run"), settings)) == "> s.a"


def test_a_jobs_sql_adds_to_what_was_found(tmp_path):
    query = task("SQLExecuteQueryOperator", conn_id="wh", sql=f"{COPY}; call s.publish()")
    settings = 'jobs:\n  "d:t": {sql: insert into s.d select * from s.c, connection: wh}'
    assert tables(only_job(tmp_path, query, settings)) == "s.a s.c > s.b s.d"


LOAD = {"bucket": "b", "source_objects": ["a.csv"], "destination_project_dataset_table": "s.t"}
INTO_REDSHIFT = {"s3_bucket": "b", "s3_key": "a.csv", "table": "t", "redshift_conn_id": "wh"}


@pytest.mark.parametrize(
    ("found", "entry", "kind"),
    [
        (task("GCSToBigQueryOperator", **LOAD, write_disposition="WRITE_APPEND"), "", "append"),
        (task("GCSToBigQueryOperator", **LOAD, write_disposition="WRITE_TRUNCATE"), "", "replace"),
        (task("BigQueryInsertJobOperator", configuration={"load": {"destinationTable": "s.t"}}), "", "append"),
        (task("S3ToRedshiftOperator", **INTO_REDSHIFT, method="UPSERT"), "", "merge"),
        (task("SQLInsertRowsOperator", table_name="t", conn_id="wh"), "", "append"),
        (task("SQLInsertRowsOperator", table_name="t", conn_id="wh", preoperator="truncate t"), "", "replace"),
        (task("BashOperator", bash_command="bq load --replace s.t a.csv"), "", "replace"),
        (task("house.Load"), "writes: s.t", "unknown"),
        (task("house.Load"), "writes: s.t, write_kind: append", "append"),
        (task("house.Load", mode="overwrite"), "writes: s.t, write_kind: ['{mode?}', append]", "replace"),
        (task("SQLExecuteQueryOperator", conn_id="wh", sql=COPY), "write_kind: merge", "merge"),
    ],
)
def test_the_kind_of_write(tmp_path, found, entry, kind):
    job = only_job(tmp_path, found, f'jobs:\n  "d:t": {{{entry}}}' if entry else "")
    assert {access.kind for access in job.accesses if access.mode == "write"} == {kind}


def test_a_kind_of_write_that_does_not_exist_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"lineage_guard\.yml.*append.*'apend'"):
        only_job(tmp_path, task("house.Load"), 'jobs:\n  "d:t": {writes: s.t, write_kind: apend}')


def test_started_work_is_paired_with_its_own_sensor(tmp_path):
    fivetran = "fivetran_provider_async.operators.FivetranOperator", "fivetran_provider_async.sensors.FivetranSensor"
    tasks = [
        task(fivetran[0], "crm", connector_id="crm", wait_for_completion=False),
        task(fivetran[0], "ads", connector_id="ads", wait_for_completion=False),
        task(fivetran[0], "waiting", connector_id="web"),
        task(fivetran[1], "crm_done", after=("ads", "crm"), _connector_id="crm"),
        task("AirbyteTriggerSyncOperator", "first", connection_id="1", asynchronous=True),
        task("AirbyteTriggerSyncOperator", "second", connection_id="2", asynchronous=True),
        task("AirbyteJobSensor", "first_done", after=("second",), pulls=(("first", "return_value"),)),
        task("AirbyteJobSensor", "second_done", after=("second",)),
        task("EcsRunTaskOperator", "deferred", wait_for_completion=False, deferrable=True),
        task("house.Start", "own"),
        task("house.PollSensor", "own_done", started_by="own"),
    ]
    settings = "operators:\n  house.Start: {only_starts: true}\n  house.PollSensor: {waits_for_work: '{started_by}'}"
    evidence = loaded(tmp_path, *tasks, settings=settings).readings.evidence
    assert {job[2:] for job, found in evidence.items() if found.only_starts} == {"crm", "ads", "first", "second", "own"}
    assert {job: found.finishes for job, found in evidence.items() if found.finishes} == {
        f"d:{name}_done": (f"d:{name}",) for name in ("crm", "first", "second", "own")
    }


def test_a_task_that_waits_for_work_can_leave_its_own_running(tmp_path):
    poll = task("house.Poll", "poll", started_by="own", line="nohup psql -c 'insert into s.t select 1' > log &")
    entries = "house.Start: {only_starts: true}, house.Poll: {waits_for_work: '{started_by}', shell: '{line}'}"
    found = loaded(tmp_path, task("house.Start", "own"), poll, settings=f"operators: {{{entries}}}").readings.evidence
    assert (found["d:poll"].finishes, found["d:poll"].only_starts) == (("d:own",), True)


@pytest.mark.parametrize(
    ("fields", "days"),
    [
        ({"bash_command": "load --from 2001-02-01 --to 20010203"}, Days(-2, 0)),
        ({"bash_command": "load --day $DAY", "env": {"DAY": "2001-02-02"}}, Days(-1, -1)),
        ({"bash_command": "load", "env": {"RUN": "2001-02-03"}}, None),
        ({"bash_command": "load --since 2020-01-01"}, None),
    ],
)
def test_a_job_is_dated_if_its_command_uses_its_runs_dates(tmp_path, fields, days):
    assert loaded(tmp_path, task("BashOperator", **fields)).readings.evidence["d:t"].days == days


@pytest.mark.parametrize("section", ["operators", "functions"])
def test_built_in_entries_mean_the_same_in_a_configuration(section):
    """They are read as YAML 1.1, where `on` and `no` are booleans, and a configuration as 1.2."""
    as_configuration = read_yaml(ROOT / f"dbt_lineage_guard/code/{section}.yml")
    assert built_in(section) == msgspec.convert(as_configuration, dict[str, Description])
