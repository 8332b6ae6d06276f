from dbt_lineage_guard.model.airflow import Asset, AssetCondition
from dbt_lineage_guard.model.schedule import Dag
from tests.reconciler.writes import found
from tests.support import job


def scheduled_on(kind, *names):
    condition = AssetCondition(kind, parts=tuple(AssetCondition("asset", Asset(name)) for name in names))
    jobs = job("load", outlets=(Asset("fares_loaded"),)), job("r:start"), job("r:end", "start")
    return found(*jobs, dags=[Dag("r", condition=condition)])


def test_a_near_match_makes_it_an_error():
    assert scheduled_on("all", "fares_load") == [("broken-asset", "r:start", "error")]
    assert scheduled_on("all", "fares_loaded", "weather") == [("broken-asset", "r:start", "warning")]


def test_a_condition_that_can_be_met_is_no_fault():
    assert scheduled_on("all", "fares_loaded") == scheduled_on("any", "fares_loaded", "weather") == []
