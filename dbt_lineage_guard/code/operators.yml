# What Airflow's own operators do, in the form of `operators` in lineage_guard.yml.
# A key matches a class of that name anywhere below that package, and its subclasses; the nearest class wins.
# `false` also fits an attribute that is not there, as a mapped task's defaults are not. "False" fits only False.

# Shell and containers
airflow.BashOperator: {shell: "{bash_command}"}
airflow.SSHOperator: {shell: "{command}"}
airflow.BashSensor: {shell: "{bash_command}"}
airflow.SSHRemoteJobOperator: {shell: "{command}"}
airflow.KubernetesPodOperator: &pod
  image: "{image|full_pod_spec.spec.containers.0.image|pod_template_dict.spec.containers.0.image?}"
  entry_point: "{cmds|full_pod_spec.spec.containers.0.command|pod_template_dict.spec.containers.0.command?}"
  shell: "{arguments|full_pod_spec.spec.containers.0.args|pod_template_dict.spec.containers.0.args?}"
airflow.KubernetesJobOperator: {<<: *pod, only_starts: {wait_until_job_complete: false}}
airflow.DockerOperator: {image: "{image?}", entry_point: "{entrypoint?}", shell: "{command?}"}
airflow.EcsRunTaskOperator:
  image: "{task_definition?}"
  shell: "{overrides.containerOverrides.0.command?}"
  only_starts: &unless_waiting {wait_for_completion: "False", deferrable: false}
  work: ecs
airflow.EcsTaskStateSensor: {waits_for_work: ecs, when: {target_state: STOPPED}}
airflow.BatchOperator:
  image: "{job_definition?}"
  shell: "{container_overrides.command?}"
  only_starts: *unless_waiting
  work: batch
airflow.BatchSensor: {waits_for_work: batch}
airflow.CloudRunExecuteJobOperator: {image: "{job_name?}", shell: "{overrides.container_overrides.0.args?}"}
airflow.AzureContainerInstancesOperator: {image: "{image?}", entry_point: "{command?}", shell: ""}

# Spark
airflow.SparkSubmitOperator: {shell: "spark-submit {application|_application} {application_args|_application_args?}"}
airflow.GlueJobOperator:
  unknown: the script of a Glue job is kept in Glue
  only_starts: *unless_waiting
  work: [glue, "{job_name?}"]
airflow.GlueJobSensor: {waits_for_work: [glue, "{job_name?}"]}
airflow.EmrServerlessStartJobOperator:
  unknown: the tables of an EMR job are not in the DAG
  only_starts: {wait_for_completion: "False"}
  work: emr-serverless
airflow.EmrServerlessJobSensor: {waits_for_work: emr-serverless}
airflow.EmrAddStepsOperator: {unknown: the tables of an EMR step are not in the DAG, only_starts: *unless_waiting, work: emr}
airflow.EmrStepSensor: {waits_for_work: emr}
airflow.EmrJobFlowSensor: {waits_for_work: emr}
airflow.DataprocSubmitJobOperator:
  unknown: the tables of a Dataproc job are not in the DAG
  only_starts: {asynchronous: true, deferrable: false}
  work: dataproc
  cases:
    - when: {job.pyspark_job: true}
      shell: "spark-submit {job.pyspark_job.main_python_file_uri} {job.pyspark_job.args?}"
airflow.DataprocJobSensor: {waits_for_work: dataproc}
airflow.DataprocCreateBatchOperator:
  unknown: the tables of a Dataproc batch are not in the DAG
  only_starts: {asynchronous: true}
  work: [dataproc-batch, "{batch_id?}"]
  cases:
    - when: {batch.pyspark_batch: true}
      shell: "spark-submit {batch.pyspark_batch.main_python_file_uri} {batch.pyspark_batch.args?}"
airflow.DataprocBatchSensor: {waits_for_work: [dataproc-batch, "{batch_id?}"]}

