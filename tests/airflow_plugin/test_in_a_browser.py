"""Chromium against real Airflow 2 and 3 servers."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.airflow_plugin.servers import PASSWORD, reported_example, serving
from tests.browser import chromium, drawn, log_in, new_page

pytestmark = [pytest.mark.slow, pytest.mark.extra("airflow2")]

OF_OTHER_DAGS = re.compile(
    "crm_sync|load_customers|finance|build_mart|wait_for_orders|exchange_rates|vendor|newsletter|audience|marketing"
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(airflow_python, tmp_path_factory):
    with serving(airflow_python, tmp_path_factory.mktemp("home"), prefix="/under/prefix", is_installed=True) as server:
        yield server


@pytest.fixture
def report(server):
    return Path(shutil.copy(reported_example() / "out/report.json", server.report)).read_text()


@pytest.fixture(scope="module")
def admin(browser, server):
    with new_page(browser) as page:
        log_in(page, f"{server.url}/", "admin", PASSWORD)
        yield page


def open_from_the_menu(page, server):
    if server.is_2:
        page.get_by_role("link", name="Browse").hover()
    page.get_by_role("link", name="Lineage Guard" if server.is_2 else "Lineage", exact=True).click()
    return page.frame_locator("iframe")


def our_errors(page):
    """Airflow's own pages log errors too, as for what a user may not read."""
    return [error for error in page.errors if "lineage-guard" in str(error)]


def assert_shows_the_gap(plugin, writer="load_customers"):
    assert {"job_report", writer} <= set(drawn(plugin, "Schedule"))
    assert {writer, "crm.customers", "main.v_customer_orders", "main.report_daily"} <= set(
        drawn(plugin, "Data lineage")
    )
    for pane in ("Schedule", "Data lineage"):
        assert drawn(plugin, pane, ".label.missing") == ["nothing waits"]


def test_the_menu_leads_to_the_gap_and_the_gap_to_airflows_task(admin, server, report):
    admin.wait_for_load_state("networkidle")
    # Airflow 2.11's own script throws on each of its pages.
    without_the_plugin = {text for _, text in admin.errors}
    plugin = open_from_the_menu(admin, server)
    assert_shows_the_gap(plugin)
    expect(plugin.locator(".age")).to_have_text("Published just now")
    expect(plugin.locator(".notice")).to_have_count(0)

    plugin.locator(".choice", has_text="unguarded-external").click()
    admin.wait_for_url(re.compile("#gap="))
    admin.reload()
    expect(plugin.locator(".message")).to_contain_text("shop.vendor.rates")
    assert [error for error in admin.errors if error[1] not in without_the_plugin] == []

    plugin.get_by_title("Open build_mart in Airflow").click()
    admin.wait_for_url(re.compile(rf"{server.url}/dags/finance_mart/(tasks/|grid\?.*task_id=)build_mart"))
    expect(admin.locator("iframe")).to_have_count(0)
    expect(admin.get_by_text("build_mart").first).to_be_visible()
    if not server.is_2:
        admin.goto(f"{server.url}/dags/daily_report")
        admin.locator("a[href*=lineage-guard-dag]").click()
        assert_shows_the_gap(plugin)
        expect(plugin.locator("select[name=dag]")).to_have_value("daily_report")
        expect(plugin.locator(".group")).to_have_text(["Ours to fix · 1", "For information · 1"])
        plugin.locator(".facts a.name").first.click()
        expect(plugin.locator(".tabs [aria-current]")).to_have_text("Impact")
        plugin.locator(".tabs a").first.click()
        expect(plugin.locator("select[name=dag]")).to_have_value("daily_report")
        admin.set_viewport_size({"width": 1366, "height": 768})
        assert plugin.locator(".top").bounding_box()["height"] < 45
    assert our_errors(admin) == []
    admin.goto("about:blank")  # Airflow's pages keep polling.


def test_an_anonymous_request_gets_no_data(browser, server, report):
    with new_page(browser) as page:
        for route in ("report", "", "view"):
            response = page.request.get(f"{server.url}/lineage-guard/{route}", max_redirects=0)
            assert not re.search("customers|daily_report", response.text())
            assert route != "report" or response.status == (302 if server.is_2 else 401)
        page.goto(f"{server.url}/lineage-guard/")
        expect(page.get_by_text("Enter your login" if server.is_2 else "Log in to see the report")).to_be_visible()


def test_a_user_limited_to_one_dag_gets_no_other_dags_names(browser, server, report):
    assert len(set(OF_OTHER_DAGS.findall(report))) == OF_OTHER_DAGS.pattern.count("|") + 1
    with new_page(browser) as page:
        log_in(page, f"{server.url}/", "limited", PASSWORD)
        with page.expect_response("**/lineage-guard/report") as answer:
            plugin = open_from_the_menu(page, server)
        assert OF_OTHER_DAGS.findall(answer.value.text()) == []
        assert_shows_the_gap(plugin, writer="Hidden job")
        expect(plugin.locator(".tabs .pill")).to_have_text("1")
        with page.expect_download() as download:
            plugin.get_by_role("button", name="JSON").click()
        assert json.loads(download.value.path().read_text()) == answer.value.json()["report"]
        for tab in plugin.locator(".tabs a").all():
            tab.click()
            expect(tab).to_have_attribute("aria-current", "page")
        expect(plugin.locator(".tile").first).to_have_text("3Jobs understood")
        page.goto(f"{server.url}/lineage-guard/#view=impact&job=daily_report:job_a")
        expect(page.locator(".detail")).to_contain_text("Hidden tables")
        expect(page.locator(".jobs-reached tr", has_text="may not see")).to_contain_text(["waits"])
        page.goto(f"{server.url}/lineage-guard/#gap=0123456789ab")
        expect(page.locator(".detail")).to_contain_text("may still be open")
        assert our_errors(page) == []


def test_a_report_that_is_old_newer_cut_off_or_missing(admin, server, report):
    def text_with(change):
        change()
        admin.goto("about:blank")
        admin.goto(f"{server.url}/lineage-guard/")
        admin.locator("main").wait_for()
        return admin.locator("#app").inner_text()

    admin.errors.clear()
    path, long_ago = server.report, time.time() - 3 * 86_400
    assert "This report is 3 days old" in text_with(lambda: os.utime(path, (long_ago, long_ago)))
    newer = report.replace('"format_version":1', '"format_version":2')
    assert "The report is newer than this plugin" in text_with(lambda: path.write_text(newer))
    assert "cut off" in text_with(lambda: path.write_text(report[:2000]))
    assert "lineage-guard report --out" in text_with(path.unlink)
    assert our_errors(admin) == []


@pytest.mark.extra
def test_from_a_plugins_folder_with_none_of_our_libraries(browser, airflow_python, tmp_path):
    with serving(airflow_python, tmp_path, prefix="", is_installed=False) as server, new_page(browser) as page:
        shutil.copy(reported_example() / "out/report.json", server.report)
        log_in(page, f"{server.url}/", "admin", PASSWORD)
        assert_shows_the_gap(open_from_the_menu(page, server))
        assert our_errors(page) == []
