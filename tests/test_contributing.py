"""The examples in the contributor's guide work."""

import json
import re
import textwrap
from collections.abc import Iterator

from dbt_lineage_guard import api
from dbt_lineage_guard.model.findings import Finding
from dbt_lineage_guard.reconciler.needs import Graphs, graphs_of
from dbt_lineage_guard.reconciler.wording import finding
from tests.support import ROOT, job, pipeline, write, write_export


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


def test_the_rule():
    names = {"Graphs": Graphs, "Iterator": Iterator, "Finding": Finding, "finding": finding}
    exec(example("python", "shared_writers"), names)
    graphs = graphs_of(pipeline(job("a", writes="t"), job("b", writes="t"), job("c", writes="u")))
    assert [finding.job for finding in names["shared_writers"](graphs)] == ["d:a", "d:b"]
