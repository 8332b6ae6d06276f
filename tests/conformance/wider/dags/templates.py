# Templates are rendered with what is known; the rest is marked, never guessed.
# job: templates:variables reads=ref.x writes=from_json.from_variable known
# job: templates:unset reads=ref.x writes= partial
# job: templates:value_from_xcom reads=ref.x writes=templates.a known
# job: templates:all_from_xcom writes= unknown
# job: templates:missing_file writes= unknown
# job: templates:macro writes=templates.t_prod known
# job: templates:mapped_sql writes=templates.m1,templates.m2 known
# job: templates:mapped_file writes=templates.fixed known
# job: templates:mapped_at_run_time writes= unknown
# job: templates:save writes=templates.north,templates.south known
# job: templates:from_file reads=hooks_sql.source_table writes=hooks_sql.out known
# job: templates:shard writes=templates.events_{date} known
# job: templates:by_date writes=templates.monthly,templates.daily known
# job: templates:mapped_params writes=templates.p1,templates.p2 known
# job: templates:set_late writes=templates.late known
# expect: unknown-lineage templates:unset -
# allow: unknown-producer templates:from_file hooks_sql.source_table
import os
from pathlib import Path

from airflow_compat import BASE, DAG, SQLExecuteQueryOperator, sql, task


@task
def save(region):
    import pandas as pd
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    pd.DataFrame().to_sql(region, PostgresHook("wh").get_sqlalchemy_engine(), schema="templates")


@task
def from_file():
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    PostgresHook("wh").run((Path(__file__).parent / "sql" / "from_python.sql").read_text())


class SetsItsSqlLate(SQLExecuteQueryOperator):
    def execute(self, context):
        self.sql = "delete from templates.late"
        return super().execute(context)


with DAG(
    "templates", schedule=None, user_defined_macros={"staged": lambda name: f"{name}_{os.environ['STAGE']}"}, **BASE
):
    sql("variables", "insert into {{ var.json.layout.schema }}.{{ var.value.target_table }} select * from ref.x")
    sql("unset", "insert into {{ var.value.nobody_set_this }} select * from ref.x")
    sql("value_from_xcom", "insert into templates.a select * from ref.x where id > {{ ti.xcom_pull('save') }}")
    sql("all_from_xcom", "{{ ti.xcom_pull('save') }}")
    sql("missing_file", "sql/nowhere.sql")
    sql("macro", "insert into templates.{{ staged('t') }} values ('{{ macros.ds_add(ds, -1) }}')")
    sql("shard", "insert into templates.events_{{ ds_nodash }} values (1)")
    mapped = SQLExecuteQueryOperator.partial(task_id="mapped_sql", conn_id="wh")
    mapped.expand(sql=[f"insert into templates.m{number} values (1)" for number in (1, 2)])
    named = SQLExecuteQueryOperator.partial(
        task_id="mapped_file", conn_id="wh", sql="sql/named.sql", params={"name": "fixed"}
    )
    named.expand(parameters=[{"a": 1}, {"a": 2}])
    by_params = SQLExecuteQueryOperator.partial(task_id="mapped_params", conn_id="wh", sql="sql/named.sql")
    by_params.expand(params=[{"name": "p1"}, {"name": "p2"}])
    sql("by_date", "delete from templates.{{ 'monthly' if logical_date.day == 1 else 'daily' }}")
    SetsItsSqlLate(task_id="set_late", conn_id="wh", sql="select 1")
    SQLExecuteQueryOperator.partial(task_id="mapped_at_run_time", conn_id="wh").expand(sql=from_file())
    save.expand(region=["north", "south"])
