version: 1
dbt:
  - project: warehouse
airflow:
  dags: [dags]
connections:
  warehouse: {dialect: duckdb, database: shop, schema: main}
teams:
  crm: {relations: ["crm.*"]}
external:
  - {relation: vendor.rates, owner: treasury, connection: warehouse, loaded_at: loaded_at, fresh_within: 6h}
  - {relation: "file://landing/prices", owner: supplier, fresh_within: 24h, files: "landing/prices/{{ ds }}.csv"}
# runs: {openlineage: events.jsonl}  # Only run records show what the newsletter reads.
