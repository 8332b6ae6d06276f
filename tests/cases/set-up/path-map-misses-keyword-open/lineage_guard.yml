# A DAG file reads a list from its production path with `open(file=...)`, and `path_map` maps that path into the repository.
# The file loads, as it does when the path is open's first positional argument.
version: 1
airflow:
  path_map: {deployed/settings: settings}
connections:
  db: {dialect: postgres, database: depot, schema: public}
