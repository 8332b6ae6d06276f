"""Small projects for `relationships`, which need neither Airflow nor dbt."""

import json

from dbt_lineage_guard import api
from tests.readers.dbt.manifests import manifest
from tests.support import write


def from_sql(folder, sql, dialect="duckdb", **options):
    write(folder, {"q.sql": sql})
    return api.relationships(folder, queries=["q.sql"], dialect=dialect, **options)


def from_manifest(folder, *parts, settings="", more=None, adapter="duckdb", macros=(), **options):
    document = json.loads(manifest(*parts, adapter=adapter, macros=macros)) | (more or {})
    write(folder, {"m.json": json.dumps(document), "lineage_guard.yml": f"dbt: [{{manifest: m.json}}]\n{settings}"})
    return api.relationships(folder, **options)


def generic_test(name, table, config=None, **arguments):
    """As dbt writes it, on the model `table`."""
    node = {
        "name": name,
        "resource_type": "test",
        "package_name": "p",
        "original_file_path": "models/schema.yml",
        "depends_on": {"nodes": [f"model.p.{table}"]},
        "config": config or {},
        "test_metadata": {
            "name": name,
            "kwargs": {"model": f"{{{{ get_where_subquery(ref('{table}')) }}}}", **arguments},
        },
    }
    return {f"test.p.{name}_{table}_{arguments}": node}


def unique(table, column):
    return generic_test("unique", table, column_name=column)


def brief(end):
    return f"{end.relation.rpartition('.')[2]}.{'+'.join(end.columns)}"


def pairs(result):
    return [f"{brief(relationship.left)} {brief(relationship.right)}" for relationship in result.relationships]


def described(result):
    return [
        f"{pair} {relationship.cardinality} {relationship.status}"
        for pair, relationship in zip(pairs(result), result.relationships, strict=True)
    ]


def warnings(result):
    return [
        (pair, doubt.kind)
        for pair, relationship in zip(pairs(result), result.relationships, strict=True)
        for doubt in relationship.warnings
    ]