# Ingestion. No attribute names a table, so those come from an entry or from a dbt source.
fivetran_provider_async.FivetranOperator:
  unknown: the tables of a Fivetran connector are kept in Fivetran
  only_starts: {wait_for_completion: "False"}
  work: [fivetran, "{connector_id?}", "{connector_name?}"]
fivetran_provider_async.FivetranSensor: {waits_for_work: [fivetran, "{_connector_id?}", "{connector_name?}"]}
airflow.AirbyteTriggerSyncOperator:
  unknown: the tables of an Airbyte connection are kept in Airbyte
  only_starts: {asynchronous: true}
  work: [airbyte, "{connection_id?}"]
airflow.AirbyteJobSensor: {waits_for_work: airbyte}

# Python, read as source
airflow._BashDecoratedOperator: {python: "{python_callable}", shell: "{return}"}
airflow._SQLDecoratedOperator: {python: "{python_callable}", sql: "{return}", connection: "{conn_id?}"}
airflow._KubernetesCmdDecoratedOperator: {python: "{python_callable}", shell: "{return}"}
airflow.DecoratedOperator: {python: "{python_callable}"}
airflow.PythonOperator: {python: "{python_callable}"}
airflow.PythonSensor: {python: "{python_callable}"}

# dbt. Cosmos is read by cosmos.py.
airflow.DbtCloudRunJobOperator:
  dbt: "{steps_override?}"
  unknown: the commands of a dbt Cloud job are kept in dbt Cloud
  only_starts: {wait_for_termination: "False"}
  work: [dbt-cloud, "{job_id?}", "{job_name?}"]
airflow.DbtCloudJobRunSensor: {waits_for_work: dbt-cloud}
airflow.DbtCloudGetJobRunArtifactOperator: {}
airflow.DbtCloudListJobsOperator: {}
airflow_dbt_python.DbtBuildOperator:
  dbt: >-
    build --select {select|models?} --exclude {exclude?} --selector {selector?} --indirect-selection {indirect_selection?}
    --project-dir {project_dir?} --target {target?} --vars {vars?}
airflow_dbt_python.DbtRunOperator:
  dbt: >-
    run --select {select|models?} --exclude {exclude?} --selector {selector?}
    --project-dir {project_dir?} --target {target?} --vars {vars?}
airflow_dbt_python.DbtSeedOperator:
  dbt: >-
    seed --select {select|models?} --exclude {exclude?} --selector {selector?}
    --project-dir {project_dir?} --target {target?} --vars {vars?}
airflow_dbt_python.DbtSnapshotOperator:
  dbt: >-
    snapshot --select {select|models?} --exclude {exclude?} --selector {selector?}
    --project-dir {project_dir?} --target {target?} --vars {vars?}
airflow_dbt_python.DbtTestOperator:
  dbt: >-
    test --select {select|models?} --exclude {exclude?} --selector {selector?} --indirect-selection {indirect_selection?}
    --project-dir {project_dir?} --target {target?} --vars {vars?}
airflow_dbt_python.DbtSourceFreshnessOperator:
  dbt: >-
    source freshness --select {select|models?} --exclude {exclude?} --selector {selector?}
    --project-dir {project_dir?} --target {target?} --vars {vars?}
airflow_dbt_python.DbtRunOperationOperator:
  dbt: run-operation {macro} --args {args?} --project-dir {project_dir?} --target {target?} --vars {vars?}
airflow_dbt_python.DbtCleanOperator: {}
airflow_dbt_python.DbtCompileOperator: {}
airflow_dbt_python.DbtDebugOperator: {}
airflow_dbt_python.DbtDepsOperator: {}
airflow_dbt_python.DbtDocsGenerateOperator: {}
airflow_dbt_python.DbtLsOperator: {}
airflow_dbt_python.DbtParseOperator: {}
airflow_dbt.DbtRunOperator: {dbt: "run --select {models|select?} --exclude {exclude?}"}
airflow_dbt.DbtTestOperator: {dbt: "test --select {models|select?} --exclude {exclude?}"}
airflow_dbt.DbtSeedOperator: {dbt: "seed --select {models|select?} --exclude {exclude?}"}
airflow_dbt.DbtSnapshotOperator: {dbt: "snapshot --select {models|select?} --exclude {exclude?}"}

