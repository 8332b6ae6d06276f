# What library calls inside a task's Python do, in the form of `functions` in lineage_guard.yml.
# A key with no package matches that method on any object whose source is not in the repository.
# Unless an entry says otherwise, the connection is that of the hook behind the object or an argument.

# Airflow's hooks, and DB-API cursors
copy_expert: &statement {args: [sql], sql: "{sql|query|operation|statement}"}
exec_driver_sql: *statement
execute_string: *statement
executemany: *statement
executescript: *statement
get_df: *statement
get_df_by_chunks: *statement
get_first: *statement
get_pandas_df: *statement
get_pandas_df_by_chunks: *statement
get_records: *statement
query_and_wait: *statement
insert_rows: {args: [table], writes: "{table}"}
insert_rows_json: {args: [table], writes: "{table}"}
upsert_rows: {args: [table], writes: "{table}"}
bulk_load: {args: [table], writes: "{table}"}
bulk_dump: {args: [table], reads: "{table}"}
copy_from: {args: [file, table], writes: "{table}"}
copy_to: {args: [file, table], reads: "{table}"}
execute_batch: &on_cursor {args: [cur, sql], sql: "{sql}"}
execute_values: *on_cursor

# AWS. The first entry that matches wins, and awswrangler shares names with pandas.
boto3.execute_statement: &redshift_data {sql: "{Sql|Sqls|sql}", database: "{Database|database?}", dialect: redshift}
boto3.batch_execute_statement: *redshift_data
AthenaHook.run_query: {args: [query, query_context], sql: "{query}", schema: "{query_context.Database?}"}
awswrangler.athena.read_sql_query: &athena {args: [sql, database], sql: "{sql}", schema: "{database?}", dialect: athena}
awswrangler.athena.start_query_execution: *athena
start_query_execution: {sql: "{QueryString}", schema: "{QueryExecutionContext.Database?}", dialect: athena}
awswrangler.athena.read_sql_table: {args: [table, database], reads: "{database}.{table}", dialect: athena}
awswrangler.athena.to_iceberg: &glue_write {args: [df, database, table], writes: "{database?}.{table?}", dialect: athena}
awswrangler.s3.to_parquet: {<<: *glue_write, args: []}
awswrangler.s3.to_csv: {<<: *glue_write, args: []}
awswrangler.redshift.copy: &wrangler_write {args: [df, path, con, table, schema], writes: "{schema}.{table}"}
awswrangler.to_sql: {<<: *wrangler_write, args: [df, con, table, schema]}

# pandas and its relatives
read_sql: &frame_query {args: [sql], sql: "{sql|query}"}
read_sql_query: *frame_query
read_postgis: *frame_query
read_database: *frame_query
read_database_uri: *frame_query
read_sql_table: {args: [table_name, con, schema], reads: "{schema?}.{table_name}", exact_names: true}
to_sql: &frame_write {args: [name, con, schema], writes: "{schema?}.{name}", exact_names: true}
to_postgis: *frame_write
write_database: {args: [table_name], writes: "{table_name}"}
read_gbq: {args: [query, project_id], sql: "{query|query_or_table}", database: "{project_id?}", dialect: bigquery}
pandas_gbq.to_gbq:
  args: [dataframe, destination_table, project_id]
  <<: &to_bigquery {writes: "{destination_table}", database: "{project_id?}", dialect: bigquery}
to_gbq: {<<: *to_bigquery, args: [destination_table, project_id]}
write_pandas:
  args: [conn, df, table_name, database, schema]
  writes: "{table_name}"
  database: "{database?}"
  schema: "{schema?}"
  dialect: snowflake
  exact_names: true

# Frames that stay in their database: Spark's, Snowpark's and DuckDB's
pyspark.table: &frame_read {args: [name], reads: "{name|tableName|table_name}"}
snowflake.table: *frame_read
databricks.table: *frame_read
duckdb.table: *frame_read
saveAsTable: &spark_write {args: [name], writes: "{name|tableName|table_name}"}
save_as_table: *spark_write
insertInto: *spark_write
frame.writeTo: *spark_write
frame.create: {args: [table_name], writes: "{table_name?}"}
frame.to_table: *spark_write
frame.insert_into: *spark_write
createOrReplaceTempView: &frame_as_table {args: [name], sql: "CREATE TEMPORARY TABLE {name|view_name} (x INT)"}
create_or_replace_temp_view: *frame_as_table
duckdb.register: *frame_as_table

# BigQuery
load_table_from_dataframe: &bigquery_load {args: [source, destination], writes: "{destination}", dialect: bigquery}
load_table_from_file: *bigquery_load
load_table_from_json: *bigquery_load
load_table_from_uri: *bigquery_load
insert_rows_from_dataframe: {args: [table], writes: "{table}", dialect: bigquery}
copy_table: {args: [sources, destination], reads: "{sources}", writes: "{destination}", dialect: bigquery}
bigquery.Client.delete_table: &bigquery_drop {args: [table], sql: "DROP TABLE `{table|table_id}`", dialect: bigquery}
BigQueryHook.delete_table: *bigquery_drop
extract_table: {args: [source], reads: "{source}", dialect: bigquery}
BigQueryHook.list_rows: {args: [dataset_id, table_id], reads: "{project_id?}.{dataset_id}.{table_id}"}
BigQueryHook.insert_all: {args: [project_id, dataset_id, table_id], writes: "{project_id?}.{dataset_id}.{table_id}"}
insert_job:
  args: [configuration]
  sql: "{configuration.query.query?}"
  reads: ["{configuration.copy.sourceTable?}", "{configuration.extract.sourceTable?}"]
  writes:
    - "{configuration.query.destinationTable?}"
    - "{configuration.load.destinationTable?}"
    - "{configuration.copy.destinationTable?}"
  database: "{project_id?}"
  dialect: bigquery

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
SubprocessHook.run_command: *program
