# The user has one login for each pipeline, all to one database, and names them with a pattern under `connections`.
# The pattern applies, so both jobs are in database depot and the missing wait is found.
version: 1
connections:
  "*_login": {dialect: postgres, database: depot, schema: core}
external:
  - {relation: "landing.*", static: true}
