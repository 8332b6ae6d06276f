"""Each entry in functions.yml names parameters that the installed library has, in their order."""

import inspect
import re
from importlib import import_module

import pytest

from dbt_lineage_guard.code.descriptions import built_in
from dbt_lineage_guard.code.fields import FIELD

pytestmark = pytest.mark.slow

HOOKS = "airflow.providers"
SQL_HOOK = f"{HOOKS}.common.sql.hooks.sql:DbApiHook"
POSTGRES_HOOK = f"{HOOKS}.postgres.hooks.postgres:PostgresHook"
BIGQUERY = "google.cloud.bigquery:Client"
# The first word of a key -> what has that function.
OWNERS = {
    "AthenaHook": f"{HOOKS}.amazon.aws.hooks.athena:AthenaHook",
    "BigQueryHook": f"{HOOKS}.google.cloud.hooks.bigquery:BigQueryHook",
    "GCSHook": f"{HOOKS}.google.cloud.hooks.gcs:GCSHook",
    "RedshiftDataHook": f"{HOOKS}.amazon.aws.hooks.redshift_data:RedshiftDataHook",
    "S3Hook": f"{HOOKS}.amazon.aws.hooks.s3:S3Hook",
    "SubprocessHook": f"{HOOKS}.standard.hooks.subprocess:SubprocessHook",
    "exec_ssh_client_command": f"{HOOKS}.ssh.hooks.ssh:SSHHook",
    "exec_command": "paramiko:SSHClient",
    "bigquery": BIGQUERY,
    "dbtRunner": "dbt.cli.main:dbtRunner",
    "insert_job": f"{HOOKS}.google.cloud.hooks.bigquery:BigQueryHook",
    "snowflake": "snowflake.snowpark:Session",
    "save_as_table": "snowflake.snowpark:DataFrameWriter",
    "create_or_replace_temp_view": "snowflake.snowpark:DataFrame",
    "execute_string": "snowflake.connector:SnowflakeConnection",
    "write_pandas": "snowflake.connector.pandas_tools:",
    "exec_driver_sql": "sqlalchemy.engine:Connection",
    "executemany": "psycopg:Cursor",
    "to_sql": "pandas:DataFrame",
    "read_gbq": "pandas_gbq:",
    **{name: f"{name}:" for name in ("asyncio", "os", "pandas_gbq", "subprocess")},
    **dict.fromkeys(("execute_batch", "execute_values"), "psycopg2.extras:"),
    **dict.fromkeys(("read_sql", "read_sql_query", "read_sql_table"), "pandas:"),
    **dict.fromkeys(("bulk_dump", "bulk_load", "copy_expert", "upsert_rows"), POSTGRES_HOOK),
    **dict.fromkeys(("get_df", "get_df_by_chunks", "get_first", "get_records", "insert_rows"), SQL_HOOK),
    **dict.fromkeys(("copy_table", "extract_table", "insert_rows_from_dataframe", "insert_rows_json"), BIGQUERY),
    **dict.fromkeys(
        ("query_and_wait", *(f"load_table_from_{s}" for s in ("dataframe", "file", "json", "uri"))), BIGQUERY
    ),
}
SERVICES = {
    "execute_statement": "redshift-data",
    "batch_execute_statement": "redshift-data",
    "start_query_execution": "athena",
}
# These are not installed, are only in older providers, or are written in C and have no signature.
UNCHECKED = re.compile(
    r"(awswrangler|databricks|duckdb|frame|gdaltools|pyspark|WasbHook)\..*|copy_(from|to)|callproc|executescript|insert_df|to_gbq"
    r"|get_pandas_df\w*|saveAsTable|insertInto|createOrReplaceTempView|(read|to)_postgis|(read|write)_database\w*"
)


def parameters_of(key):
    """Their names in order, and whether it takes any other keyword."""
    # These hand their arguments to Popen.
    name = "Popen" if re.fullmatch(r"subprocess\.(run|call|check_\w+)", key) else key.rpartition(".")[2]
    if key.startswith("boto3.") or key in SERVICES:
        import boto3
        from botocore import xform_name

        credentials = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
        client = boto3.client(SERVICES.get(name, "s3"), region_name="us-east-1", **credentials)
        model = client.meta.service_model
        for operation in (operation for operation in model.operation_names if xform_name(operation) == name):
            return list(model.operation_model(operation).input_shape.members), False
        function = getattr(client, name)
    else:
        module, _, kind = OWNERS[key.partition(".")[0]].partition(":")
        function = getattr(getattr(import_module(module), kind) if kind else import_module(module), name)
    parameters = [
        parameter for parameter in inspect.signature(function).parameters.values() if parameter.name != "self"
    ]
    return [parameter.name for parameter in parameters], any(p.kind is p.VAR_KEYWORD for p in parameters)


@pytest.mark.parametrize("key", [key for key in built_in("functions") if not UNCHECKED.fullmatch(key)])
def test_an_entry_fits_its_function(key):
    entry = built_in("functions")[key]
    real, takes_any = parameters_of(key)
    fields = [
        ({path.partition(".")[0] for path in found[1].split("|")}, found[2]) for found in FIELD.finditer(repr(entry))
    ]
    for names, is_optional in fields:
        positions = [position for position, name in enumerate(entry.args) if name in names]
        # What the entry finds by position, it must also find under that parameter's real name.
        assert all(real[position] in names or real[position] in entry.args for position in positions)
        assert names & {*real} or is_optional or (takes_any and not positions)
    assert all(real.index(name) == position for position, name in enumerate(entry.args) if name in real)
