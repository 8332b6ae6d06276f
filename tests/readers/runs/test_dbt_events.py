"""Events in the shapes that dbt-ol and Cosmos write. `test_live_dbt_events` has them write the real ones."""

import pytest

from dbt_lineage_guard import api
from tests.readers.dbt.manifests import manifest, model, source
from tests.recordings import child_of, project, ran, write_events

RAW, VISITS = "source.p.raw.raw", "source.p.raw.visits"
MANIFEST = manifest(
    source("raw"),
    source("visits"),
    source("blocked"),
    model("orders", "select * from {{ source('raw', 'raw') }}", [RAW]),
    model("by_name", "select * from db.s.refunds"),
    model("seen", "select * from {{ source('raw', 'visits') }}", [VISITS], materialized="view"),
    adapter="postgres",
)
COMMAND = ran("dbt-run-p", run="dbt", facets=child_of("d.build"))
ORDERS = ran("db.s.p.orders", reads="raw", writes="orders", run="node", facets=child_of("dbt-run-p", "dbt"))


@pytest.fixture
def seen(tmp_path):
    def seen(events, command="dbt build --select $WHAT"):
        project(tmp_path, {"d:build": command}, "{openlineage: events.jsonl}", settings="dbt: [{manifest: m.json}]")
        (tmp_path / "m.json").write_text(MANIFEST)
        write_events(tmp_path / "events.jsonl", events)
        [job] = api.jobs(tmp_path).jobs
        return job.lineage, *(" ".join(names).replace("db.s.", "") for names in (job.reads, job.writes))

    return seen


def test_a_model_whose_select_holds_its_own_name_is_still_written(seen):
    sql = "/* c */ with orders as (select * from raw) select * from orders"
    node = ran("db.s.p.orders", reads="raw", writes="orders", sql=sql, facets=child_of("dbt-run-p", "dbt"))
    assert seen([*COMMAND, *node]) == ("known", "raw", "orders")


def test_the_statements_of_a_test_are_no_reads(seen):
    statement = ran("test.p.t.sql.1", sql="select * from blocked", facets=child_of("test.p.t", "node"), job_type="SQL")
    assert seen([*COMMAND, *ORDERS, *statement]) == ("known", "raw", "orders")


def test_of_what_cosmos_pools_only_the_reads_of_stored_models_count(seen):
    task = ran("d.build", reads="raw visits blocked", writes="orders by_name seen", sql="select * from visits")
    assert seen(task) == ("known", "raw refunds", "by_name orders")


def test_dbts_events_say_nothing_of_another_program_in_the_same_task(seen):
    assert seen([*COMMAND, *ORDERS], "dbt run --select $WHAT && python export.py") == ("partial", "raw", "orders")
