"""What counts as a wait, on small pipelines in memory."""

import pytest

from dbt_lineage_guard.graphs.schedule import schedule_of
from dbt_lineage_guard.model.airflow import Asset, AssetCondition, TaskTraits
from dbt_lineage_guard.model.schedule import AwaitedStates, Dag, Trigger, Wait
from dbt_lineage_guard.model.tables import CheckedSource, Table
from tests.support import DAY, HOUR, every, job, pipeline, relation

LOADED = AssetCondition("asset", Asset("loaded"))


def schedule(*jobs, **details):
    return schedule_of(pipeline(*jobs, **details))


def branch(name, *choices):
    return job(name, skips_children=True, traits=TaskTraits(choices=tuple(tuple(choice.split()) for choice in choices)))


@pytest.mark.parametrize("may_skip", [False, True])
def test_none_failed_is_weak_only_behind_a_task_that_can_be_skipped(may_skip):
    found = schedule(
        job("load", writes="t"),
        job("other", traits=TaskTraits(skips_itself=may_skip)),
        job("middle", "load other"),
        job("read", "middle", "t", trigger_rule="none_failed"),
    )
    assert found.precedence.succeeded_before("d:load", "d:read") != may_skip
    assert found.precedence.can_be_skipped("d:middle") == may_skip
    link = found.weak_link("d:load", "d:read")
    reason = "d:read has the trigger rule none_failed, and middle can be skipped without waiting for d:load to succeed"
    assert link == (("d:read", reason) if may_skip else None)


def test_a_whole_side_of_a_branch_is_over_once_a_part_of_it_is_skipped():
    found = schedule(
        branch("choose", "begin", "nothing"),
        *(job(name, "choose", writes=name) for name in ("begin", "nothing")),
        *(job(name, "begin", writes=name) for name in ("north", "south")),
        job("end", "north south"),
        job("read", "end nothing", "north", trigger_rule="none_failed"),
    )
    assert found.precedence.unfailed_before("d:north", "d:read")
    assert not found.precedence.succeeded_before("d:north", "d:read")
    assert found.may_overlap("d:north", "d:south")
    assert not found.may_overlap("d:north", "d:nothing")
    assert not found.precedence.is_over_before("d:north", "d:nothing")


@pytest.mark.parametrize(("rule", "is_proved"), [("all_success", True), ("all_done", False)])
def test_a_runs_success_proves_a_tasks_where_the_last_tasks_imply_it(rule, is_proved):
    found = schedule(
        job("w:load", writes="t"),
        job("w:end", "load", trigger_rule=rule),
        job("wait", waits=(Wait("w"),)),
        job("read", "wait", "t"),
        job("x:start", triggers=(Trigger("w", waits=True),)),
        job("x:read", "start", "t"),
    )
    for reader in ("d:read", "x:read"):
        assert found.precedence.is_over_before("w:load", reader)
        assert found.precedence.succeeded_before("w:load", reader) == is_proved
    assert is_proved or "the whole of w" in found.weak_link("w:load", "d:read", failure=True).reason


@pytest.mark.parametrize(
    ("states", "is_over", "is_unfailed"),
    [
        (AwaitedStates(("success", "skipped")), True, True),
        (AwaitedStates(("success", "failed")), True, False),
        (AwaitedStates(("success", "failed"), failed=("failed",)), True, True),
        (AwaitedStates(("success", "queued")), False, False),
    ],
)
def test_a_sensor_proves_only_what_its_states_do(states, is_over, is_unfailed):
    wait = job("wait", waits=(Wait("w", ("load",), states=states),))
    found = schedule(job("w:load", writes="t"), wait, job("read", "wait", "t"))
    assert found.precedence.is_over_before("w:load", "d:read") == is_over
    assert found.precedence.unfailed_before("w:load", "d:read") == is_unfailed
    assert is_unfailed or "d:wait accepts the state" in found.weak_link("w:load", "d:read", failure=True).reason


def test_started_work_is_over_only_after_its_own_sensor():
    found = schedule(
        job("sync", writes="t", only_starts=True),
        job("done", "sync", finishes=("d:sync",)),
        job("hasty", "sync", "t"),
        job("patient", "done", "t"),
    )
    assert found.precedence.succeeded_before("d:sync", "d:patient")
    assert found.weak_link("d:sync", "d:hasty").job == "d:sync"
    assert found.may_overlap("d:sync", "d:hasty")


def test_in_a_mapped_group_an_outlet_follows_only_one_instance_of_its_parent():
    mapped = {"instance_count": None, "traits": TaskTraits(mapped_group="g")}
    found = schedule(
        job("before", writes="b"),
        job("load", "before", writes="t", **mapped),
        job("emit", "load", "t", outlets=(LOADED.asset,), **mapped),
        job("r:read", reads="t b"),
        dags=[Dag("r", condition=LOADED)],
    )
    assert found.precedence.is_over_before("d:load", "d:emit")
    assert found.precedence.is_over_before("d:before", "r:read")
    assert "is mapped" in found.weak_link("d:load", "r:read").reason


