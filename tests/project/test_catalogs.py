"""The repository's DDL: what calls, triggers and other names come to."""

import re
import subprocess

import pytest

from dbt_lineage_guard import api
from tests.project.test_pipeline import serious
from tests.readers.dbt.manifests import manifest, model
from tests.support import edit, write, write_export

WAREHOUSE = "connections: {wh: {dialect: %s, database: db, schema: s}}\n"


def project(folder, tasks, files, dialect="postgres", config=""):
    write_export(folder, tasks)
    settings = f"airflow: {{export: dags.json}}\n{WAREHOUSE % dialect}{config}"
    return write(folder, {**files, "lineage_guard.yml": settings})


def tables(folder, task="run"):
    """As `reads > writes`, with a question mark if there may be more."""
    job = next(job for job in api.jobs(folder).jobs if job.job == f"d:{task}")
    reads, writes = (
        [name.lower().removeprefix("db.").removeprefix("s.") for name in side] for side in (job.reads, job.writes)
    )
    return " ".join([*reads, ">", *writes, *"?" * (job.lineage in ("partial", "unknown"))])


COPY = "insert into s.b select * from s.a"


@pytest.mark.parametrize(
    ("dialect", "ddl", "call", "expected"),
    [
        ("postgres", f"create procedure p() begin atomic {COPY}; end", "call p()", "a > b"),
        ("postgres", "create function f(int) returns int return (select x from a)", "select f(x) from b", "a b >"),
        ("postgres", "create function f() returns int language plpython3u as 'return 1'", "select f()", ">"),
        (
            "postgres",
            "create function f(q text) returns int language plpython3u as 'plpy.execute(q)'",
            "select f('')",
            "> ?",
        ),
        (
            "postgres",
            f"create function f() returns int as $$ {COPY}; select f() $$ language sql",
            "select f()",
            "a > b",
        ),
        ("postgres", f"create procedure p() language sql as 'do $$ begin {COPY}; end $$'", "call p()", "a > b"),
        ("postgres", "create function g() returns int as 'select 1' language sql", "select s.f()", "> ?"),
        (
            "snowflake",
            f"create procedure p(d date) returns int language sql execute as caller as $$ begin {COPY}; end $$",
            "call p(1)",
            "a > b",
        ),
        ("snowflake", "create procedure p() returns float language javascript as 'return 1'", "call p()", "> ?"),
        (
            "snowflake",
            "create function f(x int) returns int as 'x + (select 1 from a)'",
            "select s.f(x) from b",
            "a b >",
        ),
        (
            "bigquery",
            f"create procedure `db.s.p`(d date) begin if d is null then {COPY}; end if; end",
            "call s.p(null)",
            "a > b",
        ),
        ("bigquery", "create table function s.f(x int64) as select * from s.a", "select * from s.f(1)", "a >"),
        (
            "tsql",
            f"create procedure s.p @d as date as set nocount on {COPY}\ngo\ndelete from s.c",
            "exec s.p 1",
            "a > b",
        ),
        (
            "tsql",
            "create trigger g on s.a after insert as insert into s.b select * from inserted",
            "insert into a values (1)",
            "> a b",
        ),
        ("mysql", f"delimiter //\ncreate procedure p() begin {COPY}; end //", "call p()", "a > b"),
        (
            "mysql",
            "create trigger g after delete on a for each row insert into b values (old.x)",
            "delete from a",
            "> a b",
        ),
        (
            "snowflake",
            "create function tools.u.f(x int) returns int as 'select max(x) from db.s.a'",
            "insert into b select tools.u.f(1)",
            "a > b",
        ),
        ("duckdb", "create macro m(x) as table select * from a", "from m(1)", "a >"),
        ("clickhouse", "create materialized view v to s.b as select * from s.a", "insert into a values (1)", "a > a b"),
    ],
)
def test_ddl_is_found_without_a_setting(tmp_path, dialect, ddl, call, expected):
    assert tables(project(tmp_path, {"run": call}, {"db/p.sql": ddl}, dialect)) == expected


