from dbt_lineage_guard import api
from tests.readers.dbt.manifests import manifest, model
from tests.support import write


def test_a_team_with_no_dags_exports_its_hidden_refs_and_is_told_what_is_left_out(tmp_path):
    files = {
        "lineage_guard.yml": "dbt: [{project: ., manifest: m.json}]",
        "dbt_project.yml": "name: p",
        "models/a.sql": "select 1",
        "models/b.sql": "from s.a",
        "m.json": manifest(model("a", "select 1"), model("b", "from s.a")),
    }
    result = api.dbt_export(write(tmp_path, files))
    assert (result.incomplete, "covers only dbt" in result.warnings[-1]) == (None, True)
    snapshot = (tmp_path / result.changed[0]).read_text()
    assert '"has_schedule": false' in snapshot
    assert '"rule": "hidden-ref", "severity": "error"' in snapshot
