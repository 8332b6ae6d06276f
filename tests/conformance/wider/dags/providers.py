# Providers' operators say which tables they touch.
# job: providers:query reads=acme.raw.events writes=acme.mart.daily known
# job: providers:copy reads=other.raw.a writes=acme.raw.b known
# job: providers:from_bucket writes=acme.raw.events known
# job: providers:external writes= none
# job: providers:to_bucket reads=acme.mart.daily writes=gs://b/ known
# job: providers:between reads=acme.raw.a,acme.raw.b writes=acme.mart.c known
# job: providers:snowflake reads=ANALYTICS.RAW.TRIPS writes=ANALYTICS.CORE.TRIPS known
# job: providers:stage writes=ANALYTICS.RAW.TRIPS known
# job: providers:databricks reads=main.bronze.seats writes=main.silver.seats known
# job: providers:copy_into writes=main.bronze.seats known
# job: providers:to_redshift writes=dw.landing.scans known
# job: providers:from_redshift reads=dw.landing.scans writes=s3://b/k/scans_* known
# job: providers:transfer reads=dw.landing.scans writes=shop.copied.scans known
# job: providers:declared reads=app.public.users writes=acme.raw.users,s3://bucket/users partial
# allow: unknown-producer providers:copy other.raw.a
# allow: unknown-producer providers:between acme.raw.a
# allow: unknown-producer providers:declared app.public.users
from airflow.providers.amazon.aws.transfers.redshift_to_s3 import RedshiftToS3Operator
from airflow.providers.amazon.aws.transfers.s3_to_redshift import S3ToRedshiftOperator
from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer
from airflow.providers.databricks.operators.databricks_sql import DatabricksCopyIntoOperator, DatabricksSqlOperator
from airflow.providers.google.cloud.operators.bigquery import BigQueryInsertJobOperator
from airflow.providers.google.cloud.transfers.bigquery_to_bigquery import BigQueryToBigQueryOperator
from airflow.providers.google.cloud.transfers.bigquery_to_gcs import BigQueryToGCSOperator
from airflow.providers.google.cloud.transfers.gcs_to_bigquery import GCSToBigQueryOperator
from airflow.providers.snowflake.operators.snowflake import SnowflakeSqlApiOperator
from airflow.providers.snowflake.transfers.copy_into_snowflake import CopyFromExternalStageToSnowflakeOperator
from airflow_compat import BASE, DAG, Asset, BashOperator


def table(project, dataset, name):
    return {"projectId": project, "datasetId": dataset, "tableId": name}


BQ = {"gcp_conn_id": "bq"}
FILES = {"bucket": "b", "source_objects": ["*"], **BQ}
S3 = {"s3_bucket": "b", "s3_key": "k", "schema": "landing", "table": "scans", "redshift_conn_id": "rs"}

with DAG("providers", schedule=None, **BASE):
    daily = table("acme", "mart", "daily${{ ds_nodash }}")
    query = {"query": "select * from raw.events", "destinationTable": daily}
    BigQueryInsertJobOperator(task_id="query", configuration={"query": query}, **BQ)
    copy = {"sourceTable": table("other", "raw", "a"), "destinationTable": table("acme", "raw", "b")}
    BigQueryInsertJobOperator(task_id="copy", configuration={"copy": copy}, **BQ)
    GCSToBigQueryOperator(task_id="from_bucket", destination_project_dataset_table="acme:raw.events", **FILES)
    GCSToBigQueryOperator(task_id="external", destination_project_dataset_table="raw.x", external_table=True, **FILES)
    BigQueryToGCSOperator(
        task_id="to_bucket", source_project_dataset_table="mart.daily", destination_cloud_storage_uris=["gs://b"], **BQ
    )
    BigQueryToBigQueryOperator(
        task_id="between",
        source_project_dataset_tables=["raw.a", "raw.b"],
        destination_project_dataset_table="mart.c",
        **BQ,
    )
    SnowflakeSqlApiOperator(
        task_id="snowflake", sql="insert into trips select * from raw.trips", snowflake_conn_id="sf", schema="core"
    )
    CopyFromExternalStageToSnowflakeOperator(
        task_id="stage", table="trips", schema="raw", stage="s", file_format="csv", snowflake_conn_id="sf"
    )
    DatabricksSqlOperator(
        task_id="databricks",
        sql="insert into seats select * from bronze.seats",
        databricks_conn_id="dbx",
        schema="silver",
    )
    DatabricksCopyIntoOperator(
        task_id="copy_into",
        table_name="bronze.seats",
        file_location="s3://b",
        file_format="CSV",
        databricks_conn_id="dbx",
    )
    S3ToRedshiftOperator(task_id="to_redshift", **S3)
    RedshiftToS3Operator(task_id="from_redshift", **S3)
    GenericTransfer(
        task_id="transfer",
        sql="select * from landing.scans",
        source_conn_id="rs",
        destination_table="copied.scans",
        destination_conn_id="wh",
    )
    BashOperator(
        task_id="declared",
        bash_command="sync-users",
        inlets=[Asset("postgres://db:5432/app/public/users")],
        outlets=[Asset("bigquery://acme/raw/users"), Asset("s3://bucket/users")],
    )
