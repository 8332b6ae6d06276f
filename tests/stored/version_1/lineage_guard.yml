version: 1
dbt: [{project: warehouse}]
airflow: {export: dags.json}
connections:
  wh: {dialect: duckdb, database: shop, schema: main}