def procedure(body):
    return f"create or replace procedure s.p() language sql as $$ {body} $$;"


def test_the_last_migration_counts_and_its_undoing_does_not(tmp_path):
    files = {
        "migrations/9_p.sql": procedure("delete from old") + "create trigger g after insert on b execute function f();",
        "migrations/10_p.sql": f"{procedure(COPY)} drop trigger g on b;\n-- migrate:down\n{procedure('')}",
        "migrations/10_p.down.sql": procedure("delete from old"),
        "tests/p.sql": procedure("delete from old"),
    }
    assert tables(project(tmp_path, {"run": "call p()"}, files)) == "a > b"


def test_a_procedure_that_another_job_defines(tmp_path):
    folder = project(tmp_path, {"run": "call p()", "zdefine": procedure(COPY)}, {"old.sql": procedure("delete from c")})
    assert (tables(folder), tables(folder, "zdefine")) == ("a > b", ">")


def test_a_procedure_that_a_dbt_hook_calls(tmp_path):
    built = model("m", "select 1", **{"post-hook": [{"sql": "call s.p()"}]})
    files = {"m.json": manifest(built), "p.sql": procedure(COPY)}
    assert tables(project(tmp_path, {"run": "dbt run"}, files, "duckdb", "dbt: [{manifest: m.json}]")) == "a > b m"


def test_a_snapshots_own_database_is_not_taken_for_the_targets(tmp_path):
    [(key, snapshot)] = model("old", "select 1", target_database="archive").items()
    built = model("m", "select * from s.a", database="db")
    files = {
        "m.json": manifest(built, {key: snapshot | {"database": "archive"}}, model("n", "select 1", database="db"))
    }
    assert tables(project(tmp_path, {"run": "dbt run -s m"}, files, "duckdb", "dbt: [{manifest: m.json}]")) == "a > m"


def test_the_cached_check_notices_a_changed_file(tmp_path):
    folder = project(tmp_path, {"run": "call p()"}, {"p.sql": procedure(COPY)})
    assert [finding.relation for finding in api.check(folder).findings] == ["db.s.a"]
    edit(folder / "p.sql", "s.a", "s.c")
    assert [finding.relation for finding in api.check(folder).findings] == ["db.s.c"]


def missing(relation):
    return [("missing-dependency", "d:read", relation, "error")]


@pytest.mark.parametrize(
    ("dialect", "ddl", "load", "relation"),
    [
        ("tsql", "create synonym s.v for s.t", "insert into t values (1)", "db.s.t"),
        (
            "athena",
            "create external table v (x int) stored as orc location 's3://b/v/'",
            "unload (select 1) to 's3://b/v/1/'",
            "db.s.v",
        ),
        ("snowflake", "create stream v on table t append_only = true", "insert into t values (1)", "DB.S.T"),
        (
            "postgres",
            "create view v as select f(); create function f() returns int return (select x from t)",
            "insert into t values (1)",
            "db.s.t",
        ),
        (
            "postgres",
            "alter table only s.t attach partition s.v for values in (1)",
            "insert into t values (1)",
            "db.s.t",
        ),
        (
            "postgres",
            "create server far foreign data wrapper postgres_fdw options (dbname 'app');"
            "create foreign table v (x int) server far options (schema_name 'x', table_name 't')",
            "insert into app.x.t values (1)",
            "app.x.t",
        ),
        (
            "bigquery",
            "create external table s.v options (uris = ['gs://b/v/*'])",
            "export data options (uri = 'gs://b/v/*.csv') as select 1",
            "db.s.v",
        ),
        (
            "snowflake",
            "create stage st url = 's3://b/in/'; create external table v location = @st/v/",
            "copy into 's3://b/in/v/' from (select 1)",
            "DB.S.V",
        ),
        ("snowflake", "create pipe p as copy into v from @st/v/", "put file:///a.csv @st/v/", "DB.S.V"),
        (
            "duckdb",
            "create view v as from '/lake/v/*.csv'",
            "copy (select 1) to '/lake/v/2001-02-03.csv'",
            "file:///lake/v/*.csv",
        ),
    ],
)
def test_a_reader_needs_the_writer_of_what_a_name_stands_for(tmp_path, dialect, ddl, load, relation):
    folder = project(tmp_path, {"load": load, "read": "select * from v"}, {"v.sql": ddl}, dialect)
    assert serious(api.check(folder)) == missing(relation)


