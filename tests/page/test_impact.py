"""The page's Impact, read from Chromium, against `impact --event late`."""

import json
import subprocess
import sys

import pytest

from dbt_lineage_guard.config.loading import load_workspace
from dbt_lineage_guard.features.impact.comparison import impact_of
from dbt_lineage_guard.features.impact.index import find_target
from dbt_lineage_guard.features.impact.spread import downstream
from dbt_lineage_guard.features.impact.steps import impact_graphs_of
from dbt_lineage_guard.features.report.steps import ReportOptions, write_report
from dbt_lineage_guard.page.masking import masked
from dbt_lineage_guard.page.visibility import UserVisibility
from dbt_lineage_guard.project.load import LoadOptions, load
from tests.airflow_plugin.servers import reported_example
from tests.browser import drawn
from tests.page.opening import show, with_page_of
from tests.page.sample_pipeline import report_of, sensor, sql, task, write_pipeline
from tests.support import ROOT, copy_project

pytestmark = pytest.mark.slow

# Opens each target in turn, unfolds its lists, and reads them.
READ_ALL = """async ([kind, names]) => {
  const all = (selector) => [...document.querySelectorAll(`.detail ${selector}`)];
  const answers = {};
  for (const name of names) {
    await new Promise((resolve) => {
      addEventListener("hashchange", resolve, { once: true });
      location.hash = new URLSearchParams({ view: "impact", [kind]: name, find: name });
    });
    // Without a size, the graphs are not laid out.
    document.querySelector("main").hidden = true;
    for (let more; (more = all("button.plain, button.more:not([hidden])")[0]); ) more.click();
    const rows = all(".jobs-reached tbody tr");
    const jobOf = (row) => row.cells[0].querySelector("a.name")?.textContent ?? "hidden";
    const stateOf = (link) => [link.title, link.closest("[data-state]").dataset.state];
    answers[name] = {
      states: Object.fromEntries(all(".tables-reached a").map(stateOf)),
      jobs: rows.map(jobOf).sort(),
      missed: rows.filter((row) => row.querySelector(".pill:not(.good, .warning)")).map(jobOf).sort(),
      exposures: all(".exposure").map((name) => name.textContent).sort(),
    };
  }
  return answers;
}"""

GUARDED = {
    "a": [sql("load", "insert into raw select 1")],
    "b": [
        task("ready", "SqlSensor", sql="select 1 from vendor where day = current_date", conn_id="wh")
        | {"classes": ["airflow.sensors.SqlSensor", "airflow.sensors.BaseSensorOperator"]},
        sql("guarded", "insert into priced select * from vendor", after=["ready"]),
        sensor("wait", "a", "load"),
        sql("waits", "insert into clean select * from raw", after=["wait"]),
        sql(
            "impatient", "insert into early select * from clean", after=["waits", "guarded"], trigger_rule="one_success"
        ),
        sql("after_it", "insert into later select * from early", after=["impatient", "waits"]),
    ],
    "c": [sensor("wait", "b", "wait"), sql("far", "insert into far select * from raw", after=["wait"])],
}


def project_named(name, folder):
    if name == "guarded":
        return write_pipeline(folder, GUARDED)
    if name == "300 models":
        size = ("--models", "300", "--dags", "10")
        subprocess.run([sys.executable, ROOT / "benchmarks/make_project.py", folder, *size], check=True)
        return folder
    return reported_example() if name == "example" else copy_project(ROOT / "tests/conformance/project", folder)


def commands_answer(name, impact_graphs):
    target = find_target(name, impact_graphs)
    result = impact_of("late", target, downstream(target, impact_graphs), impact_graphs)
    own = set(map(str, target.relations))
    return {
        "states": {one.relation: one.state for one in result.data.relation_details if one.relation not in own},
        "jobs": sorted(set(result.data.jobs) - set(result.schedule.origin)),
        "missed": sorted(set(result.missed_by_scheduler)),
        "exposures": sorted(exposure.name for exposure in result.data.exposures),
    }


def pages_answers(page, folder, report):
    show(page, with_page_of(folder, report), view="coverage")
    tables = page.evaluate(READ_ALL, ["table", [table["name"] for table in report["tables"]]])
    jobs = [job["id"] for job in report["jobs"] if job["writes"] and job["operator"]]
    return tables | page.evaluate(READ_ALL, ["job", jobs])


@pytest.mark.extra("300 models")
@pytest.mark.parametrize("project", ["guarded", "example", "conformance", "300 models"])
def test_the_page_and_the_command_agree_on_every_table_and_writer(page, tmp_path, project):
    loaded = load(load_workspace(project_named(project, tmp_path / "project")), LoadOptions())
    write_report(loaded, tmp_path, ReportOptions(fixes=False, relationships=False))
    report, impact_graphs = json.loads((tmp_path / "report.json").read_text()), impact_graphs_of(loaded)
    expected = {}
    for name, answer in pages_answers(page, tmp_path, report).items():
        expected[name] = commands_answer(name, impact_graphs)
        # The command gives a view no state.
        views = {
            view: None for view, state in expected[name]["states"].items() if not state and view in answer["states"]
        }
        assert answer | {"states": answer["states"] | views} == expected[name], name
    assert any(answer["missed"] for answer in expected.values())

    dags = [dag["id"] for dag in report["dags"]]
    for readable in (dags[::2], dags[1::2]):
        own = UserVisibility(report, readable).jobs
        for name, answer in pages_answers(page, tmp_path, masked(report, readable)).items():
            missed = [job if job in own else "hidden" for job in expected[name]["missed"]]
            assert all(answer["missed"].count(job) <= missed.count(job) for job in answer["missed"]), name


def test_a_hidden_job_that_waits_through_a_hidden_sensor_is_not_missed(page, tmp_path):
    seen = masked(report_of(write_pipeline(tmp_path, GUARDED)), ["a"])
    answer = pages_answers(page, tmp_path, seen)["db.s.raw"]
    assert (answer["jobs"], answer["missed"]) == (["hidden", "hidden"], [])


def test_a_reader_behind_a_guard_is_not_missed(page, tmp_path):
    answer = pages_answers(page, tmp_path, report_of(write_pipeline(tmp_path, GUARDED)))["db.s.vendor"]
    assert (answer["states"], answer["missed"]) == ({"db.s.priced": "delayed"}, [])


def test_stale_tables_are_drawn_first_and_marked_in_the_list(page, tmp_path):
    safe = [sql(f"t{n}", f"insert into a{n} select * from raw", after=["load"]) for n in range(30)]
    dags = {
        "a": [sql("load", "insert into raw select 1"), sql("aside", "insert into aside select 1"), *safe],
        "b": [sql("use", "insert into stale select * from a29")],
    }
    report_of(write_pipeline(tmp_path, dags))
    show(page, tmp_path, view="impact", table="db.s.raw")
    assert drawn(page, "Data lineage", ".node.error .title") == ["s.stale"]
    marks = {
        name: page.locator(".choice", has_text=f"db.s.{name}").locator(".pill").text_content()
        for name in ("stale", "a29", "aside")
    }
    assert marks == {"stale": "stale", "a29": "delayed", "aside": "safe"}
