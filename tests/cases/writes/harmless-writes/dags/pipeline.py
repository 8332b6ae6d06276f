# Ordinary ways for several tasks to write one table. None deserves an error or a warning.
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator as SQL
from airflow.providers.standard.operators.python import BranchPythonOperator
from airflow.sdk import DAG

with DAG("by_region", schedule="0 2 * * *", default_args={"conn_id": "wh"}):
    for region in ("north", "south"):
        load = SQL(
            task_id=f"load_{region}",
            sql=f"delete from stage.sales where region = '{region}';"
            f"insert into stage.sales (region, amount) select '{region}', amount from raw.{region}",
        )
        load >> SQL(task_id=f"sum_{region}", sql=f"create table mart.{region} as select * from stage.sales where region = '{region}'")

with DAG("run_log", schedule="0 2 * * *", default_args={"conn_id": "wh"}):
    SQL(task_id="note_a", sql="insert into ops.log values ('a', now())")
    SQL(task_id="note_b", sql="insert into ops.log values ('b', now())")

with DAG("either", schedule="0 2 * * *", default_args={"conn_id": "wh"}):
    choose = BranchPythonOperator(task_id="choose", python_callable=lambda ds: "full" if ds.endswith("01") else "delta")
    full = SQL(task_id="full", sql="truncate stage.items; insert into stage.items select * from raw.items")
    delta = SQL(task_id="delta", sql="insert into stage.items select * from raw.new_items")
    use = SQL(task_id="use", sql="create table mart.items as select * from stage.items", trigger_rule="none_failed_min_one_success")
    choose >> [full, delta] >> use

with DAG("in_steps", schedule="0 2 * * *", default_args={"conn_id": "wh"}):
    drop_day = SQL(task_id="drop_day", sql="delete from stage.events where day = '{{ ds }}'")
    load = SQL(task_id="load", sql="insert into stage.events select * from raw.events")
    use = SQL(task_id="use", sql="create table mart.events as select * from stage.events")
    drop_day >> load >> use >> SQL(task_id="tidy", sql="truncate stage.events", trigger_rule="all_done")

with DAG("backfill", schedule=None, default_args={"conn_id": "wh"}):
    SQL(task_id="reload", sql="truncate stage.events; insert into stage.events select * from raw.old_events")

with DAG("retention", schedule="0 14 * * 0", default_args={"conn_id": "wh"}):
    SQL(task_id="prune", sql="delete from stage.sales where sold_at < now() - interval '400 days'")