# SQL
airflow.SQLExecuteQueryOperator: &query
  sql: "{sql}"
  connection: "{conn_id|snowflake_conn_id|postgres_conn_id|mysql_conn_id|mssql_conn_id?}"
  database: "{database|hook_params.database|hook_params.catalog?}"
  schema: "{hook_params.schema?}"
airflow.SqlSensor: *query
airflow.BranchSQLOperator: *query
airflow.SQLCheckOperator: &check {<<: *query, role: test}
airflow.SQLValueCheckOperator: *check
airflow.SQLThresholdCheckOperator: *check
airflow.SQLColumnCheckOperator: &table_check {reads: "{table}", connection: "{conn_id?}", database: "{database|hook_params.database?}", role: test}
airflow.SQLTableCheckOperator: *table_check
airflow.SQLIntervalCheckOperator: *table_check
airflow.SQLInsertRowsOperator:
  writes: "{schema?}.{table_name}"
  sql: "{_preoperator|preoperator?}"
  sql_after: "{_postoperator|postoperator?}"
  connection: "{conn_id?}"
  database: "{database|hook_params.database?}"
  cases: &inserting
    - {when: {insert_args.replace: true}, write_kind: merge}
    - {write_kind: append}
airflow.SQLBulkLoadOperator:
  writes: "{table}"
  write_kind: append
  sql: "{preoperator?}"
  sql_after: "{postoperator?}"
  connection: "{conn_id?}"
  database: "{database|hook_params.database?}"
airflow.GenericTransfer:
  sql: "{sql}"
  connection: "{source_conn_id}"
  database: "{source_hook_params.database?}"
  writes_database: "{destination_hook_params.database?}"
  cases: *inserting
  writes: "{destination_table}"
  writes_sql: "{preoperator?}"
  writes_connection: "{destination_conn_id}"
airflow.PostgresOperator: {<<: *query, dialect: postgres}
airflow.MySqlOperator: {<<: *query, dialect: mysql}
airflow.MsSqlOperator: {<<: *query, dialect: tsql}
airflow.RedshiftSQLOperator: {<<: *query, dialect: redshift}
airflow.TrinoOperator: {<<: *query, dialect: trino}
airflow.HiveOperator: {sql: "{hql}", connection: "{hive_cli_conn_id?}", schema: "{schema?}", dialect: hive}
airflow.SparkSqlOperator: {sql: "{sql}", connection: "{_conn_id?}", dialect: spark}

# Snowflake
airflow.SnowflakeOperator: &snowflake
  sql: "{sql}"
  connection: "{conn_id|snowflake_conn_id?}"
  database: "{hook_params.database|database?}"
  schema: "{hook_params.schema|schema?}"
  dialect: snowflake
airflow.SnowflakeSqlApiOperator: *snowflake
airflow.SnowflakeCheckOperator: {<<: *snowflake, role: test}
airflow.SnowflakeValueCheckOperator: {<<: *snowflake, role: test}
airflow.CopyFromExternalStageToSnowflakeOperator: &into_snowflake
  reads: "@{stage}/{prefix?}"
  writes: "{table}"
  # Snowflake remembers which files it has loaded, so running it again adds nothing.
  write_kind: merge
  cases:
    - {when: {files: true}, reads: "@{stage}/{prefix?}/{files}"}
    - {when: {prefix: false}, reads: "@{stage}"}
  connection: "{snowflake_conn_id?}"
  database: "{database?}"
  schema: "{schema?}"
  dialect: snowflake
airflow.S3ToSnowflakeOperator: *into_snowflake

