import pytest
from msgspec.structs import replace

from dbt_lineage_guard.graphs.flows import FlowGraph
from dbt_lineage_guard.model.airflow import Location
from dbt_lineage_guard.model.evidence import Record
from dbt_lineage_guard.model.flows import Exposure
from dbt_lineage_guard.model.schedule import Dag, Wait
from dbt_lineage_guard.model.tables import Table
from dbt_lineage_guard.model.unknowns import Unknown
from dbt_lineage_guard.project.flows import flows_of
from dbt_lineage_guard.reconciler.causes import causes_of
from dbt_lineage_guard.reconciler.downstream import Downstream
from dbt_lineage_guard.reconciler.needs import graphs_of
from dbt_lineage_guard.reconciler.reconcile import reconcile
from tests.support import DAY, HOUR, every, job, pipeline, relation


def causes(*jobs, exposures=(), **details):
    graphs = graphs_of(pipeline(*jobs, **details))
    findings = reconcile(graphs, {"order-only-edge": "off"})
    downstream = Downstream(FlowGraph(flows_of(graphs.pipeline, ()), {}), exposures, graphs)
    found = causes_of(findings, graphs, downstream.reach_of)
    assert sorted(key for cause in found for key in cause.findings) == sorted(finding.id for finding in findings)
    return found


def test_a_pair_of_dags_is_one_cause_whose_id_outlasts_its_findings():
    load = job("w:load", writes="t u", seconds=2400)
    [both] = causes(load, job("r:a", reads="t u"), job("r:b", reads="t"))
    [one] = causes(load, job("r:c", reads="u"))
    assert (len(both.findings), both.id) == (3, one.id)
    assert both.effect == "Wednesday 02:00 UTC: both DAGs start, and load takes about 40m."


def test_a_cause_names_the_daily_writer_and_not_the_weekly_one():
    jobs = job("a_weekly:load", writes="t"), job("w:load", writes="t"), job("r:read", reads="t")
    assert [cause.edit for cause in causes(*jobs, dags=[Dag("a_weekly", clock=every(7 * DAY))])] == [
        "Make r wait for w."
    ]


def test_pairs_that_one_wait_settles_are_one_cause():
    jobs = [job("raw:load", writes="t"), job("mart:wait", waits=(Wait("raw", ("load",)),), role="sensor")]
    jobs += [job("mart:build", "wait", "t", "u"), job("other:load", writes="v"), job("r:read", reads="t u v")]
    assert sorted((len(cause.findings), cause.edit) for cause in causes(*jobs)) == [
        (1, "Make r wait for other."),
        (2, "Make r wait for mart, which comes after raw."),
    ]


def test_a_wait_for_a_job_before_the_sensor_settles_no_other_pair():
    jobs = [job("raw:load", writes="t"), job("mart:wait", "build", waits=(Wait("raw", ("load",)),), role="sensor")]
    assert len(causes(*jobs, job("mart:build", writes="u"), job("r:read", reads="t u"))) == 2


@pytest.mark.parametrize(("count", "sizes"), [(9, [1] * 9), (10, [10])])
def test_a_dag_that_waits_for_none_of_many_is_one_cause_with_the_closest_of_them(count, sizes):
    writers = [job(f"w{hour}:load", writes=f"t{hour}") for hour in range(count)]
    dags = [Dag("r", clock=every(DAY, count * HOUR)), *(Dag(f"w{h}", clock=every(DAY, h * HOUR)) for h in range(count))]
    found = causes(*writers, job("r:read", reads=" ".join(f"t{hour}" for hour in range(count))), dags=dags)
    assert [len(cause.findings) for cause in found] == sizes
    assert found[0].effect.endswith(f"r starts 1h after w{count - 1}.")


def test_causes_are_ranked_by_stale_reads_then_head_start_then_what_is_downstream():
    hours = {"stale": 12, "close": 3, "wide": 9, "narrow": 9}
    readers = [job(f"{dag}:read", reads="t", writes=dag) for dag in hours]
    ranked = causes(
        job("w:load", writes="t"),
        *readers,
        job("wide:more", "read", "wide", "further"),
        dags=[Dag(dag, clock=every(DAY, hour * HOUR)) for dag, hour in hours.items()],
        records={"stale:read": {"db.s.t": Record(10, 1)}},
        exposures=[Exposure("board", None, (relation("further"),))],
    )
    assert [cause.summary.split()[0] for cause in ranked] == list(hours)
    assert (ranked[2].downstream_tables, ranked[2].exposures, ranked[3].downstream_tables) == (2, ("board",), 1)
    assert ranked[1].effect == "Wednesday 03:00 UTC: close starts 1h after w."


def test_one_line_of_a_factory_is_one_cause():
    def dag(name, line):
        join = job(f"{name}:join", "load other", trigger_rule="one_success", location=Location("factory.py", line))
        return job(f"{name}:load", writes=name), job(f"{name}:other"), join, job(f"{name}:read", "join", name)

    found = causes(*dag("a", 7), *dag("b", 7), *dag("c", 30))
    assert [(len(cause.findings), cause.location.line) for cause in found] == [(2, 7), (1, 30)]


def test_tables_with_no_writer_are_grouped_by_origin_and_dbt_s_own_schema_comes_first():
    tables = {relation("mart.kept"): Table(node="model.p.kept"), relation("raw.c"): Table(source="crm")}
    opaque = job("fetch", unknowns=(Unknown("not-followed", "it runs a container"),))
    found = causes(opaque, job("gate", "fetch"), job("read", "gate", "raw.a raw.b raw.c mart.gone"), tables=tables)
    assert [(cause.summary, len(cause.findings)) for cause in found[:3]] == [
        ("tables in db.mart, where dbt builds, have no model", 1),
        ("no known job writes tables of db.raw", 2),
        ("no known job writes tables of the source crm", 1),
    ]
    assert found[1].edit.startswith("d:fetch comes just before")


def test_an_unknown_job_that_names_the_table_is_proposed_with_its_entry():
    opaque = job("w:sync", unknowns=(Unknown("not-followed", "it runs a container", words=frozenset({"orders"})),))
    assert causes(opaque, job("read", reads="raw.orders"))[0].edit.endswith('"w:sync": {writes: db.raw.orders}')


def test_one_operator_that_was_not_understood_is_one_cause():
    unknown = Unknown("not-followed", "its work is unknown", "operators", "house.Sync")
    jobs = [job(name, unknowns=(unknown,)) for name in ("a:x", "b:y")]
    found = causes(*jobs, job("c:z", unknowns=(replace(unknown, subject="house.Other"),)))
    assert [len(cause.findings) for cause in found] == [2, 1]
