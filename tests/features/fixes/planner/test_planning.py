import random

import pytest
from msgspec.structs import replace

from dbt_lineage_guard.features.fixes import changes
from dbt_lineage_guard.features.fixes.planner import trial
from dbt_lineage_guard.features.fixes.planner.house import House
from dbt_lineage_guard.features.fixes.planner.planning import plan_fixes
from dbt_lineage_guard.features.fixes.planner.trial import harm_between, judge, judge_with
from dbt_lineage_guard.graphs.ordering import order_jobs
from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.airflow import Asset, AssetCondition, TaskTraits
from dbt_lineage_guard.model.schedule import Dag, Trigger, Wait
from dbt_lineage_guard.model.tables import Freshness, Table, View
from tests.support import DAY, HOUR, every, job, pipeline, relation


def planned(estate, **options):
    return plan_fixes(judge(estate, {}), {}, House(), **options)


def plan(*jobs, seconds=None, **details):
    return [(step.fix.kind, *step.fix.changes) for step in planned(pipeline(*jobs, **details), seconds=seconds)]


def state_with(steps, estate):
    return judge_with((step.fix for step in steps), estate, {})


def writing(name, table, kind, **details):
    return job(name, accesses=[Access(relation(table), "write", kind)], **details)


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
        changes.SensorTarget("w", ("b",), dates=changes.Dates(3 * HOUR)),
    )


def test_writers_in_one_mapped_group_get_one_sensor():
    mapped = {"instance_count": None, "traits": TaskTraits(mapped_group="g")}
    writers = job("w:g.a", writes="a", **mapped), job("w:g.b", writes="b", **mapped), job("w:other")
    dags = [Dag("w", clock=every(DAY, 2 * HOUR), groups={"g": ("g.a", "g.b")})]
    found = plan(*writers, job("x", reads="a"), job("y", reads="b"), dags=dags)
    assert [(sensor.target.group, sensor.before) for _, sensor in found] == [("g", ("x", "y"))]


def test_two_dags_that_read_each_other_are_a_choice():
    first, second = planned(pipeline(job("a:t", reads="b", writes="a"), job("b:t", reads="a", writes="b")))
    assert first.rules_out == (("need", "b:t", "db.s.a"),)
    assert second.rules_out == (("need", "a:t", "db.s.b"),)


def test_one_side_of_a_choice_lists_all_the_findings_that_it_closes():
    first, second = planned(pipeline(job("a:t", reads="b c", writes="a"), job("b:t", reads="a", writes="b c")))
    assert ([close.relation for close in first.closes], len(second.closes)) == (["db.s.b", "db.s.c"], 1)


def test_a_writer_that_runs_by_hand_does_not_hide_the_choice():
    jobs = job("a:t", reads="b", writes="a"), job("b:t", reads="a", writes="b"), job("manual:t", writes="a b")
    assert [bool(step.rules_out) for step in planned(pipeline(*jobs, dags=[Dag("manual")]))] == [True, True]


def test_the_wait_is_for_the_tests_where_a_table_has_some():
    jobs = (
        job("run", writes="t", dbt_verbs=("run",)),
        job("test", "run", dbt_tests=frozenset(["unique"])),
        job("read", reads="t"),
    )
    tables = {relation("t"): Table(blocking_tests=frozenset(["unique"]))}
    assert plan(*jobs, tables=tables) == [("edge", changes.AddEdge("d", "test", "read"))]
    assert plan(jobs[0], job("read", "run", "t"), tables=tables) == [("dbt-build", changes.UseDbtBuild("d", "run"))]


@pytest.mark.parametrize("detail", ["skips_seeds_or_snapshots", "has_unknown_selection"])
def test_dbt_build_is_not_offered_where_it_may_run_more_than_tests(detail):
    jobs = job("run", writes="t", dbt_verbs=("run",), **{detail: True}), job("read", "run", "t")
    tables = {relation("t"): Table(blocking_tests=frozenset(["unique"]))}
    assert "dbt-build" not in [kind for kind, _ in plan(*jobs, tables=tables)]


