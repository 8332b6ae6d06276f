"""`relationships` with real dbt, DuckDB and PostgreSQL."""

import json
import subprocess
import sys

import click
import duckdb
import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.features.relationships.text import relationships_text
from dbt_lineage_guard.model.errors import InputError
from dbt_lineage_guard.system.yaml_files import parse_yaml, read_yaml
from tests.entities import brief, described, pairs, warnings
from tests.readers.dbt.manifests import manifest, model
from tests.support import ROOT, copy_project, snapshot, write

pytestmark = pytest.mark.slow


def dbt(folder, *arguments):
    done = subprocess.run(["dbt", "--quiet", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def merged(old, new):
    """As a reviewer would merge an entry into the one of the same name."""
    if isinstance(old, dict):
        return old | {key: merged(old[key], value) if key in old else value for key, value in new.items()}
    if isinstance(old, list) and all(isinstance(entry, dict) and "name" in entry for entry in old + new):
        return list(merged(*({entry["name"]: entry for entry in listed} for listed in (old, new))).values())
    return old + new if isinstance(old, list) else new


# Joins that the example lacks: two keys to one table, a cast, a reserved word, versions and a composite key.
MORE = {
    "models/more/places_v1.sql": "select 1 as id",
    "models/more/parcels.sql": """select 1 as "from", 1 as to_id, '1' as depot, date '2025-03-01' sent, 'EUR' c""",
    "models/more/day_rates.sql": "select ordered_on, currency from {{ ref('orders') }} group by 1, 2",
    "models/more/days.sql": "select date '2025-03-01' as date_day",
    "models/more/routes.sql": """
        select 1 as n from {{ ref('parcels') }} p
        join {{ ref('places') }} a on a.id = p."from" join {{ ref('places') }} b on b.id = p.to_id
        join {{ ref('places') }} c on c.id = cast(p.depot as int)
        join {{ ref('day_rates') }} r on r.ordered_on = p.sent and r.currency = p.c
    """,
    "models/more/more.yml": """
        models:
          - {name: places, versions: [{v: 1}], columns: [{name: id, tests: [unique]}]}
          - name: days
            time_spine: {standard_granularity_column: date_day}
            columns: [{name: date_day, granularity: day}]
    """,
}


def test_the_example_from_the_notebook_to_passing_tests(tmp_path):
    example = copy_project(ROOT / "example_project", tmp_path / "example")
    warehouse = write(example / "warehouse", MORE)
    subprocess.run([sys.executable, example / "build.py"], check=True)

    def ask(**options):
        return api.relationships(example, queries=["notebooks"], read_dags=False, **options)

    found = ask()
    assert "orders.customer_id customers.id many-to-one implicit" in described(found)
    (seen,) = found.relationships[pairs(found).index("orders.customer_id customers.id")].evidence
    assert (seen.kind, seen.place) == ("notebook", "notebooks/best_customers.ipynb, cell 3, line 4")
    shown = click.unstyle(relationships_text(ask(tables=["main.orders"]))).rpartition("\n\n")[0]
    assert shown in (ROOT / "docs/relationships.md").read_text()
    with duckdb.connect(warehouse / "shop.duckdb", read_only=True) as database:
        assert len(database.sql(ask(path=("customers", "exchange_rates")).path.sql).fetchall()) == 4

    tests, entities = (ask(export=kind).export for kind in ("dbt-tests", "metricflow"))
    document = merged(parse_yaml(tests, "tests"), parse_yaml(entities, "entities"))
    for path in list(warehouse.glob("models/**/*.yml")):
        document = merged(read_yaml(path), document)
        path.unlink()
    write(warehouse, {"models/all.yml": json.dumps(document)})
    dbt(warehouse, "test", "--select", "test_name:relationships")
    results = json.loads((warehouse / "target/run_results.json").read_text())["results"]
    assert [result["status"] for result in results] == ["pass"] * 7

    # Read back, they declare what was implicit, and nothing else.
    again = ask()
    assert pairs(again) == pairs(found)
    assert {
        brief(relationship.left): sorted({seen.kind for seen in relationship.evidence} - {"dbt", "notebook"})
        for relationship in again.relationships
    } == {
        "new_customers_by_day.ordered_on": ["semantic-model", "test"],
        "orders.currency": ["semantic-model", "test"],
        "orders.customer_id": ["test"],
        "parcels.depot": ["semantic-model", "test"],
        "parcels.from": ["semantic-model", "test"],
        "parcels.to_id": ["semantic-model", "test"],
        "parcels.c+sent": [],
        "stg_orders.customer_id": ["test"],
    }


DATA = """
    create schema "Odd s";
    create table "Odd s"."select" ("i""d" int);
    create table "Odd s"."{{ o }}; --" ("who %s" int, "Day" int, shop int);
    create table "Odd s".days ("Day" int, shop int);
    insert into "Odd s"."select" values (1), (2), (2), (null), (null);
    insert into "Odd s"."{{ o }}; --" values (1, 1, 1), (1, 1, 1), (8, 1, 2), (9, 1, 2), (null, null, 1);
    insert into "Odd s".days values (1, 1), (1, 2);
"""
VIEWS = """
    create table "Odd s"."select" ("i""d" int primary key);
    create view v as select 1 from "Odd s"."{{ o }}; --" o
    join "Odd s"."select" c on c."i""d" = o."who %s"
    join "Odd s".days d on d."Day" = o."Day" and d.shop = o.shop
    join "Odd s".gone g on g.id = d.shop
    join "Odd s".writes w on w.id = c."i""d";
"""


def planted(folder, database, output):
    files = {
        "dbt_project.yml": "{name: p, profile: p, on-run-start: ['create table hooked (n int)']}",
        "profiles.yml": json.dumps({"p": {"target": "t", "outputs": {"t": output}}}),
        "m.json": manifest(model("m", ""), adapter=output["type"]).replace('"db"', f'"{database}"'),
        "views.sql": VIEWS,
        "lineage_guard.yml": "{dbt: [{project: ., manifest: m.json}], views: [views.sql]}",
    }
    return write(folder, files)


def assert_caught(result, day):
    by_right = {brief(relationship.right): relationship.measured for relationship in result.relationships}
    assert warnings(result) == [('{{ o }}; --.who %s select.i"d', kind) for kind in ("duplicate-keys", "orphans")]
    faulty = next(relationship.measured for relationship in result.relationships if relationship.warnings)
    assert (faulty.right_duplicates, faulty.orphans, faulty.left_rows) == (1, 2, 4)
    assert (by_right[f"days.{day}+shop"].cardinality, by_right[f"days.{day}+shop"].orphans) == ("many-to-one", 0)
    assert by_right["gone.id"].problem.endswith("gone is not in the warehouse")


def test_verify_on_duckdb_changes_nothing(tmp_path):
    planted(tmp_path, "w", {"type": "duckdb", "path": "w.duckdb"})
    with duckdb.connect(tmp_path / "w.duckdb") as database:
        database.execute(DATA.replace('"Day"', "day"))
    before = snapshot(tmp_path)
    plan = api.relationships(tmp_path, verify=True, dry_run=True)
    assert not any(relationship.measured for relationship in plan.relationships)
    # Another reader has the file open, so a connection that could write would be refused.
    with duckdb.connect(tmp_path / "w.duckdb", read_only=True):
        result = api.relationships(tmp_path, verify=True)
    assert_caught(result, "day")
    assert (result.queries, snapshot(tmp_path)) == (plan.queries, before)


def test_verify_on_postgres_is_read_only_and_goes_on_after_a_failure(tmp_path, postgres, monkeypatch):
    port, run = postgres
    run(DATA + """create sequence "Odd s".n; create view "Odd s".writes as select nextval('"Odd s".n') as id""")
    login = {"user": "{{ env_var('WAREHOUSE_USER') }}", "pass": "", "dbname": "postgres", "schema": "public"}
    planted(tmp_path, "postgres", {"type": "postgres", "host": "127.0.0.1", "port": port, **login})
    monkeypatch.setenv("WAREHOUSE_USER", "test")
    result = api.relationships(tmp_path, verify=True)
    assert_caught(result, "Day")
    (refused,) = (
        relationship.measured
        for relationship in result.relationships
        if "writes.id" in (brief(relationship.left), brief(relationship.right))
    )
    assert "read-only transaction" in refused.problem
    run('drop schema "Odd s" cascade; create table hooked (n int); drop table hooked')

    monkeypatch.delenv("WAREHOUSE_USER")
    with pytest.raises(InputError, match=r"could not connect.*WAREHOUSE_USER"):
        api.relationships(tmp_path, verify=True)
