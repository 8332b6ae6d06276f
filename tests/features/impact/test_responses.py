"""How an event crosses from one DAG to another."""

import networkx as nx
import pytest

from dbt_lineage_guard.features.impact.comparison import impact_of
from dbt_lineage_guard.features.impact.index import ImpactGraphs, find_target
from dbt_lineage_guard.features.impact.responses import respond
from dbt_lineage_guard.features.impact.spread import downstream
from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.airflow import Asset, AssetCondition
from dbt_lineage_guard.model.schedule import AwaitedStates, Dag, Trigger, Wait
from dbt_lineage_guard.project.flows import flows_of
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
    job("soft:wait", waits=(Wait("a", ("load",)),), role="sensor", soft_fail=True),
    job("guarded:wait", guards="t", role="sensor"),
    dags=[
        Dag("triggered"),
        Dag("both", condition=AssetCondition("all", parts=(LOADED, OTHER))),
        Dag("either", condition=AssetCondition("any", parts=(LOADED, OTHER))),
    ],
)


def impact_graphs_of(estate):
    flows = FlowGraph(flows_of(estate, []), estate.tables)
    return ImpactGraphs(graphs_of(estate), flows, [], {}, nx.DiGraph(), {}, [], {}, None)


def effects(event):
    impact_graphs = impact_graphs_of(ESTATE)
    return respond(event, find_target("load", impact_graphs), impact_graphs).effects


def impact(event, typed, *jobs):
    impact_graphs = impact_graphs_of(pipeline(*jobs))
    target = find_target(typed, impact_graphs)
    return impact_of(event, target, downstream(target, impact_graphs), impact_graphs)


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


@pytest.mark.parametrize(("role", "state"), [("sensor", "delayed"), ("work", "not-built")])
def test_late_data_delays_what_a_sensor_guards_and_stops_what_a_check_does(role, state):
    result = impact("late", "t", job("guard", guards="t", role=role), job("read", "guard", reads="t", writes="u"))
    assert {detail.relation: detail.state for detail in result.data.relation_details}["db.s.u"] == state


def test_a_job_that_is_missed_behind_a_broken_sensor_comes_with_a_caution():
    wait, load = job("wait", waits=(Wait("w", ("laod",)),), role="sensor"), job("w:load", writes="t")
    assert "d:wait" in impact("late", "t", load, wait, job("read", "wait", reads="t")).cautions[0]
    assert impact("late", "t", load, wait, job("read", reads="t")).cautions == ()


@pytest.mark.parametrize(
    ("states", "effect"),
    [
        ({"allowed": ("success", "failed")}, None),
        ({"allowed": ("success", "failed"), "failed": ("failed",)}, "fails"),
        ({"skipped": ("failed",)}, "skipped"),
        ({"skipped": ("failed",), "heeds_only_all": True}, "fails"),
    ],
)
def test_a_sensors_states_decide_in_airflows_order(states, effect):
    wait = job("wait", waits=(Wait("a", ("load", "other"), states=AwaitedStates(**states)),), role="sensor")
    impact_graphs = impact_graphs_of(pipeline(job("a:load"), job("a:other"), wait))
    assert respond("failed", find_target("load", impact_graphs), impact_graphs).effects.get("d:wait") == effect
