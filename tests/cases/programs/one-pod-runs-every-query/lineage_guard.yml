dbt: []
airflow: {dags: [dags]}
connections:
  google_cloud_default: {dialect: bigquery, database: shop_main}
rename: {"shop_public.*": "shop_main.*"}
views: ["sql/**/view.sql"]
external:
  - {relation: "*_live.*", static: true}
operators:
  pods.QueryPod:
    connection: google_cloud_default
    cases:
      - when: {arguments.0: query}
        sql: "{arguments.-1}"
        writes: "{arguments.--dataset_id}.{arguments.--destination_table}"
        write_kind: replace
      - when: {arguments.0: deduplicate}
        writes: "*_stable.*"
