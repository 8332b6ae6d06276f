# What library calls inside a task's Python do, in the form of `functions` in lineage_guard.yml.
# A key with no package matches that method on any object whose source is not in the repository.
# Unless an entry says otherwise, the connection is that of the hook behind the object or an argument.

# Airflow's hooks, and DB-API cursors
copy_expert: &statement {args: [sql], sql: "{sql|query|operation|statement}"}
exec_driver_sql: *statement
execute_string: {args: [sql_text], sql: "{sql_text}"}
executemany: *statement
executescript: *statement
get_df: *statement
get_df_by_chunks: *statement
get_first: *statement
get_pandas_df: *statement
get_pandas_df_by_chunks: *statement
get_records: *statement
query_and_wait: *statement
bigquery.Client.insert_rows: &adds_rows {args: [table], writes: "{table}", write_kind: append}
insert_rows:
  args: [table, rows, target_fields, commit_every, replace]
  writes: "{table}"
  write_kind: append
  cases: [{when: {replace: true}, write_kind: merge}]
insert_rows_json: *adds_rows
upsert_rows: {args: [table], writes: "{table}", write_kind: merge}
bulk_load: *adds_rows
bulk_dump: {args: [table], reads: "{table}"}
copy_from: {args: [file, table], writes: "{table}", write_kind: append}
copy_to: {args: [file, table], reads: "{table}"}
execute_batch: &on_cursor {args: [cur, sql], sql: "{sql}"}
execute_values: *on_cursor
callproc: {args: [procname], sql: "SELECT {procname}()"}
insert_df: *adds_rows

# AWS. The first entry that matches wins, and awswrangler shares names with pandas.
boto3.execute_statement: &redshift_data {sql: "{Sql|Sqls|sql}", database: "{Database|database?}", dialect: redshift}
boto3.batch_execute_statement: *redshift_data
RedshiftDataHook.execute_query: {<<: *redshift_data, args: [sql, database]}
AthenaHook.run_query: {args: [query, query_context], sql: "{query}", schema: "{query_context.Database?}"}
awswrangler.athena.read_sql_query: &athena {args: [sql, database], sql: "{sql}", schema: "{database?}", dialect: athena}
awswrangler.athena.start_query_execution: *athena
start_query_execution: {sql: "{QueryString}", schema: "{QueryExecutionContext.Database?}", dialect: athena}
awswrangler.athena.read_sql_table: {args: [table, database], reads: "{database}.{table}", dialect: athena}
awswrangler.athena.to_iceberg: &glue_write
  args: [df, database, table]
  writes: "{database?}.{table?}"
  write_kind: ["{mode?}", append]
  dialect: athena
awswrangler.s3.to_parquet: {<<: *glue_write, args: []}
awswrangler.s3.to_csv: {<<: *glue_write, args: []}
awswrangler.redshift.copy: &wrangler_write
  args: [df, path, con, table, schema]
  writes: "{schema}.{table}"
  write_kind: ["{mode?}", append]
awswrangler.to_sql: {<<: *wrangler_write, args: [df, con, table, schema]}

# pandas and its relatives
read_sql: &frame_query {args: [sql], sql: "{sql|query}"}
read_sql_query: *frame_query
read_postgis: *frame_query
read_database: *frame_query
read_database_uri: *frame_query
read_sql_table: {args: [table_name, con, schema], reads: "{schema?}.{table_name}", exact_names: true}
to_sql: &frame_write
  args: [name, con, schema, if_exists]
  writes: "{schema?}.{name}"
  write_kind: "{if_exists?}"
  exact_names: true
to_postgis: *frame_write
write_database: {args: [table_name], writes: "{table_name}", write_kind: "{if_table_exists?}"}
read_gbq: {args: [query, project_id], sql: "{query|query_or_table}", database: "{project_id?}", dialect: bigquery}
pandas_gbq.to_gbq:
  args: [dataframe, destination_table, project_id]
  <<: &to_bigquery {writes: "{destination_table}", write_kind: "{if_exists?}", database: "{project_id?}", dialect: bigquery}
