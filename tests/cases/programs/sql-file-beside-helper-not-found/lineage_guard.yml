# A helper module outside the DAG folder opens a SQL file that lies beside it, by a path built from `__file__`.
# The file is read, as it is when the same package lies inside the DAG folder, and the missing wait is found.
version: 1
connections:
  db: {dialect: postgres, database: depot, schema: public}
external:
  - {relation: "landing.*", static: true}
