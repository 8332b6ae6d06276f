# The ways in which a DAG starts, and the timing that follows from them.
# expect: missing-dependency starts_impatient:read starts.impatient error
# expect: weak-dependency starts_twice:read starts.t warning
# expect: missing-dependency starts_daily:read starts.split error
# expect: missing-dependency starts_daily:read starts.once info
# expect: missing-dependency starts_by_asset:read starts.split error
# expect: missing-dependency starts_often:read starts.t warning
# expect: weak-dependency starts_branching:late starts.slow warning
from datetime import timedelta

from airflow_compat import BASE, DAG, Asset, EmptyOperator, TriggerDagRunOperator, sql, task

LOADED = Asset("starts_loaded")

with DAG("starts_load", schedule="0 2 * * *", **BASE):
    load = sql("load", "insert into starts.t values (1)", outlets=[LOADED])
    load >> TriggerDagRunOperator(task_id="go", trigger_dag_id="starts_twice")

with DAG("starts_twice", schedule="0 9 * * *", **BASE):
    sql("read", "select * from starts.t")

for name, waits in (("patient", True), ("impatient", False)):
    with DAG(f"starts_{name}_child", schedule=None, **BASE):
        sql("load", f"insert into starts.{name} values (1)")
    with DAG(f"starts_{name}", schedule="0 2 * * *", **BASE):
        trigger = TriggerDagRunOperator(task_id="go", trigger_dag_id=f"starts_{name}_child", wait_for_completion=waits)
        trigger >> sql("read", f"select * from starts.{name}")

for name, schedule in (("split_a", "0 2 * * 1,4"), ("split_b", "0 2 * * 0,2,3,5,6"), ("once", "@once")):
    with DAG(f"starts_{name}", schedule=schedule, **BASE):
        sql("load", f"insert into starts.{name.partition('_')[0]} values (1)")

with DAG("starts_daily", schedule=timedelta(days=1), **BASE):
    sql("read", "select * from starts.split join starts.once using (id)")

with DAG("starts_by_asset", schedule=[LOADED], **BASE):
    sql("read", "select * from starts.t join starts.split using (id)")

with DAG("starts_often", schedule="*/5 * * * *", **BASE):
    sql("read", "select * from starts.t")

with DAG("starts_branching", schedule="0 2 * * *", **BASE):

    @task.branch
    def choose():
        return "other"

    middle, branch = EmptyOperator(task_id="middle"), choose()
    branch >> [middle, EmptyOperator(task_id="other")]
    sql("slow", "insert into starts.slow values (1)") >> middle
    middle >> sql("late", "select * from starts.slow", trigger_rule="none_failed")
