"""How a script touches its tables: the kind of each write, and which rows."""

import duckdb
import pytest

from dbt_lineage_guard.code.sql.statements.scripts import read_script
from dbt_lineage_guard.model.access import ANY_DAYS, Days, Moment, slices_may_overlap
from dbt_lineage_guard.model.airflow import STAND_IN_DAY, Location
from dbt_lineage_guard.model.evidence import Place, SqlUse, TableUse
from dbt_lineage_guard.model.settings import Connection
from dbt_lineage_guard.project.namespaces import Namespaces
from dbt_lineage_guard.project.sql_work import add_sql
from dbt_lineage_guard.project.work import Work

DS = f"'{STAND_IN_DAY}'"
ADD = "insert into t select * from a"


def of_t(script, mode, dialect="postgres"):
    accesses = read_script(script, dialect).accesses
    return [access for access in accesses if access.mode == mode and access.relation.name.lower() == "t"]


def of_job(*uses, dialect="postgres"):
    work = Work()
    add_sql(work, uses, Namespaces({"wh": Connection(dialect, "db", "s")}, [], [], {}), Location("d.py"))
    return work.accesses


@pytest.mark.parametrize(
    ("dialect", "script", "kinds"),
    [
        ("postgres", ADD, "append"),
        ("postgres", "copy t from stdin", "append"),
        ("postgres", f"truncate t; {ADD}; {ADD}; update t set x = 1", "replace"),
        ("postgres", f"delete from t where 1 = 1; {ADD}", "replace"),
        ("postgres", f"drop table t; create table if not exists t (x int); {ADD}", "replace"),
        ("postgres", f"create table if not exists t (x int); {ADD}", "append"),
        ("postgres", "drop table if exists t; create table t (x int)", "empty"),
        ("postgres", "create table if not exists t (x int)", ""),
        ("postgres", "create table n as select 1; drop table t; alter table n rename to t", "replace"),
        ("postgres", f"delete from t where day = {DS}; {ADD} where day = {DS}; {ADD} where day = {DS}", "merge"),
        ("postgres", f"delete from t where day < date {DS} - 30; {ADD} where day = {DS}", "amend append"),
        ("postgres", f"delete from t where r = 'n'; {ADD} where r = 's'", "amend append"),
        ("postgres", f"{ADD}; delete from t where x < 0", "append amend"),
        ("postgres", f"{ADD} on conflict do nothing", "merge"),
        ("postgres", f"{ADD} where id not in (select id from t)", "merge"),
        ("postgres", "with n as (select 1) insert into t select * from n on conflict do nothing", "merge"),
        ("postgres", "merge into t using a on t.id = a.id when matched then delete", "amend"),
        ("postgres", "delete from t", "empty"),
        ("postgres", "delete from t __unknown__", "amend"),
        ("postgres", f"{ADD} where x = 1 __unknown__", "unknown"),
        ("postgres", "delete from t using a", "amend"),
        ("postgres", f"begin; {ADD}; rollback", ""),
        ("postgres", f"begin; {ADD}; savepoint p; truncate t; rollback to savepoint p; commit", "append"),
        ("postgres", f"begin; {ADD}; commit; begin; truncate t; rollback", "append"),
        ("tsql", f"begin tran; {ADD}; if @@error <> 0 rollback else commit", "append"),
        ("bigquery", f"begin begin transaction; {ADD}; exception when error then rollback transaction; end", "append"),
        ("snowflake", f"begin; {ADD}; create table n (x int); rollback", "append"),
        ("snowflake", "copy into t from @s", "merge"),
        ("snowflake", "copy into t from @s force = true", "append"),
        ("snowflake", "create or replace table t (x int)", "empty"),
        ("snowflake", "create or replace external table t location = @s/x", ""),
        ("spark", "insert overwrite table t select * from a", "replace"),
        ("spark", f"insert overwrite table t partition (day = {DS}) select * from a", "merge"),
        ("mysql", "replace into t values (1)", "merge"),
        ("bigquery", "load data overwrite t from files (uris = ['gs://b/k'])", "replace"),
    ],
)
def test_kind(dialect, script, kinds):
    assert " ".join(write.kind for write in of_t(script, "write", dialect)) == kinds