def test_a_found_view_does_not_overrule_a_table_that_a_job_makes(tmp_path):
    tasks = {"load": "create table v as select 1", "read": "select * from v"}
    assert serious(api.check(project(tmp_path, tasks, {"v.sql": "create view v as select 1"}))) == missing("db.s.v")


def test_listed_files_take_a_pattern_a_connection_and_values(tmp_path):
    config = "views: [{files: 'sql/**/view.sql', connection: wh, params: {schema: s}}]"
    files = {
        "sql/x/view.sql": "create view {{ params.schema }}.v as select * from {{ schema }}.t",
        "sql/y/view.sql": "select 1",
    }
    result = api.check(
        project(tmp_path, {"load": "insert into t values (1)", "read": "select * from v"}, files, config=config)
    )
    assert (serious(result), list(result.warnings)) == (missing("db.s.t"), [])


def test_a_pattern_that_fits_no_file_is_named(tmp_path):
    [warning] = api.check(project(tmp_path, {"run": "select 1"}, {}, config="views: ['sql/*.sql']")).warnings
    assert "'sql/*.sql' matches no SQL file" in warning


def test_a_bare_name_is_in_the_first_schema_of_the_path_that_has_it(tmp_path):
    tasks = {"load": "insert into y.t values (1)", "run": "set search_path = x, y; create table n as select * from t"}
    assert tables(project(tmp_path, tasks, {})) == "y.t > x.n"


def test_two_names_for_one_table(tmp_path):
    tasks = {"load": "insert into t values (1)", "read": "select * from mirror.copy"}
    folder = project(tmp_path, tasks, {}, config="rename: {db.mirror.copy: db.s.t}")
    assert serious(api.check(folder)) == missing("db.s.t")


def test_a_file_on_disk_counts_only_if_one_job_hands_it_to_another(tmp_path):
    own = "copy a to '/tmp/own.csv'; copy b from '/tmp/own.csv'"
    tasks = {
        "run": f"{own}; copy a to '/share/x.csv'",
        "read": f"{own}; copy b from '/share/x.csv'; copy b from '/etc/c.csv'",
    }
    folder = project(tmp_path, tasks, {})
    assert (tables(folder), tables(folder, "read")) == ("a > b file:///share/x.csv", "a file:///share/x.csv > b")


SCHEMA = """
create schema s;
create schema x;
set search_path = s;
create table s.a as select 1 as x;
create table s.c as select 1 as x;
create table x.a as select 1 as x;
create table s.b (x int);
create table s.log (x int);
create table s.gone (x int);
create table s.inbox as select 1 as x;
create table s.p (x int) partition by list (x);
create table s.p1 partition of s.p for values in (1);
create table s.p2 partition of s.p for values in (2);
create view s.plain as select x from s.b;
create view s.taken as select x from s.c;
create function s.rate(int) returns int language sql as 'select x from a';
create function s.rate(int, int) returns int language sql as 'select x from c';
create function s.far() returns int language sql set search_path = x as 'select x from a';
create function s.rows_of() returns setof int language plpgsql as $$ begin return query select x from s.c; end $$;
create function s.note() returns trigger language plpgsql as $$
    begin new.x = s.rate(new.x); insert into s.log values (new.x); return new; end $$;
create function s.keep() returns trigger language plpgsql as $$
    begin insert into s.gone select x from removed; return null; end $$;
create trigger noted after insert on s.p for each row execute function s.note();
create trigger instead instead of insert on s.taken for each row execute function s.note();
create trigger kept after delete on s.inbox referencing old table as removed execute function s.keep();
create procedure s.fill(n int) language plpgsql as $$
    declare total int := s.far();
    begin
        create temp table w as select * from s.rows_of() as x;
        execute format('insert into s.%I select x from w where x = %L', 'b', n);
    end $$;
"""
# The server's own counts of scans and of changed rows, in the transaction that ran the script.
TOUCHED = """
select concat_ws(' ', 'touched', coalesce(pg_partition_root(relid), relid)::regclass, seq_scan, n_tup_ins + n_tup_del)
from pg_stat_xact_user_tables where schemaname in ('s', 'x')
"""


