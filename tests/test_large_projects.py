"""Sizes that would overflow a recursion, or never finish if the work grew with their square."""

import json

import pytest

from dbt_lineage_guard import api
from tests.support import write, write_export

SETTINGS = "version: 1\nairflow: {export: dags.json}\nconnections: {wh: {dialect: duckdb, database: db}}\n"


def test_a_chain_of_1000_views(tmp_path):
    views = "".join(f"create view v{n + 1} as select * from v{n};\n" for n in range(1000))
    write_export(
        tmp_path, {"load": "create table v0 as select 1 x, 2 y", "top": "create table top as select x from v1000"}
    )
    write(tmp_path, {"views.sql": views, "lineage_guard.yml": f"{SETTINGS}views: views.sql"})
    [finding] = api.check(tmp_path).findings
    assert (finding.relation, len(finding.via)) == ("db.main.v0", 1000)
    assert [api.impact(tmp_path, target=f"v0.{column}").data.jobs for column in "xy"] == [("d:top",), ()]


@pytest.mark.slow
def test_a_dag_of_5000_tasks_in_a_row(tmp_path):
    write_export(tmp_path, {f"t{n}": f"create table t{n + 1} as select x from t{n}" for n in range(5000)})
    export = json.loads((tmp_path / "dags.json").read_text())
    for n, task in enumerate(export["dags"][0]["tasks"]):
        task["parents"] = [] if n in (0, 4000) else [f"t{n - 1}"]
    write(tmp_path, {"dags.json": json.dumps(export), "lineage_guard.yml": SETTINGS})
    assert [finding.job for finding in api.check(tmp_path).findings if finding.severity == "error"] == ["d:t4000"]
    result = api.impact(tmp_path, target="d:t0", event="failed")
    assert (len(result.schedule.jobs), len(result.missed_by_scheduler)) == (3999, 1000)
