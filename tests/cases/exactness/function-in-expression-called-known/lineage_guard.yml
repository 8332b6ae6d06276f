# The user's query calls the repository's own function inside an expression, and that function reads core.tariffs.
# The job reads core.tariffs too, or is at least marked partly unknown.
version: 1
connections:
  db: {dialect: postgres, database: depot, schema: public}
views: [sql]
external:
  - {relation: "landing.*", static: true}
