"""PostgreSQL shows the harm that `write-race` and `unsafe-retry` warn of, with the SQL that they were given."""

import json
from contextlib import closing, suppress
from itertools import permutations

import psycopg2
import pytest

from dbt_lineage_guard import api
from tests.support import write, write_export

pytestmark = pytest.mark.slow

SETTINGS = """
    airflow: {export: dags.json}
    connections: {wh: {dialect: postgres, database: postgres}}
    external: [{relation: "harm.*", static: true}]
    """
LOAD = "insert into harm.stock select * from harm.delivered"
# It divides by zero until the other table has been given a row.
FRAGILE = "insert into harm.totals select 1 / count(*) from harm.rates"


@pytest.fixture
def warehouse(postgres):
    """Runs statements on a connection of their own, as a task does, and gives the number of rows in stock."""

    def run(*statements, autocommit=True):
        with closing(
            psycopg2.connect(host="127.0.0.1", port=postgres[0], user="test", dbname="postgres")
        ) as connection:
            connection.autocommit, cursor = autocommit, connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            cursor.execute("select count(*) from harm.stock")
            connection.commit()
            return cursor.fetchone()[0]

    tables = (f"create table harm.{name} (id int)" for name in ("stock", "delivered", "totals", "rates"))
    run(
        "drop schema if exists harm cascade",
        "create schema harm",
        *tables,
        "insert into harm.delivered values (1), (2)",
    )
    return run


def rules_for(folder, tasks, **details):
    """`tasks` maps an id to its operator's attributes."""
    write_export(write(folder, {"lineage_guard.yml": SETTINGS}), dict.fromkeys(tasks, ""))
    export = json.loads((folder / "dags.json").read_text())
    for task in export["dags"][0]["tasks"]:
        task["instances"][0] |= tasks[task["id"]]
        task |= details
    (folder / "dags.json").write_text(json.dumps(export))
    return [(finding.rule, finding.severity) for finding in api.check(folder).findings]


@pytest.mark.parametrize(
    ("other", "counts", "expected"),
    [
        ("delete from harm.stock", {0, 2}, [("write-race", "error")]),
        ("truncate harm.stock; insert into harm.stock values (9)", {1, 3}, [("write-race", "error")]),
        ("insert into harm.stock values (9)", {3}, []),
    ],
)
def test_a_race_is_reported_where_the_order_decides_what_is_left(tmp_path, warehouse, other, counts, expected):
    def left_after(first, second):
        warehouse("truncate harm.stock", first)
        return warehouse(second)

    assert {left_after(*order) for order in permutations([LOAD, other])} == counts
    assert rules_for(tmp_path, {"load": {"sql": LOAD}, "other": {"sql": other}}) == expected


@pytest.mark.parametrize(
    ("statements", "autocommit", "count"),
    [([LOAD, FRAGILE], True, 4), ([LOAD, FRAGILE], False, 2), (["delete from harm.stock", LOAD, FRAGILE], True, 2)],
)
def test_a_retry_is_reported_where_it_doubles_the_rows(tmp_path, warehouse, statements, autocommit, count):
    with suppress(psycopg2.errors.DivisionByZero):
        warehouse(*statements, autocommit=autocommit)
        pytest.fail("the first try should have failed")
    warehouse("insert into harm.rates values (1)")
    assert warehouse(*statements, autocommit=autocommit) == count

    task = {"load": {"sql": statements, "autocommit": autocommit}}
    assert rules_for(tmp_path, task, traits={"retries": 1}) == [("unsafe-retry", "warning")] * (count == 4)
    assert rules_for(tmp_path, task) == []
