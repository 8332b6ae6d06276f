import shlex

import pytest

from dbt_lineage_guard.features.fixes.changes import AddFreshnessGate
from dbt_lineage_guard.features.fixes.freshness_gate import gate_cautions, gate_for
from dbt_lineage_guard.model.dbt import DbtCommand
from dbt_lineage_guard.model.tables import CheckedSource
from tests.support import job, pipeline, relation

SOURCE = CheckedSource("source:vendor.rates", "dbt/shop", ("shop",))


def running(name, project, **options):
    return job(name, dbt_nodes=frozenset([f"model.{project}.m"]), dbt_command=DbtCommand("run", **options))


@pytest.mark.parametrize(
    ("options", "folder", "copied", "left_out"),
    [
        (
            {"project_dir": "/opt/shop", "target": "prod", "vars": "a: 1"},
            "/opt/shop",
            "--target prod --vars 'a: 1'",
            (),
        ),
        ({"project_dir": "./dbt/shop", "profiles_dir": "./dbt/shop"}, "./dbt/shop", "--profiles-dir .", ()),
        ({"project_dir": "/__unknown__/shop", "profiles_dir": "/etc/dbt"}, "./dbt/shop", "--profiles-dir /etc/dbt", ()),
        ({"project_dir": "../shop", "profiles_dir": "./profiles"}, "./dbt/shop", "", ("--profiles-dir",)),
        ({"target": "__unknown__", "vars": "day: 2001-02-03"}, "./dbt/shop", "", ("--target", "--vars")),
    ],
)
def test_it_runs_dbt_as_the_reader_does(options, folder, copied, left_out):
    reader = running("read", "shop", **options)
    gate = gate_for(SOURCE, reader, pipeline(reader))
    assert (gate.folder, shlex.join(gate.command[5:]), gate.left_out) == (folder, copied, left_out)


def test_a_reader_without_dbt_borrows_from_a_job_of_the_sources_project():
    others = running("a", "crm", project_dir="/opt/crm"), running("e:b", "shop", project_dir="/opt/shop")
    assert gate_for(SOURCE, job("read"), pipeline(*others)).folder == "/opt/shop"
    assert gate_for(SOURCE, job("read"), pipeline(others[0])).folder == "./dbt/shop"


@pytest.mark.parametrize("only_warns", [True, False])
def test_a_source_that_only_warns_gets_a_caution(only_warns):
    gate = gate_for(CheckedSource("source:a.b", None, (), only_warns), job("read"), pipeline())
    cautions = gate_cautions(AddFreshnessGate("d", "check", (), relation("t"), gate))
    assert ("error_after" in " ".join(cautions)) == only_warns
