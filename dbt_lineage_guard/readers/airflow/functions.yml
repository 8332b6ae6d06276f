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
saveAsTable: &spark_write {args: [name], writes: "{name|tableName|table_name}"}
save_as_table: *spark_write
insertInto: *spark_write
createOrReplaceTempView: &frame_as_table {args: [name], sql: "CREATE TEMPORARY TABLE {name|view_name} (x INT)"}
duckdb.register: *frame_as_table

# BigQuery
load_table_from_dataframe: &bigquery_load {args: [source, destination], writes: "{destination}", dialect: bigquery}
load_table_from_file: *bigquery_load
load_table_from_json: *bigquery_load
load_table_from_uri: *bigquery_load
copy_table: {args: [sources, destination], reads: "{sources}", writes: "{destination}", dialect: bigquery}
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
dbtRunner.invoke: {args: [args], shell: "dbt {args}"}
os.system: &program {args: [args], shell: "{args|command|cmd}"}
os.popen: *program
subprocess.Popen: *program
subprocess.call: *program
subprocess.check_call: *program
subprocess.check_output: *program
subprocess.getoutput: *program
subprocess.run: *program
SubprocessHook.run_command: *program
