name: lineage_guard
version: 0.1.0
config-version: 2
require-dbt-version: [">=1.7.0", "<3.0.0"]
