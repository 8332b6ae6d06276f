# The user's task is `SELECT mart.refresh_counts()`, and the function's plain PL/pgSQL source is in the folder given under `views`.
# The job reads and writes what the body does, through the function that it calls in turn, and the missing wait is found.
version: 1
connections:
  db: {dialect: postgres, database: depot, schema: public}
views: [sql]
external:
  - {relation: "landing.*", static: true}
