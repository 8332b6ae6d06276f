# Each Cosmos mode orders its own models, and what follows it.
# job: cosmos_each:ch_a.run writes=ch_a known
# job: cosmos_each:ch_a.test writes= known
# job: cosmos_each:ch_c_run reads=ch_b,codes writes=ch_c known
# job: cosmos_all:warehouse_test writes= known
# job: cosmos_build:ch_b_model_build reads=ch_a writes=ch_b known
# job: cosmos_listed:ch_b_run reads=ch_a writes=ch_b known
# job: cosmos_by_hand:run writes=ch_a,ch_b known
# job: cosmos_watcher:models.dbt_producer_watcher writes=wa_a,wa_b known
# job: cosmos_watcher:models.wa_b_run writes= known
# expect: missing-dependency cosmos_watcher:beside watched.wa_b error
# On Airflow 2, Cosmos joins the parts of a table's name with dots, so the listener's URI is never emitted.
# expect-2: broken-asset cosmos_listener:read - error
# These DAGs build the same models at the same time.
# expect: write-race cosmos_all:ch_a_run chain.ch_a warning
# expect: write-race cosmos_all:ch_b_run chain.ch_b warning
# expect: write-race cosmos_all:ch_c_run chain.ch_c warning
# expect: write-race cosmos_all:codes_seed main.codes warning
# expect: write-race cosmos_build:ch_a_model_build chain.ch_a warning
# expect: write-race cosmos_build:ch_b_model_build chain.ch_b warning
# expect: write-race cosmos_build:ch_c_model_build chain.ch_c warning
# expect: write-race cosmos_build:codes_seed_build main.codes warning
# expect: write-race cosmos_by_hand:run chain.ch_a warning
# expect: write-race cosmos_by_hand:run chain.ch_b warning
# expect: write-race cosmos_each:ch_a.run chain.ch_a warning
# expect: write-race cosmos_each:ch_b_run chain.ch_b warning
# expect: write-race cosmos_watcher:models.dbt_producer_watcher watched.wa_a warning
# expect: write-race cosmos_watcher:models.dbt_producer_watcher watched.wa_b warning
from pathlib import Path

from airflow_compat import BASE, DAG, Asset, sql
from cosmos import DbtDag, DbtTaskGroup, ExecutionConfig, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.constants import ExecutionMode, LoadMode, TestBehavior
from cosmos.operators.local import DbtRunLocalOperator

WAREHOUSE = Path(__file__).resolve().parents[1] / "warehouse"
PROFILE = ProfileConfig("warehouse", "prod", profiles_yml_filepath=WAREHOUSE / "profiles.yml")
DAILY = {"schedule": "0 2 * * *", **BASE}


def settings(select, mode=ExecutionMode.LOCAL, **render):
    return {
        "project_config": ProjectConfig(manifest_path=WAREHOUSE / "target/manifest.json", project_name="warehouse"),
        "profile_config": PROFILE,
        "execution_config": ExecutionConfig(execution_mode=mode, dbt_project_path=WAREHOUSE),
        "render_config": RenderConfig(select=[select], **render),
    }


each = DbtDag(dag_id="cosmos_each", **settings("+ch_c"), **DAILY)
after_all = DbtDag(dag_id="cosmos_all", **settings("+ch_c", test_behavior=TestBehavior.AFTER_ALL), **DAILY)
build = DbtDag(dag_id="cosmos_build", **settings("+ch_c", test_behavior=TestBehavior.BUILD), **DAILY)
whole_watcher = DbtDag(dag_id="cosmos_watcher_dag", **settings("+wa_b", ExecutionMode.WATCHER), **DAILY)
listed = DbtDag(
    dag_id="cosmos_listed",
    project_config=ProjectConfig(WAREHOUSE, install_dbt_deps=False),
    profile_config=PROFILE,
    render_config=RenderConfig(select=["+ch_b"], load_method=LoadMode.DBT_LS),
    **DAILY,
)

with DAG("cosmos_by_hand", **DAILY):
    DbtRunLocalOperator(task_id="run", project_dir=WAREHOUSE, profile_config=PROFILE, select="+ch_b")

with DAG("cosmos_watcher", **DAILY) as watcher:
    DbtTaskGroup(group_id="models", **settings("+wa_b", ExecutionMode.WATCHER))
    watcher.get_task("models.wa_b_run") >> sql("after", "select * from watched.wa_a join watched.wa_b using (id)")
    sql("beside", "select * from watched.wa_b")

emitter = DbtDag(dag_id="cosmos_emitter", **settings("+em_b"), **DAILY)
with DAG("cosmos_listener", schedule=[Asset("duckdb://shop.duckdb/shop/emitted/em_b")], **BASE):
    sql("read", "select * from emitted.em_a join emitted.em_b using (id)")
