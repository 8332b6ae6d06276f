import random

import pytest
from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.planning import Planner
from dbt_lineage_guard.features.fixes.prices import Prices
from dbt_lineage_guard.graphs.ordering import order_jobs
from dbt_lineage_guard.model.airflow import Asset, AssetCondition
from dbt_lineage_guard.model.schedule import Dag, Trigger, Wait
from dbt_lineage_guard.model.tables import Freshness, Table, View
from tests.support import DAY, HOUR, every, job, pipeline, relation


def planner_for(*jobs, **details):
    return Planner(pipeline(*jobs, **details), {}, (), lambda _: True)


def plan(*jobs, **details):
    return [(step.fix.kind, *step.fix.changes) for step in planner_for(*jobs, **details).plan()]


def cron(step, offset):
    return replace(every(step, offset), cron=("CronTriggerTimetable", "0 0 * * *", "UTC"))


def test_an_edge_that_others_imply_is_left_out():
    jobs = job("a", writes="a"), job("b", reads="a", writes="b"), job("c", reads="a b")
    assert plan(*jobs) == [("edge", changes.AddEdge("d", "a", "b")), ("edge", changes.AddEdge("d", "b", "c"))]


def test_readers_share_one_sensor_on_the_last_writer_that_they_need():
    jobs = (
        job("w:a", writes="a"),
        job("w:b", "a", writes="b"),
        job("x", reads="a b"),
        job("y", reads="b"),
        job("z", "x", "b"),
    )
    [(kind, sensor)] = plan(*jobs, dags=[Dag("d", clock=every(DAY, 5 * HOUR))])
    assert (kind, sensor.before, sensor.target) == (
        "task-sensor",
        ("x", "y"),
        changes.SensorTarget("w", ("b",), None, 3 * HOUR),
    )


def test_two_dags_that_read_each_other_are_a_choice():
    first, second = planner_for(job("a:t", reads="b", writes="a"), job("b:t", reads="a", writes="b")).plan()
    assert first.rules_out == (("need", "b:t", "db.s.a"),)
    assert second.rules_out == (("need", "a:t", "db.s.b"),)


def test_one_side_of_a_choice_lists_all_the_findings_that_it_closes():
    first, second = planner_for(job("a:t", reads="b c", writes="a"), job("b:t", reads="a", writes="b c")).plan()
    assert ([close.relation for close in first.closes], len(second.closes)) == (["db.s.b", "db.s.c"], 1)


def test_a_writer_that_runs_by_hand_does_not_hide_the_choice():
    jobs = job("a:t", reads="b", writes="a"), job("b:t", reads="a", writes="b"), job("manual:t", writes="a b")
    assert [bool(step.rules_out) for step in planner_for(*jobs, dags=[Dag("manual")]).plan()] == [True, True]


def test_the_wait_is_for_the_tests_where_a_table_has_some():
    jobs = (
        job("run", writes="t", dbt_verbs=("run",)),
        job("test", "run", dbt_tests=frozenset(["unique"])),
        job("read", reads="t"),
    )
    tables = {relation("t"): Table(blocking_tests=frozenset(["unique"]))}
    assert plan(*jobs, tables=tables) == [("edge", changes.AddEdge("d", "test", "read"))]
    assert plan(jobs[0], job("read", "run", "t"), tables=tables) == [("dbt-build", changes.UseDbtBuild("d", "run"))]


def test_a_triggered_writer_is_waited_for_through_its_trigger():
    jobs = job("go", triggers=(Trigger("w"),)), job("w:load", writes="t")
    wait = changes.WaitForCompletion("d", "go")
    assert plan(*jobs, job("read", "go", "t"), dags=[Dag("w")]) == [("trigger-wait", wait)]
    assert plan(*jobs, job("read", reads="t"), dags=[Dag("w")]) == [
        ("trigger-wait", wait, changes.AddEdge("d", "go", "read"))
    ]


def test_a_mapped_writer_is_waited_for_through_its_group():
    writer = Dag("w", clock=every(DAY, 2 * HOUR), groups={"g": ("g.load",)})
    [(_, sensor)] = plan(job("w:g.load", writes="t", instance_count=None), job("read", reads="t"), dags=[writer])
    assert sensor.target == changes.SensorTarget("w", group="g")


def test_a_mistyped_sensor_gets_its_target_and_its_dates():
    jobs = job("w:load", writes="t"), job("wait", waits=(Wait("w", ("laod",)),)), job("read", "wait", "t")
    [(_, repair)] = plan(*jobs, dags=[Dag("d", clock=every(DAY, 5 * HOUR))])
    assert repair.new == changes.SensorTarget("w", ("load",), None, 3 * HOUR)


