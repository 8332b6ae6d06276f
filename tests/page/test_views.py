"""Causes, filters, tickets and limited users, in Chromium."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dbt_lineage_guard import api
from dbt_lineage_guard.page.masking import masked
from dbt_lineage_guard.page.reading import parse_report
from tests.browser import drawn
from tests.page.opening import show, titles, with_page_of
from tests.page.sample_pipeline import CONFIG, RACES, report_of, sql, write_pipeline
from tests.support import write

pytestmark = pytest.mark.slow

# Of sample_pipeline.py, as the first release wrote it.
FIRST_RELEASES_REPORT = Path(__file__).with_name("report_version_1.json")
OURS = "sales reads tables of hush_crm, and does not wait for it"
THEIRS = "hush_finance reads tables of sales, and does not wait for it"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_pipeline(tmp_path_factory.mktemp("reported"))


@pytest.fixture(scope="module")
def report(folder):
    return report_of(folder)


def test_it_opens_on_the_causes_of_check_and_how_much_was_checked(page, folder, report):
    detail = show(page, folder)
    expect(titles(page)).to_have_text([cause.summary for cause in api.check(folder).causes])
    expect(page.locator(".checked")).to_contain_text("7 of 8 jobs understood")
    show(page, folder, gap=next(cause["id"] for cause in report["causes"] if cause["summary"] == THEIRS))
    expect(detail.locator(".gap")).to_have_text(["hush_books ← s.orders", "hush_books ← s.report"])
    expect(detail.locator(".timeline .lane .run")).to_have_count(2)
    expect(detail).to_contain_text("02:00 UTC: both DAGs start")
    detail.locator(".gap").last.click()
    expect(detail.locator(".facts").nth(1)).to_contain_text("db.s.report")


@pytest.mark.parametrize("scope", [{"team": "sellers"}, {"dag": "sales"}])
def test_ours_to_fix_is_apart_from_others_read_us(page, folder, report, scope):
    show(page, folder, **scope)
    rows = page.locator(".group, .choice strong").all_text_contents()
    assert rows[0].startswith("Ours to fix")
    assert rows.index(OURS) < rows.index("Others read us · 1") == rows.index(THEIRS) - 1


def test_a_ticket_holds_the_cause_and_its_fix_and_names_stay_text(page, tmp_path):
    dags = {
        "a": [sql("load", "insert into t select 1", owner="them")],
        "b": [sql("use", "insert into u select * from t", owner="@all <b>*us*")],
    }
    report = report_of(write_pipeline(tmp_path, dags))
    show(page, tmp_path).get_by_role("button", name="Copy as a ticket").click()
    ticket = page.evaluate("navigator.clipboard.readText()")
    assert ticket.startswith("## b reads tables of a, and does not wait for it\n")
    assert "- **Team:** @\u200ball \\<b\\>\\*us\\*\n" in ticket
    assert f"```\n{report['fixes'][0]['code'].rstrip()}\n```" in ticket
    assert f"lineage-guard explain {report['causes'][0]['id']}" in ticket
    assert str(tmp_path) not in ticket


def test_filters_last_through_views_links_and_searches_and_can_be_read(page, folder, report):
    page.set_viewport_size({"width": 1366, "height": 768})
    detail = show(page, folder, team="sellers", dag="sales")
    assert page.locator("select[name=team]").bounding_box()["width"] > 200
    expect(detail.locator("pre").first).to_have_css("white-space", "pre")
    detail.locator(".facts a.name:not(.gap)").first.click()
    expect(page.locator(".tabs [aria-current]")).to_have_text("Impact")
    page.keyboard.type("/s.regions")
    page.keyboard.press("Enter")
    expect(detail.locator("h2")).to_have_text("db.s.regions")
    for tab in reversed(page.locator(".tabs a").all()):
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")
    expect(page.locator("select[name=team]")).to_have_value("sellers")
    expect(page.locator("select[name=dag]")).to_have_value("sales")


def test_a_limited_user_is_not_told_that_a_hidden_gap_is_fixed_or_nothing_was_checked(page, report, tmp_path):
    gap = next(finding["id"] for finding in report["findings"] if finding["job"].startswith("hush_finance"))
    expect(show(page, with_page_of(tmp_path, masked(report, ["hush_crm"])), gap=gap)).to_contain_text(
        "may still be open"
    )
    expect(show(page, tmp_path, view="impact")).to_contain_text("Hidden tables")
    expect(show(page, with_page_of(tmp_path, masked(report, []))).locator("h2")).to_have_text(
        "You may not read any DAG"
    )


def test_a_file_shows_its_true_age_or_none(page, folder, report, tmp_path):
    show(page, folder)
    expect(page.locator(".age")).to_have_count(0)
    page.clock.set_fixed_time("2025-03-04T00:00:00Z")
    show(page, with_page_of(tmp_path, report | {"created_at": "2025-03-01T00:00:00+00:00"}))
    expect(page.locator(".age")).to_have_text("Made 3 days ago")


def test_a_rejected_read_is_not_red(page, tmp_path):
    dags = {"a": [sql("load", "insert into t select 1")], "b": [sql("use", "insert into u select * from t")]}
    [gap] = api.check(write_pipeline(tmp_path, dags)).findings
    api.reject([gap.id], tmp_path, reason="meant", by="test")
    report_of(tmp_path)
    for pane, state in (("Schedule", {"gap": gap.id}), ("Reads between DAGs", {"view": "owners"})):
        expect(show(page, tmp_path, **state)).to_contain_text("rejected")
        assert drawn(page, pane)
        expect(page.locator(".error")).to_have_count(0)


def test_a_long_critical_path_is_a_list_and_a_notebooks_join_is_shown(page, tmp_path):
    chain = [sql(f"t{n}", f"insert into t{n} select 1", after=[f"t{n - 1}"] if n else []) for n in range(14)]
    cell = {"cell_type": "code", "source": ["%%sql\n", "select 1 from t1 join t2 on t1.t2_id = t2.id"]}
    files = {"look.ipynb": json.dumps({"nbformat": 4, "metadata": {}, "cells": [cell]})}
    report_of(
        write(write_pipeline(tmp_path, {"d": chain}), files | {"lineage_guard.yml": f"{CONFIG}queries: look.ipynb"})
    )
    expect(show(page, tmp_path, view="levels").locator(".path a")).to_have_text([f"d:t{n}" for n in range(14)])
    detail = show(page, tmp_path, view="relationships")
    expect(detail.locator(".condition")).to_have_text("t1.t2_id = t2.id")
    expect(detail).to_contain_text("look.ipynb:2 (notebook, cell 1)")


def test_races_partial_waits_and_files_are_drawn_as_what_they_are(page, tmp_path):
    findings = report_of(write_pipeline(tmp_path, RACES))["findings"]
    for relation, label, table in (
        ("db.s.counts", "at the same time", "s.counts"),
        ("db.s.events", "not waited for", "s.events"),
        ("db.s.rates", "even if it fails", "s.rates"),
        ("s3://lake/shared/rates.csv", "nothing waits", "s3://lake/shared/rates.csv"),
    ):
        show(page, tmp_path, gap=next(finding["id"] for finding in findings if finding["relation"] == relation))
        assert drawn(page, "Schedule", ".label.missing") == [label]
        assert table in drawn(page, "Data lineage")


def test_a_report_of_the_first_release_opens_whole_and_masked(page, tmp_path):
    whole = parse_report(FIRST_RELEASES_REPORT.read_bytes())
    assert "hush" not in json.dumps(masked(whole, ["sales"]))
    for report in (whole, masked(whole, ["sales"])):
        show(page, with_page_of(tmp_path, report))
        assert sorted(titles(page).all_text_contents()) == sorted(finding["message"] for finding in report["findings"])
        for tab in page.locator(".tabs a").all():
            tab.click()
            expect(tab).to_have_attribute("aria-current", "page")
            expect(page.locator(".detail .heading")).to_be_visible()
