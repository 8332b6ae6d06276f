"""Rows in the shapes that Snowflake's and BigQuery's documentation give. PostgreSQL's are tested for real."""

import json

from dbt_lineage_guard import api
from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.features.relationships.queries.history import history_texts
from dbt_lineage_guard.project.load import LoadOptions, load
from tests.readers.dbt.manifests import manifest, model
from tests.recordings import DYNAMIC, at, oddities, project, write_csv, write_events
from tests.support import edit, guard, write

RUNS = "{query_history: [{files: history, connection: wh}]}"


def tables(folder, job):
    found = next(summary for summary in api.jobs(folder).jobs if summary.job == job)
    return found.lineage, found.reads, found.writes


def snowflake(text, tag="", status="SUCCESS", user="AIRFLOW", time="02:00"):
    return {
        "QUERY_TEXT": text,
        "DATABASE_NAME": "DB",
        "SCHEMA_NAME": "S",
        "USER_NAME": user,
        "QUERY_TAG": tag,
        "EXECUTION_STATUS": status,
        "START_TIME": f"2025-03-01 {time}:00.123 -0800",
        "END_TIME": f"2025-03-01 {time}:09.456 -0800",
    }


def test_snowflake_shows_a_jobs_tables_a_view_in_no_file_and_who_loads_a_table(tmp_path):
    project(tmp_path, {"news:pick": DYNAMIC}, RUNS)
    edit(tmp_path / "lineage_guard.yml", "postgres", "snowflake")
    tag = json.dumps({"dag_id": "news", "task_id": "pick"})
    rows = [
        snowflake("create temporary table picked as\nselect * from v_customers", tag),
        snowflake("insert into audience select * from picked", tag, time="02:01"),
        snowflake("insert into nowhere select 1", tag, "FAIL"),
        snowflake("create view v_customers as select * from crm.customers", user="JO"),
        snowflake("create view own.v as select * from own.t", user="JO"),
        snowflake("copy into crm.customers from @stage credentials = (key = 'hunter2')", user="LOADER"),
        snowflake("select 1", "dag_id=gone;task_id=x"),
        snowflake("select 2", tag, "Erfolg"),
    ]
    write_csv(tmp_path / "history", [*rows, rows[0]])
    assert tables(tmp_path, "news:pick") == ("known", ("DB.CRM.CUSTOMERS",), ("DB.S.AUDIENCE",))
    (finding,) = api.check(tmp_path).findings
    assert (finding.rule, finding.via) == ("unknown-producer", ("DB.S.V_CUSTOMERS",))
    assert "loaded by LOADER, last on 2025-03-01" in guard(tmp_path, "check").stdout
    result = api.observe(tmp_path)
    found = oddities(result)
    assert found["cut-off"] == (1, "history:10 ('erfolg' is not a query's status)")
    assert (found["unknown-job"], found["duplicate"][0], found["unattributed"][0]) == ((1, "gone:x"), 1, 3)
    assert not any(word in (tmp_path / result.path).read_text() for word in ("hunter2", "OWN"))


def test_bigquery_jobs_are_found_by_their_labels_and_write_their_destination(tmp_path):
    project(tmp_path, {"My.News:pick": DYNAMIC}, "{query_history: history}")
    edit(tmp_path / "lineage_guard.yml", "postgres, database: db", "bigquery, database: my-project")

    def job(query, dataset, table, **more):
        return {
            "project_id": "my-project",
            "user_email": "airflow@example.com",
            "start_time": "2025-03-01 02:00:00.123456 UTC",
            "end_time": "2025-03-01 02:00:05 UTC",
            "state": "DONE",
            "query": query,
            "labels": [{"key": "airflow-dag", "value": "my-news"}, {"key": "airflow-task", "value": "pick"}],
            "destination_table": {"project_id": "my-project", "dataset_id": dataset, "table_id": table},
            **more,
        }

    rows = [job("select * from `my-project.crm.Customers`", "s", "audience"), job("select 1", "_cache", "anon1")]
    rows += [job("/* old */ drop table s.gone", "s", "gone"), job("create table s.empty (x int64)", "s", "empty")]
    write_events(tmp_path / "history", [*rows, job("select 2", "s", "failed", error_result={"reason": "invalid"})])
    assert tables(tmp_path, "My.News:pick") == ("known", ("my-project.crm.Customers",), ("my-project.s.audience",))


def test_dbts_comment_gives_a_query_to_the_job_that_builds_its_node_but_not_a_developers(tmp_path):
    project(tmp_path, {"d:build": "dbt build"}, RUNS, settings="dbt: [{manifest: m.json}]")
    write(
        tmp_path, {"m.json": manifest(model("a", "select 1"), model("orders", "select 1", ["a"]), adapter="postgres")}
    )

    def query(node, text):
        return {"query": f'/* {{"app": "dbt", "node_id": "{node}"}} */ {text}', "start_time": at(1)}

    rows = [
        query("model.p.orders", 'create table "db"."s"."orders__dbt_tmp" as (select * from hidden.rates)'),
        query("model.p.orders", 'alter table "db"."s"."orders__dbt_tmp" rename to "orders"'),
        query("model.p.orders", "create table dev.orders as select * from dev.rates"),
        query("model.p.orders", 'create temporary table "orders__dbt_tmp0215" as select * from s.a, hidden.fees'),
        query("model.p.orders", 'insert into s.orders select * from "orders__dbt_tmp0215"'),
        query("model.p.orders", 'create temporary table "orders__dbt_tmp0930" as select * from dev.a, dev.fees'),
        query("test.p.unique", "create table audit.t as select * from s.tested"),
    ]
    write_csv(tmp_path / "history", rows)
    assert [finding.relation for finding in api.check(tmp_path).findings] == ["db.hidden.fees", "db.hidden.rates"]


def test_each_shape_of_query_is_offered_once_for_its_joins(tmp_path):
    project(tmp_path, {"news:pick": DYNAMIC}, RUNS)
    texts = [f"select * from a join b using (id) where day = {day}" for day in (1, 2)]
    write_csv(tmp_path / "history", [*(snowflake(text, "news.pick") for text in texts), snowflake("bad", "", "FAIL")])
    (found,) = history_texts(load(load_workspace(tmp_path), LoadOptions()))
    assert (found.text, found.job, str(found.location)) == (texts[0], "news:pick", "history:2")


def test_a_statement_that_postgresql_logs_before_it_fails_proves_no_write(tmp_path):
    project(tmp_path, {"news:pick": DYNAMIC}, RUNS)
    rows = [
        {"error_severity": "LOG", "message": "statement: insert into never values (1 / 0)"},
        {"error_severity": "ERROR", "message": "division by zero", "statement": "insert into never values (1 / 0)"},
        {"error_severity": "LOG", "message": "statement: insert into audience values (1)"},
    ]
    session = {"timestamp": at(1), "session_id": "1.a", "application_name": "news.pick"}
    write_events(tmp_path / "history", [row | session | {"timestamp": at(1, f"02:0{n}")} for n, row in enumerate(rows)])
    assert tables(tmp_path, "news:pick") == ("known", (), ("db.s.audience",))