@pytest.mark.parametrize(
    ("mode", "script", "expected"),
    [
        ("read", "select * from t where r = 'n' and x > 1", {"r": ("n",)}),
        ("read", "select * from t where r in ('n', 's') or r = 'w'", {"r": ("n", "s", "w")}),
        ("read", "select * from t where r = 'n' or x = 1", {}),
        ("read", "select * from t where not r = 'n' and lower(k) = 'a' and u = '__unknown__'", {}),
        ("read", "select * from t, a where a.r = 'n'", {}),
        ("read", "select * from t left join a on t.r = 'n'", {}),
        ("read", "select * from a left join t on t.r = 'n'", {"r": ("n",)}),
        ("write", "insert into t (x, r) values (now(), 'n'), (now(), 's')", {"r": ("n", "s")}),
        ("write", "insert into t (r, x) select k, x from a where k = 'n' and r = 's'", {"r": ("n",)}),
        ("write", "insert into t (r) select 'n' union all select r from a", {}),
        ("write", f"{ADD} where r = 'n'", {"r": ("n",)}),
        ("write", f"delete from t where r = 'n'; {ADD}", {"r": ("n",)}),
        ("write", f"truncate t; {ADD} where r = 'n'", {}),
        ("write", "update t set r = 's' where r = 'n' and k = 1", {"k": ("1",)}),
    ],
)
def test_slice(mode, script, expected):
    assert [dict(access.slice) for access in of_t(script, mode)] == [expected]


@pytest.mark.parametrize(
    ("first", "second", "expected"), [("n", "s", False), ("North", "north ", True), ("01", "1.0", True)]
)
def test_slices_overlap_if_an_engine_may_find_their_values_equal(first, second, expected):
    assert slices_may_overlap((("r", (first,)), ("x", ("1",))), (("r", (second,)),)) is expected


CONDITIONS = [
    (f"day = {DS}", Days(0, 0)),
    (f"day between date {DS} - interval '6 days' and {DS}", Days(-6, 0)),
    (f"day >= date {DS} - 2 and day < date {DS} + 1", Days(-2, 0)),
    (f"date {DS} - interval 1 week <= day", Days(-7, None)),
    (f"day = {DS} or day = date {DS} - 7", Days(-7, 0)),
    (f"day >= date_trunc('month', date {DS}) and day <= {DS}", Days(-30, 0)),
    (f"day > date {DS} - interval '1 month' and day <= {DS}", Days(-31, 0)),
    (f"date_trunc('month', day) = date_trunc('month', date {DS})", ANY_DAYS),
    (f"day = {DS} or day is null", ANY_DAYS),
    (f"day + 1 = {DS}", ANY_DAYS),
]


@pytest.mark.parametrize(("condition", "expected"), CONDITIONS)
def test_days_hold_every_row_that_duckdb_reads_on_any_day_of_a_year(condition, expected):
    [read] = of_t(f"select * from t where {condition}", "read", "duckdb")
    assert read.days == expected
    days = "select unnest(range(date '{}-01-01', date '{}-01-01', interval 1 day))::date"
    tables = f"({days.format(2023, 2026)}) t(day), ({days.format(2024, 2025)}) r(run)"
    for_any_run = condition.replace(f"date {DS}", DS).replace(DS, "run")
    [(first, last)] = duckdb.sql(f"select min(day - run), max(day - run) from {tables} where {for_any_run}").fetchall()
    assert expected.first is None or expected.first <= first
    assert expected.last is None or last <= expected.last


