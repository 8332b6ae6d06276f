from dbt_lineage_guard.model.access import Access
from dbt_lineage_guard.model.schedule import Dag, Wait
from dbt_lineage_guard.reconciler.needs import graphs_of, is_taken_on_trust
from tests.reconciler.writes import findings_in, found, rows, writer
from tests.support import DAY, HOUR, every, job, pipeline, relation

T = relation("t")


def checker(name, after="", tables="t", **details):
    return job(name, after, role="test", accesses=[Access(relation(name), "inspect") for name in tables], **details)


def test_only_a_writer_that_fills_meets_a_need():
    for kind in ("empty", "amend"):
        [finding] = findings_in(writer("first", kind), writer("load", "append", "first"), job("read", "first", "t"))
        assert (finding.rule, finding.writers) == ("missing-dependency", ("d:load",))


def test_an_amendment_fills_a_table_that_nothing_else_writes():
    assert found(writer("fix", "amend"), job("read", "fix", "t")) == []
    assert found(writer("fix", "amend"), job("read", reads="t")) == [("missing-dependency", "d:read", "error")]


def test_a_job_that_reads_a_table_and_only_amends_it_needs_the_loader():
    later = [Dag("d", clock=every(DAY, 9 * HOUR))]
    jobs = writer("w:load", "append"), writer("tidy", "amend", reads="t")
    assert found(*jobs, dags=later) == [("missing-dependency", "d:tidy", "error")]


def test_the_writer_of_another_slice_meets_nothing():
    loads = [writer(region, "merge", where=rows(region=region)) for region in ("north", "south")]
    reading = (Access(T, slice=rows(region="north")),)
    assert found(*loads, job("read", "north", accesses=reading)) == []
    [finding] = findings_in(*loads, job("read", "south", accesses=reading))
    assert (finding.rule, finding.writers) == ("missing-dependency", ("d:north",))


def test_a_test_needs_only_a_writer_that_it_may_run_beside():
    assert found(writer("load", "append"), checker("check")) == [("missing-dependency", "d:check", "warning")]
    assert found(writer("load", "append"), checker("check", "load")) == []
    assert found(checker("check"), writer("load", "append", "check")) == []
    assert found(writer("w:load", "append"), checker("check"), dags=[Dag("w", clock=every(DAY, 9 * HOUR))]) == []


def test_a_dbt_test_of_two_models_must_not_come_between_them():
    both = checker("check", "first", "tu", dbt_tests=frozenset({"test.p.agree"}))
    [finding] = findings_in(writer("first", "replace"), both, writer("second", "replace", "check", "u"))
    assert (finding.rule, finding.relation) == ("previous-run-read", "db.s.u")


def test_a_sensor_that_only_looks_has_no_need_and_is_named_in_the_reader_s():
    sensor = job("wait", role="sensor", accesses=[Access(T, "inspect")])
    [finding] = findings_in(writer("w:load", "replace"), sensor, job("read", "wait", "t"))
    assert (finding.job, "d:wait passes on yesterday's file" in finding.message) == ("d:read", True)


def test_a_weak_dependency_names_the_task_and_its_rule():
    jobs = job("load", writes="t"), job("other"), job("join", "load other", trigger_rule="one_success")
    [finding] = findings_in(*jobs, job("read", "join", "t"))
    assert finding.rule == "weak-dependency"
    assert "d:join" in finding.message
    assert "one_success" in finding.message


def test_a_read_behind_a_sensor_with_unknown_dates_is_taken_on_trust():
    def trusted(dates):
        sensor = job("wait", waits=(Wait("w", ("load",), dates=dates),))
        graphs = graphs_of(pipeline(job("w:load", writes="t"), sensor, job("read", "wait", "t")))
        return [is_taken_on_trust(need, graphs) for need in graphs.needs]

    assert (trusted("unknown"), trusted("delta")) == ([True], [False])


def test_a_broken_sensor_takes_only_the_needs_that_its_repair_would_meet():
    sensor = job("wait", waits=(Wait("w", ("load",), delta_seconds=HOUR),))
    readers = job("sure", "wait", "t"), job("other"), job("hasty", "wait other", "t", trigger_rule="one_success")
    findings = {finding.job: finding for finding in findings_in(job("w:load", writes="t"), sensor, *readers)}
    assert findings.keys() == {"d:wait", "d:hasty"}
    assert findings["d:wait"].includes == ("d:sure reads db.s.t",)
