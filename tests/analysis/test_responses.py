"""How an event crosses from one DAG to another."""

import networkx as nx
import pytest

from dbt_lineage_guard.analysis.atlas import Atlas, find_target
from dbt_lineage_guard.analysis.responses import respond
from dbt_lineage_guard.assembly.flows import flows_of
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.airflow import Asset, AssetCondition
from dbt_lineage_guard.model.flows import TaskTraits
from dbt_lineage_guard.model.pipeline import Dag, Trigger, Wait
from dbt_lineage_guard.reconciler.needs import graphs_of
from tests.support import job, pipeline

LOADED, OTHER = (AssetCondition("asset", Asset(name)) for name in ("loaded", "other"))
ESTATE = pipeline(
    job("a:load", writes="t", outlets=(LOADED.asset,)),
    job("a:start", "load", triggers=(Trigger("triggered"),)),
    job("a:other", outlets=(OTHER.asset,)),
    job("triggered:work"),
    job("both:work"),
    job("either:work"),
    job("sensing:wait", waits=(Wait("a", ("load",)),), role="sensor"),
    job("sensing:work", "wait"),
    job("soft:wait", waits=(Wait("a", ("load",)),), role="sensor"),
    job("guarded:wait", guards="t", role="sensor"),
    dags=[
        Dag("triggered"),
        Dag("both", condition=AssetCondition("all", parts=(LOADED, OTHER))),
        Dag("either", condition=AssetCondition("any", parts=(LOADED, OTHER))),
    ],
)


def effects(event):
    flows, traits = FlowGraph(flows_of(ESTATE, [])), {"soft:wait": TaskTraits(soft_fail=True)}
    atlas = Atlas(graphs_of(ESTATE), flows, [], {}, nx.DiGraph(), {}, [], traits, {})
    return respond(event, find_target("load", atlas), atlas).effects


def test_lateness_holds_all_that_waits():
    held = "a:start triggered:work both:work sensing:wait sensing:work soft:wait guarded:wait"
    assert effects("late") == dict.fromkeys(held.split(), "held")


@pytest.mark.parametrize("event", ["failed", "skipped"])
def test_without_a_success_sensors_give_up_and_dags_do_not_start(event):
    assert effects(event) == {
        "a:start": "skipped",
        "triggered:work": "not-started",
        "both:work": "not-started",
        "sensing:wait": "fails",
        "sensing:work": "skipped",
        "soft:wait": "skipped",
        "guarded:wait": "fails",
    }


def test_a_rerun_follows_triggers_and_assets_but_no_sensor():
    assert effects("rerun") == dict.fromkeys(["a:start", "either:work", "triggered:work"], "rerun")
