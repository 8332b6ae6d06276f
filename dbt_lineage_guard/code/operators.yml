# What Airflow's own operators do, in the form of `operators` in lineage_guard.yml.
# A key matches a class of that name anywhere below that package, and its subclasses; the nearest class wins.

# Shell and containers
airflow.BashOperator: {shell: "{bash_command}"}
airflow.SSHOperator: {shell: "{command}"}
airflow.BashSensor: {shell: "{bash_command}"}
airflow.KubernetesPodOperator:
  shell: "{cmds|full_pod_spec.spec.containers.0.command?} {arguments|full_pod_spec.spec.containers.0.args?}"
airflow.DockerOperator: {shell: "{entrypoint?} {command?}"}
airflow.EcsRunTaskOperator: {shell: "{overrides.containerOverrides.0.command?}"}
airflow.BatchOperator: {shell: "{container_overrides.command?}"}
airflow.CloudRunExecuteJobOperator: {shell: "{overrides.container_overrides.0.args?}"}
airflow.AzureContainerInstancesOperator: {shell: "{command?}"}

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
airflow.DbtCloudJobRunSensor: {}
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
airflow.SQLColumnCheckOperator: &table_check {reads: "{table}", connection: "{conn_id?}", database: "{database?}", role: test}
airflow.SQLTableCheckOperator: *table_check
airflow.SQLIntervalCheckOperator: *table_check
airflow.SQLInsertRowsOperator:
  writes: "{schema?}.{table_name}"
  sql: ["{_preoperator|preoperator?}", "{_postoperator|postoperator?}"]
  connection: "{conn_id?}"
airflow.GenericTransfer:
  sql: "{sql}"
  connection: "{source_conn_id}"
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
  writes: "{table}"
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
airflow.DatabricksSQLStatementsOperator: *databricks
airflow.DatabricksSqlSensor: *databricks
airflow.DatabricksPartitionSensor: {<<: *databricks, sql: [], reads: "{table_name}"}
airflow.DatabricksCopyIntoOperator:
  writes: "{table_name}"
  connection: "{databricks_conn_id?}"
  database: "{_catalog|catalog?}"
  schema: "{_schema|schema?}"
  dialect: databricks
airflow.DatabricksSubmitRunOperator:
  dbt: "{json.dbt_task.commands|dbt_task.commands?}"
  unknown: the tables of a Databricks run are not in the DAG

# BigQuery
airflow.BigQueryInsertJobOperator:
  sql: "{configuration.query.query?}"
  reads:
    - "{configuration.copy.sourceTable?}"
    - "{configuration.copy.sourceTables?}"
    - "{configuration.extract.sourceTable?}"
  writes:
    - "{configuration.query.destinationTable?}"
    - "{configuration.load.destinationTable?}"
    - "{configuration.copy.destinationTable?}"
  database: "{configuration.query.defaultDataset.projectId|project_id?}"
  schema: "{configuration.query.defaultDataset.datasetId?}"
  connection: "{gcp_conn_id?}"
  dialect: bigquery
airflow.BigQueryExecuteQueryOperator:
  sql: "{sql}"
  writes: "{destination_dataset_table?}"
  <<: &bigquery {connection: "{gcp_conn_id?}", database: "{project_id?}", dialect: bigquery}
airflow.BigQueryCheckOperator: {<<: *bigquery, sql: "{sql}", role: test}
airflow.BigQueryValueCheckOperator: {<<: *bigquery, sql: "{sql}", role: test}
airflow.BigQueryIntervalCheckOperator: &bigquery_check {<<: *bigquery, reads: "{table}", role: test}
airflow.BigQueryColumnCheckOperator: *bigquery_check
airflow.BigQueryTableCheckOperator: *bigquery_check
airflow.BigQueryGetDataOperator: &bigquery_table {<<: *bigquery, reads: "{table_project_id?}.{dataset_id}.{table_id}"}
airflow.BigQueryTableExistenceSensor: *bigquery_table
airflow.BigQueryTablePartitionExistenceSensor: *bigquery_table
airflow.GCSToBigQueryOperator: {<<: *bigquery, writes: "{destination_project_dataset_table}", unless: "{external_table?}"}
airflow.BigQueryToGCSOperator: {<<: *bigquery, reads: "{source_project_dataset_table}"}
airflow.BigQueryToBigQueryOperator:
  <<: *bigquery
  reads: "{source_project_dataset_tables}"
  writes: "{destination_project_dataset_table}"
