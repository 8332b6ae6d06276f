from pathlib import Path

import pytest

from dbt_lineage_guard.system.yaml_files import read_yaml
from tests.entities import from_sql, pairs

CASES = read_yaml(Path(__file__).with_name("joins.yml"))


@pytest.mark.parametrize("name", CASES)
def test_case(name, tmp_path):
    case = CASES[name]
    result = from_sql(tmp_path, case["sql"], case.get("dialect", "duckdb"))
    assert pairs(result) == case["finds"]
    assert [case.get("skips", "nothing") in skip.cause for skip in result.coverage.skipped] == [True] * (
        "skips" in case
    )


def test_each_join_is_evidence_with_its_own_line(tmp_path):
    sql = """
        select customer_id from orders group
        by 1;

        select 1
        from orders o
        join customers c
          on c.id = o.customer_id;
        select 1 from orders
        where customer_id in (select id from customers)
    """
    (found,) = from_sql(tmp_path, sql).relationships
    assert [(sighting.place, sighting.form) for sighting in found.evidence] == [("q.sql:7", "on"), ("q.sql:9", "in")]
    assert found.joins == 2


def test_long_chains_are_followed_or_named(tmp_path):
    def chain(length):
        tables = "".join(f", t{n + 1} as (select * from t{n})" for n in range(length))
        return f"with t0 as (select * from orders){tables} select 1 from t{length} o join customers c on c.id = o.k"

    assert pairs(from_sql(tmp_path, chain(75))) == ["orders.k customers.id"]
    assert "more than 80 deep" in from_sql(tmp_path, chain(2000)).coverage.skipped[0].cause

    views = "".join(f"create view v{n + 1} as select * from v{n};" for n in range(1500))
    sql = f"create table v0 (id int primary key); {views} select 1 from v1500, orders o where id = o.k"
    (found,) = from_sql(tmp_path, sql.replace("where id", "where v1500.id"), origin=True).relationships
    assert (str(found.right), found.cardinality) == ("main.v0.id", "many-to-one")


def test_views_in_a_circle_end(tmp_path):
    sql = "create view a as select * from b; create view b as select * from a; select 1 from a, c where a.k = c.id"
    assert pairs(from_sql(tmp_path, sql, origin=True)) == ["b.k c.id"]
