import pytest

from dbt_lineage_guard.model.schedule import AwaitedStates, Wait
from tests.reconciler.writes import findings_in, found, writer
from tests.support import job

LOAD = writer("load", "replace")
WARNING = [("reads-after-failure", "d:read", "warning")]


def test_all_done_anywhere_on_the_way_lets_a_failure_through():
    [finding] = findings_in(LOAD, job("join", "load", trigger_rule="all_done"), job("read", "join", "t"))
    assert finding.rule == "reads-after-failure"
    assert "d:join" in finding.message


@pytest.mark.parametrize("rule", ["all_success", "none_failed", "all_failed", "one_failed"])
def test_a_rule_that_stops_at_a_failure_or_asks_for_one_is_no_fault(rule):
    assert found(LOAD, job("read", "load", "t", trigger_rule=rule)) == []


def test_a_sensor_that_accepts_a_failure():
    sensor = job("wait", waits=(Wait("w", ("load",), states=AwaitedStates(("success", "failed"))),))
    assert found(writer("w:load", "replace"), sensor, job("read", "wait", "t")) == WARNING


def test_a_dag_s_success_proves_a_task_s_only_if_its_leaves_do():
    reader = job("wait", waits=(Wait("w"),)), job("read", "wait", "t")
    assert found(writer("w:load", "replace"), job("w:end", "load"), *reader) == []
    assert found(writer("w:load", "replace"), job("w:end", "load", trigger_rule="all_done"), *reader) == WARNING


def test_a_write_of_an_unknown_kind_causes_nothing():
    assert found(writer("load", "unknown"), job("read", "load", "t", trigger_rule="all_done")) == []
