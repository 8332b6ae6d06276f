"""Where joins are collected from, and the command."""

import json

import pytest

from dbt_lineage_guard import api
from tests import recordings
from tests.entities import from_manifest, from_sql, generic_test, pairs
from tests.readers.dbt.manifests import model
from tests.support import guard, guard_json, write

JOIN = "select 1\nfrom s.orders o\njoin s.customers c on c.id = o.customer_id"


def places(result):
    (found,) = result.relationships
    return [(sighting.kind, sighting.place) for sighting in found.evidence]


def test_tasks_views_history_and_queries_are_evidence_of_one_relationship(tmp_path):
    from_file = f"insert into other\n{JOIN.replace('c.id = o.customer_id', 'o.customer_id = c.id')}\nwhere day = '2001'"
    jobs = {"d:inline": f"insert into report {JOIN}", "d:filed": from_file}
    recordings.project(tmp_path, jobs, runs="{query_history: [history.csv]}", settings="views: [views]")
    config = tmp_path / "lineage_guard.yml"
    config.write_text(config.read_text().replace("{export:", "{dags: [dags], export:"))
    files = {
        "dags/d.py": f'# A DAG.\nrun("""insert into report {JOIN}""")',
        "dags/sql/other.sql": "{# Two\nlines. #}" + from_file.replace("2001", "{{ ds }}"),
        "views/v.sql": f"create view v as\n{JOIN}",
        "history.csv": f'start_time,query_text\n2025-03-01T02:00:00Z,"{JOIN}"\n',
        "adhoc.sql": JOIN.replace("s.", ""),
    }
    assert places(api.relationships(write(tmp_path, files), queries=["adhoc.sql"])) == [
        ("query", "adhoc.sql:3"),
        ("airflow", "dags/d.py:4"),
        ("airflow", "dags/sql/other.sql:5"),
        ("history", "history.csv:2"),
        ("view", "views/v.sql:4"),
    ]
    assert [kind for kind, _ in places(api.relationships(tmp_path, read_dags=False))] == ["history", "view"]


def test_lines_are_those_of_the_users_files(tmp_path):
    head = "{{ config(\n  materialized='table'\n) }}\n{% for n in range(3) %}\n-- {{ n }}\n{% endfor %}\n"
    schema = """
        models:
          - name: other
            columns:
              - name: orders
          - name: orders
            columns:
              - name: id
                tests: [{relationships: {}}]
              - name: customer_id
                tests:
                  - relationships: {}
    """
    result = from_manifest(
        write(
            tmp_path,
            {
                "models/schema.yml": schema,
                "q.sql": "{{ config(\n) }}" + JOIN.replace("s.orders", "{{ ref('orders') }}"),
            },
        ),
        *(model(name, "select * from raw") for name in ("orders", "customers")),
        model("a", head + "select 1 from {{ ref('orders') }} o\njoin {{ ref('customers') }} c on c.id = o.customer_id"),
        model("b", head + "\n{{ joined() }}\n"),
        generic_test("relationships", "orders", column_name="customer_id", to="ref('customers')", field="id"),
        macros={"joined": "{% macro joined() %}" + JOIN + "{% endmacro %}"},
        queries=["q.sql"],
    )
    assert [place for _, place in places(result)] == [
        "models/a.sql:8",
        "models/b.sql:8",
        "models/schema.yml:11",
        "q.sql:4",
    ]


def test_models_that_cannot_be_read_are_named(tmp_path):
    result = from_manifest(tmp_path, model("a", "select from ("), model("b", "{{ 1 / 0 }}"), model("c", JOIN))
    assert [skip.place for skip in result.coverage.skipped] == ["models/a.sql:1", "models/b.sql"]
    assert pairs(result) == ["orders.customer_id customers.id"]


def test_the_command_prints_the_contract_and_names_what_it_skipped(tmp_path):
    write(tmp_path, {"a.sql": JOIN, "b.ipynb": "{"})
    done = guard(tmp_path, "relationships", "--queries", "a.sql", "b.ipynb")
    assert done.returncode == 0
    assert "a.sql:3  c.id = o.customer_id" in done.stdout
    assert "b.ipynb:1: skipped" in done.stderr
    (found,) = guard_json(tmp_path, "relationships", "--queries", "*.sql")["relationships"]
    assert (found["left"]["relation"], found["right"]["columns"]) == ("s.orders", ["id"])
    assert (found["cardinality"], found["status"], len(found["evidence"])) == ("unknown", "implicit", 1)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 3, "There was no SQL to read"),
        ("--queries a.sql --verify", 2, "no dbt project"),
        ("--queries a.sql --dry-run", 2, "queries of --verify"),
        ("--queries a.sql --dialect nope", 2, "unknown dialect"),
    ],
)
def test_nothing_to_read_and_bad_usage(arguments, status, message, tmp_path):
    done = guard(write(tmp_path, {"a.sql": JOIN}), "relationships", *arguments.split())
    assert done.returncode == status
    assert message in done.stdout + done.stderr


ODD = """create table "c""]" (id int primary key); select 1 from a.orders o join "c""]" c on c.id = o."x}y";
    select 1 from b.orders o join lines l using (p, q)"""


def test_diagrams_and_context_keep_names_as_text(tmp_path):
    assert from_sql(tmp_path, ODD, export="mermaid").export.splitlines() == [
        "erDiagram",
        '  t0["a.orders"]',
        '  t1["b.orders"]',
        '  t2["c#34;#93;"]',
        '  t3["lines"]',
        '  t0 }o..|| t2 : "x#125;y to id"',
        '  t1 }o..o{ t3 : "p, q (cardinality unknown)"',
    ]
    assert from_sql(tmp_path, ODD, export="dbml").export.splitlines()[-2:] == [
        r'Ref: "a.orders"."x}y" > "c\"]"."id" // many-to-one, implicit',
        'Ref: "b.orders".("p", "q") <> "lines".("p", "q") // unknown, implicit',
    ]
    context = json.loads(from_sql(tmp_path, ODD, export="context", tables=["a.orders"]).export)
    assert context["joins"] == [["orders", ["x}y"], 'c"]', ["id"], "N:1", "implicit", 1, []]]
    assert context["tables"]['c"]'] == 'main.c"]'
