dbt:
  - project: warehouse
airflow:
  dags: [dags]
  paused: ["retired_*"]
  variables: {target_table: from_variable, layout: {schema: from_json}}
  env: {STAGE: prod}
views: [views]
connections:
  wh: {dialect: duckdb, database: shop, schema: main}
  bq: {dialect: bigquery, database: acme}
  sf: {dialect: snowflake, database: analytics, schema: public}
  dbx: {dialect: databricks, database: main}
  rs: {dialect: redshift, database: dw}
teams:
  growth: {owners: [jo, sam]}
external:
  - {relation: "ref.*", static: true}
  - {relation: "vendor.*", owner: treasury, fresh_within: 6h}
operators:
  homemade.LatestRunSensor: {waits_for: "{upstream}:{step}"}
jobs:
  "dbt_calls:cloud_described": {dbt: build --select ch_a}
  "described:legacy_*": {reads: [described.t], writes: [described.out], connection: wh}
