# One DAG inserts into a partitioned table and another reads one partition of it; the PARTITION OF statement is under `views`.
# Writing the parent writes its partitions, so this is a missing wait (an error), not a table that no job writes.
version: 1
connections:
  db: {dialect: postgres, database: depot, schema: public}
views: [sql]
external:
  - {relation: "landing.*", static: true}
