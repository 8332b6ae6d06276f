# What the configuration describes, views that no job defines, and teams made of owners.
# expect: missing-dependency described:legacy_one described.t error
# expect: missing-dependency described:count described.t error
# expect: missing-dependency described:check described.t warning
# expect: missing-dependency described:through_view outside.base error
# expect: missing-dependency described:teammate described.t error
# expect: undeclared-cross-team-read described:outsider described.t error
# expect: missing-dependency retired_report:read described.t info
# expect: unguarded-external described:unguarded vendor.rates warning
from airflow.providers.common.sql.operators.sql import SQLCheckOperator
from airflow_compat import BASE, DAG, BashOperator, SqlSensor, sql
from homemade import CountOperator, LatestRunSensor

with DAG("described", schedule="0 2 * * *", **BASE):
    sql("load", "insert into described.t values (1); insert into outside.base values (1)", owner="jo")
    BashOperator(task_id="legacy_one", bash_command="./legacy")
    CountOperator(task_id="count", table="described.t")
    sql("through_view", "select * from outside.v")
    sql("teammate", "select * from described.t", owner="sam")
    sql("outsider", "select * from described.t", owner="finance")
    SQLCheckOperator(task_id="check", conn_id="wh", sql="select count(*) from described.t")
    SqlSensor(task_id="fresh", conn_id="wh", sql="select 1 from vendor.rates") >> sql("guarded", "from vendor.rates")
    sql("unguarded", "from vendor.rates")

with DAG("described_waiter", schedule="0 6 * * *", **BASE):
    LatestRunSensor(task_id="wait", upstream="described", step="load") >> sql("read", "select * from described.t")

with DAG("retired_report", schedule="0 2 * * *", **BASE):
    sql("read", "select * from described.t")
