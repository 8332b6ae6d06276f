import duckdb
import pytest

from tests.entities import described, from_manifest, from_sql, generic_test, pairs, unique, warnings
from tests.readers.dbt.manifests import model, source

TABLES = """
    create table people (id int primary key, name text, team int);
    create table visits (id int primary key, person int, day int, tags int[]);
"""
ROWS = """
    insert into people values (1, 'a', 1), (2, 'b', 1);
    insert into visits values (1, 1, 1, [1, 2]), (2, 1, 1, [1]), (3, 1, 2, [1]), (4, 2, 2, [1]);
"""
# Whether `k` is unique in each.
VIEWS = {
    "select person as k, count(*) from visits group by 1": True,
    "select person as k, count(*) from visits group by k": True,
    "select person::text as k, count(*) from visits group by all": True,
    "select distinct person as k from visits": True,
    "select distinct on (person) person as k, day from visits": True,
    "select person as k from visits qualify row_number() over (partition by person order by day) = 1": True,
    "select person k from (select *, row_number() over (partition by person) n from visits) where n = 1": True,
    "select person as k from visits union select id from people": True,
    "select id as k from people where team = 1": True,
    "select v.id as k from visits v left join people p on p.id = v.person": True,
    "select p.id as k, p.name, count(*) from people p join visits v on p.id = v.person group by 1, 2": True,
    "select person as k from (select person, day from visits group by 1, 2) where day = 2": True,
    "select id as k from people, (select count(*) from visits)": True,
    "select person as k, day from visits group by 1, 2": False,
    "select person as k from visits group by person, day + 1": False,
    "select distinct person as k, day from visits": False,
    "select person as k from visits qualify rank() over (partition by person order by day) = 1": False,
    "select person k from (select *, row_number() over (partition by person) n from visits) where n <= 2": False,
    "select id as k from people union all select id from people": False,
    "select p.id as k from people p join visits v on p.id = v.person": False,
    "select id as k, unnest(tags) from visits": False,
    "select id as k from visits, unnest(tags)": False,
    "select coalesce(nullif(id, 2), 1) as k from people": False,
    "select person as k from visits group by rollup (person, day)": False,
}


@pytest.mark.parametrize("view", VIEWS)
def test_a_key_is_derived_exactly_where_duckdb_finds_no_duplicate(view, tmp_path):
    with duckdb.connect() as database:
        database.execute(TABLES + ROWS)
        assert database.sql(f"select count(k) = count(distinct k) from ({view})").fetchall() == [(VIEWS[view],)]
    result = from_sql(tmp_path, f"{TABLES} create view v as {view}; select 1 from other o join v on v.k = o.x")
    assert ("other.x v.k many-to-one implicit" in described(result)) is VIEWS[view]


def test_a_table_that_is_added_to_loses_the_key_of_its_query(tmp_path):
    sql = "create table t as select k from a group by k; select 1 from b join t on t.k = b.x;"
    assert described(from_sql(tmp_path, sql)) == ["b.x t.k many-to-one implicit"]
    assert described(from_sql(tmp_path, f"{sql} insert into t select k from c")) == ["b.x t.k unknown implicit"]


def test_ddl_declares_keys_and_only_some_databases_enforce_them(tmp_path):
    sql = """
        create table customers (id int primary key, email text);
        create unique index by_email on customers (email);
        create table orders (id int, customer_id int references customers, unique (id));
        alter table notes add constraint f foreign key (order_id) references orders (id);
        select 1 from leads l join customers c on c.email = l.address;
    """
    assert described(from_sql(tmp_path, sql, "postgres")) == [
        "leads.address customers.email many-to-one implicit",
        "notes.order_id orders.id many-to-one enforced",
        "orders.customer_id customers.id many-to-one enforced",
    ]
    assert [relationship.status for relationship in from_sql(tmp_path, sql, "redshift").relationships[1:]] == [
        "declared"
    ] * 2


