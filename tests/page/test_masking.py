import json

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.page.masking import masked
from dbt_lineage_guard.page.reading import parse_report
from dbt_lineage_guard.page.visibility import UserVisibility
from tests.page.sample_pipeline import DAGS, RACES, report_of, write_pipeline

FAILURE = {"location": {"path": "dags/hush_broken.py"}, "cause": "ModuleNotFoundError: No module named 'hush'"}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return report_of(write_pipeline(tmp_path_factory.mktemp("reported"), failures=[FAILURE]))


def test_nothing_of_other_dags_is_left(report):
    text = json.dumps(masked(report, ["sales"]))
    assert "hush" in json.dumps(report)
    assert "hush" not in text
    assert parse_report(text.encode())["coverage"]["has_hidden_failures"]
    # An id is a digest of names, against which guesses could be tried.
    others = [finding for finding in report["findings"] if not finding["job"].startswith("sales:")]
    assert others
    assert not any(key in text for other in others for key in (other["id"], other["fix"]))
    shared = [cause for cause in report["causes"] if "hush" in cause["summary"]]
    assert shared
    assert not any(cause["id"] in text for cause in shared)


def test_rules_about_writes_and_failures_and_files_name_no_hidden_job(tmp_path):
    seen = masked(report_of(write_pipeline(tmp_path, RACES)), ["sales"])
    assert "hush" not in json.dumps(seen)
    assert {
        "sales:replace and another job can write db.s.counts at the same time",
        "A job that you may not see and another job can write db.s.totals at the same time",
        "sales:partial waits for only some of the jobs that add rows to db.s.events",
        "sales:regardless reads db.s.rates even after a failure of the job that writes it",
        "sales:from_file reads s3://lake/shared/rates.csv, and nothing waits for it",
    } <= {finding["message"] for finding in seen["findings"]}
    in_causes = [key for cause in seen["causes"] for key in cause["findings"]]
    assert sorted(in_causes) == sorted(finding["id"] for finding in seen["findings"])
    assert not any("db.s.totals" in job["reads"] for job in seen["jobs"])


def test_a_read_in_a_hidden_dag_that_relies_on_their_sensor_is_left_out(report):
    reads = ["sales:report reads db.s.customers", "hush_finance:hush_books reads db.s.orders"]
    findings = [finding | {"includes": reads} for finding in report["findings"] if finding["job"] == "sales:mistyped"]
    assert masked(report | {"findings": findings, "causes": []}, ["sales"])["findings"][0]["includes"] == reads[:1]


def test_both_ends_of_a_gap_are_told_of_it_with_the_other_end_masked(report):
    def gaps(dag):
        findings = masked(report, [dag])["findings"]
        return [(finding["job"], finding["writers"]) for finding in findings if finding["relation"] == "db.s.customers"]

    assert gaps("sales") == [("sales:report", ["(hidden):2"])]
    assert gaps("hush_crm") == [("(hidden):1", ["hush_crm:hush_load"])]
    assert gaps("hush_finance") == []


def test_a_fix_is_shown_only_to_those_who_may_read_both_ends(report):
    def fix(*dags):
        seen = masked(report, dags)
        gap = next(finding for finding in seen["findings"] if finding["relation"] == "db.s.customers")
        return gap["is_fix_hidden"], [fix["kind"] for fix in seen["fixes"] if fix["id"] == gap["fix"]]

    assert fix("sales") == (True, [])
    assert fix("sales", "hush_crm") == (False, ["edge"])


def test_counts_and_plans_are_of_their_own_dags(report):
    seen = masked(report, ["sales"])
    assert [seen["coverage"][key] for key in ("dags", "jobs", "jobs_unknown")] == [1, 5, 1]
    assert [plan["dag"] for plan in seen["plans"]] == ["sales"]


def test_a_join_in_another_dag_is_that_dags_sql(report):
    def keys(seen):
        return {
            column
            for relationship in seen["relationships"]
            for column in relationship["left"]["columns"] + relationship["right"]["columns"]
        }

    assert keys(report) == {"customer_id", "id", "hush_key"}
    assert keys(masked(report, ["sales"])) == {"customer_id", "id"}


def test_a_user_with_no_dag_gets_nothing_and_one_with_all_loses_no_finding(report):
    assert not any(value for value in masked(report, []).values() if isinstance(value, list))
    messages = [[finding["message"] for finding in one["findings"]] for one in (masked(report, DAGS), report)]
    assert messages[0] == messages[1]


def test_a_field_that_a_later_version_adds_stays_out(report):
    later = {
        name: [entry | {"added": "hush"} if isinstance(entry, dict) else entry for entry in value]
        for name, value in report.items()
        if isinstance(value, list)
    }
    assert "hush" not in json.dumps(masked(report | later | {"added": "hush"}, ["sales"]))


def test_the_reason_for_a_rejection_may_name_the_other_end(tmp_path):
    gap = next(
        finding for finding in api.check(write_pipeline(tmp_path)).findings if finding.relation == "db.s.customers"
    )
    api.reject([gap.id], tmp_path, reason="hush_load is quick", by="test")
    report = report_of(tmp_path)
    assert "hush_load is quick" in json.dumps(report)
    assert "hush" not in json.dumps(masked(report, ["sales"]))


@pytest.mark.parametrize("text", ["see hush_crm.", "hush_crm:load", "hush_crm.load", "in dags/hush_crm.py:3"])
def test_a_hidden_dag_is_found_in_free_text(report, text):
    visibility = UserVisibility(report, ["sales"])
    assert not visibility.may_read(text)
    assert visibility.may_read(text.replace("hush_crm", "sales"))
