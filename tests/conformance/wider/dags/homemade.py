"""A sensor and an operator of the repository's own. Only the sensor is described in lineage_guard.yml."""

from airflow_compat import BaseOperator


class LatestRunSensor(BaseOperator):
    def __init__(self, *, upstream, step, **options):
        super().__init__(**options)
        self.upstream, self.step = upstream, step


class CountOperator(BaseOperator):
    def __init__(self, *, table, **options):
        super().__init__(**options)
        self.table = table

    def execute(self, context):
        from airflow.providers.postgres.hooks.postgres import PostgresHook

        return PostgresHook("wh").get_first(f"select count(*) from {self.table}")
