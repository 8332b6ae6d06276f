import pytest

from dbt_lineage_guard.model.airflow import Asset, AssetCondition
from dbt_lineage_guard.model.schedule import Dag, Trigger, Wait
from dbt_lineage_guard.model.tables import Table, View
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from tests.support import DAILY, DAY, HOUR, every, job, pipeline, relation

T = relation("t")


def found(*jobs, levels=None, **details):
    findings = reconcile(graphs_of(pipeline(*jobs, **details)), {"order-only-edge": "off", **(levels or {})})
    return [(finding.rule, finding.job, finding.severity) for finding in findings]


def when(kind, *names):
    return AssetCondition(kind, parts=tuple(AssetCondition("asset", Asset(name)) for name in names))


@pytest.mark.parametrize(
    ("reader", "writer", "timing", "severity"),
    [
        (DAILY, DAILY, "same-tick", "error"),
        (every(7 * DAY, 2 * HOUR), DAILY, "same-tick", "error"),
        (DAILY, every(DAY, 9 * HOUR), "clock-only", "error"),
        (every(HOUR), DAILY, "other-cadence", "warning"),
        (None, DAILY, "on-demand", "info"),
        (DAILY, None, "on-demand", "info"),
    ],
)
def test_timing_decides_severity(reader, writer, timing, severity):
    estate = pipeline(
        job("r:a", reads="t"), job("w:a", writes="t"), dags=[Dag("r", clock=reader), Dag("w", clock=writer)]
    )
    [finding] = reconcile(graphs_of(estate), {})
    assert (finding.rule, finding.timing, finding.severity) == ("missing-dependency", timing, severity)


def test_a_writer_after_the_reader_is_left_out_of_the_timing():
    jobs = job("read", reads="t"), job("again", after="read", writes="t"), job("w:load", writes="t")
    assert found(*jobs, dags=[Dag("w", clock=every(30 * DAY))]) == [("missing-dependency", "d:read", "warning")]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (Table(), ("unknown-producer", "warning")),
        (Table(team="Mine"), ("unknown-producer", "warning")),
        (Table(team="theirs"), ("undeclared-cross-team-read", "error")),
        (Table(team="theirs", expects_freshness=True), ("unguarded-external", "warning")),
        (Table(team="theirs", node="model.p.t", kind="model"), ("unscheduled-model", "warning")),
        (Table(team="theirs", static=True), None),
        (Table(node="seed.p.t", kind="seed"), None),
    ],
)
def test_a_table_with_no_writer(table, expected):
    findings = found(job("read", reads="t", owner_team="mine, yours"), tables={T: table})
    assert [(rule, severity) for rule, _, severity in findings] == [expected] * bool(expected)


def test_an_unknown_selection_softens_unscheduled_model_only_if_it_is_scheduled():
    jobs = job("read", reads="t"), job("x:dbt", has_unknown_selection=True)
    tables = {T: Table(node="model.p.t", kind="model")}
    assert found(*jobs, tables=tables) == [("unscheduled-model", "d:read", "info")]
    assert found(*jobs, tables=tables, dags=[Dag("x")]) == [("unscheduled-model", "d:read", "warning")]


def test_a_guard_counts_through_a_view_and_only_if_it_succeeded():
    jobs = job("wait", guards="v"), job("sure", "wait", "t"), job("anyway", "wait", "t", trigger_rule="all_done")
    details = {"views": {relation("v"): View((T,))}, "tables": {T: Table(expects_freshness=True)}}
    assert found(*jobs, **details) == [("unguarded-external", "d:anyway", "warning")]


def test_a_wildcard_is_met_by_the_writer_of_a_shard():
    jobs = job("load", writes="events_1"), job("after", "load", "events_*"), job("beside", reads="events_*")
    assert found(*jobs) == [("missing-dependency", "d:beside", "error")]


def test_a_long_chain_of_views_and_a_cycle_are_both_looked_through():
    views = {relation(f"v{n}"): View((relation(f"v{(n + 1) % 2000}"),)) for n in range(2000)}
    views[relation("v1999")] = View((relation("v0"), T))
    findings = found(job("read", reads="v0"), job("load", writes="t"), views=views)
    assert findings == [("missing-dependency", "d:read", "error"), ("unknown-lineage", "d:read", "info")]


def test_a_manual_producer_does_not_weaken_a_scheduled_one():
    jobs = (
        job("load", writes="t", outlets=(Asset("a"),)),
        job("other:emit", outlets=(Asset("a"),)),
        job("r:read", reads="t"),
    )
    reader = Dag("r", condition=when("all", "a"))
    assert found(*jobs, dags=[reader, Dag("other")]) == []
    assert found(*jobs, dags=[reader]) == [("weak-dependency", "r:read", "warning")]


def test_a_cycle_of_triggers_does_not_order_a_dag_against_itself():
    jobs = (
        job("a:load", writes="t"),
        job("a:go", "load", triggers=(Trigger("b"),)),
        job("b:read", reads="t"),
        job("b:go", "read", triggers=(Trigger("a"),)),
    )
    assert found(*jobs, dags=[Dag("b")]) == []


def test_two_dags_that_wait_for_each_other_deadlock_unless_one_looks_back():
    def estate(delta):
        return (
            job("a:wait", waits=(Wait("b", ("work",), delta_seconds=delta),)),
            job("a:work", "wait"),
            job("b:wait", waits=(Wait("a", ("work",), delta_seconds=3 * HOUR),)),
            job("b:work", "wait"),
        )

    later = [Dag("b", clock=every(DAY, 5 * HOUR))]
    assert found(*estate(-3 * HOUR), dags=later) == [("broken-sensor", f"{dag}:wait", "error") for dag in "ab"]
    assert found(*estate(21 * HOUR), dags=later) == []


def test_a_broken_sensor_hides_only_the_needs_that_it_was_meant_for():
    jobs = (
        job("w:load", writes="t"),
        job("x:load", writes="u"),
        job("wait", waits=(Wait("w", ("load",), delta_seconds=HOUR),)),
        job("read", "wait", "t u"),
    )
    findings = reconcile(graphs_of(pipeline(*jobs)), {})
    assert [(finding.rule, finding.relation) for finding in findings] == [
        ("missing-dependency", "db.s.u"),
        ("broken-sensor", None),
    ]
    assert "needs no execution_delta" in findings[1].message


def test_a_sensor_that_times_out_before_its_run_starts_is_broken():
    def estate(timeout):
        return job("w:load"), job(
            "wait", waits=(Wait("w", ("load",), delta_seconds=-3 * HOUR, timeout_seconds=timeout),)
        )

    later = [Dag("w", clock=every(DAY, 5 * HOUR))]
    assert found(*estate(HOUR), dags=later) == [("broken-sensor", "d:wait", "error")]
    assert found(*estate(DAY), dags=later) == []


def test_rules_can_be_given_another_level():
    assert found(job("read", reads="t"), levels={"unknown-producer": "error"}) == [
        ("unknown-producer", "d:read", "error")
    ]
    assert found(job("read", reads="t"), levels={"unknown-producer": "off"}) == []


def test_an_id_depends_only_on_rule_job_and_relation():
    def ids(*jobs):
        return [finding.id for finding in reconcile(graphs_of(pipeline(*jobs)), {})]

    plain = ids(job("read", reads="t"), job("load", writes="t"))
    assert plain == ids(job("read", reads="t"), job("w:other", writes="t"))
    assert plain != ids(job("read", reads="u"), job("load", writes="u"))
