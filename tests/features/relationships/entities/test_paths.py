import duckdb
import pytest

from dbt_lineage_guard.model.errors import InputError
from tests.entities import brief, from_sql

SCHEMA = """
    create table "cus""tomers" (id int primary key, boss_id int);
    create table "order" (id int primary key, "who; drop" text, payer int);
    create table lines (order_id int, n int);
    create table alone (id int primary key);
"""
JOINS = """
    select 1 from "order" o join "cus""tomers" c on c.id = cast(o."who; drop" as int) join lines l on l.order_id = o.id;
    select 1 from "order" o join "cus""tomers" c on c.id = cast(o."who; drop" as int);
    select 1 from "order" o join "cus""tomers" c on c.id = o.payer;
    select 1 from "cus""tomers" c join "cus""tomers" b on b.id = c.boss_id;
"""
ROWS = """
    insert into "cus""tomers" values (1, null), (2, 1);
    insert into "order" values (1, '01', 2);
    insert into lines values (1, 1), (1, 2), (1, 3);
"""


@pytest.mark.parametrize(
    ("ends", "rows", "fans_out"),
    [
        (("lines", 'cus"tomers'), 3, [False, False]),
        (('cus"tomers', "lines"), 3, [True, True]),
        (('cus"tomers', 'cus"tomers'), 1, [False]),
    ],
)
def test_the_sql_runs_and_says_where_it_fans_out(ends, rows, fans_out, tmp_path):
    path = from_sql(tmp_path, SCHEMA + JOINS, path=ends).path
    with duckdb.connect() as database:
        assert len(database.execute(SCHEMA + ROWS).sql(path.sql).fetchall()) == rows
    assert [step.fans_out for step in path.steps] == fans_out
    assert sum("fans out" in warning for warning in path.warnings) == sum(fans_out)


def test_the_usual_key_is_taken_with_its_cast_and_the_other_is_named(tmp_path):
    path = from_sql(tmp_path, SCHEMA + JOINS, path=("order", 'cus"tomers')).path
    assert 'cast("order"."who; drop" as INT)' in path.clause
    assert "also joined on order.payer" in path.warnings[0]


@pytest.mark.parametrize(("table", "message"), [("alone", "no chain"), ("linez", "Nearest: main.lines")])
def test_no_path_is_an_error(table, message, tmp_path):
    with pytest.raises(InputError, match=message):
        from_sql(tmp_path, SCHEMA + JOINS, path=("lines", table))


def test_references_follow_the_key_and_no_other(tmp_path):
    sql = """
        select 1 from orders o join customers c on c.id = o.customer_id join regions r on r.id = c.region_id;
        select 1 from orders o join lines l on l.order_id = o.id;
        select 1 from comments m join customers c on c.id = m.target join products p on p.id = m.target;
        create view wide as select * from orders;
        create view spend as select customer_id as who, sum(total) from wide group by 1;
        create view daily as select day, count(customer_id) from orders group by 1;
        create view parties as select id as party from customers union all select id from suppliers;
        insert into archive (buyer, at) select who, now() from spend;
        create table orders as select cust as customer_id, id, total, day from landing;
    """
    references = from_sql(tmp_path, sql, references="customers").references
    assert references.keys == (("id",),)
    assert {brief(holder): holder.how for holder in references.holders} == {
        "orders.customer_id": "joined",
        "comments.target": "joined",
        "wide.customer_id": "copied",
        "spend.who": "copied",
        "parties.party": "copied",
        "archive.buyer": "copied",
        "landing.cust": "source",
    }
