import gzip
import json

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.model.runs import Dataset
from dbt_lineage_guard.readers.runs.datasets import table_named
from tests.recordings import DYNAMIC, at, child_of, event, oddities, project, ran, write_events

JOBS = {"crm:load": "insert into customers values (1)", "my.dag:group.pick": DYNAMIC, "my.dag:other": DYNAMIC}
PICK = "my.dag.group.pick"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "events").mkdir()
    return project(tmp_path, JOBS, "{openlineage: events}")


def seen(folder, events=None, job="my.dag:group.pick"):
    if events is not None:
        write_events(folder / "events/all.jsonl", events)
    found = next(summary for summary in api.jobs(folder).jobs if summary.job == job)
    return found.lineage, *(" ".join(names).replace("db.s.", "") for names in (found.reads, found.writes))


def one_a_file(folder, events):
    for index, event_data in enumerate(events):
        (folder / f"{index}.json").write_text(json.dumps(event_data, indent=2))


@pytest.mark.parametrize(
    "save",
    [
        lambda folder, events: write_events(folder / "a.jsonl", events),
        lambda folder, events: (folder / "a.json").write_text(json.dumps(events)),
        lambda folder, events: (folder / "a.json").write_text(json.dumps(events, indent=2), encoding="utf-16"),
        lambda folder, events: (folder / "a.json").write_text(json.dumps({"events": events, "totalCount": 2})),
        lambda folder, events: (folder / "a.gz").write_bytes(
            gzip.compress("\r\n".join(map(json.dumps, events)).encode())
        ),
        one_a_file,
    ],
)
def test_each_way_of_storing_events(folder, save):
    assert seen(folder) == ("unknown", "", "")
    save(folder / "events", ran(PICK, reads="customers", writes="audience"))
    assert seen(folder) == ("known", "customers", "audience")
    result = api.audit(folder)
    assert (result.intake.records, oddities(result)) == (2, {})


@pytest.mark.parametrize(
    ("namespace", "name", "expected"),
    [
        ("postgres://h:5432", "db.s.T", Dataset("postgres", ("db", "s", "T"))),
        ("snowflake://org-account", 'DB.S."a.b"', Dataset("snowflake", ("DB", "S", "a.b"))),
        ("bigquery", "my-project.d.t", Dataset("bigquery", ("my-project", "d", "t"))),
        ("mysql://h:3306", "shop.t", Dataset("mysql", ("shop", "t"))),
        ("awsathena://athena.eu-west-1.amazonaws.com", "c.d.t", Dataset("athena", ("c", "d", "t"))),
        ("arn:aws:glue:eu-west-1:123", "table/d/t", Dataset("athena", ("d", "t"))),
        ("s3://bucket", "orders.csv", None),
        ("kafka://h:9092", "shop.orders", None),
        ("file", "/tmp/a.b", None),
    ],
)
def test_naming_rules(namespace, name, expected):
    assert table_named(namespace, name) == expected


def test_a_failed_or_unfinished_run_proves_no_write_and_leaves_the_job_partly_unknown(folder):
    tables = {"reads": "customers audience", "writes": "audience"}
    assert seen(folder, ran(PICK, ending="FAIL", **tables)) == ("partial", "customers", "")
    assert seen(folder, ran(PICK, **tables)[:1]) == ("partial", "customers", "")
    assert oddities(api.audit(folder)) == {"unfinished": (1, PICK)}


def test_an_event_without_tables_or_with_only_declared_ones_does_not_make_a_job_known(folder):
    assert seen(folder, ran(PICK)) == ("unknown", "", "")
    declared = {"unknownSourceAttribute": {"unknownItems": []}}
    assert seen(folder, ran(PICK, writes="audience", facets=declared)) == ("partial", "", "audience")
    assert seen(folder, ran(PICK, sql="call refresh()")) == ("unknown", "", "")


def test_the_sql_corrects_what_the_provider_lists(folder):
    sql = """create table if not exists empty (x int); create view v as select * from behind;
        create temp table tmp as select * from Customers; insert into audience select * from tmp"""
    events = ran(PICK, sql=sql, reads="behind Customers tmp an_inlet", writes="empty v tmp audience")
    assert seen(folder, events) == ("known", "an_inlet customers", "audience")
    assert seen(folder, ran(PICK, sql="insert into a select * from other.b")) == ("known", "db.other.b", "a")


def test_names_match_in_any_case_and_a_table_named_after_its_day_is_one_table(folder):
    days = [
        event_data
        for day in (1, 2)
        for event_data in ran(PICK, day, reads="DB.S.Customers", writes=f"out_2025030{day}")
    ]
    assert seen(folder, days) == ("known", "customers", "out_{date}")


