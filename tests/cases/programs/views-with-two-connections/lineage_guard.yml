# The user has no dbt, lists two logins to the same database, and gives a folder of CREATE VIEW statements.
# The view is looked through, as it is with one connection listed.
version: 1
connections:
  loader: {dialect: postgres, database: depot, schema: public}
  reporter: {dialect: postgres, database: depot, schema: public}
views: [sql]
external:
  - {relation: "landing.*", static: true}