def test_a_build_does_not_wait_for_another_dag_whose_table_it_only_tests():
    tested = (Access(relation("t"), "inspect"),)
    build = replace(job("build", dbt_verbs=("build",), dbt_nodes=frozenset(["m"])), accesses=tested)
    test = replace(job("test", dbt_verbs=("test",)), accesses=tested)
    assert plan(job("w:load", writes="t"), build) == []
    assert [kind for kind, _ in plan(job("w:load", writes="t"), test)] == ["task-sensor"]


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
    assert sensor.target == changes.SensorTarget("w", group="g", may_skip=True)


def test_a_mistyped_sensor_gets_its_target_and_its_dates():
    jobs = job("w:load", writes="t"), job("wait", waits=(Wait("w", ("laod",)),)), job("read", "wait", "t")
    [(_, repair)] = plan(*jobs, dags=[Dag("d", clock=every(DAY, 5 * HOUR))])
    assert repair.new == changes.SensorTarget("w", ("load",), dates=changes.Dates(3 * HOUR))


def test_a_reader_is_not_skipped_along_with_its_writer():
    writer = job("load", writes="t", traits=TaskTraits(skips_itself=True))
    rule, edge = changes.SetTriggerRule("d", "read", "none_failed"), changes.AddEdge("d", "load", "read")
    assert plan(writer, job("read", reads="t")) == [("edge", rule, edge)]


def test_a_reader_waits_for_every_loader():
    loaders, edges = [writing(name, "t", "append") for name in "ab"], [changes.AddEdge("d", name, "r") for name in "ab"]
    assert set(plan(*loaders, job("r", reads="t"))) == {("edge", edge) for edge in edges}
    assert plan(*loaders, job("r", "a", "t")) == [("edge", edges[1])]


@pytest.mark.parametrize(
    ("kind", "edges"), [("empty", [("other", "load")]), ("amend", [("load", "other")]), ("replace", [])]
)
def test_two_writers_are_ordered_only_where_the_order_is_plain(kind, edges):
    found = plan(writing("load", "t", "append"), writing("other", "t", kind))
    assert found == [("edge", changes.AddEdge("d", *edge)) for edge in edges]


def test_work_that_is_only_started_is_waited_for_through_its_sensor():
    jobs = job("sync", writes="t", only_starts=True), job("done", "sync", finishes=("d:sync",)), job("read", reads="t")
    assert plan(*jobs) == [("edge", changes.AddEdge("d", "done", "read"))]


def test_a_dag_of_a_team_that_uses_assets_is_scheduled_on_them():
    first, second = Asset("a"), Asset("b")
    writers = job("w:a", writes="a", outlets=(first,)), job("w:b", "a", writes="b", outlets=(second,))
    assert plan(*writers, job("read", reads="a b")) == [
        ("asset-condition", changes.ScheduleOnAssets("d", ((second, "w:b"),)))
    ]
    # A sensor on the DAG needs its clock.
    kinds = [kind for kind, *_ in plan(*writers, job("read", reads="a", writes="c"), job("e:read", reads="c"))]
    assert kinds == ["task-sensor"] * 2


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
    return pipeline(*jobs, dags=dags, views=views, tables={relation("outside"): outside})


@pytest.mark.parametrize("seed", range(2))
def test_accepting_all_that_is_no_choice_keeps_its_promise_on_random_pipelines(seed):
    chance, kinds, choices = random.Random(seed), set(), 0
    for _ in range(100):
        estate = random_estate(chance)
        start, steps = judge(estate, {}), planned(estate)
        free = [step for step in steps if not step.rules_out]
        after = state_with(free, estate)
        assert harm_between(start, after) == [], estate
        assert {finding.id for finding in after.findings}.isdisjoint(found.id for step in free for found in step.closes)
        assert all(step.closes for step in steps)
        assert len({step.id for step in steps}) == len(steps)
        # Whatever part of them is accepted, no cycle or deadlock comes of it.
        part = state_with([step for step in free if chance.random() < 0.5], estate)
        assert not [finding for finding in harm_between(start, part) if finding.rule == "broken-sensor"]
        kinds.update(step.fix.kind for step in free)
        choices += len(steps) - len(free)
    assert kinds >= {"edge", "task-sensor", "table-sensor", "trigger-rule", "sensor-repair"}
    assert choices > 3


