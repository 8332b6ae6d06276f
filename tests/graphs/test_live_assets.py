"""Each way in which an asset condition is called broken, held against a live scheduler of Airflow 3."""

import subprocess
import sys

import pytest

from dbt_lineage_guard.api._loading import load_folder
from dbt_lineage_guard.graphs.schedule import schedule_of
from tests.live_airflow import LiveAirflow
from tests.real_airflow import until
from tests.support import write

pytestmark = [pytest.mark.slow, pytest.mark.extra]

DAGS = """
    from datetime import datetime
    from pathlib import Path

    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG, Asset, AssetAlias, CronPartitionTimetable, PartitionedAssetTimetable
    from cosmos import DbtRunLocalOperator, ProfileConfig

    START = datetime(2025, 3, 5)
    ONCE = dict(schedule="@once", start_date=START)
    SHOP = Path(__file__).parents[1] / "shop"
    PROFILE = ProfileConfig("shop", "prod", profiles_yml_filepath=SHOP / "profiles.yml")
    SERVER = "postgres://127.0.0.1:PORT"

    def emits(*assets):
        BashOperator(task_id="emit", bash_command="true", outlets=list(assets))

    with DAG("plain", **ONCE):
        emits(Asset("fares_loaded"), Asset("weeks"), Asset(name="zones", uri="s3://lake/zones"))
    by_day = CronPartitionTimetable("0 0 * * *", timezone="UTC", run_immediately=True)
    with DAG("keyed", schedule=by_day, start_date=START):
        emits(Asset("days"))
    with DAG("asleep", **ONCE):
        emits(Asset("dreams"))
    with DAG("retired", schedule="@daily", start_date=START, end_date=datetime(2025, 3, 6), catchup=False):
        emits(Asset("pension"))
    with DAG("cosmos", **ONCE):
        dbt = dict(project_dir=SHOP, profile_config=PROFILE, install_deps=False)
        DbtRunLocalOperator(task_id="crates", select="crates", **dbt)
        DbtRunLocalOperator(task_id="pallets", select="pallets", emit_datasets=False, **dbt)

    for name, schedule in dict(
        starts_plain=[Asset("fares_loaded")],
        starts_either=Asset("fares_loaded") | Asset("gone"),
        starts_by_name=[Asset.ref(name="zones")],
        starts_keyed=PartitionedAssetTimetable(assets=Asset("days")),
        starts_cosmos=[Asset(f"{SERVER}/postgres/public/crates")],
        never_misspelt=[Asset("fares_load")],
        never_both=[Asset("fares_loaded"), Asset("gone")],
        never_other_name=[Asset.ref(name="s3://lake/zones")],
        never_alias=[AssetAlias("fares_loaded")],
        never_unkeyed=[Asset("days")],
        never_keyed=PartitionedAssetTimetable(assets=Asset("weeks")),
        never_paused=[Asset("dreams")],
        never_ended=[Asset("pension")],
        never_dotted=[Asset.ref(uri=f"{SERVER}/postgres.public.crates")],
        never_silent=[Asset(f"{SERVER}/postgres/public/pallets")],
    ).items():
        with DAG(name, schedule=schedule, start_date=START, is_paused_upon_creation=False):
            EmptyOperator(task_id="work")
"""
PROFILES = """
    shop:
      target: prod
      outputs:
        prod: {type: postgres, host: 127.0.0.1, port: PORT, user: test, password: "", dbname: postgres, schema: public}
"""


def test_the_dags_that_never_start_are_those_called_broken(postgres, tmp_path):
    port = str(postgres[0])
    files = {
        "dags/assets.py": DAGS.replace("PORT", port),
        "shop/dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}",
        "shop/profiles.yml": PROFILES.replace("PORT", port),
        "shop/models/crates.sql": "select 1 as id",
        "shop/models/pallets.sql": "select 1 as id",
        "lineage_guard.yml": "dbt: [{project: shop}]\nairflow: {dags: [dags], paused: [asleep]}",
    }
    write(tmp_path, files)
    subprocess.run(["dbt", "parse"], cwd=tmp_path / "shop", check=True)
    schedule = schedule_of(load_folder(tmp_path, sys.executable, False, lambda *_: None).assembled.pipeline)
    broken = {fault.dag for fault in schedule.asset_faults}
    readers = {dag.id for dag in schedule.pipeline.dags.values() if dag.condition}
    assert broken == {dag for dag in readers if dag.startswith("never")}

    with LiveAirflow(sys.executable, tmp_path / "home", tmp_path / "dags", postgres).at_work() as airflow:
        airflow.unpause("retired")
        airflow.finish("plain", "keyed", "cosmos")
        assert {airflow.runs()[dag] for dag in ("plain", "keyed", "cosmos")} == {"success"}
        until(lambda: all(airflow.runs().get(dag) == "success" for dag in readers - broken))
        assert airflow.runs().keys() & readers == readers - broken
