import json

import pytest

from dbt_lineage_guard import api
from tests.support import write_export

LOAD = "psql -c 'insert into s.t select 1'"


def findings_after(script, folder):
    write_export(folder, {"load": "dbt ls", "read": "select * from s.t"})
    export = json.loads((folder / "dags.json").read_text())
    load, read = export["dags"][0]["tasks"]
    load["instances"], read["parents"] = [{"bash_command": script}], ["load"]
    (folder / "dags.json").write_text(json.dumps(export))
    (folder / "lineage_guard.yml").write_text("version: 1\nairflow: {export: dags.json}\n")
    return sorted(finding.rule for finding in api.check(folder).findings)


@pytest.mark.parametrize(
    ("script", "rules"),
    [
        (f"nohup {LOAD} > load.log 2>&1 &", ["weak-dependency"]),
        (f"{LOAD} &> /dev/null &\necho started", ["weak-dependency"]),
        (f"{LOAD} > load.log 2>&1 &\nwait $!", []),
        (f"{LOAD} &", []),
        (f"psql -c 'analyze s.u' > log 2>&1 &\n{LOAD}", ["unknown-lineage"]),
    ],
)
def test_work_that_a_script_leaves_running_is_not_over(tmp_path, script, rules):
    assert findings_after(script, tmp_path) == rules