@pytest.mark.parametrize(
    ("other", "overlaps"),
    [(Dag("o", clock=every(HOUR)), True), (Dag("o", clock=every(DAY, 9 * HOUR)), False), (Dag("o"), False)],
)
def test_jobs_of_two_dags_overlap_only_on_a_shared_tick(other, overlaps):
    assert schedule(job("a", writes="t"), job("o:b", writes="t"), dags=[other]).may_overlap("d:a", "o:b") == overlaps


def test_a_need_is_laid_to_a_broken_sensor_only_if_its_repair_would_meet_it():
    found = schedule(
        job("w:load", writes="t"),
        job("wait", waits=(Wait("w", ("load",), delta_seconds=HOUR),)),
        job("other"),
        job("sure", "wait", "t"),
        job("hasty", "wait other", "t", trigger_rule="one_success"),
    )
    assert [found.broken_sensor_for("w:load", f"d:{task}") for task in ("sure", "hasty")] == ["d:wait", None]


def test_a_sensor_with_unknown_dates_is_named_where_the_order_rests_on_it():
    found = schedule(
        job("w:load", writes="t"),
        job("vague", waits=(Wait("w", ("load",), dates="unknown"),)),
        job("exact", waits=(Wait("w", ("load",)),)),
        job("one", "vague", "t"),
        job("both", "vague exact", "t"),
    )
    assert [found.trusted_sensor_for("w:load", f"d:{task}") for task in ("one", "both")] == ["d:vague", None]


def test_a_group_with_a_failure_handler_never_passes():
    jobs = job("w:load"), job("w:alert", "load", trigger_rule="one_failed"), job("wait", waits=(Wait("w", group="g"),))
    [verdict] = schedule(*jobs, dags=[Dag("w", clock=every(DAY, 2 * HOUR), groups={"g": ("alert", "load")})]).verdicts
    assert "alert is skipped unless something goes wrong" in verdict.fault.reason


@pytest.mark.parametrize(("error_after", "why"), [(None, "only warns"), (6 * HOUR, None), (DAY, "previous load")])
def test_a_freshness_check_guards_only_if_the_previous_load_fails_it(error_after, why):
    source = CheckedSource("source:s.t", None, (), only_warns=not error_after, error_after=error_after)
    jobs = job("w:load", writes="t"), job("check", guards="t", dbt_verbs=("freshness",)), job("sensor", guards="t")
    found = schedule(*jobs, tables={relation("t"): Table(checked_source=source)})
    reason = found.why_guard_fails("d:check", relation("t"), ["w:load"])
    assert why in reason if why else reason is None
    assert found.why_guard_fails("d:sensor", relation("t"), ["w:load"]) is None


@pytest.mark.parametrize(
    ("awaited", "emitted", "severity"),
    [
        (Asset("orders", ""), Asset("orders", "s3://lake/orders"), None),
        (Asset("orders", "orders"), Asset("orders", "s3://lake/orders"), "error"),
        (Asset(uri="s3://lake/Orders/"), Asset(uri="s3://lake/orders"), "error"),
        (Asset(uri="postgres://db/shop/main/t"), Asset(uri="postgres://db:5432/shop/main/t"), "error"),
        (Asset(uri="s3://lake/warehouse/daily/users"), Asset(uri="s3://lake/warehouse/daily/orders"), "warning"),
        (Asset(uri="orders_of_2024"), Asset(uri="orders_of_2025"), "warning"),
        (Asset(uri="s3://lake/orders/eu"), Asset(uri="s3://lake/orders"), "warning"),
    ],
)
def test_an_asset_that_nothing_emits_is_an_error_only_beside_a_near_match(awaited, emitted, severity):
    reader = Dag("r", condition=AssetCondition("asset", awaited))
    faults = schedule(job("load", outlets=(emitted,)), job("r:read"), dags=[reader]).asset_faults
    assert [fault.severity for fault in faults] == [severity] * bool(severity)


def test_a_condition_is_broken_only_if_no_way_can_meet_it():
    def faults(kind, **details):
        reader = Dag("r", condition=AssetCondition(kind, parts=(LOADED, AssetCondition("asset", Asset("gone")))))
        found = schedule(job("load", outlets=(LOADED.asset,), **details), job("r:read"), dags=[reader])
        return [fault.asset.name for fault in found.asset_faults]

    assert (faults("all"), faults("any"), faults("all", has_unknown_outlets=True)) == (["gone"], [], [])