JOIN = model(
    "report", "select 1 from {{ ref('orders') }} o join {{ ref('buyers') }} b on b.k = o.who", ["orders", "buyers"]
)
RAW = "select * from raw"


def with_details(nodes, **details):
    return {key: node | details for key, node in nodes.items()}


@pytest.mark.parametrize(
    ("buyers", "reason"),
    [
        (model("buyers", RAW) | unique("buyers", "K"), "unique test on buyers"),
        (
            model("buyers", RAW)
            | generic_test("unique_combination_of_columns", "buyers", combination_of_columns=["k"]),
            "unique test",
        ),
        (with_details(model("buyers", RAW), columns={"k": {"constraints": [{"type": "primary_key"}]}}), "primary key"),
        (with_details(model("buyers", RAW), constraints=[{"type": "unique", "columns": ["k"]}]), "unique constraint"),
        (model("buyers", RAW, materialized="incremental", unique_key="k"), "unique_key on buyers"),
        (model("buyers", "select k from raw group by k"), "GROUP BY in buyers"),
        (model("buyers", "select id k from {{ ref('b') }}", ["b"]) | model("b", RAW) | unique("b", "id"), "test on b)"),
        (model("buyers", RAW), None),
        (model("buyers", RAW) | generic_test("unique", "buyers", {"where": "live"}, column_name="k"), None),
        (model("buyers", "select k from raw group by k", materialized="incremental"), None),
        (model("buyers", RAW, materialized="incremental", unique_key="k", incremental_strategy="append"), None),
        (with_details(model("buyers", RAW, unique_key="k"), resource_type="snapshot"), None),
    ],
)
def test_each_kind_of_evidence_gives_its_reason(buyers, reason, tmp_path):
    (found,) = from_manifest(tmp_path, model("orders", RAW), buyers, JOIN).relationships
    assert found.cardinality == ("many-to-one" if reason else "unknown")
    assert (reason or "no test") in found.reason


def test_declared_relationships_are_listed_whether_or_not_anyone_joins_on_them(tmp_path):
    constraint = {"who": {"constraints": [{"type": "foreign_key", "to": "ref('buyers')", "to_columns": ["k"]}]}}
    older = [{"type": "foreign_key", "columns": ["who"], "expression": "s.buyers (k)"}]
    parts = (
        *(model("orders", RAW), model("buyers", RAW), unique("buyers", "k"), JOIN),
        generic_test("relationships", "orders", column_name="who", to="ref('buyers')", field="k"),
        with_details(model("checked", RAW, contract={"enforced": True}), columns=constraint),
        with_details(model("unchecked", RAW), constraints=older),
    )
    result = from_manifest(tmp_path, *parts)
    assert described(result) == [
        "checked.who buyers.k many-to-one enforced",
        "orders.who buyers.k many-to-one declared",
        "unchecked.who buyers.k many-to-one declared",
    ]
    assert [relationship.joins for relationship in result.relationships] == [0, 1, 0]
    assert from_manifest(tmp_path, *parts, adapter="bigquery").relationships[0].status == "declared"


def test_an_equality_beyond_the_key_is_a_filter(tmp_path):
    sql = "create table c (id int primary key); select 1 from o join c on c.id = o.c_id and c.country = o.country"
    assert described(from_sql(tmp_path, sql)) == ["o.c_id c.id many-to-one implicit"]


def test_an_incremental_model_has_no_relationship_with_what_it_loads(tmp_path):
    code = "select * from raw {% if is_incremental() %} where id not in (select id from {{ this }}) {% endif %}"
    assert pairs(from_manifest(tmp_path, model("events", code, materialized="incremental"))) == []