airflow.BigQueryToSqlBaseOperator:
  <<: *bigquery
  reads: "{dataset_id}.{table_id}"
  writes: "{target_table_name}"
  writes_connection: "{postgres_conn_id|mysql_conn_id|mssql_conn_id}"
airflow.BigQueryCreateTableOperator: &bigquery_view
  <<: *bigquery
  sql: "CREATE VIEW `{dataset_id}.{table_id}` AS {table_resource.view.query|view.query?}"
airflow.BigQueryCreateEmptyTableOperator: *bigquery_view
airflow.BigQueryCreateExternalTableOperator: {}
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
airflow.CloudSQLExecuteQueryOperator: {sql: "{sql}", connection: "{gcp_cloudsql_conn_id?}"}
airflow.SQLToGoogleSheetsOperator: {sql: "{sql}", connection: "{sql_conn_id}", database: "{database?}"}

# AWS
airflow.AthenaOperator: {sql: "{query}", connection: "{aws_conn_id?}", schema: "{database?}", dialect: athena}
airflow.RedshiftDataOperator: {sql: "{sql}", connection: "{aws_conn_id?}", database: "{database?}", dialect: redshift}
airflow.S3ToRedshiftOperator: {writes: "{schema?}.{table}", connection: "{redshift_conn_id?}", dialect: redshift}
airflow.RedshiftToS3Operator:
  sql: "{select_query?}"
  reads: "{schema?}.{table?}"
  reads_unless: "{select_query?}"
  connection: "{redshift_conn_id?}"
  dialect: redshift
airflow.SqlToS3Operator: {sql: "{query}", connection: "{sql_conn_id}"}
airflow.S3ToSqlOperator: {writes: "{schema?}.{table}", connection: "{sql_conn_id?}"}
airflow.S3ToMySqlOperator: {writes: "{mysql_table}", connection: "{mysql_conn_id?}", dialect: mysql}
airflow.SqlToSlackWebhookOperator: &to_slack {sql: "{sql}", connection: "{sql_conn_id}"}
airflow.SqlToSlackApiFileOperator: *to_slack

# Tasks that only steer the run
airflow.EmptyOperator: &control {role: control}
airflow.TriggerDagRunOperator: *control
airflow.ExternalTaskSensor: *control
airflow.BaseBranchOperator: *control

# Tasks that touch no table
airflow.BaseSensorOperator: {}
lineage_guard_airflow.PublishReportOperator: {reads: []}
airflow.EmailOperator: {}
airflow.SlackAPIOperator: {}
airflow.SlackWebhookOperator: {}
airflow.SnsPublishOperator: {}
airflow.SqsPublishOperator: {}
airflow.SFTPOperator: {}
airflow.SFTPToGCSOperator: {}
airflow.SFTPToS3Operator: {}
airflow.GCSCreateBucketOperator: {}
airflow.GCSDeleteObjectsOperator: {}
airflow.GCSListObjectsOperator: {}
airflow.GCSToGCSOperator: {}
airflow.GCSToLocalFilesystemOperator: {}
airflow.GCSToS3Operator: {}
airflow.LocalFilesystemToGCSOperator: {}
airflow.LocalFilesystemToS3Operator: {}
airflow.S3CopyObjectOperator: {}
airflow.S3CreateBucketOperator: {}
airflow.S3CreateObjectOperator: {}
airflow.S3DeleteObjectsOperator: {}
airflow.S3ListOperator: {}
airflow.S3ToGCSOperator: {}
