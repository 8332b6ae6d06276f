name: warehouse
profile: warehouse
flags:
  send_anonymous_usage_stats: false
models:
  warehouse:
    +materialized: table
vars:
  raw_schema: hooks_raw
