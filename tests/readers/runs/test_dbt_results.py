import json

from dbt_lineage_guard import api
from tests.readers.dbt.manifests import manifest, model, source
from tests.recordings import at, project, tried, write_csv
from tests.support import guard_json, write

RUNS = "{dbt_results: 'kept/**/*.json', task_runs: runs.csv}"


def run_results(day, verb="build", **nodes):
    results = [
        {
            "unique_id": f"model.p.{name}",
            "status": status,
            "execution_time": 60 * day,
            "timing": [{"name": "execute", "started_at": at(day), "completed_at": at(day, end)}],
        }
        for name, (status, end) in nodes.items()
    ]
    return json.dumps({"results": results, "args": {"which": verb}}, indent=2)


def test_run_results_say_when_each_model_landed_and_how_long_it_usually_takes(tmp_path):
    project(tmp_path, {"w:dbt": "dbt build", "r:read": "select * from a"}, RUNS, settings="dbt: [{manifest: m.json}]")
    files = {
        "m.json": manifest(model("a", "select 1"), model("b", "select 2"), adapter="postgres"),
        "kept/1/run_results.json": run_results(1, a=("success", "02:01"), b=("error", "02:50")),
        "kept/2/run_results.json": run_results(2, a=("success", "02:20")),
        "kept/3/run_results.json": run_results(3, a=("error", "02:01")),
        "kept/3/compiled.json": run_results(3, "compile", a=("success", "02:01")),
    }
    write(tmp_path, files)
    rows = [*(tried("w:dbt", day, "02:00", "03:00", "failed") for day in (1, 2, 3))]
    write_csv(tmp_path / "runs.csv", rows + [tried("r:read", day, "02:10", "02:11") for day in (1, 2, 3)])
    record = api.audit(tmp_path).needs[0].record
    assert [(read.started[:10], read.cause) for read in record.stale] == [
        ("2025-03-02", "late"),
        ("2025-03-03", "failed"),
    ]
    plan = guard_json(tmp_path, "plan", "--graph", "dbt")
    assert [node["duration"] for node in plan["nodes"] if node["node"] == "model.p.a"] == [90]


def test_sources_json_shows_the_reads_of_an_old_source(tmp_path):
    project(tmp_path, {"r:read": "select * from rates"}, RUNS, settings="dbt: [{manifest: m.json}]")
    criteria = {"warn_after": {"count": 6, "period": "hour"}, "error_after": {"count": None, "period": None}}
    rates = {key: node | {"freshness": criteria, "loaded_at_field": "at"} for key, node in source("rates").items()}
    files = {"m.json": manifest(rates, adapter="postgres")}
    for day in (1, 2):
        check = {"unique_id": "source.p.raw.rates", "max_loaded_at": at(1, "01:00"), "snapshotted_at": at(day, "06:00")}
        files[f"kept/{day}/sources.json"] = json.dumps({"results": [check | {"criteria": criteria}]})
    write_csv(write(tmp_path, files) / "runs.csv", [tried("r:read", day, "02:10", "02:11") for day in (1, 2, 3)])
    record = api.audit(tmp_path).needs[0].record
    assert (record.runs, record.unjudged) == (2, 1)
    assert [(read.started[:10], read.cause) for read in record.stale] == [("2025-03-02", "old")]
