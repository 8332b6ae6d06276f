import json

import pytest

from dbt_lineage_guard import api
from tests.readers.dbt.manifests import manifest, model
from tests.support import write, write_export


@pytest.mark.parametrize(
    ("selection", "absent", "lineage"),
    [("typo", "", "none"), ("+none", "", "unknown"), ("tag:none", "", "unknown"), ("none", "MODEL", "none")],
)
def test_a_selection_of_nothing_is_understood_unless_it_is_a_variables_default(tmp_path, selection, absent, lineage):
    write_export(tmp_path, {"run": f"dbt run -s {selection}"})
    asked = {"kind": "variable", "name": "MODEL", "location": {"path": "dags/d.py"}, "default": "none", "dags": ["d"]}
    export = json.loads((tmp_path / "dags.json").read_text()) | {"assumptions": [asked]}
    settings = f"dbt: [{{manifest: m.json}}]\nairflow: {{export: dags.json, absent: [{absent}]}}"
    files = {"dags.json": json.dumps(export), "m.json": manifest(model("m", "select 1")), "lineage_guard.yml": settings}
    assert api.jobs(write(tmp_path, files)).jobs[0].lineage == lineage