def test_origin_merges_at_the_tables_that_keys_come_from(tmp_path):
    parts = (
        *(source("orders"), source("people"), unique("buyers", "k")),
        model("sales", "select person as who from {{ source('raw', 'orders') }}"),
        model("buyers", "select id as k from {{ source('raw', 'people') }}"),
        model("spend", "select who, sum(x) from {{ ref('sales') }} group by 1"),
        model("a", "select 1 from {{ ref('sales') }} s join {{ ref('buyers') }} b on b.k = s.who"),
        model("b", "select 1 from {{ ref('spend') }} s join {{ ref('buyers') }} b on b.k = s.who"),
        model(
            "c", "select 1 from {{ source('raw', 'orders') }} o join {{ source('raw', 'people') }} p on p.id = o.person"
        ),
        model("d", "select 1 from {{ ref('buyers') }} b join {{ source('raw', 'people') }} p on p.id = b.k"),
    )
    assert len(from_manifest(tmp_path, *parts).relationships) == 4
    result = from_manifest(tmp_path, *parts, origin=True)
    assert described(result) == ["orders.person people.id many-to-one implicit"]
    assert [sighting.place for sighting in result.relationships[0].evidence] == [
        f"models/{name}.sql:1" for name in "abc"
    ]


USUAL = "select 1 from orders o join customers c on c.id = o.customer_id;\n" * 3


@pytest.mark.parametrize(
    ("condition", "is_flagged"),
    [("c.id = o.id", True), ("c.old_number = o.customer_id", True), ("c.id = o.referrer_id", False)],
)
def test_a_rare_join_is_flagged_only_if_it_contradicts_the_usual_one(condition, is_flagged, tmp_path):
    rare = f"select 1 from orders o join customers c on {condition};\n"
    result = from_sql(tmp_path, USUAL + rare)
    assert [relationship.joins for relationship in result.relationships if relationship.is_suspect] == [1] * is_flagged
    assert warnings(from_sql(tmp_path, USUAL + rare * 2)) == []


@pytest.mark.parametrize(("column", "is_flagged"), [("name", True), ("same_id", False)])
def test_a_join_can_contradict_a_declaration(column, is_flagged, tmp_path):
    sql = f"""
        create table c (id int primary key, same_id int unique, name text);
        create table o (c_id int references c);
        select 1 from o join c on c.{column} = o.c_id
    """
    assert [kind for _, kind in warnings(from_sql(tmp_path, sql))] == ["rare-join"] * is_flagged


KEYED = "".join(f"create table {name} (id int primary key);" for name in ("orders", "tickets", "customers"))
BOTH = "orders o join tickets t on t.customer_id = o.customer_id"


@pytest.mark.parametrize(
    ("query", "is_flagged"),
    [
        (f"select sum(o.total) from {BOTH}", True),
        (f"with j as (select o.total * 2 as x from {BOTH}) select avg(x) from j", True),
        (f"create view j as select o.total from {BOTH}; select sum(total) from j", True),
        (
            "select sum(o.total) from customers c join orders o on o.customer_id = c.id "
            "join tickets t on t.customer_id = c.id",
            True,
        ),
        (f"select count(distinct o.id), max(o.total) from {BOTH}", False),
        (f"select sum(o.total) from {BOTH} and o.day between t.opened and t.closed", False),
        (
            "select sum(o.total) from orders o join (select distinct customer_id from tickets) t using (customer_id)",
            False,
        ),
        (
            "select sum(o.total) from orders o join (select customer_id from tickets group by 1) t using (customer_id)",
            False,
        ),
        (
            "select sum(total) from orders o where exists (from tickets t where t.customer_id = o.customer_id)",
            False,
        ),
        ("select sum(o.total) from orders o join customers c on c.id = o.customer_id", False),
        ("select sum(a.x) from a join b on a.k = b.k", False),
    ],
)
def test_a_sum_is_flagged_only_over_a_many_to_many_join(query, is_flagged, tmp_path):
    assert [kind for _, kind in warnings(from_sql(tmp_path, KEYED + query))] == ["inflated-sum"] * is_flagged


def test_many_to_many_needs_evidence_on_both_sides(tmp_path):
    query = f"select 1 from {BOTH}"
    assert from_sql(tmp_path, KEYED + query).relationships[0].cardinality == "many-to-many"
    assert from_sql(tmp_path, query).relationships[0].cardinality == "unknown"