to_gbq: {<<: *to_bigquery, args: [destination_table, project_id]}
write_pandas:
  args: [conn, df, table_name, database, schema]
  writes: "{table_name}"
  database: "{database?}"
  schema: "{schema?}"
  dialect: snowflake
  exact_names: true
  write_kind: append
  cases: [{when: {overwrite: true}, write_kind: replace}]

# Frames that stay in their database: Spark's, Snowpark's and DuckDB's
pyspark.table: &frame_read {args: [name], reads: "{name|tableName|table_name}"}
snowflake.table: *frame_read
databricks.table: *frame_read
duckdb.table: *frame_read
frame.table: *frame_read
saveAsTable: &spark_write {args: [name], writes: "{name|tableName|table_name}", write_kind: "{mode?}"}
save_as_table: *spark_write
insertInto:
  args: [tableName, overwrite]
  writes: "{tableName}"
  write_kind: ["{mode?}", append]
  cases: [{when: {overwrite: true}, write_kind: replace}]
frame.toTable: {<<: *spark_write, write_kind: append}
frame.create: {args: [table_name], writes: "{table_name?}", write_kind: replace}
frame.to_table: {<<: *spark_write, write_kind: replace}
frame.insert_into: {<<: *spark_write, write_kind: append}
createOrReplaceTempView: &frame_as_table {args: [name], sql: "CREATE TEMPORARY TABLE {name|view_name} (x INT)"}
create_or_replace_temp_view: *frame_as_table
duckdb.register: *frame_as_table

# BigQuery
load_table_from_dataframe: &bigquery_load
  args: [source, destination]
  writes: "{destination}"
  write_kind: ["{job_config.write_disposition?}", append]
  dialect: bigquery
load_table_from_file: *bigquery_load
load_table_from_json: *bigquery_load
load_table_from_uri: {<<: *bigquery_load, args: [source_uris, destination], reads: "{source_uris}"}
insert_rows_from_dataframe: {args: [table], writes: "{table}", write_kind: append, dialect: bigquery}
bigquery.Client.list_rows: {args: [table], reads: "{table}", dialect: bigquery}
copy_table:
  args: [sources, destination]
  reads: "{sources}"
  writes: "{destination}"
  write_kind: ["{job_config.write_disposition?}", replace]
  dialect: bigquery
bigquery.Client.delete_table: &bigquery_drop {args: [table], sql: "DROP TABLE `{table|table_id}`", dialect: bigquery}
BigQueryHook.delete_table: *bigquery_drop
extract_table: {args: [source, destination_uris], reads: "{source}", writes: "{destination_uris}", dialect: bigquery}
BigQueryHook.list_rows: {args: [dataset_id, table_id], reads: "{project_id?}.{dataset_id}.{table_id}"}
BigQueryHook.insert_all:
  args: [project_id, dataset_id, table_id]
  writes: "{project_id?}.{dataset_id}.{table_id}"
  write_kind: append
insert_job:
  args: [configuration]
  sql: "{configuration.query.query?}"
  reads: ["{configuration.copy.sourceTable?}", "{configuration.extract.sourceTable?}", "{configuration.load.sourceUris?}"]
  write_kind: "{configuration.query.writeDisposition|configuration.load.writeDisposition|configuration.copy.writeDisposition?}"
  writes:
    - "{configuration.extract.destinationUris?}"
    - "{configuration.query.destinationTable?}"
    - "{configuration.load.destinationTable?}"
    - "{configuration.copy.destinationTable?}"
  database: "{project_id?}"
  dialect: bigquery