# Databricks
airflow.DatabricksSqlOperator: &databricks
  sql: "{sql|statement}"
  connection: "{databricks_conn_id?}"
  database: "{catalog?}"
  schema: "{schema?}"
  dialect: databricks
airflow.DatabricksSQLStatementsOperator:
  <<: *databricks
  only_starts: {wait_for_termination: "False"}
  work: databricks-statement
airflow.DatabricksSQLStatementsSensor:
  cases:
    - {<<: *databricks, when: {statement: true}, role: work, only_starts: {wait_for_termination: "False"}}
    - {waits_for_work: databricks-statement}
airflow.DatabricksSqlSensor: *databricks
airflow.DatabricksPartitionSensor: {<<: *databricks, sql: [], reads: "{table_name}"}
airflow.DatabricksCopyIntoOperator:
  reads: "{file_location}"
  write_kind: merge
  writes: "{table_name}"
  connection: "{databricks_conn_id?}"
  database: "{_catalog|catalog?}"
  schema: "{_schema|schema?}"
  dialect: databricks
airflow.DatabricksSubmitRunOperator:
  dbt: "{json.dbt_task.commands|dbt_task.commands?}"
  unknown: the tables of a Databricks run are not in the DAG
  only_starts: {wait_for_termination: "False"}
airflow.DatabricksRunNowOperator:
  dbt: "{json.dbt_commands|dbt_commands?}"
  unknown: the tables of a Databricks job are not in the DAG
  only_starts: {wait_for_termination: "False"}

# BigQuery
airflow.BigQueryInsertJobOperator:
  sql: "{configuration.query.query?}"
  reads:
    - "{configuration.copy.sourceTable?}"
    - "{configuration.copy.sourceTables?}"
    - "{configuration.extract.sourceTable?}"
    - "{configuration.load.sourceUris?}"
  writes:
    - "{configuration.query.destinationTable?}"
    - "{configuration.load.destinationTable?}"
    - "{configuration.copy.destinationTable?}"
    - "{configuration.extract.destinationUris|configuration.extract.destinationUri?}"
  write_kind: ["{configuration.query.writeDisposition|configuration.copy.writeDisposition?}", replace]
  cases:
    - {when: {configuration.load: true}, write_kind: ["{configuration.load.writeDisposition?}", append]}
  database: "{configuration.query.defaultDataset.projectId|project_id?}"
  schema: "{configuration.query.defaultDataset.datasetId?}"
  connection: "{gcp_conn_id?}"
  dialect: bigquery
airflow.BigQueryExecuteQueryOperator:
  sql: "{sql}"
  writes: "{destination_dataset_table?}"
  write_kind: "{write_disposition?}"
  <<: &bigquery {connection: "{gcp_conn_id?}", database: "{project_id?}", dialect: bigquery}
airflow.BigQueryCheckOperator: {<<: *bigquery, sql: "{sql}", role: test}
airflow.BigQueryValueCheckOperator: {<<: *bigquery, sql: "{sql}", role: test}
airflow.BigQueryIntervalCheckOperator: &bigquery_check {<<: *bigquery, reads: "{table}", role: test}
airflow.BigQueryColumnCheckOperator: *bigquery_check
airflow.BigQueryTableCheckOperator: *bigquery_check
airflow.BigQueryGetDataOperator: {<<: *bigquery, reads: "{table_project_id?}.{dataset_id}.{table_id}"}
airflow.BigQueryTableExistenceSensor: &bigquery_table {<<: *bigquery, reads: "{dataset_id}.{table_id}"}
airflow.BigQueryTablePartitionExistenceSensor: *bigquery_table
airflow.GCSToBigQueryOperator:
  <<: *bigquery
  reads: "gs://{bucket}/{source_objects}"
  writes: "{destination_project_dataset_table}"
  write_kind: "{write_disposition?}"
  cases:
    - when: {external_table: true}
      reads: []
      writes: []
      sql: >-
        CREATE EXTERNAL TABLE `{destination_project_dataset_table}` OPTIONS (uris = ['gs://{bucket}/{source_objects}'])
