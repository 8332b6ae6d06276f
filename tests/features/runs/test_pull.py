from dbt_lineage_guard import api
from tests.readers.runs.test_airflow_api import server  # noqa: F401
from tests.support import commit, git


def test_git_does_not_pick_up_what_was_pulled(server, tmp_path):  # noqa: F811
    result = api.runs_pull(commit(tmp_path), url=server.url)
    assert (result.kept, result.warnings, git(tmp_path, "status", "--porcelain")) == (3, (), "")

    git(tmp_path, "add", "--force", result.path)
    assert "git rm --cached" in api.runs_pull(tmp_path, url=server.url).warnings[0]
