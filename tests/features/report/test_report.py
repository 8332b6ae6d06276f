import json

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.model.airflow import STAND_IN_DAY
from dbt_lineage_guard.page.reading import stamp_of
from tests.page.sample_pipeline import report_of, sql, write_pipeline
from tests.support import guard, snapshot, write


def test_it_holds_what_check_and_suggest_say_and_is_the_same_each_time(tmp_path):
    report = report_of(write_pipeline(tmp_path / "one"))
    assert [finding["id"] for finding in report["findings"]] == [
        other_finding.id for other_finding in api.check(tmp_path / "one").findings
    ]
    assert [fix["code"] for fix in report["fixes"]] == [
        suggestion.code for suggestion in api.suggest(tmp_path / "one").suggestions
    ]
    assert guard(write_pipeline(tmp_path / "two"), "report", "--out", "out").returncode == 0
    for name in ("index.html", "report.json"):
        assert (tmp_path / "one/out" / name).read_bytes() == (tmp_path / "two/out" / name).read_bytes()
    assert stamp_of(report) is None
    other = report_of(tmp_path / "one", stamp=True, fixes=False, relationships=False)
    assert (bool(stamp_of(other)), other["fixes"], other["relationships"]) == (True, [], [])


def test_gaps_in_the_baseline_and_rejected_ones_are_kept_and_marked(tmp_path):
    first = api.check(write_pipeline(tmp_path)).findings[0]
    api.reject([first.id], tmp_path, reason="meant", by="test")
    api.baseline(tmp_path)
    states = {finding["id"]: (finding["state"], finding["reason"]) for finding in report_of(tmp_path)["findings"]}
    assert states.pop(first.id) == ("rejected", "meant")
    assert ("baselined", None) in states.values()


def test_every_finding_is_in_one_cause_and_the_open_ones_are_ranked_as_by_check(tmp_path):
    api.reject([api.check(write_pipeline(tmp_path)).findings[0].id], tmp_path, reason="meant", by="test")
    report, ranked = report_of(tmp_path), [cause.id for cause in api.check(tmp_path).causes]
    assert [cause["id"] for cause in report["causes"]][:-1] == ranked
    in_causes = [key for cause in report["causes"] for key in cause["findings"]]
    assert sorted(in_causes) == sorted(finding["id"] for finding in report["findings"])


def test_files_are_named_whole_but_for_the_projects_own_folder(tmp_path):
    local, dated = f"{tmp_path}/data/a.csv", f"s3://lake/{STAND_IN_DAY}/x/b.csv"
    dags = {
        "d": [
            sql("dump", f"copy (select 1) to '{local}'"),
            sql("local", f"insert into a select * from read_csv('{local}')"),
            sql("dated", f"insert into b select * from read_csv('{dated}')"),
        ]
    }
    report = report_of(write_pipeline(tmp_path, dags))
    assert str(tmp_path) not in json.dumps(report)
    files = [table["name"] for table in report["tables"] if table["kind"] == "files"]
    assert files == ["file://data/a.csv", "s3://lake/{date}/x/b.csv"]
    assert all(finding["relation"] in finding["message"] for finding in report["findings"])


def test_an_incomplete_report_is_written_without_secrets_or_local_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_PASSWORD", "tr0ub4dor-3")
    failure = {
        "location": {"path": "/opt/private/dags/x.py"},
        "cause": "ValueError: bad login only-the-dag-knows",
        "hint": f"Tried tr0ub4dor-3 with {tmp_path}/a.env and /opt/private/b.env.",
    }
    write_pipeline(tmp_path, failures=[failure])
    assert guard(tmp_path, "report", "--out", "out").returncode == 3
    assert json.loads((tmp_path / "out/report.json").read_text())["coverage"]["failed_files"] == [
        {
            "location": {"path": "…/x.py", "line": 1},
            "cause": "ValueError",
            "hint": "Tried *** with a.env and …/b.env.",
            "lacks": None,
        }
    ]
    assert guard(tmp_path, "report", "--out", "out", "--allow-partial").returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "site"}, "index.html: was not written by lineage-guard"),
        ({"out": "dags.json"}, "dags.json: is a file"),
        ({"out": "out", "airflow_url": "airflow.example.com"}, "--airflow-url: give an address"),
        ({"out": "out", "airflow_url": "https://me:secret@example.com"}, "with no login"),
    ],
)
def test_bad_options_change_nothing(tmp_path, options, message):
    before = snapshot(write(write_pipeline(tmp_path), {"site/index.html": "<p>Ours</p>"}))
    with pytest.raises(api.InputError, match=message):
        api.report(tmp_path, **options)
    assert snapshot(tmp_path) == before


def test_the_plugins_copy_can_be_renewed_and_overwrites_nobody_elses_file(tmp_path):
    files = api.plugin(tmp_path, out="plugins").files
    assert "lineage_guard_airflow/page/assets/vendor/dagre.LICENSE" in files
    assert api.plugin(tmp_path, out="plugins").files == files
    write(tmp_path, {"plugins/lineage_guard_plugin.py": "ours = 1"})
    with pytest.raises(api.InputError, match="was not written by lineage-guard"):
        api.plugin(tmp_path, out="plugins")
