"""The file that `report` writes, opened from disk in Chromium with no network."""

import json

import pytest
from playwright.sync_api import expect

from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.features.impact.steps import impact
from dbt_lineage_guard.project.load import LoadOptions, load
from tests.airflow_plugin.servers import reported_example
from tests.browser import drawn
from tests.page.opening import VIEWS, show, titles, with_page_of
from tests.page.sample_pipeline import report_of, sql, task, write_pipeline

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder = write_pipeline(tmp_path_factory.mktemp("reported"))
    report_of(folder, airflow_url="https://airflow.example.com/")
    return folder


@pytest.fixture(scope="module")
def loaded():
    return load(load_workspace(reported_example()), LoadOptions())


def test_it_opens_on_the_worst_cause_with_its_facts_and_a_fix_to_copy(page):
    detail = show(page, reported_example())
    expect(titles(page).first).to_have_text("daily_report reads tables of crm_sync, and does not wait for it")
    assert drawn(page, "Schedule", ".node.error .title") == ["load_customers"]
    assert drawn(page, "Data lineage", ".label.missing") == ["nothing waits"]
    for fact in ("report_daily ← v_customer_orders (view) ← crm.customers", "team analytics", "team crm", "same tick"):
        expect(detail).to_contain_text(fact)
    detail.get_by_role("button", name="Copy", exact=True).first.click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == json.loads((reported_example() / "out/report.json").read_text())["fixes"][0]["code"]
    assert 'external_task_id="load_customers"' in copied

    titles(page).nth(1).click()
    expect(detail).to_contain_text("{{ ref('revenue_by_currency') }}")
    assert drawn(page, "Schedule", ".label.missing") == ["no ref()"]


def test_what_feeds_a_target_is_what_the_command_says(page, loaded):
    targets = {"daily_report:job_a": "job", "shop.crm.customers": "table", "shop.main.finance_summary": "table"}
    for name, kind in targets.items():
        detail = show(page, reported_example(), view="impact", towards="upstream", **{kind: name})
        result = impact(loaded, name, None)
        tables = detail.locator(".tables-reached a").evaluate_all("links => links.map(link => link.title)")
        # The page counts only what lies beyond the target's own tables and jobs.
        assert set(tables) == set(result.data.relations) - ({"shop.main.stg_orders"} if kind == "job" else set())
        jobs = detail.locator("td:first-child a.name").all_text_contents()
        assert set(jobs) == set(result.data.jobs) - set(result.schedule.origin)


def test_impact_lights_up_the_jobs_that_do_not_wait(page, reported):
    show(page, reported, view="impact", table="db.s.regions", size="more")
    assert drawn(page, "Schedule", ".node.good .title") == ["orders", "report"]
    assert drawn(page, "Schedule", ".node.error .title") == ["hush_books"]
    assert drawn(page, "Data lineage", ".node.error .title") == ["s.hush_ledger"]


def test_filters_links_and_the_back_button(page, reported):
    detail = show(page, reported)
    page.get_by_label("Team", exact=True).select_option("hush_counters")
    expect(titles(page)).to_have_text(["hush_finance reads tables of sales, and does not wait for it"])
    page.go_back()
    page.locator("select[name=rule]").select_option("broken-sensor")
    expect(titles(page)).to_have_text(["the sensor sales:mistyped is broken"])
    assert drawn(page, "Schedule", ".label.missing")[0] == "broken sensor"
    expect(detail.locator("a.outward")).to_have_attribute(
        "href", "https://airflow.example.com/dags/sales/tasks/mistyped"
    )

    page.get_by_role("button", name="Copy link").click()
    link = page.evaluate("navigator.clipboard.readText()")
    page.goto("about:blank")
    page.goto(link)
    expect(titles(page)).to_have_text(["the sensor sales:mistyped is broken"])


def test_the_keyboard_search_and_themes(page, reported):
    detail = show(page, reported)
    page.keyboard.press("j")
    expect(page.locator(".choice").nth(1)).to_have_attribute("aria-current", "true")
    expect(page.locator(".choice").nth(1)).to_be_focused()
    page.keyboard.type("/s.regions")
    page.keyboard.press("Enter")
    expect(detail.locator("h2")).to_have_text("db.s.regions")
    page.get_by_label("Find a table").press_sequentially("ledger", delay=20)
    expect(titles(page)).to_have_text(["s.hush_ledger"])
    page.keyboard.press("Tab")
    page.keyboard.press("6")
    expect(detail).to_contain_text("HouseOperator")

    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 20, 28)")
    page.get_by_label("Switch theme").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")


