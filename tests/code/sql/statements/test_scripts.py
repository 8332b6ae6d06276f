import json
import random
from pathlib import Path

import duckdb
import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.code.sql.statements.scripts import read_script, read_session
from dbt_lineage_guard.model.names import DIALECTS
from dbt_lineage_guard.system.yaml_files import read_yaml
from tests.support import ROOT

CASES = [
    (dialect, *case) for dialect, cases in read_yaml(Path(__file__).with_name("cases.yml")).items() for case in cases
]


@pytest.mark.parametrize(("dialect", "script", "reads", "writes", "dynamic"), CASES)
def test_case(tmp_path, dialect, script, reads, writes, dynamic):
    (tmp_path / "a.sql").write_text(script)
    [found] = api.sql(["a.sql"], dialect=dialect, folder=tmp_path).files
    assert (" ".join(found.reads).lower(), " ".join(found.writes).lower(), found.dynamic) == (reads, writes, dynamic)


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [("postgres", ("raw", "Ab")), ("snowflake", ("RAW", "Ab")), ("duckdb", ("raw", "ab")), ("redshift", ("raw", "ab"))],
)
def test_case_rules_follow_the_dialect(dialect, expected):
    assert read_script('select * from Raw."Ab"', dialect).reads == (expected,)


def test_creating_a_view_moves_no_data():
    found = read_script("create view s.v as select * from s.a", "postgres")
    assert (found.reads, found.writes) == ((), ())
    assert [(view.name, view.reads) for view in found.views] == [(("s", "v"), (("s", "a"),))]


def test_scripts_of_one_session_share_temporary_tables_but_not_mistakes():
    found = read_session(
        ["create temp table t as select * from a", "select '", "insert into b select * from t"], "postgres"
    )
    assert (found.reads, found.writes) == ((("a",),), (("b",),))
    assert found.unreadable


def test_an_unreadable_statement_is_named_by_its_line():
    assert "line 3" in read_script("select 1;\n\nselect from from;", "postgres").unknown[0].reason


def test_deep_nesting_is_unknown_rather_than_a_crash():
    assert read_script("select " + "(" * 5000 + "1" + ")" * 5000, "postgres").unknown


@pytest.mark.parametrize(
    "script",
    [
        "create table n as select * from a; alter table b rename to old; alter table n rename to b; drop table old",
        "create temp table b as select * from a; insert into c select * from b",
        "with b as (select * from a) insert into c select * from b",
        "update c set v = a.v from a; delete from b where v in (select v + 1 from c)",
    ],
)
def test_writes_are_the_tables_that_duckdb_really_changes(script):
    database = duckdb.connect()
    database.execute("create table a as select 1 v; create table b as select 2 v; create table c as select 3 v")

    def contents():
        names = database.sql("select table_name from duckdb_tables() where not temporary").fetchall()
        return {(name,): database.sql(f"from memory.main.{name}").fetchall() for (name,) in names}

    before = contents()
    database.execute(script)
    assert read_script(script, "duckdb").writes == tuple(
        sorted(n for n, rows in contents().items() if rows != before.get(n))
    )


def test_mangled_scripts_never_raise():
    chance = random.Random(1)
    scripts = [
        json.loads(line)["sql"] for line in (ROOT / "tests/conformance/sql-cases.jsonl").read_text().splitlines()
    ]
    scripts += [case[1] for case in CASES]
    understood = 0
    for _ in range(4000):
        words, other = chance.choice(scripts).split(" "), chance.choice(scripts).split(" ")
        start = chance.randrange(len(words))
        words[start : start + chance.randrange(4)] = chance.sample(other, chance.randrange(min(3, len(other)) + 1))
        text = " ".join(words)
        found = read_script(
            text[: chance.choice([None, chance.randrange(len(text) + 1)])], chance.choice(list(DIALECTS))
        )
        understood += not found.unknown
    assert 0 < understood < 4000
