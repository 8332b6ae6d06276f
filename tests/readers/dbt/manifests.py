"""Small manifests written out by hand, for tests that need no dbt."""

import json


def model(name, code, parents=(), package="p", **config):
    node = {
        "name": name,
        "resource_type": "model",
        "package_name": package,
        "fqn": [package, name],
        "original_file_path": f"models/{name}.sql",
        "database": "db",
        "schema": "s",
        "depends_on": {"nodes": [parent if "." in parent else f"model.{package}.{parent}" for parent in parents]},
        "compiled_code": config.pop("compiled", None),
        "config": {"materialized": "table", **config},
        "raw_code": code,
    }
    return {f"model.{package}.{name}": node}


def source(name, package="p"):
    node = {"name": name, "resource_type": "source", "package_name": package, "source_name": "raw"}
    return {f"source.{package}.raw.{name}": {**node, "database": "db", "schema": "s"}}


def manifest(*parts, macros=(), adapter="duckdb", version=12, name="p"):
    nodes = {key: node for part in parts for key, node in part.items()}
    metadata = {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/manifest/v{version}.json",
        "dbt_version": "1.11.0",
    }
    return json.dumps(
        {
            "metadata": {**metadata, "adapter_type": adapter, "project_name": name},
            "nodes": {key: node for key, node in nodes.items() if not key.startswith("source")},
            "sources": {key: node for key, node in nodes.items() if key.startswith("source")},
            "macros": {
                key: {"name": key.split(".")[-1], "package_name": key.rpartition(".")[0] or name, "macro_sql": text}
                for key, text in dict(macros).items()
            },
        }
    )
