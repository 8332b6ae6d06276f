"""`version_1` holds an export, a baseline, decisions, an observed file and a snapshot as release 0.1.0 wrote them."""

from pathlib import Path

import pytest

from dbt_lineage_guard import api
from tests.dbt_package.test_macro import installed, macro
from tests.support import copy_project, edit

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    return copy_project(Path(__file__).with_name("version_1"), tmp_path / "project")


def test_they_open_and_quiet_what_they_did(folder):
    result = api.check(folder)
    assert (result.exit_status("info"), result.baselined, result.rejected) == (0, 3, 1)

    (folder / "lineage_guard_baseline.yml").unlink()
    assert {(finding.job, finding.relation, bool(finding.observed)) for finding in api.check(folder).findings} == {
        ("news:pick", "shop.raw.people", True),
        ("news:send", "shop.main.sales", False),
        ("news:send", "shop.ref.countries", False),
    }

    edit(folder / "dags/orders.sql", "raw.orders", "raw.other")
    assert "dags/orders.sql" in api.check(folder).coverage.not_production[0]


def test_todays_macro_reads_the_snapshot(folder):
    result = macro(installed(folder), fail_on="info")
    assert (result["status"], result["findings"]) == (0, [])
    edit(folder / "warehouse/macros/lineage_guard_snapshot.sql", '"b412d0db6302": "error"', '"another": "error"')
    assert [finding["relation"] for finding in macro(folder)["findings"]] == ["shop.main.sales"]
