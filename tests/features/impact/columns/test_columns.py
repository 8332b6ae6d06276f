"""Each query is run in DuckDB with one input column changed at a time, and with and without its columns known."""

import random
import subprocess

import duckdb
import pytest

from dbt_lineage_guard import api
from tests.support import write, write_export

INPUTS = {"a": ("id", "k", "x", "y"), "b": ("id", "k", "z", "w")}
SCRIPTS = [
    "select id, x + y as total from a where k > 1",
    "select * from a",
    "select * exclude (y) replace (x * 2 as x) from a",
    "select * rename (x as renamed) from a",
    "select a.*, b.z from a join b on a.id = b.id",
    "select * from (select id, x from a) join (select id, z from b) using (id)",
    "select x, z from a left join b using (k)",
    "select x, z from (select k, x from a) natural join (select k, z from b)",
    "select x, z from a, b where a.k = b.k and y > w",
    "select x from (a join b on a.k = b.k)",
    "with c as (select k, sum(x) as s from a group by 1), d as (select * from c) select s from d",
    "with a as (select z as x from b) select x from a",
    "with c(p, q) as (select x, y from a) select q from c",
    "select p from (select * from a) as t(n, m, p)",
    "select k, count(*) as n from a group by k having max(y) > 2",
    "select k, max(x) + 1 as n from a group by all",
    "select k, count(*) filter (where x > 2) as n from a group by rollup (k)",
    "select distinct x from a",
    "select k from (select distinct * from (select k, x from a))",
    "select distinct on (k) x from a order by k, y, x",
    "select x from a order by y, x limit 3",
    "select x from a order by y",
    "select id, sum(x) over (partition by k order by y) as s from a",
    "select id, sum(x) over w as s from a window w as (partition by k)",
    "select x from a qualify rank() over (partition by k order by y) = 1",
    "select id, x from a union all select k, z from b",
    "select id from (select id, x from a union select k, z from b)",
    "select * from a union all select * from b",
    "select x, y from a union all by name select z as y, w as x from b",
    "select x from a except select z from b",
    "(select x, y from a union all select z, w from b) order by 2, 1 limit 3",
    "select x from a where exists (select * from b where b.k = a.k and z > 2)",
    "select x from a where k not in (select k from b where w > 4)",
    "select id, (select max(z) from b where b.k = a.k) as top, y from a",
    "select id, s from a, lateral (select sum(z) as s from b where w < y)",
    "select x + 1 as p, p * 2 as q, y from a",
    "select case when k > 2 then x else 0 end as picked, y from a",
    "select u from a, unnest([x, y]) as t(u)",
    "select id, unnest(range(x)) as u from a",
    "select s.f as g from (select {'f': x, 'h': 1} as s from a)",
    "select to_json(a) as whole from a",
    "select columns('x|y') from a",
    "select * from (select k, x, y from a) pivot (sum(x) for k in (1 as one, 2 as two))",
    "with recursive r(n, m) as (select x, 0 from a union all select n + z, 1 from r, b where m < 1) select n from r",
    "create temp table t as select id, x + y as s from a; create table out as select s from t",
    "create table out (p int, q int); insert into out select x, y from a where k > 1",
    "create table out (p int, q int); insert into out (q, p) select x, z from a join b using (id)",
    "create table out as select id, x from a; update out set x = z from b where b.id = out.id and w > 1",
    "create table out as select id, x from a; delete from out where id in (select k from b)",
    "create table out as select id, x from a; merge into out using b on out.id = b.id "
    "when matched and w > 1 then update set x = z when not matched then insert values (b.id, k)",
    "create table out (p int primary key, q int); insert into out select k, min(x) from a group by k; "
    "insert into out select k, min(z) from b group by k on conflict (p) do update set q = excluded.q",
    "create table new as select x from a; alter table new rename to out",
    "create view v as select id, x as p, y from a where k > 1; create table out as select p from v",
]


def whole(script):
    return script if script.startswith("create") else f"create table out as {script}"


def contents(database, script, tables):
    """Each output column's values, in an order that no other column decides."""
    database.begin()
    for name, columns in tables.items():
        lists = ", ".join(f"unnest({values}) as {column}" for column, values in columns.items())
        database.execute(f"create table {name} as select {lists}")
    result = database.execute(f"{whole(script)}; select * from out")
    names, rows = [column[0] for column in result.description], result.fetchall()
    database.rollback()
    return {name: sorted(repr(row[index]) for row in rows) for index, name in enumerate(names)}


def project(folder, script, *, known):
    tables = (f"create table {n} as select {', '.join(f'1 as {c}' for c in own)}" for n, own in INPUTS.items())
    folder.mkdir(exist_ok=True)
    write_export(folder, {"t": whole(script), **({"load": ";".join(tables)} if known else {})})
    settings = "version: 1\nairflow: {export: dags.json}\nconnections: {wh: {dialect: duckdb, database: db}}"
    return write(folder, {"lineage_guard.yml": settings})


def columns_of(folder, target, relation="db.main.out", **options):
    details = api.impact(folder, target=target, **options).data.column_details
    return {detail.name: detail.use if detail.exact else "?" for detail in details if detail.relation == relation}