@pytest.mark.parametrize(
    ("dialect", "mode", "script", "expected"),
    [
        ("postgres", "read", "select * from t where day > '2000-01-01'", None),
        ("postgres", "read", f"select * from t, a where day = {DS}", ANY_DAYS),
        ("postgres", "read", f"select * from t where day >= '2001-02-01' and day <= {DS}", Days(-30, 0)),
        ("postgres", "read", "select * from t where month = '2001-02-01'", Days(-30, 0)),
        ("postgres", "read", "select * from t where month = '2001-02'", ANY_DAYS),
        (
            "postgres",
            "read",
            "select * from t where x >= '2001-02-03T04:05:06' and x < '2001-02-04T04:05:06'",
            Days(0, 0),
        ),
        ("snowflake", "read", f"select * from t where to_date(x) = dateadd(day, -3, {DS}::date)", Days(-3, -3)),
        ("spark", "read", f"select * from t where x between date_sub({DS}, 6) and {DS}", Days(-6, 0)),
        ("bigquery", "read", "select * from t where _table_suffix = '20010202'", Days(-1, -1)),
        ("postgres", "write", f"insert into t select date {DS}, sum(x) from a where day > date {DS} - 7", Days(0, 0)),
        ("postgres", "write", f"insert into t select sum(x) from a where day = {DS}", Days(0, 0)),
        ("postgres", "write", f"insert into t select sum(x) from a where day > date {DS} - 7", ANY_DAYS),
        ("postgres", "write", f"{ADD} where day between date {DS} - 2 and {DS}", Days(-2, 0)),
    ],
)
def test_days(dialect, mode, script, expected):
    assert [access.days for access in of_t(script, mode, dialect)] == [expected]


@pytest.mark.parametrize(
    ("dialect", "clause", "expected"),
    [
        ("bigquery", f"for system_time as of timestamp({DS})", Moment("day")),
        ("bigquery", "for system_time as of '2001-02-03T03:05:06'", Moment("logical-date", -3600)),
        ("bigquery", "for system_time as of timestamp_sub(current_timestamp(), interval 2 hour)", Moment("now", -7200)),
        ("bigquery", "for system_time as of '__unknown__'", None),
        ("snowflake", "at(offset => -60 * 5)", Moment("now", -300)),
        ("snowflake", "changes(information => default) at(offset => -60)", None),
        ("databricks", "version as of 12", Moment("fixed")),
    ],
)
def test_time_travel(dialect, clause, expected):
    assert of_t(f"select * from t {clause}", "read", dialect)[0].as_of == expected


def sql(text, session=0, commits="session"):
    return SqlUse(text, Place("wh"), session, commits)


@pytest.mark.parametrize(
    ("dialect", "uses", "expected"),
    [
        ("postgres", [sql(ADD), sql("select 1")], False),
        ("postgres", [sql(ADD, commits="script"), sql("select 1", commits="script")], True),
        ("postgres", [sql(f"{ADD}; select 1", commits="script")], False),
        ("postgres", [sql(f"{ADD}; commit; select 1")], True),
        ("postgres", [sql(f"{ADD}; commit")], False),
        ("postgres", [sql(ADD, 1), sql("select 1", 2)], True),
        ("postgres", [sql(ADD, 1), sql("select 1", 2), sql("commit", 1)], False),
        ("postgres", [sql(f"begin; {ADD}; select 1; commit", commits="statement")], False),
        ("bigquery", [sql(f"{ADD}; select 1")], True),
        ("bigquery", [sql(f"select 1; {ADD}")], False),
    ],
)
def test_an_append_that_is_committed_before_more_work(dialect, uses, expected):
    assert [access.commits_early for access in of_job(*uses, dialect=dialect) if access.mode == "write"] == [expected]


def test_sessions_share_stored_tables_but_neither_temporary_ones_nor_settings():
    found = of_job(sql("set search_path = x; create temp table a (x int); truncate s.t", 1), sql(ADD, 2))
    assert [(str(access.relation), access.kind) for access in found] == [("db.s.a", "unknown"), ("db.s.t", "replace")]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("t_20010202", ("t_{date}", "replace", Days(-1, -1))),
        ("t_20200101_00", ("t_20200101_00", "replace", None)),
        ("t$20010203", ("t", "merge", Days(0, 0))),
    ],
)
def test_a_dated_shard_or_partition(name, expected):
    [write] = of_job(TableUse(name, "write", Place("wh"), kind="replace"), dialect="bigquery")
    assert (write.relation.name, write.kind, write.days) == expected