@pytest.mark.slow
def test_postgres_touches_the_same_tables(tmp_path, postgres):
    scripts = [
        "insert into b select rate(x) from c",
        "select rate(1, 2), far()",
        "insert into p1 values (1)",
        "insert into plain select * from rows_of()",
        "insert into taken values (1)",
        "with moved as (delete from inbox returning *) insert into b select * from moved",
        "insert into inbox values (2)",
        "call fill(1)",
    ]
    port, run = postgres
    run("create database routines")
    run(SCHEMA, "routines")
    folder = project(tmp_path, {f"t{number}": script for number, script in enumerate(scripts)}, {"schema.sql": SCHEMA})
    jobs = {job.job: job for job in api.jobs(folder).jobs}
    for number, script in enumerate(scripts):
        psql = ["psql", "-At", "-h", "127.0.0.1", "-p", str(port), "-U", "test", "routines", "-c"]
        sent = f"begin; set search_path = s; {script}; reset search_path; {TOUCHED}; rollback"
        printed = subprocess.run([*psql, sent], check=True, capture_output=True, text=True).stdout
        counts = re.findall(r"^touched (\S+) (\d+) (\d+)$", printed, re.MULTILINE)
        reads = {f"db.{table}" for table, scans, _ in counts if int(scans)}
        writes = {f"db.{table}" for table, _, rows in counts if int(rows)}
        job = jobs[f"d:t{number}"]
        # A job that inserts into a view with a trigger is also listed as a writer of that view.
        assert (set(job.reads), set(job.writes) - {"db.s.taken"}, job.lineage) == (reads, writes, "known"), script


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("", "b > ?"),
        ("ref.is_holiday: {reads: ref.days}", "ref.days b >"),
        ("'ref.is_*': {sql: 'insert into s.log select * from s.a'}", "a b > log"),
        ("REF.IS_HOLIDAY: {writes: s.log, write_kind: append}", "b > log"),
        ("'*.is_holiday': {}", "b >"),
    ],
)
def test_an_entry_describes_a_routine_whose_ddl_is_elsewhere(tmp_path, entry, expected):
    project(tmp_path, {"run": "select ref.is_holiday(day) from s.b"}, {}, config=f"functions: {{{entry}}}")
    assert tables(tmp_path) == expected


def test_trying_an_external_table_that_was_just_defined_needs_no_wait(tmp_path):
    define = "create or replace external table s.e options (format = 'CSV', uris = ['gs://b/in/*.csv'])"
    tasks = {"run": f"{define}; select * from s.e limit 1", "load": f"{define}; insert into s.t select * from s.e"}
    project(tmp_path, tasks, {}, "bigquery")
    assert (tables(tmp_path), tables(tmp_path, "load")) == (">", "e > t")


@pytest.mark.parametrize(
    ("attach", "table", "expected"),
    [
        ("'dbname=shop host=h' as pg (type postgres)", "pg.t", "shop.public.t"),
        ("'postgresql://h:5432/shop' as pg (type postgres)", "pg.mart.t", "shop.mart.t"),
        ("'__unknown__' as pg (type postgres)", "pg.t", "pg.public.t"),
        ("'data/lake.duckdb' as other", "other.t", "lake.main.t"),
        ("'lake.db'", "lake.t", "lake.main.t"),
    ],
)
def test_duckdb_writes_into_the_database_that_it_attached(tmp_path, attach, table, expected):
    project(tmp_path, {"run": f"attach {attach}; insert into {table} select * from s.a"}, {}, "duckdb")
    assert tables(tmp_path) == f"a > {expected}"
