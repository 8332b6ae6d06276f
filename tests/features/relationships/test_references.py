"""Who holds a key, and the roles of keys. DuckDB runs the queries that are printed."""

import json

import duckdb
import pytest
from ruamel.yaml import YAML

from dbt_lineage_guard import api
from tests.support import write, write_export

MODELS = {
    "growers": "select * from (values (1, 'ana@example.com'), (2, 'bo@example.com')) as t(id, email)",
    "harvests": "select * from (values (1, 1, 2, 10), (2, 1, 2, 20), (3, 2, 1, 40)) "
    "as t(id, grower_id, buyer_id, kilos)",
    "mailings": "select 'ana@example.com' as address, 'hello' as subject",
    "plots": "select 1 as id, 1 as grower_id, 5 as acres",
    "sales": "select h.id, md5(g.email) as contact from REF(harvests) h join REF(growers) g on g.id = h.grower_id "
    "join REF(growers) b on b.id = h.buyer_id",
    "mailed": "select m.subject from REF(mailings) m join REF(growers) g on g.email = m.address",
    "pseudonyms": "select id, md5(id::text) as token from REF(growers)",
    "shared": "select token from REF(pseudonyms)",
    "counted": "select count(distinct grower_id) as growers from REF(harvests)",
    "inflated": "select sum(g.id) as n from REF(growers) g join REF(plots) p on p.grower_id = g.id",
    "weighted": "select sum(g.id * h.kilos) as n from REF(growers) g join REF(harvests) h on h.grower_id = g.id",
}
KEYS = [{"name": "id", "data_tests": ["unique"]}, {"name": "email", "data_tests": ["unique"], "tags": ["pii"]}]


def with_refs(sql, form):
    for name in MODELS:
        sql = sql.replace(f"REF({name})", form.format(name))
    return sql


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {f"models/{name}.sql": with_refs(sql, "{{{{ ref('{}') }}}}") for name, sql in MODELS.items()} | {
        "dbt_project.yml": "name: p\nprofile: p\nmodels: {+materialized: table}",
        "profiles.yml": "p: {target: t, outputs: {t: {type: duckdb, path: db.duckdb}}}",
        "models/keys.yml": json.dumps({"models": [{"name": "growers", "columns": KEYS}]}),
        "lineage_guard.yml": "dbt: [{project: .}]\nairflow: {export: dags.json}\nconnections: {wh: {}}",
    }
    folder = write(tmp_path_factory.mktemp("farm"), files)
    write_export(folder, {"build": "dbt build", "send": "select email from growers"})
    return folder


@pytest.mark.slow
def test_a_key_is_followed_through_hashes_and_other_unique_columns(folder):
    references = api.relationships(folder, references="growers", find="1").references
    holders = {(holder.relation.removeprefix("db.main."), *holder.columns): holder for holder in references.holders}
    assert {("shared", "token"), ("mailings", "address"), ("sales", "contact")} <= holders.keys()
    assert not any(table == "counted" for table, _ in holders)
    assert (references.personal, holders["sales", "contact"].personal) == (("email",), ("contact",))
    assert references.limits == ("These send rows out of the warehouse: d:send.",)

    database = duckdb.connect()
    database.execute("attach ':memory:' as db; use db")
    for name, sql in MODELS.items():
        database.execute(f"create table {name} as {with_refs(sql, '{}')}")
    counts = {key: holder.query and len(database.sql(holder.query).fetchall()) for key, holder in holders.items()}
    expected = {("harvests", "grower_id"): 2, ("harvests", "buyer_id"): 1, ("mailings", "address"): 1}
    assert counts.items() >= (expected | {("shared", "token"): 1, ("sales", "contact"): None}).items()
    hostile = api.relationships(folder, references="growers", find="x') or 1=1 --").references.query
    assert hostile.endswith("in ('x'') or 1=1 --')")


@pytest.mark.slow
def test_each_key_to_one_table_is_named_after_its_role(folder):
    models = YAML(typ="safe").load(api.relationships(folder, export="metricflow").export)["semantic_models"]
    names = {(model["name"], entity["expr"]): entity["name"] for model in models for entity in model["entities"]}
    assert [names["harvests", "grower_id"], names["harvests", "buyer_id"]] == ["grower", "buyer"]
    assert names["plots", "grower_id"] == "grower"


@pytest.mark.slow
def test_a_sum_of_the_one_side_alone_is_inflated(folder):
    relationships = api.relationships(folder).relationships
    doubts = [doubt.message for found in relationships for doubt in found.warnings if doubt.kind == "inflated-sum"]
    assert [message.partition(":")[0] for message in doubts] == ["models/inflated.sql"]