def random_estate(chance):
    names = [f"g{number}" for number in range(chance.randint(1, 4))]
    tables, clocks = [f"t{number}" for number in range(7)], [cron(DAY, HOUR), cron(DAY, 6 * HOUR), cron(7 * DAY, HOUR)]
    by_asset = AssetCondition("asset", Asset("a"))
    dags = [
        chance.choice([*(Dag(name, clock=clock) for clock in clocks * 2), Dag(name), Dag(name, condition=by_asset)])
        for name in names
    ]
    jobs = [
        job(
            f"{name}:{index}",
            after=" ".join(str(parent) for parent in range(index) if chance.random() < 0.3),
            reads=" ".join(chance.sample([*tables, "view", "outside"], chance.randint(0, 2))),
            writes=" ".join(chance.sample(tables, chance.randint(0, 1))),
            trigger_rule=chance.choice(["all_success"] * 6 + ["one_success", "all_done", "none_failed"]),
            triggers=(Trigger(chance.choice(names)),) * (chance.random() < 0.1),
            outlets=(Asset("a"),) * (chance.random() < 0.1),
            waits=(Wait(chance.choice(names), ("0",)),) * (chance.random() < 0.08),
            operator="Operator",
        )
        for name in names
        for index in range(chance.randint(1, 4))
    ]
    outside = Table(expects_freshness=True, freshness=Freshness("wh", "duckdb", "at", HOUR))
    views = {relation("view"): View(tuple(map(relation, chance.sample(tables, 2))))}
    return planner_for(*jobs, dags=dags, views=views, tables={relation("outside"): outside})


@pytest.mark.parametrize("few_gaps", [100, 0], ids=["one by one", "in bulk"])
def test_accepting_all_that_is_no_choice_keeps_its_promise_on_random_pipelines(few_gaps):
    chance, kinds, choices = random.Random(11), set(), 0
    for _ in range(250):
        planner = random_estate(chance)
        planned = planner.plan(few_gaps)
        free = [step for step in planned if not step.rules_out]
        after = planner.state_with(step.fix for step in free)
        serious = {finding.id for finding in after.findings if finding.severity != "info"}
        assert serious <= {finding.id for finding in planner.start.findings}, planner.start.graphs.pipeline
        assert {finding.id for finding in after.findings}.isdisjoint(
            finding.id for step in free for finding in step.closes
        )
        assert all(step.closes for step in planned)
        assert len({step.id for step in planned}) == len(planned)
        # Whatever part of them is accepted, no cycle or deadlock comes of it.
        part = planner.state_with(step.fix for step in free if chance.random() < 0.5)
        assert not [finding for finding in planner.harm(planner.start, part) if finding.rule == "broken-sensor"]
        kinds.update(step.fix.kind for step in free)
        choices += len(planned) - len(free)
    assert kinds >= {
        "edge",
        "task-sensor",
        "table-sensor",
        "trigger-wait",
        "trigger-rule",
        "asset-condition",
        "sensor-repair",
    }
    assert choices > 10


def layered_estate(chance):
    """Each job reads the tables of jobs before it, in its own DAG and in others."""
    places = sorted((chance.randrange(6), index) for index in range(25))
    jobs = [
        job(
            f"g{dag}:{index}",
            after=" ".join(str(i) for d, i in places[:position] if d == dag and chance.random() < 0.3),
            reads=" ".join(f"t{i}" for _, i in places[:position] if chance.random() < 0.15),
            writes=f"t{index}",
            operator="Operator",
        )
        for position, (dag, index) in enumerate(places)
    ]
    return planner_for(*jobs)


@pytest.mark.parametrize("seed", range(8))
def test_fixes_chosen_in_bulk_are_as_few_and_each_keeps_its_own_promise(seed):
    planner = layered_estate(random.Random(seed))
    planned, gaps = planner.plan(0), {finding.id for finding in planner.start.findings if finding.severity != "info"}
    assert len(planned) == len(planner.plan(1000))
    assert {finding.id for step in planned for finding in step.closes} == gaps
    for step in planned:
        after = planner.state_with(other.fix for other in planned if other.id in (step.id, *step.requires))
        assert {finding.id for finding in after.findings}.isdisjoint(finding.id for finding in step.closes)


@pytest.mark.parametrize("seed", range(4))
def test_a_price_is_what_plan_shows_with_the_fix_made(seed):
    chance = random.Random(seed)
    planner = layered_estate(chance)
    seconds = {key: chance.randint(1, 90) for key in planner.start.graphs.pipeline.jobs}
    prices, delays = Prices(planner, seconds), []
    for fix in (step.fix for step in planner.plan(0)):
        graphs = [state.graphs for state in (planner.start, planner.state_with([fix]))]
        before, after = (order_jobs(graph.pipeline, graph.schedule, seconds).timetable for graph in graphs)
        delays.append(after.earliest_start[fix.downstream] - before.earliest_start[fix.downstream])
        price = prices.of(fix)
        assert price.seconds_later == delays[-1]
        assert price.steps_later == after.level[fix.downstream] - before.level[fix.downstream]
    assert any(delays)