def layered_estate(chance, dags=6, jobs=25):
    """Each job reads the tables of jobs before it, in its own DAG and in others."""
    places = sorted((chance.randrange(dags), index) for index in range(jobs))
    return pipeline(
        *(
            job(
                f"g{dag}:{index}",
                after=" ".join(str(i) for d, i in places[:position] if d == dag and chance.random() < 0.3),
                reads=" ".join(f"t{i}" for _, i in places[:position] if chance.random() < 4 / jobs),
                writes=f"t{index}",
                trigger_rule="one_success" if index % 50 == 49 else "all_success",
            )
            for position, (dag, index) in enumerate(places)
        )
    )


@pytest.mark.parametrize("seed", range(6))
def test_every_gap_is_closed_and_no_fix_is_implied_by_the_others(seed):
    estate = layered_estate(random.Random(seed))
    steps, gaps = planned(estate), {found.id for found in judge(estate, {}).findings if found.severity != "info"}
    assert {finding.id for step in steps for finding in step.closes} == gaps
    for step in steps:
        with_its_own = state_with([other for other in steps if other.id in (step.id, *step.requires)], estate)
        assert {found.id for found in with_its_own.findings}.isdisjoint(found.id for found in step.closes)
        without_it = state_with([other for other in steps if other is not step], estate)
        assert any(finding.severity != "info" for finding in without_it.findings)


@pytest.mark.parametrize("dags", [20, 60])
def test_the_whole_is_judged_once_however_many_fixes_there_are(dags, monkeypatch):
    estate, sizes, reconcile = layered_estate(random.Random(1), dags, dags * 5), [], trial.reconcile
    start = judge(estate, {})

    def counting(graphs, levels):
        sizes.append(len(graphs.pipeline.dags))
        return reconcile(graphs, levels)

    monkeypatch.setattr(trial, "reconcile", counting)
    assert len(plan_fixes(start, {}, House())) > 2 * dags
    assert [size for size in sizes if size > 2] == [len(estate.dags)]


@pytest.mark.parametrize("seed", range(3))
def test_a_price_is_what_plan_shows_with_the_fix_made(seed):
    chance = random.Random(seed)
    estate, delays = layered_estate(chance), []
    seconds = {key: chance.randint(1, 90) for key in estate.jobs}
    for step in planned(estate, seconds=seconds):
        graphs, reader = [state_with(steps, estate).graphs for steps in ([], [step])], step.fix.downstream
        before, after = (order_jobs(graph.pipeline, graph.schedule, seconds).timetable for graph in graphs)
        delays.append(after.earliest_start[reader] - before.earliest_start[reader])
        assert step.price.seconds_later == delays[-1]
        assert step.price.steps_later == after.level[reader] - before.level[reader]
    assert any(delays)


def test_no_edge_brings_a_new_way_for_the_reader_to_be_skipped():
    branch = job("choose", skips_children=True)
    assert plan(branch, job("load", "choose", writes="t"), job("read", "choose", "t")) == []
    jobs = branch, job("chosen", "choose"), job("load", "chosen", writes="t"), job("read", "chosen", "t")
    assert plan(*jobs) == [("edge", changes.AddEdge("d", "load", "read"))]


def test_a_project_that_cosmos_splits_is_scheduled_on_the_uris_that_it_emits():
    writer = job("w:run", writes="t", traits=TaskTraits(asset_separator="/", asset_namespace="postgres://wh:5432"))
    [(_, schedule)] = plan(writer, job("read", reads="t"), tables={relation("t"): Table(kind="model")})
    assert [asset.uri for asset, _ in schedule.assets] == ["postgres://wh:5432/db/s/t"]


def test_a_reader_that_any_parent_can_start_gets_its_sensor_before_them_all():
    jobs = job("w:load", writes="t"), job("a"), job("b"), job("read", "a b", "t", trigger_rule="one_success")
    [(_, sensor)] = plan(*jobs)
    assert sensor.before == ("a", "b")


def test_a_sensor_that_a_branch_bypasses_gets_no_twin():
    bypassed = (
        job("choose", skips_children=True),
        job("skip", "choose"),
        job("wait", "choose", waits=(Wait("w", ("a",)),)),
    )
    assert plan(job("w:a", writes="t"), *bypassed, job("read", "skip wait", "t", trigger_rule="none_failed")) == []