@pytest.mark.parametrize("script", SCRIPTS)
def test_every_column_that_changes_was_predicted(script, tmp_path):
    chance, changes, database = random.Random(script), {}, duckdb.connect(config={"threads": 1})

    def values():
        return [chance.randint(1, 5) for _ in range(8)]

    for _ in range(2):
        tables = {name: {column: values() for column in columns} for name, columns in INPUTS.items()}
        before = contents(database, script, tables)
        for name, column in ((name, column) for name, columns in INPUTS.items() for column in columns):
            after = contents(database, script, tables | {name: tables[name] | {column: values()}})
            changes.setdefault((name, column), set()).update(
                column for column in before if before[column] != after[column]
            )
    assert any(changes.values())
    for known in (False, True):
        folder = project(tmp_path / str(known), script, known=known)
        for (name, column), changed in ((key, changed) for key, changed in changes.items() if changed):
            predicted = columns_of(folder, f"{name}.{column}").keys()
            assert changed <= predicted or "*" in predicted, (name, column, known)
            origins = columns_of(folder, f"out.{min(changed)}", f"db.main.{name}", upstream=True).keys()
            assert origins & {column, "*"}, (name, column, known)


@pytest.mark.parametrize(
    ("script", "column", "expected"),
    [
        ("select id, x + y as total from a where k > 1", "a.x", {"total": "value"}),
        ("select id, x + y as total from a where k > 1", "a.k", {"id": "rows", "total": "rows"}),
        ("select x, z from a join b on a.k = b.k", "b.k", {"x": "rows", "z": "rows"}),
        ("select x, z from a join b on a.k = b.k", "b.w", {}),
        ("select x from a order by y", "a.y", {}),
        ("with c as (select * from a) select * exclude (y) from c", "a.x", {"x": "value"}),
        ("with c as (select * from a) select * exclude (y) from c", "a.y", {}),
        ("select id, x from a union all select k, z from b", "b.z", {"x": "value"}),
        ("select id, sum(x) over (partition by k) as s from a", "a.k", {"s": "rows"}),
        ("select id, (select max(z) from b where w > 1) as top from a", "b.w", {"top": "rows"}),
        ("select x from a where exists (select z from b)", "b.z", {}),
        ("create temp table t as select id, x as s from a; create table out as select s from t", "a.id", {}),
        ("create table out as select id, x from a; update out set x = 1 from b where w > 1", "b.w", {"x": "rows"}),
    ],
)
@pytest.mark.parametrize("known", [False, True])
def test_no_more_is_predicted_than_the_sql_says(script, column, expected, known, tmp_path):
    assert columns_of(project(tmp_path, script, known=known), column) == expected


@pytest.mark.parametrize(
    "script",
    [
        "select * from a pivot (sum(x) for k in (1, 2))",
        "select __unknown__ from a",
        "create table out as select 1 as n; insert into other select x from a; call refresh()",
        "create table out as select 1 as n; copy (select x from a) to 'a.csv'",
    ],
)
def test_what_is_not_resolved_falls_back_to_the_whole_table(script, tmp_path):
    assert set(columns_of(project(tmp_path, script, known=True), "a.y").values()) == {"?"}


def test_a_column_narrows_the_tables_and_jobs(tmp_path):
    folder = project(tmp_path, "", known=False)
    write_export(folder, {"one": "create table p as select x from a", "two": "create table q as select y from a"})
    result = api.impact(folder, target="a.x")
    assert (result.data.relations, result.data.jobs) == (("db.main.p",), ("d:one",))
    assert result.data.columns == ("db.main.p.x",)
    assert [step.job for step in api.rebuild(folder, target="a.y").steps] == ["d:two"]


def test_a_mistyped_column_is_never_a_quiet_nothing(tmp_path):
    with pytest.raises(api.InputError, match=r"has no column idd\. Did you mean 'id'"):
        api.impact(project(tmp_path, "select x from a", known=True), target="a.idd")
    assert (
        "check the spelling"
        in api.impact(project(tmp_path, "select x from a", known=False), target="a.idd").cautions[0]
    )
    assert not api.impact(tmp_path, target="a.x").cautions


def test_a_long_union_is_resolved(tmp_path):
    script = " union all ".join(["select x from a"] * 1500)
    assert columns_of(project(tmp_path, script, known=False), "a.x") == {"x": "value"}


@pytest.mark.slow
def test_dbt_models_with_a_catalog_and_with_macros_that_ask_the_warehouse(tmp_path):
    files = {
        "dbt_project.yml": "name: p\nprofile: p",
        "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb}}}",
        "models/sources.yml": "sources: [{name: main, tables: [{name: a}, {name: b}]}]",
        "models/both.sql": "{{ config(materialized='ephemeral') }} "
        "select * from {{ source('main', 'a') }} union all select * from {{ source('main', 'b') }}",
        "models/keyed.sql": "{{ config(materialized='incremental', unique_key='id') }} select * from {{ ref('both') }}",
        "models/out.sql": "{% set have = adapter.get_columns_in_relation(source('main', 'a')) %}"
        "select id, {{ 'x' if 'x' in have | map(attribute='name') | map('lower') else 'null' }} as x "
        "from {{ ref('both') }}",
        "lineage_guard.yml": "version: 1\ndbt: [{project: .}]",
    }
    write(tmp_path, files)
    with duckdb.connect(tmp_path / "db.duckdb") as database:
        database.execute("create table a (id int, x int); create table b (k int, z int)")
    assert columns_of(tmp_path, "a.x") == {"*": "?"}
    assert columns_of(tmp_path, "b.z", "db.main.keyed") == {"*": "?"}

    subprocess.run(["dbt", "docs", "generate", "-q"], cwd=tmp_path, check=True)
    assert columns_of(tmp_path, "b.z") == columns_of(tmp_path, "b.z", "db.main.keyed") == {"x": "value"}
    assert columns_of(tmp_path, "b.k", "db.main.keyed") == {"id": "value", "x": "rows"}