airflow.BigQueryToGCSOperator:
  <<: *bigquery
  reads: "{source_project_dataset_table}"
  writes: "{destination_cloud_storage_uris}"
airflow.BigQueryToBigQueryOperator:
  <<: *bigquery
  reads: "{source_project_dataset_tables}"
  write_kind: "{write_disposition?}"
  writes: "{destination_project_dataset_table}"
airflow.BigQueryToSqlBaseOperator:
  connection: "{gcp_conn_id?}"
  dialect: bigquery
  reads: "{dataset_id}.{table_id}"
  writes: "{target_table_name}"
  writes_connection: "{postgres_conn_id|mysql_conn_id|mssql_conn_id}"
  writes_database: "{database?}"
  cases:
    - {when: {replace: true}, write_kind: merge}
    - {write_kind: append}
airflow.BigQueryCreateTableOperator: &bigquery_view
  <<: *bigquery
  sql: "CREATE VIEW `{dataset_id}.{table_id}` AS {table_resource.view.query|view.query?}"
airflow.BigQueryCreateEmptyTableOperator: *bigquery_view
airflow.BigQueryCreateExternalTableOperator:
  <<: *bigquery
  cases:
    - when: {table_resource.externalDataConfiguration.sourceUris: true, table_resource.tableReference: true}
      sql: >-
        CREATE EXTERNAL TABLE `{table_resource.tableReference.datasetId}.{table_resource.tableReference.tableId}`
        OPTIONS (uris = ['{table_resource.externalDataConfiguration.sourceUris}'])
    - when: {source_objects: true, destination_project_dataset_table: true}
      sql: >-
        CREATE EXTERNAL TABLE `{destination_project_dataset_table}` OPTIONS (uris = ['gs://{bucket}/{source_objects}'])
    - {reads: []}
airflow.BigQueryCreateEmptyDatasetOperator: {}
airflow.BigQueryDeleteDatasetOperator: {}
airflow.BigQueryDeleteTableOperator: {}
airflow.BigQueryGetDatasetOperator: {}
airflow.BigQueryGetDatasetTablesOperator: {}
airflow.BigQueryUpdateTableOperator: {}
airflow.BigQueryUpdateTableSchemaOperator: {}
airflow.BaseSQLToGCSOperator:
  sql: "{sql}"
  connection: "{postgres_conn_id|mysql_conn_id|mssql_conn_id|trino_conn_id|presto_conn_id|oracle_conn_id?}"
  writes: "gs://{bucket}/{filename}"
  cases:
    - {when: {partition_columns: true}, writes: "gs://{bucket}/{filename.folder}/*/{filename.name}"}
airflow.CloudSQLExecuteQueryOperator: {sql: "{sql}", connection: "{gcp_cloudsql_conn_id?}"}
airflow.SQLToGoogleSheetsOperator: {sql: "{sql}", connection: "{conn_id|sql_conn_id}", database: "{database?}"}

# AWS
airflow.AthenaOperator: {sql: "{query}", connection: "{aws_conn_id?}", schema: "{database?}", dialect: athena}
airflow.RedshiftDataOperator:
  sql: "{sql}"
  connection: "{aws_conn_id?}"
  database: "{database?}"
  dialect: redshift
  only_starts: {wait_for_completion: "False"}
airflow.GlueCatalogPartitionSensor:
  reads: "{table_name}"
  connection: "{aws_conn_id?}"
  schema: "{database_name?}"
  dialect: athena
airflow.HivePartitionSensor: {reads: "{table}", connection: "{metastore_conn_id?}", schema: "{schema?}", dialect: hive}
airflow.NamedHivePartitionSensor: {reads: "{partition_names.top}", connection: "{metastore_conn_id?}", dialect: hive}
airflow.S3ToRedshiftOperator:
  reads: "s3://{s3_bucket}/{s3_key.prefix}"
  writes: "{schema?}.{table}"
  write_kind: ["{method?}", append]
  connection: "{redshift_conn_id?}"
  database: "{redshift_data_api_kwargs.database?}"
  dialect: redshift