def test_reads_between_dags_and_teams_relationships_and_the_critical_path(page, reported):
    show(page, reported, view="owners", dag="sales")
    assert drawn(page, "Reads between DAGs", ".label") == ["1 undeclared, 1 declared", "2 undeclared"]
    show(page, reported, view="owners", by="team", team="hush_team")
    assert drawn(page, "Reads between teams") == ["hush_team", "sellers"]
    detail = show(page, reported_example(), view="relationships", table="shop.crm.customers")
    assert drawn(page, "Relationships", ".label") == ["customer_id  ·  n:1"]
    expect(detail.locator(".condition")).to_contain_text(".customer_id = customers.")
    expect(detail).to_contain_text("v_customer_orders.sql")
    show(page, reported, view="levels")
    assert drawn(page, "Critical path") == ["hush_regions", "orders", "report", "wait"]


def test_what_was_not_checked_never_looks_clean(page, reported, tmp_path):
    expect(show(page, reported, dag="deployed_today")).to_contain_text("deployed_today was not checked")
    expect(show(page, reported, gap="0123456789ab")).to_contain_text("That gap is not in this report")
    dags = {"d": [sql("a", "insert into a select 1"), task("b", "HouseOperator")]}
    report_of(write_pipeline(tmp_path, dags, [{"location": {"path": "dags/x.py"}, "cause": "timed out"}]))
    expect(show(page, tmp_path)).to_contain_text("1 of 2 jobs could not be fully understood")
    expect(page.locator(".notice")).to_contain_text("1 DAG file failed to load")
    report_of(write_pipeline(tmp_path, {}))
    expect(show(page, tmp_path)).to_contain_text("Nothing was checked")
    for view in VIEWS:
        show(page, tmp_path, view=view)


def test_stale_reads_on_record(page, reported, tmp_path):
    report = json.loads((reported / "out/report.json").read_text())
    read = {"started": "2025-03-02T02:00:05+00:00", "run_id": "run 7", "cause": "late", "writer": "sales:orders"}
    margins = {"usual_margin_seconds": 600, "smallest_margin_seconds": -1200, "unjudged": 0}
    report["findings"][0]["record"] = {"runs": 30, "stale_count": 1, "stale": [read | {"landed": None}], **margins}
    detail = show(page, with_page_of(tmp_path, report), gap=report["findings"][0]["id"])
    for fact in ("1 of 30 runs", "10 min to spare", "20 min late", "2025-03-02 02:00 UTC", "had not finished"):
        expect(detail).to_contain_text(fact)


def test_markup_in_names_shows_as_text(page, tmp_path):
    markup = "</script><!--<b>&amp;"
    # To DuckDB a name with a slash is a file.
    job, owner, table = f"t{markup}", f"o{markup}", "<b>&amp;<script>"
    dags = {
        "__proto__": [sql("constructor", f'insert into "{table}" select 1', owner=owner)],
        "d": [sql(job, f'insert into y select 1 from "{table}" a join z on a."{markup}" = z.id', owner="us")],
    }
    report_of(write_pipeline(tmp_path, dags))
    detail = show(page, tmp_path)
    for name in (f"d:{job}", f"team {owner}", f"db.s.{table}"):
        expect(detail).to_contain_text(name)
    assert f"d:{job}" in drawn(page, "Schedule", ".node > title")
    for state in (*({"view": view} for view in VIEWS), {"view": "owners", "by": "team"}, {"dag": markup}):
        show(page, tmp_path, **state)
        page.get_by_label("Search").fill("<b>")
        expect(page.locator(".results")).to_contain_text(markup)
        expect(page.locator("b")).to_have_count(0)


def test_a_file_that_is_cut_off_says_so(page, reported, tmp_path):
    (tmp_path / "index.html").write_bytes((reported / "out/index.html").read_bytes()[:-1000])
    page.goto((tmp_path / "index.html").as_uri())
    expect(page.locator("main")).to_contain_text("The report in this file is cut off")