# Object stores
S3Hook.load_file: {args: [filename, key, bucket_name], writes: &s3_key "s3://{bucket_name?}/{key}"}
S3Hook.load_file_obj: {args: [file_obj, key, bucket_name], writes: *s3_key}
S3Hook.load_string: {args: [string_data, key, bucket_name], writes: *s3_key}
S3Hook.load_bytes: {args: [bytes_data, key, bucket_name], writes: *s3_key}
S3Hook.read_key: &s3_read {args: [key, bucket_name], reads: *s3_key}
S3Hook.get_key: *s3_read
S3Hook.select_key: *s3_read
S3Hook.download_file: *s3_read
S3Hook.copy_object:
  args: [source_bucket_key, dest_bucket_key, source_bucket_name, dest_bucket_name]
  reads: "s3://{source_bucket_name?}/{source_bucket_key}"
  writes: "s3://{dest_bucket_name?}/{dest_bucket_key}"
boto3.s3.upload_file: {args: [Filename, Bucket, Key], writes: &boto_key "s3://{Bucket}/{Key}"}
boto3.s3.upload_fileobj: {args: [Fileobj, Bucket, Key], writes: *boto_key}
boto3.s3.put_object: {writes: *boto_key}
boto3.s3.download_file: &boto_read {args: [Bucket, Key], reads: *boto_key}
boto3.s3.download_fileobj: *boto_read
boto3.s3.get_object: {reads: *boto_key}
boto3.s3.copy: {args: [CopySource, Bucket, Key], reads: "s3://{CopySource.Bucket}/{CopySource.Key}", writes: *boto_key}
boto3.s3.copy_object:
  reads: "s3://{CopySource}"
  writes: *boto_key
  cases: [{when: {CopySource.Key: "*"}, reads: "s3://{CopySource.Bucket}/{CopySource.Key}"}]
GCSHook.upload: &gcs_write {args: [bucket_name, object_name], writes: &gcs_object "gs://{bucket_name?}/{object_name|object_url}"}
GCSHook.provide_file_and_upload: *gcs_write
GCSHook.download: &gcs_read {args: [bucket_name, object_name], reads: *gcs_object}
GCSHook.download_as_byte_array: *gcs_read
GCSHook.provide_file: *gcs_read
GCSHook.copy: &gcs_copy
  args: [source_bucket, source_object, destination_bucket, destination_object]
  reads: "gs://{source_bucket}/{source_object}"
  writes: "gs://{destination_bucket|source_bucket}/{destination_object|source_object}"
GCSHook.rewrite: *gcs_copy
WasbHook.load_file: {args: [file_path, container_name, blob_name], writes: &blob "wasbs://{container_name}/{blob_name}"}
WasbHook.load_string: {args: [string_data, container_name, blob_name], writes: *blob}
WasbHook.upload: {args: [container_name, blob_name], writes: *blob}
WasbHook.get_file: {args: [file_path, container_name, blob_name], reads: *blob}
WasbHook.read_file: &blob_read {args: [container_name, blob_name], reads: *blob}
WasbHook.download: *blob_read

# GDAL
gdaltools.ogr2ogr.set_input: {args: [input_ds, table_name], reads: "{table_name?}", unknown: it copies a whole database}
gdaltools.ogr2ogr.set_output: {args: [output_ds, file_type, table_name], writes: "{table_name?}", unknown: its input names its tables}
gdaltools.ogr2ogr.set_sql: {args: [sql], sql: "{sql}"}

# Other programs
dbtRunner.invoke:
  args: [args]
  shell: "dbt {args} --select {select|models?} --exclude {exclude?} --selector {selector?} --project-dir {project_dir?}"
os.system: &program {args: [args], shell: "{args|command|cmd}"}
os.popen: *program
subprocess.Popen: *program
subprocess.call: *program
subprocess.check_call: *program
subprocess.check_output: *program
subprocess.getoutput: *program
subprocess.run: *program
subprocess.getstatusoutput: *program
asyncio.create_subprocess_shell: *program
SubprocessHook.run_command: *program
exec_ssh_client_command: {args: [ssh_client, command], shell: "{command}"}
exec_command: {args: [command], shell: "{command}"}