airflow.RedshiftToS3Operator:
  sql: "{select_query?}"
  reads: "{schema?}.{table?}"
  reads_unless: "{select_query?}"
  writes: "s3://{s3_bucket}/{s3_key}*"
  connection: "{redshift_conn_id?}"
  database: "{redshift_data_api_kwargs.database?}"
  dialect: redshift
  cases:
    - {when: {table_as_file_name: "False"}}
    - {when: {table: true}, writes: "s3://{s3_bucket}/{s3_key}/{table}_*"}
airflow.SqlToS3Operator:
  sql: "{query}"
  connection: "{sql_conn_id}"
  database: "{sql_hook_params.database?}"
  writes: "s3://{s3_bucket}/{s3_key.stem}.csv"
  # It numbers its formats, and gives the key the suffix of the one that it writes.
  cases:
    - {when: {groupby_kwargs: true}, writes: &in_groups "s3://{s3_bucket}/{s3_key.stem}_*"}
    - {when: {max_rows_per_file: true}, writes: *in_groups}
    - {when: {file_format: [3, parquet]}, writes: "s3://{s3_bucket}/{s3_key.stem}.parquet"}
    - {when: {file_format: [2, json], df_kwargs.compression: gzip}, writes: "s3://{s3_bucket}/{s3_key.stem}.json.gz"}
    - {when: {file_format: [2, json]}, writes: "s3://{s3_bucket}/{s3_key.stem}.json"}
    - {when: {df_kwargs.compression: gzip}, writes: "s3://{s3_bucket}/{s3_key.stem}.csv.gz"}
airflow.S3ToSqlOperator:
  reads: "s3://{s3_bucket}/{s3_key}"
  writes: "{schema?}.{table}"
  write_kind: append
  connection: "{sql_conn_id?}"
  database: "{sql_hook_params.database?}"
airflow.S3ToMySqlOperator: {reads: "{s3_source_key}", writes: "{mysql_table}", connection: "{mysql_conn_id?}", dialect: mysql}
airflow.SqlToSlackWebhookOperator: &to_slack {sql: "{sql}", connection: "{sql_conn_id}", database: "{sql_hook_params.database?}"}
airflow.SqlToSlackApiFileOperator: *to_slack

# Files in S3
airflow.S3CreateObjectOperator: &into_s3 {writes: "s3://{s3_bucket?}/{s3_key}"}
airflow.HttpToS3Operator: *into_s3
airflow.ImapAttachmentToS3Operator: *into_s3
airflow.MongoToS3Operator: *into_s3
airflow.SFTPToS3Operator: {<<: *into_s3, cases: [{when: {sftp_filenames: true}, writes: "s3://{s3_bucket}/{s3_key}*"}]}
airflow.FTPToS3Operator: {<<: *into_s3, cases: [{when: {ftp_filenames: true}, writes: "s3://{s3_bucket}/{s3_key}*"}]}
airflow.SalesforceToS3Operator: {writes: "s3://{s3_bucket_name}/{s3_key}"}
airflow.GoogleApiToS3Operator: {writes: "{s3_destination_key}"}
airflow.DynamoDBToS3Operator: {writes: "s3://{s3_bucket_name}/{s3_key_prefix.prefix?}"}
airflow.LocalFilesystemToS3Operator: {writes: "s3://{dest_bucket?}/{dest_key}"}
airflow.S3ToSFTPOperator: &out_of_s3 {reads: "s3://{s3_bucket?}/{s3_key}"}
airflow.S3ToFTPOperator: *out_of_s3
airflow.S3ReadObjectOperator: *out_of_s3
airflow.S3ToDynamoDBOperator: *out_of_s3
airflow.S3CopyObjectOperator:
  reads: "s3://{source_bucket_name?}/{source_bucket_key}"
  writes: "s3://{dest_bucket_name?}/{dest_bucket_key}"
