"""The examples in the contributor's guide work."""

import json
import re
import subprocess
import sys
import textwrap

from dbt_lineage_guard import api
from tests.support import ROOT, copy_project, edit, write, write_export


def example(language, word):
    blocks = re.findall(rf"```{language}\n(.*?) *```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)
    return textwrap.dedent(next(block for block in blocks if word in block))


def test_the_operator(tmp_path):
    write_export(tmp_path, {"copy": ""})
    export = json.loads((tmp_path / "dags.json").read_text())
    attributes = {"source_table": "s.a", "target_table": "s.b"}
    export["dags"][0]["tasks"][0] |= {"classes": ["airflow.providers.x.CopyTableOperator"], "instances": [attributes]}
    settings = f"version: 1\nairflow: {{export: dags.json}}\noperators:\n  {example('yaml', 'CopyTable')}"
    [copy] = api.jobs(write(tmp_path, {"dags.json": json.dumps(export), "lineage_guard.yml": settings})).jobs
    assert (copy.reads, copy.writes, copy.lineage) == (("s.a",), ("s.b",), "known")


def test_the_rule_needs_only_its_file_and_its_place_in_the_list(tmp_path):
    rules = copy_project(ROOT / "dbt_lineage_guard", tmp_path / "dbt_lineage_guard") / "reconciler/rules"
    (rules / "shared_writer.py").write_text(example("python", "shared-writer"))
    edit(rules / "__init__.py", "    stale_decision,\n", "    stale_decision,\n    shared_writer,\n")
    edit(rules / "__init__.py", "stale_decision.RULE,", "stale_decision.RULE, shared_writer.RULE,")
    folder = write(
        tmp_path / "project", {"lineage_guard.yml": "airflow: {export: dags.json}\nrules: {shared-writer: error}"}
    )
    write_export(folder, {key: f"insert into s.{table} values (1)" for key, table in zip("abc", "ttu", strict=True)})

    def run(*arguments):
        """Python finds the copy first, since it is in the working folder."""
        command = [sys.executable, "-m", "dbt_lineage_guard", "-C", "project", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    findings = json.loads(run("check", "--format", "json"))["findings"]
    assert [(finding["job"], finding["severity"]) for finding in findings] == [("d:a", "error"), ("d:b", "error")]
    assert "Give each a table of its own" in run("suggest")