@pytest.mark.parametrize(
    ("dialect", "script", "expected"),
    [
        ("redshift", "copy t from 's3://b/in/part' iam_role default", "s3://b/in/part* >"),
        ("redshift", "unload ('select 1') to 's3://b/out/'", "> s3://b/out"),
        ("athena", "unload (select 1) to 's3://b/out/' with (format = 'parquet')", "> s3://b/out"),
        ("snowflake", "copy into t from @raw.st/x/ files = ('a.csv')", "@DB.RAW.ST/x/a.csv >"),
        ("snowflake", "copy into t from 'gcs://__unknown__' pattern = 'in/t_.*'", "gs://*/in/t_* >"),
        ("snowflake", "copy into t from 's3://__unknown__/' files = ('in/t.csv')", "s3://*/in/t.csv >"),
        ("snowflake", "copy into t from @st pattern = 'in/day_[0-9]+[.]csv'", "@DB.S.ST/in/day_*.csv >"),
        ("snowflake", "copy into t from @st pattern = '.*/crates?/.*'", "@DB.S.ST/*/crate*/* >"),
        ("snowflake", "copy into t from (select $1 from @st/x.csv)", "@DB.S.ST/x.csv >"),
        ("snowflake", "copy into 's3://b/o/' from t", "> s3://b/o"),
        ("snowflake", "put file:///data/a.csv @st", "file:///data/a.csv > @DB.S.ST/"),
        ("snowflake", "select $1 from @st/a.csv", "@DB.S.ST/a.csv >"),
        ("bigquery", "export data options (uri = 'gs://b/20010203/*.csv') as select 1", "> gs://b/{date}/*.csv"),
        ("bigquery", "load data into t from files (uris = ['gs://b/a', 'gs://b/c'])", "gs://b/a gs://b/c >"),
        (
            "duckdb",
            "copy (from read_parquet(['s3://b/a/*']), 's3://b/c.csv') to 'gs://b/d'",
            "s3://b/a/* s3://b/c.csv > gs://b/d",
        ),
        ("duckdb", "from read_json('https://b.s3.amazonaws.com/k.json?X-Amz-Signature=secret')", "s3://b/k.json >"),
        ("databricks", "insert into delta.`s3://b/Out` select * from parquet.`s3://b/In`", "s3://b/In > s3://b/Out"),
        ("clickhouse", "select * from s3(keys, url='https://storage.googleapis.com/b/*.csv')", "gs://b/*.csv >"),
        ("hive", "insert overwrite directory 's3a://b/o' select 1", "> s3://b/o"),
        ("postgres", "copy t from program 'gunzip -c a.gz'", ">"),
    ],
)
def test_files(dialect, script, expected):
    files = [access for access in of_job(sql(script), dialect=dialect) if access.relation.is_location]
    reads, writes = ([str(access.relation) for access in files if access.mode == mode] for mode in ("read", "write"))
    assert " ".join([*reads, ">", *writes]) == expected


@pytest.mark.parametrize(
    ("dialect", "source"),
    [("duckdb", "read_csv(getvariable('p'))"), ("duckdb", "read_json('s3://b/' || d)"), ("clickhouse", "s3(keys)")],
)
def test_a_path_that_is_computed_is_unknown(dialect, source):
    script = read_script(f"insert into t select * from {source}", dialect)
    assert [unknown.cause for unknown in script.unknown] == ["a file's location is only known at run time"]


def test_duckdb_attaches_for_every_connection():
    uses = SqlUse("attach 'lake.db'", session=1), SqlUse("insert into lake.t values (1)", session=2)
    assert [str(access.relation) for access in of_job(*uses, dialect="duckdb")] == ["lake.main.t"]