airflow.S3CopyPrefixOperator:
  reads: "s3://{source_bucket_name?}/{source_bucket_prefix.prefix}"
  writes: "s3://{dest_bucket_name?}/{dest_bucket_prefix.prefix}"
airflow.S3FileTransformOperator: {reads: "{source_s3_key}", writes: "{dest_s3_key}"}
airflow.S3ToGCSOperator:
  reads: "s3://{bucket}/{prefix.prefix?}"
  writes: "{dest_gcs}/{prefix.prefix?}"
  cases:
    - {when: {apply_gcs_prefix: true}, writes: "{dest_gcs}"}
    - {when: {prefix: false}, writes: "{dest_gcs}"}
airflow.S3DeleteObjectsOperator: {removes: "s3://{bucket}/{keys|prefix.prefix?}"}
airflow.S3KeySensor:
  reads: "s3://{bucket_name?}/{bucket_key}"
  passes_on_old_files: true
  cases:
    - {when: {use_regex: true, wildcard_match: false}, reads: "s3://{bucket_name?}/{bucket_key.regex}"}
    # No key is called `*`, so this never passes.
    - {when: {bucket_key: "*[*]*", wildcard_match: false}, reads: []}
airflow.S3KeysUnchangedSensor: {reads: "s3://{bucket_name}/{prefix.prefix}", passes_on_old_files: true}

# Files in Google Cloud Storage
airflow.LocalFilesystemToGCSOperator:
  writes: "gs://{bucket}/{dst}"
  cases: [{when: {dst: ["*/", ""]}, writes: "gs://{bucket}/{dst}{src.name}"}]
airflow.SFTPToGCSOperator:
  writes: "gs://{destination_bucket}/{destination_path?}"
  cases: [{when: {destination_path: false}, writes: "gs://{destination_bucket}/{source_path.name}"}]
airflow.GoogleSheetsToGCSOperator: {writes: "gs://{destination_bucket}/{destination_path?}"}
airflow.HttpToGCSOperator: &into_gcs {writes: "gs://{bucket_name}/{object_name}"}
airflow.SalesforceToGcsOperator: *into_gcs
airflow.FacebookAdsReportToGcsOperator: *into_gcs
airflow.GoogleDriveToGCSOperator: *into_gcs
airflow.GoogleAdsToGcsOperator: {writes: "gs://{bucket}/{obj}"}
airflow.GCSToLocalFilesystemOperator: {reads: "gs://{bucket}/{object_name}"}
airflow.GCSToGoogleSheetsOperator: {reads: "gs://{bucket_name}/{object_name}"}
airflow.GCSToSFTPOperator: &out_of_gcs {reads: "gs://{source_bucket}/{source_object}"}
airflow.GCSToGoogleDriveOperator: *out_of_gcs
airflow.GCSToGCSOperator:
  reads: "gs://{source_bucket}/{source_object|source_objects?}"
  writes: "gs://{destination_bucket|source_bucket}/{destination_object|source_object|source_objects?}"
  # What precedes the wildcard is replaced.
  cases:
    - when: {destination_object: true, source_object: "*[*]*", move_object: true}
      writes: &below_destination "gs://{destination_bucket|source_bucket}/{destination_object}*"
      removes: &sources "gs://{source_bucket}/{source_object|source_objects?}"
    - {when: {destination_object: true, source_objects: "*[*]*", move_object: true}, writes: *below_destination, removes: *sources}
    - {when: {destination_object: true, source_object: "*[*]*"}, writes: *below_destination}
    - {when: {destination_object: true, source_objects: "*[*]*"}, writes: *below_destination}
    - {when: {move_object: true}, removes: *sources}
