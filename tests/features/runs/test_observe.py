import json
import shutil

import pytest

from dbt_lineage_guard import api
from tests.recordings import DYNAMIC, project, ran, write_events
from tests.support import commit, edit, guard

JOBS = {"crm:load": "insert into customers values (1)", "news:pick": DYNAMIC}
RUNS = "{openlineage: events/*.jsonl}"
FILE = "lineage_guard_observed.json"
SQL = "insert into audience select * from customers where password = 'hunter2'"


def needs(folder, **options):
    return [
        (finding.rule, finding.job, finding.relation)
        for finding in api.check(folder, **options).findings
        if finding.relation
    ]


@pytest.fixture
def folder(tmp_path):
    events = [*ran("news.pick", 1, "02:01", sql=SQL, reads="customers", writes="audience"), *ran("crm.load")]
    write_events(tmp_path / "events/a.jsonl", events)
    return project(tmp_path, JOBS, RUNS)


def test_the_file_stands_for_the_records_and_holds_no_sql(folder):
    before = api.check(folder)
    gap = before.findings[0]
    assert (gap.rule, gap.job, gap.record.stale_count) == ("missing-dependency", "news:pick", 1)
    assert gap.observed == api.Edge("db.s.customers", "read", ("openlineage",), "2025-03-01")
    assert f"Wrote {FILE} (2 edges, 1 jobs, 2 durations, 1 needs)" in guard(folder, "observe").stdout
    text = (folder / FILE).read_text()
    assert json.loads(text)["format_version"] == 1
    assert not any(secret in text for secret in ("hunter2", "insert", "wh:5432"))
    assert not api.observe(folder).changed

    shutil.rmtree(folder / "events")
    assert api.check(folder) == before
    assert api.audit(folder).exit_status() == 1
    assert "the read was seen in OpenLineage events, last on 2025-03-01" in guard(folder, "check").stdout
    assert guard(folder, "observe").returncode == 3
    assert (folder / FILE).read_text() == text


def test_observations_add_up_and_expire_90_days_behind_the_newest_record(folder):
    api.observe(folder)
    for day, expected in ((91, ["db.s.customers", "db.s.leads"]), (92, ["db.s.leads"])):
        write_events(folder / "events/a.jsonl", ran("news.pick", day, reads="leads"))
        api.observe(folder)
        assert sorted(relation for _, _, relation in needs(folder)) == expected
        assert ("customers" in (folder / FILE).read_text()) == (day == 91)


def test_disagreements_are_listed_and_edges_name_their_sources(tmp_path):
    project(tmp_path, {"d:t": "insert into out select * from a, b"}, RUNS)
    write_events(tmp_path / "events/a.jsonl", ran("d.t", reads="a c", writes="out"))
    result = api.jobs(tmp_path)
    assert [(edge.relation[5:], edge.sources, edge.last_seen) for edge in result.jobs[0].edges] == [
        ("a", ("static", "openlineage"), "2025-03-01"),
        ("b", ("static",), None),
        ("c", ("openlineage",), "2025-03-01"),
        ("out", ("static", "openlineage"), "2025-03-01"),
    ]
    assert [(disagreement.relation, disagreement.kind) for disagreement in result.disagreements] == [
        ("db.s.c", "only-observed"),
        ("db.s.b", "never-observed"),
    ]
    assert "d:t reads db.s.b: only in the code" in guard(tmp_path, "jobs").stdout


def test_a_read_that_is_taken_out_of_the_code_does_not_live_on_in_the_file(folder):
    project(folder, JOBS | {"news:pick": SQL}, RUNS)
    api.observe(folder)
    edit(folder / "dags.json", "from customers", "from audience")
    assert needs(folder) == []


def test_a_description_of_a_job_overrules_its_records(folder):
    project(folder, JOBS, RUNS, settings="jobs: {'news:*': {writes: audience, connection: wh}}")
    assert needs(folder) == []
    assert [disagreement.relation for disagreement in api.jobs(folder).disagreements] == ["db.s.customers"]


def test_before_a_merge_both_sides_get_the_same_records(folder):
    project(folder, {"news:pick": DYNAMIC, "crm:load": "insert into other values (1)"}, RUNS)
    (folder / ".gitignore").write_text("events\n")
    commit(folder)
    api.observe(folder)
    shutil.rmtree(folder / "events")
    assert needs(folder, base="main") == []
    project(folder, JOBS, RUNS)
    assert needs(folder, base="main") == [("missing-dependency", "news:pick", "db.s.customers")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "version 2 is newer"),
        ('"edges"', '<<<<<<< HEAD\n"edges"', "unfinished merge"),
        ('"read"', '"skim"', r"\$\.edges\[0\]\.access"),
        ('"newest": "2025-03-01"', '"newest": "March"', "March"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(folder, old, new, message):
    api.observe(folder)
    edit(folder / FILE, old, new)
    with pytest.raises(api.InputError, match=f"{FILE}: .*{message}"):
        api.observe(folder)
    assert new in (folder / FILE).read_text()


def test_a_pattern_does_not_take_in_our_own_file(folder):
    api.observe(project(folder, JOBS, "{openlineage: [events, 'lineage*.json']}"))
    assert api.audit(folder).intake == api.Intake(1, 4, "2025-03-01")


def test_a_pattern_that_matches_nothing_is_named(tmp_path):
    warnings = api.check(project(tmp_path, JOBS, RUNS)).warnings
    assert warnings == ("lineage_guard.yml: 'events/*.jsonl' under `runs` matches no file.",)


def test_records_are_read_again_only_when_they_or_the_code_have_changed(folder, monkeypatch):
    monkeypatch.setattr("dbt_lineage_guard.project.observations.records._COARSEST_FILE_TIME", 0)

    def audit():
        said = []
        return api.audit(folder, progress=said.append), "Reading the run records" in said

    first, _ = audit()
    assert audit() == (first, False)
    write_events(folder / "events/b.jsonl", [*ran("news.pick", 2, "02:01"), *ran("crm.load", 2)])
    assert audit()[0].needs[0].record.stale_count == 2
    edit(folder / "dags.json", "into customers", "into leads")
    assert audit()[0].needs == ()


def test_an_edge_that_carries_an_xcom_is_not_only_for_order(folder):
    task = {"classes": ["airflow.operators.SQLExecuteQueryOperator"], "instances": [{"sql": SQL}], "parents": ["ask"]}
    for pulls, expected in (([], ["news:pick"]), ([["ask", "return_value"]], [])):
        project(folder, {"news:ask": "select 1 from queries", "news:pick": task | {"pulls": pulls}})
        assert [finding.job for finding in api.check(folder).findings if finding.rule == "order-only-edge"] == expected
