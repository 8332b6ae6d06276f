"""The walk-through's commands, and the recipes' settings."""

import re

import pytest

from dbt_lineage_guard import api
from dbt_lineage_guard.config.loading import load_workspace
from tests.readme import block, clone_in, run_block, sections_of
from tests.support import ROOT, git, write


@pytest.mark.slow
@pytest.mark.extra
def test_the_walk_through_ends_in_a_merged_fix(tmp_path, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    sections = sections_of("docs/walk-through.md")
    first, *others = (heading for heading in sections if block(heading, sections=sections))
    run_block(first, clone_in(tmp_path), sections=sections)
    shop = tmp_path / "shop"
    for heading in others:
        run_block(heading, shop, sections=sections)
    assert "ExternalTaskSensor(" in git(shop, "show", "main:dags/daily_report.py")
    assert (git(shop, "status", "--short"), api.check(shop).exit_status()) == ("", 0)


@pytest.mark.parametrize("settings", re.findall(r"(?ms)^```yaml\n(.*?)^```", (ROOT / "docs/recipes.md").read_text()))
def test_a_recipe_is_a_valid_configuration(tmp_path, settings):
    files = {"warehouse/dbt_project.yml": "name: p", "dbt_project.yml": "name: p", "dags/d.py": ""}
    files |= {"variables/production.json": "{}", ".airflow/bin/python": ""}
    folder = write(tmp_path / "repository", {"lineage_guard.yml": settings, **files})
    write(tmp_path, {"airflow/dags/d.py": ""})
    assert load_workspace(folder).settings != load_workspace(write(folder, {"lineage_guard.yml": "{}"})).settings