airflow.GCSSynchronizeBucketsOperator:
  reads: "gs://{source_bucket}/{source_object?}"
  writes: "gs://{destination_bucket}/{destination_object?}"
airflow.GCSFileTransformOperator:
  reads: "gs://{source_bucket}/{source_object}"
  writes: "gs://{destination_bucket|source_bucket}/{destination_object|source_object}"
airflow.GCSToS3Operator:
  reads: "gs://{gcs_bucket}/{prefix.prefix?}"
  writes: "{dest_s3_key}"
airflow.GCSDeleteObjectsOperator: {removes: "gs://{bucket_name}/{objects|prefix.prefix?}"}
airflow.GCSObjectExistenceSensor:
  reads: "gs://{bucket}/{object}"
  passes_on_old_files: true
  cases: [{when: {object: "*[*]*", use_glob: false}, reads: []}]
airflow.GCSObjectUpdateSensor: {reads: "gs://{bucket}/{object}"}
airflow.GCSObjectsWithPrefixExistenceSensor: &gcs_prefix {reads: "gs://{bucket}/{prefix.prefix}", passes_on_old_files: true}
airflow.GCSUploadSessionCompleteSensor: *gcs_prefix

# Files in Azure, and on disk
airflow.LocalFilesystemToWasbOperator: {writes: "wasbs://{container_name}/{blob_name}"}
airflow.AzureBlobStorageToGCSOperator:
  reads: "wasbs://{container_name}/{blob_name}"
  writes: "gs://{bucket_name}/{object_name}"
airflow.AzureBlobStorageToS3Operator: {reads: "wasbs://{container_name}/{prefix.prefix?}", writes: "{dest_s3_key}"}
airflow.WasbBlobSensor: {reads: "wasbs://{container_name}/{blob_name}", passes_on_old_files: true}
airflow.WasbPrefixSensor: {reads: "wasbs://{container_name}/{prefix.prefix}", passes_on_old_files: true}
airflow.FileSensor: {reads: "file://{filepath}", passes_on_old_files: true}

# Tasks that only start or stop a machine
"airflow.*.ComputeEngine*Operator": {}
"airflow.*.EC2*InstanceOperator": {}
"airflow.*.Dataproc*ClusterOperator": {}
"airflow.*.GKE*ClusterOperator": {}
"airflow.*.Eks*ClusterOperator": {}
"airflow.*.Eks*NodegroupOperator": {}
"airflow.*.Ecs*ClusterOperator": {}
"airflow.*.Ecs*TaskDefinitionOperator": {}
"airflow.*.Redshift*ClusterOperator": {}
"airflow.*.EmrServerless*ApplicationOperator": {}
airflow.EmrTerminateJobFlowOperator: {}
airflow.EmrCreateJobFlowOperator:
  cases: [{when: {job_flow_overrides.Steps: true}, unknown: the tables of an EMR step are not in the DAG}, {reads: []}]
airflow.RdsStartDbOperator: {}
airflow.RdsStopDbOperator: {}
airflow.KubernetesDeleteJobOperator: {}

# Tasks that only steer the run
airflow.EmptyOperator: &control {role: control}
airflow.TriggerDagRunOperator: *control
airflow.ExternalTaskSensor: *control
airflow.BaseBranchOperator: *control

# Tasks that touch no table
airflow.BaseSensorOperator: {}
lineage_guard_airflow.PublishReportOperator: {reads: []}
airflow.EmailOperator: {}
airflow.HITLOperator: {}
airflow.SlackAPIOperator: {}
airflow.SlackWebhookOperator: {}
airflow.SnsPublishOperator: {}
airflow.SqsPublishOperator: {}
airflow.SFTPOperator: {}
airflow.GCSCreateBucketOperator: {}
airflow.GCSListObjectsOperator: {}
airflow.S3CreateBucketOperator: {}
airflow.S3ListOperator: {}
airflow.S3ListPrefixesOperator: {}