def test_the_children_of_hooks_and_of_dbt_belong_to_their_task(folder):
    events = [
        *ran("db.s.shop.orders", reads="raw", writes="orders", facets=child_of("dbt-run-shop", "dbt")),
        *ran("db.s.shop.orders.test", reads="tested", facets=child_of("dbt-run-shop", "dbt"), job_type="TEST"),
        *ran("dbt-run-shop", run="dbt", facets=child_of("my.dag.other")),
        *ran(f"{PICK}.query.1", sql="create temp table t as select * from customers", facets=child_of(PICK)),
        *ran(f"{PICK}.query.2", sql="insert into audience select * from t", facets=child_of(PICK)),
    ]
    assert seen(folder, events) == ("known", "customers", "audience")
    assert seen(folder, job="my.dag:other") == ("known", "raw", "orders")


def test_a_name_that_fits_two_jobs_is_settled_only_by_airflows_own_facet(tmp_path):
    folder = project(tmp_path, {"a.b:c": DYNAMIC, "a:b.c": DYNAMIC}, "{openlineage: events}")
    assert seen(folder, ran("a.b.c", writes="t"), "a:b.c") == ("unknown", "", "")
    facets = {"airflow": {"dag": {"dag_id": "a"}, "task": {"task_id": "b.c"}}}
    assert seen(folder, ran("a.b.c", writes="t", facets=facets), "a:b.c") == ("partial", "", "t")
    assert seen(folder, job="a.b:c") == ("unknown", "", "")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_odd_records_are_counted_and_named(folder, pack):
    start, end = map(json.dumps, ran(PICK, reads="customers"))
    stranger = json.dumps(event("spark.job", "COMPLETE", at(1), "x"))
    misshapen = json.dumps({**event(PICK, "OTHER", at(1), "y\ud800"), "inputs": 5, "outputs": [7]})
    lines = [end, start, start, end[:90], stranger, misshapen, '{"eventTime": "soon"}', "[5]", start[:40]]
    (folder / "events/e").write_bytes(pack("\n".join(lines).encode()))
    assert seen(folder) == ("known", "customers", "")
    found = oddities(api.audit(folder))
    assert found["duplicate"] == (1, "events/e:3")
    assert found["out-of-order"] == (1, "events/e:1")
    assert found["unknown-job"] == (1, "spark.job")
    assert [str(example).split()[0] for example in found["cut-off"]] == ["4", *(f"events/e:{n}" for n in (4, 7, 8, 9))]
    assert "4 cut-off, such as events/e:4; 1 unknown-job, such as spark.job" in api.check(folder).warnings[0]


@pytest.mark.parametrize("pack", [lambda text: text[:-200].encode(), lambda text: gzip.compress(text.encode())[:-30]])
def test_a_file_that_stops_early_keeps_what_came_before(folder, pack):
    events = [event_data for day in range(1, 20) for event_data in ran(PICK, day, reads="customers")]
    (folder / "events/e").write_bytes(pack(json.dumps(events)))
    assert seen(folder) == ("known", "customers", "")
    assert "cut-off" in oddities(api.audit(folder))


def test_a_file_of_another_kind_is_refused(folder):
    write_events(folder / "events/rows.jsonl", [{"a": 1}, {"a": 2}])
    with pytest.raises(api.InputError, match=r"events/rows\.jsonl: .* not OpenLineage events"):
        api.check(folder)


def with_datasets(job, inputs=(), outputs=()):
    sides = {"inputs": inputs, "outputs": outputs}
    named = {side: [{"namespace": space, "name": name} for space, name in pairs] for side, pairs in sides.items()}
    return [recorded | named for recorded in ran(job, 1)]


@pytest.mark.parametrize(
    ("path", "undated"),
    [
        ("/rates/2025-03-04/a.csv", "rates/{date}/a.csv"),
        ("rates/year=2025/month=03/day=04", "rates/year={date}/month={date}/day={date}"),
        ("rates_20250304.csv", "rates_{date}.csv"),
    ],
)
def test_files_in_a_store_are_the_same_location_on_every_day(folder, path, undated):
    events = with_datasets(PICK, [("s3a://lake", path)], [("gs://out", "rates")])
    assert seen(folder, events) == ("known", f"s3://lake/{undated}", "gs://out/rates")


def test_outputs_alone_are_only_part_of_a_job(folder):
    assert seen(folder, with_datasets(PICK, outputs=[("gs://out", "rates")])) == ("partial", "", "gs://out/rates")


@pytest.mark.parametrize("catalog", ["spark_catalog", "hive_metastore"])
def test_a_default_catalog_may_be_left_out(folder, catalog):
    events = with_datasets(PICK, [("databricks://w", f"{catalog}.web.clicks")], [("databricks://w", "web.clicks")])
    assert seen(folder, events)[1:] == ("web.clicks", "web.clicks")
